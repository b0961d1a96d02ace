"""One league on several boards and rules."""

import json
from operator import itemgetter

import numpy as np
import pytest

from support.drawings import COMB
from support.league_tools import SHORT_GAME, resumed_and_unbroken, tiny_config
from support.paths import SAMPLES
from tapisserie_env.mazes import board_of, generate_board
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_training.architectures.interface import sharpen
from tapisserie_training.config import load_config
from tapisserie_training.league.recipe import League
from tapisserie_training.recipes import train
from tapisserie_training.workers import TaskRunner

MAZES = {"seeds": [10, 14], "rows": 6, "columns": 7}
TABLES = [
    {"games": 3},
    {"games": 5, "mazes": MAZES, "game": {"exact_roll": False}},
    {"games": 3, "game": {"board": {"text": COMB}, "players": 3}},
    {"games": 2, "game": {"crow_victim": "self"}},
]


def mixed_config(**league):
    return tiny_config(tables=TABLES, stages=[], **{"imitation_iterations": 1} | league)


def test_each_game_is_dealt_on_a_maze_of_its_tables_range():
    league, seeds = League(mixed_config()), {generate_board(n, 6, 7): n for n in range(10, 15)}
    played = []
    for _ in range(8):
        league.iterate(TaskRunner())
        (batch,) = (group.batch for group in league.shards[0].groups if group.table == 1)
        assert (len(batch), batch.options.exact_roll) == (5, False)
        played.append([seeds[board_of(state)] for state in batch.state()])
    assert set(np.ravel(played)) == set(range(10, 15))
    assert np.diff(played, axis=0).any(axis=0).all()


def test_a_tables_board_or_mazes_replace_those_of_the_game():
    tables = [
        {},
        {"game": {"board": {"text": COMB}}},
        {"mazes": MAZES},
        {"game": {"mazes": [3, 4]}},
    ]
    config = tiny_config({"mazes": [0, 9], "maze_size": [6, 6]}, tables=tables, stages=[])
    found = [(each.mazes, each.maze_size) for each in config.game_options()]
    assert found == [((0, 9), (6, 6)), (None, (9, 9)), ((10, 14), (6, 7)), ((3, 4), (6, 6))]


def test_a_run_of_the_episodes_network_on_mazes_evaluates_and_exports(tmp_path):
    game = SHORT_GAME | {"mazes": [0, 9], "maze_size": [6, 6]}
    settings = {"iterations": 2, "lookahead": 2, "evaluate_every": 1, "evaluation_games": 2}
    path = train(tiny_config(game, architecture="episodes", stages=[], **settings), tmp_path)
    assert "evaluation/win_rate" in (tmp_path / "metrics.jsonl").read_text()
    assert evaluate(path, "random", games=2, **SHORT_GAME).games == 2  # on a board never met


@pytest.mark.filterwarnings("ignore:mazes.*has no effect")
@pytest.mark.parametrize("sample", ["maze_run_v2", "maze_run_v3"])
def test_a_stored_run_resumes_with_each_game_on_its_maze(sample):
    league = League(load_config(SAMPLES / "maze_run_v2" / "config.toml"))
    league.load(SAMPLES / sample / "checkpoint.safetensors")
    found = [
        {
            "board": group.batch.raw_games().options_of(game).board.fingerprint,
            "rng": group.batch.snapshot(game)["rng"],
            "seat": shard.seat[group.span][game],
            "opponent": shard.opponent[group.span][game],
        }
        for shard in league.shards
        for group in shard.groups
        for game in range(len(group.batch))
    ]
    expected = json.loads((SAMPLES / "maze_run_v2" / "games.json").read_text())
    assert sorted(found, key=itemgetter("rng")) == sorted(expected, key=itemgetter("rng"))
    assert league.iterate(TaskRunner())["decisions"] > 0


def test_each_decision_is_learned_with_its_own_board_action_and_probability():
    settings = {"imitation_iterations": 0, "learning_rate": [0, 0], "kept_share": 1.0, "shards": 2}
    league = League(mixed_config(**settings))
    league.learner.actor = sharpen(league.learner.actor, 100)
    measures = league.iterate(TaskRunner())
    assert measures["entropy"] < 1.5
    assert measures["kl"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("shards", [1, 3])
def test_a_resume_finds_each_game_on_its_maze(shards, tmp_path):
    config = mixed_config(shards=shards)
    np.testing.assert_array_equal(*resumed_and_unbroken(lambda: League(config), tmp_path / "saved"))


@pytest.mark.slow
def test_its_policy_plays_a_board_that_it_never_met(tmp_path):
    path = train(mixed_config(fixed_opponents=["champion"], iterations=2), tmp_path)
    game = {"board": generate_board(99, 8, 8), "players": 2, "episodes": 1, "max_turns": 20}
    assert evaluate(path, "random", games=2, **game).games == 2
    assert (
        load_policy(path).record["config"]["league"]["tables"][1]["mazes"].items() >= MAZES.items()
    )


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ({"mazes": {"seeds": [5, 4]}}, "the first seed, then the last"),
        ({"mazes": {"rows": 40}}, "a maze has 36 to 256 squares"),
        ({"mazes": {}, "game": {"board": {"text": COMB}}}, "a board or mazes, not both"),
        ({"mazes": {}, "game": {"mazes": [0, 1]}}, "names its mazes once"),
    ],
)
def test_wrong_mazes_are_refused(table, reason):
    with pytest.raises(ValueError, match=reason):
        tiny_config(tables=[{}, table])
