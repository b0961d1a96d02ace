"""The tools that run with `python -m`."""

import runpy
import sys

import pytest


@pytest.fixture
def run_tool(tmp_path, monkeypatch):
    def run(tool, *words):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [tool, *map(str, words)])
        runpy.run_module(f"tapisserie_training.tools.{tool}", run_name="__main__")

    return run


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_tune_expert_runs(run_tool, capsys):
    run_tool("tune_expert", *["out.json", "--players", "2", "--rounds", "0", "--seed", "1"])
    assert "for 2 players" in capsys.readouterr().out
