"""A report of games says how many were truncated, and how many moves were replaced."""

import csv
import errno

import numpy as np
import pytest

from tapisserie_cli import game_files
from tapisserie_cli.main import main
from tapisserie_policies import protocols
from tapisserie_policies.arena import evaluate
from tapisserie_policies.comparison import compare
from tapisserie_policies.dataset import export_dataset

LENIENT = {"players": 2, "games": 5, "max_turns": 6, "illegal_action": "random"}


class Clumsy:
    """Every second move of it is illegal."""

    def __init__(self):
        self.moves = 0

    def act(self, observation):
        self.moves += 1
        return int((np.argmax if self.moves % 2 else np.argmin)(observation["action_mask"]))


def test_each_sides_replaced_moves_are_counted():
    one, other, games = Clumsy(), Clumsy(), []
    result = evaluate(one, other, batch_size=2, on_game=games.append, **LENIENT)
    assert (result.replaced, result.opponents_replaced) == (one.moves // 2, other.moves // 2)
    assert sum(game.replaced[game.seat] for game in games) == result.replaced > 5
    rows = [game.row() for game in games]
    assert sum(row["replaced"] for row in rows) == result.replaced + result.opponents_replaced
    assert sum(row["truncated"] for row in rows) == result.truncated == 5
    found = compare(Clumsy(), "random", **LENIENT)
    assert (found.first.replaced > 5, found.second.replaced) == (True, 0)


def test_a_dataset_counts_both(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    one, other = Clumsy(), Clumsy()
    dataset = export_dataset("clumsy-v0", one, other, **LENIENT | {"games": 1, "seat": 0})
    counts = dataset.storage.metadata
    assert (counts["truncated_games"], counts["replaced_moves"]) == (1, one.moves // 2)
    assert counts["opponents_replaced_moves"] == other.moves // 2 > 0


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("compare random expert", ["7 truncated", "14 of 14. Moves replaced: 0", "says nothing"]),
        ("evaluate random expert", ["truncated     7", "replaced      0"]),
        ("evaluate random expert novice --players 2", ["21 of 21. Moves replaced: 0"]),
    ],
)
def test_each_command_says_so(words, said, capsys):
    assert main([*words.split(), "--max-turns", "5", "--games", "7"]) == 0
    printed = capsys.readouterr().out
    assert [text for text in said if text not in printed] == []


def test_so_does_a_protocol(monkeypatch, capsys):
    monkeypatch.setitem(protocols.PROTOCOLS, "standard-1", (protocols.Match("random", 6, 2, 0),))
    assert main(["score", "random", "--protocol", "Standard 1"]) == 0
    assert "Truncated games in all: 2 of 2" in capsys.readouterr().out


def test_records_that_cannot_be_written_cost_no_result(tmp_path, monkeypatch, capsys):
    def full_disk(*_arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(game_files, "save_record", full_disk)
    files = ["--records", str(tmp_path / "records"), "--results", str(tmp_path / "games.csv")]
    assert main(["evaluate", "random", "random", "--games", "3", "--max-turns", "2", *files]) == 2
    printed = capsys.readouterr()
    assert "won 0 of 3 games" in printed.out
    assert "3 of 3 records could not be saved: [Errno 28]" in printed.err
    assert len(list(csv.DictReader((tmp_path / "games.csv").read_text().splitlines()))) == 3
