"""Tables of several policies, cross-play, and the game that a run is rated on."""

import json
import math
import shutil
from collections import Counter

import numpy as np
import pytest

from support.paths import SAMPLES
from tapisserie_cli.main import main
from tapisserie_env import InputError
from tapisserie_env.mazes import generate_board
from tapisserie_env.records import replay
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_policies.comparison import compare
from tapisserie_policies.evaluation.rated_game import _game_in
from tapisserie_policies.mixed_tables import every_order, mixed_table
from tapisserie_policies.ratings import round_robin
from tapisserie_training.experiment import Experiment
from tapisserie_training.graph import GraphNetwork

TEAMS = ["expert", "expert", "novice", "novice"]
RUN = SAMPLES / "run_v4"


def printed(capsys, *words):
    assert main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("players", range(2, 7))
def test_every_order_comes_once_and_the_first_few_are_balanced(players):
    orders, block = every_order(players), players * (players - 1)
    assert len({*map(tuple, orders)}) == len(orders) == math.factorial(players)
    assert (
        np.sort(orders.reshape(-1, players, players), axis=1) == np.arange(players)[:, None]
    ).all()
    seats = orders.argsort(axis=1)
    distances = ((seats[:, 1:] - seats[:, :1]) % players).reshape(-1, block, players - 1)
    assert (np.sort(distances, axis=1) == np.arange(1, players).repeat(players)[:, None]).all()


def test_two_against_two_counts_each_policys_wins_and_attacks_as_the_games_show_them():
    games = []
    table = mixed_table(TEAMS, games=24, episodes=2, batch_size=5, on_game=games.append)
    seated = [[seat.policy for seat in game.seats] for game in games]
    assert set(Counter(map(tuple, seated)).values()) == {4}
    wins = Counter(names[game.winner] for names, game in zip(seated, games, strict=True))
    assert {name: result.wins for name, result in table.results.items()} == {"novice": 0} | wins
    assert table.seats == {"expert": 2, "novice": 2}

    kinds = {"hit": "asks", "miss": "asks", "crow": "crows", "dog": "dogs", "send": "sends"}
    expected = Counter()
    for names, game in zip(seated, games, strict=True):
        *_, env = replay(game.record())
        for event in env.history(None):
            if event.kind in kinds:
                expected[kinds[event.kind], names[event.seat], names[event.other]] += 1
    assert len(expected) == 16
    assert {key: table.attacks[key[0]][key[1]][key[2]] for key in expected} == expected


def test_a_crow_that_robs_its_own_pawn_attacks_nobody():
    table = mixed_table(2 * ["random"], games=2, max_turns=200, crow_victim="self")
    assert table.attacks["crows"] == {"random": {"random": 0}}


@pytest.mark.parametrize(
    ("policies", "game", "cause"),
    [
        (["expert"], {}, "2 to 6 policies"),
        (TEAMS, {"players": 3}, "each of the 3 players"),
        ([load_policy("expert"), load_policy("expert")], {}, "both called 'expert'"),
    ],
)
def test_a_table_that_cannot_be_seated_is_refused(policies, game, cause):
    with pytest.raises(InputError, match=cause):
        mixed_table(policies, **game)


def test_the_command_prints_and_draws_the_table(tmp_path, capsys):
    words = ["evaluate", *TEAMS, "--mixed", "--games", "8", "--episodes", "1"]
    table, report = mixed_table(TEAMS, games=8, episodes=1), printed(capsys, *words)
    assert (report["attacks"], report["wins"]) == (table.attacks, table.results["expert"].wins)
    assert main([*words, "--plot", str(tmp_path / "table.svg")]) == 0
    asks = table.attacks_a_game("asks")[1]
    assert ["2.", "novice", *map("{:.1f}".format, asks)] in map(
        str.split, capsys.readouterr().out.splitlines()
    )
    assert "Asks a game" in (tmp_path / "table.svg").read_text(encoding="utf-8")


def test_a_runs_snapshots_play_a_round_robin(tmp_path, capsys):
    (folder := tmp_path / "snapshots").mkdir()
    files = [str(shutil.copy(RUN / "policy.onnx", folder / f"{n}.onnx")) for n in (1, 2)]
    shutil.copy(RUN / "checkpoint.safetensors", folder / "1.safetensors")
    report = printed(capsys, "evaluate", folder, "novice", "--games", 4, "--max-turns", 30)
    assert sorted(report["names"]) == [*files, "novice"]
    tournament = round_robin([folder, "novice"], games=4, max_turns=30)
    assert report["cross_play"] == tournament.cross_play
    assert tournament.cross_play[0][:2] == [None, tournament.win_rate(*tournament.names[:2])]
    with pytest.raises(InputError, match="rate them all in a round robin"):
        evaluate(folder, "novice")


def test_a_run_is_rated_on_the_game_that_it_was_trained_for_unless_told_otherwise(tmp_path, capsys):
    board, quick = generate_board(1, 6, 7), {"games": 1, "max_turns": 1}
    Experiment(
        tmp_path, GraphNetwork(4), {}, players=3, episodes=2, board=board, max_turns=9
    ).finish()
    own = f"the board {board.fingerprint}, episodes=2"
    for keywords, expected in (
        ({}, f"3 players, {own}"),
        ({"players": 6}, f"6 players, {own}"),
        ({"board": None}, "3 players, the built-in board, episodes=2"),
        ({"task": "duel"}, "2 players, the built-in board"),
    ):
        assert evaluate(tmp_path, "random", **keywords, **quick).game == f"{expected}, max_turns=1"
    assert own in compare("random", tmp_path, **quick).first.game
    assert (
        printed(capsys, "evaluate", "expert", tmp_path, "--games", 1)["game"] == f"3 players, {own}"
    )
    assert main(["compare", str(tmp_path), "novice", "--games", "1"]) == 0
    assert capsys.readouterr().out.startswith(f"Game: 3 players, {own}\n")


@pytest.mark.parametrize(
    ("run", "game"),
    [
        ("experiment_v3", "2 players, mazes 1000000 to 1000999"),
        ("episodes_run_v2", "2 players, the built-in board, episodes=1"),
        ("policy_v1.onnx", "4 players, the built-in board"),
    ],
)
def test_an_earlier_releases_run_is_too(run, game):
    assert evaluate(SAMPLES / run, "random", games=1, max_turns=1).game == f"{game}, max_turns=1"


def test_a_record_from_anyone_names_no_file_to_read():
    assert _game_in({"game": {"players": 2, "board": "someone/else.txt"}}) == {}
