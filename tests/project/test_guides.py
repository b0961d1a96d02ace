"""Each guide is followed from top to bottom, with less training and fewer games than it asks."""

import csv
import io
import re
import shlex
import sys
from pathlib import Path

import pytest

from support.chat_server import chat_server
from support.manual import GUIDES, blocks
from tapisserie_cli.main import main
from tapisserie_env.board import load_board
from tapisserie_env.policy_names import CHAMPION
from tapisserie_training.config import load_config

SHORTER = {
    r"--decisions \S+": "--decisions 4000 --games 50 --ratings 1",
    r"decisions=\w+": "decisions=400, games=10, ratings=1",
    r"range\(3\)": "range(2)",
    r"total_timesteps=\w+": "total_timesteps=1",
    r"(tapisserie (evaluate|compare) .*)": r"\1 --games 6",
}


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    """It returns all that was printed. A block whose first line names a file is saved as that."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    def run(guide, changes=SHORTER):
        names = {"__name__": "guide"}
        for language, code in blocks(GUIDES / f"{guide}.md"):
            for pattern, replacement in changes.items():
                code = re.sub(pattern, replacement, code)
            if named := re.match(r"# (\S+\.(py|txt))\n", code):
                Path(named[1]).write_text(code, encoding="utf-8")
            elif language == "python":
                exec(compile(code, guide, "exec"), names)
            else:
                for program, *words in map(shlex.split, code.splitlines()):
                    assert (program, main(words) or 0) == ("tapisserie", 0)
        return capsys.readouterr().out

    return run


def test_train_an_agent(follow):
    printed = follow("train-an-agent")
    assert re.findall(r"(?m)^(\S+) won \d of 6 games against (\w+)", printed) == [
        ("runs/first", "novice"),
        ("runs/first", "expert"),
        ("sb3.onnx", "novice"),
    ]
    assert printed.count("2 players, the built-in board, episodes=3") >= 3
    assert re.search("The winner sat in seat [01]", printed)
    assert Path("first.png").read_bytes().startswith(b"\x89PNG")


def test_write_a_network(follow):
    printed = follow("write-a-network")
    assert re.search(r"4 players, mazes.*\n.* won \d of 6 games against 3 x random", printed)
    assert load_config("runs/small/config.toml").network.endswith("nets.py:Small")


def test_train_for_your_board(follow):
    printed = follow("train-for-your-board")
    games = re.findall("Game: .*", printed)
    assert len(set(games[-3:])) == 1
    assert "built-in" not in games[-1]
    config = load_config("runs/specialist/config.toml")
    assert config.options.board == load_board("my-board.txt")
    assert config.init == CHAMPION


def test_compare_two_methods(follow):
    printed = follow("compare-methods")
    assert re.search(r"difference +[-+]\d", printed)
    assert [load_config(f"runs/blind/{seed}/config.toml").seed for seed in (0, 1)] == [0, 1]
    assert load_config("runs/blind/0/config.toml").hops == 0
    assert Path("methods.png").read_bytes().startswith(b"\x89PNG")


def test_rate_a_language_model(follow, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with chat_server() as server:
        printed = follow("rate-a-language-model", SHORTER | {"8080": str(server.server_port)})
    assert "Move: " in server.requests[0]["messages"][0]["content"]
    assert re.search(r"won \d of 6 games against random\n.*\n.*\n +replaced +0 ", printed)
    rows = csv.DictReader(Path("games.csv").read_text(encoding="utf-8-sig").splitlines())
    assert len([*rows]) == len([*Path("games").glob("*.json")]) == 6


def test_play(follow, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("1\n" * 3000))
    printed = follow("play", {"(tapisserie play .*)": r"\1 --seed 1 --pause 0"})
    assert " wins" in printed
    assert "dice" in printed.rpartition(" wins")[2]


def test_check_compliance(follow):
    assert "Passed API test" in follow("check-compliance")
