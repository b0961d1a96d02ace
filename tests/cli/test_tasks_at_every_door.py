"""A task means the same to the command, its tables and its files as it does in Python."""

import io
import json

import pytest

from support.paths import SAMPLES
from tapisserie_cli import agents
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.main import main
from tapisserie_cli.web.offer import Offer
from tapisserie_env.records import load_record, replay

AGENTS = """
class Clumsy:
    notebooks = []

    def decide(self, view, history):
        self.notebooks.append(view.may_hold)
        return next(action for action in range(372) if action not in view.legal)

agent = Clumsy()
"""


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.setattr(agents, "_typed", {})
    (tmp_path / "clumsy.py").write_text(AGENTS)
    return f"{tmp_path / 'clumsy.py'}:agent"


@pytest.mark.parametrize("door", ["--task", "--game"])
def test_the_arena_hides_the_notebook_replaces_moves_and_names_the_task(
    door, agent, tmp_path, capsys
):
    (tmp_path / "game.toml").write_text('format = 1\n[game]\ntask = "memory"')
    named = "memory" if door == "--task" else str(tmp_path / "game.toml")
    words = ["evaluate", agent, "expert", door, named, "--games", "2", "--max-turns", "9"]
    assert main([*words, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["task"], report["players"]) == ("Tapisserie-Memory-v0", 2)
    assert agents.player_named(agent).notebooks == [()] * report["replaced"] != []
    assert main(words) == 0
    assert capsys.readouterr().out.startswith("Task: Tapisserie-Memory-v0\n")


def test_a_table_names_its_task_and_its_save_keeps_it(agent, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n" * 4))
    words = f"play --task memory --opponent {agent} --seed 1 --pause 0 --language en --saves"
    assert main([*words.split(), str(tmp_path)]) == 0
    assert "Task: Tapisserie-Memory-v0" in capsys.readouterr().out
    resumed = HostedGame.resume(next(tmp_path.glob("game-*.json")))
    assert resumed.task == "Tapisserie-Memory-v0"
    assert set(agents.player_named(agent).notebooks) == {()}
    assert Offer(task=resumed.task).form("fr")["task"] == "Tâche : Tapisserie-Memory-v0"


def test_a_save_with_a_task_opens():
    record = load_record(SAMPLES / "record-v4.json")
    assert record.task == "Tapisserie-Mini-v0"
    assert len(list(replay(record))) == len(record.actions) + 1
