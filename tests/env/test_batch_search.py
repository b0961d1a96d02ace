"""What a search needs of a batch: some games only, any seat, copies, positions, no restarts."""

import numpy as np
import pytest

from support.positions import is_over, started
from tapisserie_env import BatchEnv, InputError

SHORT = {"players": 3, "episodes": 1, "max_turns": 250}


def dealt(size=4, **options):
    batch = BatchEnv(size, **options)
    batch.reset(seed=0)
    return batch


def snapshots(batch):
    return [batch.snapshot(game) for game in range(len(batch))]


@pytest.mark.parametrize("settings", [{}, {"memory": False, "dtype": "float32"}])
def test_games_stepped_in_any_order_are_those_of_single_envs_and_stay_as_they_end(settings):
    batch, rng = dealt(12, autoreset=False, **SHORT, **settings), np.random.default_rng(0)
    envs = [started(seed, **SHORT, **settings) for seed in range(12)]
    paid = np.zeros((12, 3))
    while not batch.over.all():
        games = rng.permutation(12)[: rng.integers(13)]
        actions = batch.sample_actions()[games]
        step = batch.step(actions, games=games)
        paid[games] += step.rewards
        seats = rng.integers(3, size=len(games))
        others = batch.observe(seats, games=games)
        for row, game in enumerate(games):
            env = envs[game]
            if not is_over(env):
                env.step(actions[row])
            seen, _, *flags, _ = env.last()
            assert [step.terminated[row], step.truncated[row]] == flags
            assert step.to_act[row] == batch.to_act[game] == env.view(None).to_act
            np.testing.assert_array_equal(step.observation[row], seen["observation"], strict=True)
            np.testing.assert_array_equal(step.action_mask[row], seen["action_mask"])
            for key, array in env.observe(f"player_{seats[row]}").items():
                np.testing.assert_array_equal(others[key][row], array, strict=True)
    assert snapshots(batch) == [env.snapshot() for env in envs]
    assert paid.tolist() == [list(env.rewards.values()) for env in envs]
    assert 0 < paid.sum() < 12


def test_naming_every_game_is_a_plain_step_restarts_and_illegal_actions_included():
    plain, named = (dealt(8, illegal_action="random", **SHORT) for _ in range(2))
    ended = 0
    for _ in range(800):
        actions = np.where(np.arange(8) % 2, plain.sample_actions(), 371)
        one, other = plain.step(actions), named.step(actions, games=np.ones(8, bool))
        for name in one.__slots__[:-1]:
            np.testing.assert_array_equal(getattr(other, name), getattr(one, name), strict=True)
        for game in np.flatnonzero(one.terminated | one.truncated):
            assert (one.final_state(game) == other.final_state(game)).all()
            ended += 1
    assert ended > 8


def test_observe_takes_one_seat_for_all_or_the_seat_to_act():
    batch = dealt()
    for _ in range(9):
        step = batch.step(batch.sample_actions())
    assert (batch.observe()["observation"] == step.observation).all()
    assert (batch.observe(2)["observation"] == batch.observe([2] * 4)["observation"]).all()


def test_copies_are_read_before_any_is_written_and_a_seed_changes_only_their_chance():
    batch = dealt()
    first, second, *_ = snapshots(batch)
    batch.copy_games([1, 0], [0, 1])
    batch.copy_games([0, 0], [2, 3], seed=7)
    now = snapshots(batch)
    assert now[:2] == [second, first]
    assert [copy | {"rng": second["rng"]} for copy in now[2:]] == [second, second]
    assert len({copy["rng"] for copy in now}) == 4


@pytest.mark.parametrize(
    "change",
    [
        lambda batch: batch.copy_games([1, 2, 3, 0], [0, 1, 2, 3]),
        lambda batch: batch.restore(0, started(9).snapshot()),
        lambda batch: batch.step(batch.sample_actions()[:3], games=[0, 1, 2]),
    ],
)
def test_actions_sampled_ahead_do_not_outlive_a_change(change):
    batch = dealt()
    batch.step(batch.sample_actions())
    change(batch)
    for game, action in enumerate(batch.sample_actions()):
        alone = BatchEnv(1)
        alone.restore(0, batch.snapshot(game))
        assert alone.sample_actions() == [action]


def test_only_a_batch_that_keeps_finished_games_loads_one():
    kept = dealt(1, autoreset=False, max_turns=1)
    while not kept.over[0]:
        kept.step(kept.sample_actions())
    other = BatchEnv(2, autoreset=False, max_turns=1)
    other.restore(1, kept.snapshot(0))
    assert other.over.tolist() == [False, True]
    with pytest.raises(InputError, match="autoreset=False"):
        BatchEnv(1, max_turns=1).restore(0, kept.snapshot(0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b: b.step(b.sample_actions()[[1, 1]], games=[1, 1]), "names a game twice"),
        (lambda b: b.step([b.sample_actions()[1], 371], games=[1, 3]), "371 .* in game 3"),
        (lambda b: b.step([0], games=[4]), "games must be from 0 to 3, not 4"),
        (lambda b: b.step([0], games=[-1]), "not -1"),
        (lambda b: b.step([0], games=[True]), "list of whole numbers, not bool"),
        (lambda b: b.step([0, 0], games=[1]), "expected 1 whole-number"),
        (lambda b: b.step([0], out=dealt().reset(), games=[1]), "out cannot be used"),
        (lambda b: b.observe(4), "seats must be from 0 to 3"),
        (lambda b: b.observe(1.0), "seats must be a list of whole numbers"),
        (lambda b: b.observe([0, 1]), "expected one seat or 4, not 2"),
        (lambda b: b.copy_games([0], [1, 2]), "1 sources for 2 targets"),
        (lambda b: b.copy_games([0, 1], [2, 2]), "targets names a game twice"),
        (lambda b: b.copy_games([0], [1], seed=-1), "seed must be"),
        (lambda b: b.restore(4, b.snapshot(0)), "game must be"),
        (lambda b: b.restore(1, b.snapshot(0) | {"pile": []}), "is missing"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(call, message):
    batch = dealt()
    before = snapshots(batch)
    with pytest.raises(InputError, match=message):
        call(batch)
    assert snapshots(batch) == before
