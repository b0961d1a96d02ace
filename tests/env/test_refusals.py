"""Illegal actions, wrong options and calls out of order: a clear error, and no change."""

import random

import numpy as np
import pytest

from support.drawings import COMB
from support.positions import PHASES, START, Table, legal_actions, play_randomly, started
from support.refereeing import eager_game
from tapisserie_env import BatchEnv, InputError, tapisserie_v0


def everything(env):
    game = env.unwrapped
    seen = [array.tobytes() for array in env.last()[0].values()]
    return game.snapshot(), game.played, seen, env.last()[1:], dict(env.rewards), list(env.agents)


def test_every_action_outside_the_mask_is_refused_in_every_phase():
    tried = set()
    for env, position in eager_game(1, 500, board={"text": COMB}, max_turns=120):
        phase = position["phase"]
        if phase in tried:
            continue
        tried.add(phase)
        before = everything(env)
        for action in set(range(-1, env.action_space("player_0").n + 1)) - set(legal_actions(env)):
            with pytest.raises(InputError, match=f"action {action} .*phase '{phase}'"):
                env.step(action)
        assert everything(env) == before
    assert tried == set(PHASES)


@pytest.mark.parametrize(
    "action",
    [
        None,
        "31",
        31.0,
        True,
        np.True_,
        [31],
        np.array([31, 39]),
        2**32 + 31,
        2**64 + 31,
        -(10**5000),
    ],
    ids=lambda action: type(action).__name__,
)
def test_what_is_no_action_is_refused(action):
    env = Table().env
    before = everything(env)
    with pytest.raises(InputError, match="action"):
        env.step(action)
    assert everything(env) == before


@pytest.mark.parametrize("kind", [int, np.int64, np.uint8, np.int32, np.array])
def test_an_action_may_be_any_kind_of_integer(kind):
    table = Table()
    table.env.step(kind(31))
    assert table.positions[0] == 31
    assert [type(action) for action in table.env.unwrapped.played] == [int]


def test_a_replaced_action_is_legal_seeded_and_reported_to_its_seat_once():
    def replaced(seed):
        table = Table({"illegal_action": "random"}, seed=seed)
        table.env.step(371)
        return table

    table = replaced(0)
    assert table.env.infos["player_0"] == {
        "illegal_action": 371,
        "played_action": table.positions[0],
    }
    assert table.env.infos["player_1"] == {}
    assert replaced(0).facts() == table.facts()
    assert {replaced(seed).positions[0] for seed in range(30)} == set(Table().legal())
    while table.to_act != 0:
        play_randomly(table.env, random.Random(0), 1)
    assert table.env.last()[4]["illegal_action"] == 371
    play_randomly(table.env, random.Random(0), 1)
    assert table.env.infos["player_0"] == {}


def test_a_game_with_replaced_actions_replays_from_its_seed():
    env, replay = started(3, illegal_action="random"), started(3)
    for _ in range(50):
        env.step(-1)
    for action in env.unwrapped.played:
        replay.step(action)
    assert replay.unwrapped.snapshot() == env.unwrapped.snapshot()


@pytest.mark.parametrize("make", [tapisserie_v0.env, lambda **options: BatchEnv(2, **options)])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"players": 1}, "players .* 2 to 6, not 1"),
        ({"players": 7}, "players .* 2 to 6, not 7"),
        ({"players": "4"}, "players"),
        ({"players": 2.5}, "players"),
        ({"player": 4}, "player.*players"),
        ({"hand_size": 14}, "hand_size.*55 cards for 4 players.*13"),
        ({"hand_size": -1}, "hand_size"),
        ({"episodes": 2, "hand_size": 3}, "hand_size.*10 cards"),
        ({"episodes": 0}, "episodes"),
        ({"episodes": 12}, "episodes"),
        ({"episodes": True}, "episodes"),
        ({"episodes": []}, "episodes"),
        ({"episodes": [11]}, "episodes"),
        ({"episodes": [3, 3]}, "episodes .*twice"),
        ({"episodes_to_win": 0}, "episodes_to_win"),
        ({"episodes_to_win": 12}, "episodes_to_win"),
        ({"exact_roll": "false"}, "exact_roll"),
        ({"draw_needs_place": None}, "draw_needs_place"),
        ({"crow_victim": "me"}, "crow_victim .*'opponent', 'self'"),
        ({"max_turns": 0}, "max_turns"),
        ({"max_turns": 2**31}, "max_turns"),
        ({"reward": "points"}, "reward .*'zero_sum'"),
        ({"illegal_action": "ignore"}, "illegal_action"),
        ({"memory": "no"}, "memory"),
        ({"board": 3}, "board"),
        ({"deck": {"text": None}}, "deck"),
    ],
    ids=str,
)
def test_a_wrong_option_is_named(make, options, cause):
    with pytest.raises(InputError, match=cause):
        make(**options)


def test_a_wrong_render_mode_is_named():
    with pytest.raises(InputError, match=r"render_mode.*ansi"):
        tapisserie_v0.env(render_mode="svg")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda env: env.reset(seed=-1), "seed"),
        (lambda env: env.reset(seed=2**64), "seed"),
        (lambda env: env.reset(seed=1.5), "seed"),
        (lambda env: env.observe("player_4"), "agent"),
        (lambda env: env.view(-1), "seat"),
        (lambda env: env.history(4), "seat"),
        (lambda env: env.history_text(0, "de"), "language"),
        (lambda env: env.describe_action(372), "action"),
        (lambda env: env.describe_action(-1), "action"),
    ],
)
def test_a_wrong_argument_is_named_and_changes_nothing(call, cause):
    env = started()
    before = everything(env)
    with pytest.raises(InputError, match=cause):
        call(env)
    assert everything(env) == before


@pytest.mark.parametrize(
    "call",
    [
        lambda env: env.step(0),
        lambda env: env.last(),
        lambda env: env.observe("player_0"),
        lambda env: env.state(),
        lambda env: env.snapshot(),
        lambda env: env.render(),
        lambda env: env.history(0),
        lambda env: env.view(0),
    ],
)
def test_a_call_before_reset_says_to_reset(call):
    with pytest.raises(RuntimeError, match="reset"):
        call(tapisserie_v0.env(render_mode="ansi"))


def test_a_step_after_the_last_seat_left_says_to_reset():
    env = Table({"max_turns": 1}).land_on(START).env
    for _ in env.agent_iter():
        env.step(None)
    with pytest.raises(RuntimeError, match="reset"):
        env.step(None)


@pytest.mark.parametrize("language", ["en", "fr"])
def test_every_action_has_its_own_description(language):
    game = started(players=6).unwrapped
    assert len({game.describe_action(action, language) for action in range(372)}) == 372


def test_actions_about_absent_seats_can_be_described():
    game = started(players=2).unwrapped
    assert all(game.describe_action(action) for action in range(372))
