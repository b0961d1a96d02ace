"""The fixed evaluation protocols, and the command that runs one."""

import csv
import hashlib
import json
import re

import pytest

from support.paths import ROOT, SAMPLES
from tapisserie_cli.main import main
from tapisserie_env import InputError
from tapisserie_env.mazes import TEST_SEEDS, TRAINING_SEEDS, generate_board
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_policies.protocols import (
    PROTOCOLS,
    Cell,
    Match,
    all_cells,
    score,
    standing,
)

DUEL, MAZES = Match("novice", 2, 4, 50), Match("expert", 3, 4, 60, mazes=2)


@pytest.fixture
def tiny(monkeypatch):
    monkeypatch.setitem(PROTOCOLS, "tiny", (DUEL, MAZES))


def test_the_manual_gives_the_standard_protocol_whose_matches_share_no_seed():
    page = (ROOT / "docs" / "baselines.md").read_text(encoding="utf-8")
    assert "2,000 games in each match, from seed 70,000,000 and 10,000 more for each" in page
    section = page.partition("## The standard protocol")[2].partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| `(\S+)` \| (\d) \| (built in|10 test mazes) \|", section)
    assert PROTOCOLS["standard-1"] == tuple(
        Match(name, int(players), 2000, 70_000_000 + 10_000 * row, 10 * (board != "built in"))
        for row, (name, players, board) in enumerate(rows)
    )
    assert (
        len({m.seed + game for m in PROTOCOLS["standard-1"] for game in range(m.games)}) == 16_000
    )
    assert (range(10**6), range(10**6, 10**6 + 1000)) == (TRAINING_SEEDS, TEST_SEEDS)


@pytest.mark.usefixtures("tiny")
def test_a_match_is_the_arenas_and_mazes_share_its_games():
    found, expected = [], []
    results = score("expert", "tiny", on_game=found.append)
    assert results[DUEL] == evaluate(
        "expert", "novice", players=2, games=4, seed=50, on_game=expected.append
    )
    for board, seed in ((1_000_000, 60), (1_000_001, 62)):
        game = {"board": generate_board(board), "players": 3}
        evaluate("expert", "expert", games=2, seed=seed, on_game=expected.append, **game)
    assert found == expected
    assert results[MAZES].wins == sum(game.winner == game.seat for game in expected[4:])


@pytest.mark.usefixtures("tiny")
def test_a_policy_of_one_board_skips_the_mazes_and_a_function_makes_one_for_each():
    named = score("expert", "tiny")
    assert score(load_policy("expert"), "tiny") == named
    assert score(load_policy(SAMPLES / "policy_v1.onnx"), "tiny")[MAZES] is None
    assert score(lambda options: load_policy("expert", **options.keywords()), "tiny") == named
    with pytest.raises(InputError, match="another board"):
        score(load_policy("expert", board=generate_board(0)), "tiny")
    with pytest.raises(InputError, match="protocol must be one of 'standard-1'"):
        score("expert", "standard")


@pytest.mark.usefixtures("tiny")
def test_the_command_prints_every_match_and_writes_rows_of_one_width(tmp_path, capsys):
    words = ["score", "expert", "--protocol", "Tiny"]
    assert main([*words, "--json", "--results", str(tmp_path / "games.csv")]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [(match["mazes"], match["result"]["games"]) for match in report["matches"]] == [
        (0, 4),
        (2, 4),
    ]
    with (tmp_path / "games.csv").open() as file:
        assert [row["policy_2"] for row in csv.DictReader(file)] == 4 * [""] + 4 * ["expert"]

    assert main(["score", str(SAMPLES / "policy_v1.onnx"), *words[2:]]) == 0
    *_, duel, mazes, _ = capsys.readouterr().out.splitlines()
    assert re.fullmatch(r" +novice +2 +built in +4 +[\d.]+% +[\d.]+% to [\d.]+% +0", duel)
    assert mazes.endswith("not played: the policy is tied to one board")


def test_standard_2_crosses_mazes_lengths_and_rules_on_seeds_of_its_own():
    cells = PROTOCOLS["standard-2"]
    assert Cell("expert", 2, 200, 71_073_000, 1, maze=1_000_006, episodes=3) in cells
    assert hashlib.sha256(repr(cells).encode()).hexdigest()[:12] == "3c579537cf8b"
    assert (len(cells), {cell.maze for cell in cells}) == (84, set(TEST_SEEDS[:10]))
    matches = (*cells, *PROTOCOLS["standard-1"])
    assert len({m.seed + game for m in matches for game in range(m.games)}) == 16_000 + 84 * 200


@pytest.mark.slow
def test_standard_2_has_every_cell_in_which_expert_ends_its_games(monkeypatch):
    monkeypatch.setitem(PROTOCOLS, "all", tuple(all_cells()))
    ended = [cell for cell, result in score("expert", "all").items() if not result.truncated]
    assert tuple(ended) == PROTOCOLS["standard-2"]


def test_cells_are_reported_by_their_mean_and_their_worst(monkeypatch, capsys):
    duel, four = (Cell("novice", n, 20, 9, 1, 1_000_001, episodes=n) for n in (2, 4))
    monkeypatch.setitem(PROTOCOLS, "cells", (duel, four))
    results = score(["expert", "novice"], "cells")
    game = {"board": generate_board(1_000_001), "players": 4, "episodes": 4, "games": 20, "seed": 9}
    assert results[four] == evaluate(["expert", "novice"], "novice", **game)
    shares, found = [2 * results[duel].win_rate, 4 * results[four].win_rate], standing(results)
    assert (found.worst, found.worst_share) == (duel, pytest.approx(min(shares)))
    assert found.low < found.mean == pytest.approx(sum(shares) / 2)

    assert main(["score", "expert,novice", "--protocol", "cells"]) == 0
    *_, summary, worst = capsys.readouterr().out.splitlines()
    assert summary.startswith(f"Mean: {found.mean:.2f} fair shares")
    assert re.fullmatch(r" +novice +2 +maze 1000001 +20 .* episodes=2", worst)
