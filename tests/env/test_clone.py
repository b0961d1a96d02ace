"""`clone`: the same game, apart from the original, with the same or fresh chance."""

import random

import pytest

from support.positions import is_over, play_randomly, started
from support.seeded_play import env_digest
from tapisserie_env import InputError, tapisserie_v0


def midgame(**options):
    env = started(**options)
    play_randomly(env, random.Random(0), 60)
    return env


def all_that_shows(env):
    seen, *rest = env.last()
    books = env.agents, env.rewards, env.terminations, env.truncations, env.infos
    arrays = [array.tolist() for array in seen.values()]
    return repr((arrays, rest, books, env.played, env.history(0), env.snapshot()))


@pytest.mark.parametrize("options", [{}, {"memory": False, "episodes": 2, "reward": "episodes"}])
def test_a_clone_has_the_same_future_and_leaves_the_original_alone(options):
    env = midgame(**options)
    twin, before = env.clone(), all_that_shows(env)
    assert (all_that_shows(twin), twin.game_seed) == (before, env.game_seed)
    continued = env_digest(twin)
    assert all_that_shows(env) == before != all_that_shows(twin)
    assert env_digest(env) == continued


def test_a_seed_changes_the_chance_and_nothing_else():
    env = midgame()
    first, again, other = env.clone(1), env.clone(1), env.clone(2)
    assert first.snapshot() | {"rng": 0} == env.snapshot() | {"rng": 0}
    assert first.game_seed is None
    assert env_digest(first) == env_digest(again) not in (env_digest(other), env_digest(env))


def test_history_follows_the_chance_of_each_generation():
    env = started(players=2)
    for seed in (1, None, 2, 3):
        past = env.history(0)
        env = env.clone(99).clone(seed)
        play_randomly(env, random.Random(seed or 0), 40)
        assert env.history(0)[: len(past)] == past
        assert [e.die for e in env.history(0) if e.kind == "roll"][-1] == env.view(0).die
        drawn = {e.card for e in env.history(0) if e.seat == 0 and e.kind in ("draw", "hit")}
        assert set(env.view(0).hand) <= drawn | set(started(players=2).view(0).hand)


def test_a_clone_of_a_finished_game_retires_its_own_seats():
    env = started(max_turns=3, illegal_action="random")
    while not is_over(env):
        env.step(371)
    twin, before = env.clone(), all_that_shows(env)
    for info in twin.infos.values():
        info["mine"] = True
    for _ in twin.agent_iter():
        twin.step(None)
    assert (twin.agents, all_that_shows(env)) == ([], before)


def test_a_clone_opens_no_window(monkeypatch):
    drawn = []
    monkeypatch.setattr("tapisserie_env.render.screen.Screen.draw", lambda *_: drawn.append(1))
    play_randomly(started(render_mode="human").clone(), random.Random(0), 3)
    assert len(drawn) == 1


def test_refusals():
    with pytest.raises(RuntimeError, match="call reset"):
        tapisserie_v0.env().clone()
    with pytest.raises(InputError, match="seed must be"):
        started().clone(-1)
