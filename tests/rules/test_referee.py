"""The env against the referee, on every mask, transition and reward of seeded games."""

import random
from collections import Counter
from functools import cache

import pytest

from support.drawings import COMB, LARGEST
from support.positions import started
from support.refereeing import follow, referee_for

SETTINGS = {
    **{f"{players} players": {"players": players} for players in range(2, 7)},
    "one episode": {"players": 2, "episodes": 1},
    "two episodes for six": {"players": 6, "episodes": 2, "reward": "zero_sum"},
    "listed episodes": {"players": 2, "episodes": [10, 3, 6, 7], "reward": "episodes"},
    "episodes_to_win": {"players": 3, "episodes_to_win": 2, "reward": "episodes"},
    "episodes_to_win out of reach": {"players": 3, "episodes": 3, "episodes_to_win": 11},
    "progress": {"players": 3, "episodes": 4, "reward": "progress"},
    "empty hands": {"players": 3, "episodes": 4, "hand_size": 0},
    "empty pile": {"players": 5, "hand_size": 11},
    "inexact roll": {"exact_roll": False, "episodes": 5},
    "draw_needs_place": {"draw_needs_place": True, "episodes": 4, "hand_size": 2},
    "crow_victim": {"crow_victim": "self", "episodes": 3, "hand_size": 1},
    "max_turns": {"max_turns": 9, "players": 2, "reward": "zero_sum"},
    "max_extra_rolls": {"max_extra_rolls": 3, "players": 2},
    "comb": {"board": {"text": COMB}, "players": 2, "episodes": 4},
    "comb, inexact": {"board": {"text": COMB}, "players": 5, "exact_roll": False},
    "largest board": {"board": {"text": LARGEST}, "players": 6, "episodes": 3},
    "mazes": {"mazes": (0, 999), "players": 2, "episodes": 1},
    "small mazes, inexact": {
        "mazes": (0, 99),
        "maze_size": (4, 9),
        "exact_roll": False,
        "episodes": 1,
    },
    "all at once": {
        "board": {"text": LARGEST},
        "players": 3,
        "episodes": [1, 9],
        "episodes_to_win": 2,
        "hand_size": 2,
        "exact_roll": False,
        "draw_needs_place": True,
        "crow_victim": "self",
        "max_turns": 300,
        "memory": False,
    },
}
DECISIONS = 1000
LONGEST_GAME = 5000

CASES = {
    "start": [""],
    "walk": ["cut short"],
    "place": ["taken", "no card", "not on the table", "laid", "left out"],
    "ask": ["", "hit", "miss", "no choice"],
    "draw": ["", "empty pile", "needs a place", "otherwise stuck"],
    "zoom": [
        *["with the place", "place lost"],
        *["cards missing", "place never taken", "laid", "left out"],
    ],
    "crane": [""],
    "lion": [""],
    "crow": ["", "opponent's card", "no choice", "own card", "own hand empty"],
    "wolf": [""],
    "everyone else skipped": [""],
    "dog": ["", "returned", "no choice"],
    "send_who": [""],
    "send_where": [""],
    "sent": [""],
    "end": ["out of reach", "tie to the leader", "agreed count", "truncated", "stalled"],
}


@cache
def refereed(setting):
    """Play whole games for about DECISIONS decisions. Returns the cases that came up."""
    options = SETTINGS[setting]
    referee, rng = referee_for(options), random.Random(setting)
    env = started(seed=rng.randrange(2**32), **options)
    while referee.seen.total() < DECISIONS:
        referee.deal(env.unwrapped.snapshot())
        follow(env, referee, rng, LONGEST_GAME)
        env.reset()
    return referee.seen


@pytest.mark.parametrize("setting", SETTINGS)
def test_referee_agrees_to_the_end_of_the_game(setting):
    assert any(case.startswith("end") for case in refereed(setting))


def test_refereed_games_reach_every_effect_and_every_way_of_having_none():
    seen = sum((refereed(setting) for setting in SETTINGS), Counter())
    assert set(seen) == {f"{a}: {b}" if b else a for a, cases in CASES.items() for b in cases}


@pytest.mark.parametrize(
    ("played", "refereed_as"),
    [
        ({"exact_roll": False}, {}),
        ({"draw_needs_place": True}, {}),
        ({"crow_victim": "self"}, {}),
        ({"reward": "episodes"}, {}),
        ({}, {"episodes_to_win": 1}),
        ({}, {"max_turns": 20}),
        ({}, {"max_extra_rolls": 2}),
    ],
    ids=str,
)
def test_referee_objects_to_a_game_played_by_other_rules(played, refereed_as):
    env, referee = started(**played), referee_for(refereed_as)
    referee.deal(env.unwrapped.snapshot())
    with pytest.raises(AssertionError):
        follow(env, referee, random.Random(0), LONGEST_GAME)
