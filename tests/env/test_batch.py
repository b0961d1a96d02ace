"""BatchEnv against single envs, and its promises about arrays."""

import gc
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from support.drawings import COMB, LARGEST
from support.positions import is_over, started
from tapisserie_env import BatchEnv, InputError
from tapisserie_env.kernel.state import GAME

ARRAYS = ("observation", "action_mask", "to_act", "rewards", "terminated", "truncated", "illegal")
QUICK = {"board": {"text": COMB}, "episodes": 1, "max_turns": 60}


def contents(step):
    return {name: getattr(step, name).tobytes() for name in ARRAYS}


def assert_same_sight(seen, observation, action_mask):
    assert seen["observation"].tobytes() == observation.tobytes()
    assert seen["action_mask"].tobytes() == action_mask.tobytes()


def follow_one_game(env, step, game, action, returns):
    """Step `env` as the batch stepped `game`. `returns` is the batch's pay less `last()`'s."""
    seat_of = env.possible_agents.index
    returns[seat_of(env.agent_selection)] -= env.last()[1]
    env.step(action)
    returns += step.rewards[game]
    assert list(env.rewards.values()) == step.rewards[game].tolist()
    assert env.last()[2:4] == (step.terminated[game], step.truncated[game])
    if is_over(env):
        assert np.array_equal(env.state(), step.final_state(game))
        for agent in env.agent_iter():
            assert_same_sight(env.last()[0], **step.final_observation(game, seat_of(agent)))
            returns[seat_of(agent)] -= env.last()[1]
            env.step(None)
        assert returns == pytest.approx(0)
        env.reset()
    assert seat_of(env.agent_selection) == step.to_act[game]
    assert_same_sight(env.last()[0], step.observation[game], step.action_mask[game])


@pytest.mark.parametrize(
    ("options", "threads", "reuse"),
    [
        ({"players": 2}, 1, False),
        ({"players": 3, "reward": "zero_sum", "memory": False}, 2, False),
        ({"players": 2, "reward": "episodes", "episodes": 3, "max_turns": 500}, 1, True),
        ({"players": 6, "reward": "zero_sum", "max_turns": 300, "crow_victim": "self"}, 2, True),
    ],
)
def test_batch_equals_single_envs_across_game_ends(options, threads, reuse):
    options, size = QUICK | options, 5
    batch = BatchEnv(size, threads=threads, **options)
    step, envs = batch.reset(seed=7), [started(7 + game, **options) for game in range(size)]
    returns, wins, truncations = np.zeros((size, options["players"])), 0, 0
    for game, env in enumerate(envs):
        assert_same_sight(env.last()[0], step.observation[game], step.action_mask[game])
    while wins < 2 or not truncations:
        actions = batch.sample_actions()
        step = batch.step(actions, out=step if reuse else None)
        for game, env in enumerate(envs):
            follow_one_game(env, step, game, actions[game], returns[game])
        wins, truncations = wins + step.terminated.sum(), truncations + step.truncated.sum()
    assert np.array_equal(batch.state(), [env.state() for env in envs])
    assert [batch.snapshot(game) for game in range(size)] == [env.snapshot() for env in envs]


@pytest.mark.parametrize("threads", [2, 3])
@pytest.mark.parametrize("size", [1, 2049])
def test_threads_change_nothing(size, threads):
    alone, shared = (BatchEnv(size, threads=n, players=2, **QUICK) for n in (1, threads))
    assert contents(alone.reset(seed=0)) == contents(shared.reset(seed=0))
    for _ in range(120):
        steps = [batch.step(batch.sample_actions()) for batch in (alone, shared)]
        assert contents(steps[0]) == contents(steps[1])
    assert np.array_equal(alone.state(), shared.state())


def test_results_are_never_overwritten():
    batch = BatchEnv(3, max_turns=4)
    kept, finals = [(first := batch.reset(seed=0), contents(first))], []
    for _ in range(30):
        step = batch.step(batch.sample_actions())
        kept.append((step, contents(step)))
        finals += [(step, g, step.final_observation(g, 1)) for g in np.flatnonzero(step.truncated)]
    batch.reset(seed=1)
    assert all(contents(step) == before for step, before in kept)
    assert finals
    for step, game, before in finals:
        assert_same_sight(before, **step.final_observation(game, 1))


@pytest.mark.parametrize("memory", [True, False])
def test_out_is_rewritten_whole_even_if_the_caller_scribbled_on_it(memory):
    fresh, reusing = (BatchEnv(4, memory=memory, max_turns=6) for _ in range(2))
    fresh.reset(seed=0)
    out = reusing.reset(seed=0)
    buffer = out.observation
    for _ in range(30):
        for name in ARRAYS:
            getattr(out, name)[:] = 1
        actions = fresh.sample_actions()
        assert reusing.step(actions, out=out) is out
        assert contents(out) == contents(fresh.step(actions))
    assert out.observation is buffer


