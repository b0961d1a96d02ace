"""One league on several boards and rules."""

import numpy as np
import pytest

from support.drawings import COMB
from support.league_tools import resumed_and_unbroken, tiny_config
from tapisserie_env.mazes import generate_board
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_training.league.recipe import League
from tapisserie_training.network.interface import sharpen
from tapisserie_training.recipes import train
from tapisserie_training.workers import TaskRunner

MAZES = {"seeds": [10, 14], "at_once": 2, "iterations": 2, "rows": 6, "columns": 7}
TABLES = [
    {"games": 3},
    {"games": 5, "mazes": MAZES, "game": {"exact_roll": False}},
    {"games": 3, "game": {"board": {"text": COMB}, "players": 3}},
    {"games": 2, "game": {"crow_victim": "self"}},
]


def mixed_config(**league):
    return tiny_config(tables=TABLES, stages=[], **{"imitation_iterations": 1} | league)


def test_mazes_come_from_the_range_and_give_way_in_turn():
    league, seeds = League(mixed_config()), {generate_board(n, 6, 7): n for n in range(10, 15)}
    played = []
    for _ in range(24):
        league.iterate(TaskRunner())
        groups = [group.batch for group in league.shards[0].groups if group.table == 1]
        assert [(len(batch), batch.options.exact_roll) for batch in groups] == [
            (3, False),
            (2, False),
        ]
        played.append([seeds[batch.options.board] for batch in groups])
    assert set(np.ravel(played)) == set(range(10, 15))
    iterations, slots = np.diff(played, axis=0).nonzero()
    assert ((iterations + 1) % 2 == slots).all()
    assert len(league.boards) <= 4


def test_each_decision_is_learned_with_its_own_board_action_and_probability():
    settings = {"imitation_iterations": 0, "learning_rate": [0, 0], "kept_share": 1.0, "shards": 2}
    league = League(mixed_config(**settings))
    league.learner.actor = sharpen(league.learner.actor, 30)
    measures = league.iterate(TaskRunner())
    assert measures["entropy"] < 1.5
    assert measures["kl"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("shards", [1, 3])
def test_a_resume_finds_each_game_on_its_maze(shards, tmp_path):
    config = mixed_config(shards=shards)
    np.testing.assert_array_equal(*resumed_and_unbroken(lambda: League(config), tmp_path / "saved"))


def test_its_policy_plays_a_board_that_it_never_met(tmp_path):
    path = train(mixed_config(fixed_opponents=["champion"]), tmp_path)
    game = {"board": generate_board(99, 8, 8), "players": 2, "episodes": 1, "max_turns": 20}
    assert evaluate(path, "random", games=2, **game).games == 2
    assert load_policy(path).record["config"]["league"]["tables"][1]["mazes"] == MAZES


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ({"mazes": {"seeds": [5, 4]}}, "the first seed, then the last"),
        ({"mazes": {"rows": 40}}, "a maze has 36 to 256 squares"),
        ({"mazes": {}, "game": {"board": {"text": COMB}}}, "a board or mazes, not both"),
        ({"mazes": {"at_once": 64}}, "65 boards at once: the limit is 64"),
    ],
)
def test_wrong_mazes_are_refused(table, reason):
    with pytest.raises(ValueError, match=reason):
        tiny_config(tables=[{}, table])