def test_an_unfit_out_is_refused():
    batch = BatchEnv(4)
    step, before = batch.reset(seed=0), batch.state()
    frozen = step.rewards.copy()
    frozen.flags.writeable = False
    for out in [
        step.observation,
        BatchEnv(3).reset(),
        BatchEnv(4, memory=False).reset(),
        BatchEnv(4, players=2).reset(),
        replace(step, rewards=frozen),
        replace(step, to_act=step.to_act[::-1]),
    ]:
        with pytest.raises(InputError, match="out must be"):
            batch.step(batch.sample_actions(), out=out)
    assert np.array_equal(batch.state(), before)


@pytest.mark.parametrize(("size", "threads"), [(4, 1), (2048, 2)])
@pytest.mark.parametrize("wrong", [371, -1, 372, 2**40])
def test_one_illegal_action_stops_every_game(wrong, size, threads):
    batch = BatchEnv(size, threads=threads)
    step = batch.reset(seed=0)
    before, actions = (batch.state().tobytes(), contents(step)), batch.sample_actions()
    actions[-1] = wrong
    with pytest.raises(InputError, match=f"action {wrong} .*phase 'move' in game {size - 1}"):
        batch.step(actions, out=step)
    assert (batch.state().tobytes(), contents(step)) == before


@pytest.mark.parametrize("actions", [31, [31], [[31, 31]], [31.0, 31.0], [True, True], None, "ab"])
def test_actions_of_the_wrong_shape_or_type_are_refused(actions):
    batch = BatchEnv(2)
    batch.reset(seed=0)
    with pytest.raises(InputError, match="2 whole-number actions"):
        batch.step(actions)


def test_actions_may_be_any_integer_sequence():
    batch, results = BatchEnv(4), []
    for form in [np.array, list, np.int32, np.uint8, lambda a: np.repeat(a, 2)[::2]]:
        batch.reset(seed=0)
        results.append(contents(batch.step(form(batch.sample_actions()))))
    assert all(result == results[0] for result in results)


def test_illegal_actions_are_replaced_as_the_single_env_replaces_them():
    batch, env = BatchEnv(2, illegal_action="random"), started(1, illegal_action="random")
    batch.reset(seed=0)
    for _ in range(40):
        actions = np.array([batch.sample_actions()[0], -1])
        assert batch.step(actions).illegal.tolist() == [False, True]
        assert actions[1] == -1
        env.step(-1)
    assert batch.snapshot(1) == env.snapshot()


def test_sampled_actions_are_legal_and_even():
    batch = BatchEnv(512, players=3, board={"text": LARGEST})
    step, expected, drawn = batch.reset(seed=0), 0, 0
    for _ in range(200):
        actions = batch.sample_actions()
        assert step.action_mask[np.arange(512), actions].all()
        expected += (step.action_mask / step.action_mask.sum(axis=1, keepdims=True)).sum(axis=0)
        drawn += np.bincount(actions, minlength=len(expected))
        step = batch.step(actions)
    assert (abs(drawn - expected) <= 5 * np.sqrt(expected) + 2).all()


def test_a_reset_without_a_seed_goes_on_with_each_games_stream():
    batch, env = BatchEnv(3), started(12)
    batch.reset(seed=10)
    batch.reset()
    env.reset()
    assert batch.snapshot(2) == env.snapshot()


def test_misuse_is_named():
    with pytest.raises(InputError, match="number of games"):
        BatchEnv(0)
    with pytest.raises(InputError, match="threads"):
        BatchEnv(2, threads=0)
    with pytest.raises(RuntimeError, match="reset"):
        BatchEnv(2).step([31, 31])
    with pytest.raises(InputError, match="did not end"):
        BatchEnv(2).reset(seed=0).final_observation(0, 0)


def test_a_game_takes_at_most_2_kb_and_play_adds_nothing():
    def allocated_after(steps):
        for _ in range(steps):
            batch.step(batch.sample_actions())
        gc.collect()
        sys._clear_type_cache()  # it is bounded, but older numpy fills it slowly with names
        return tracemalloc.get_traced_memory()[0]

    assert GAME.itemsize <= 2048
    batch = BatchEnv(64, max_turns=5)
    batch.reset(seed=0)
    allocated_after(20)
    tracemalloc.start()
    try:
        settled, later = allocated_after(20), allocated_after(500)
    finally:
        tracemalloc.stop()
    assert later - settled < 4096
