"""The tools that run with `python -m`."""

import runpy
import sys

import pytest

from support.paths import SAMPLES


@pytest.mark.parametrize(
    ("tool", "words", "printed"),
    [
        ("tune_expert", "out.json --players 2 --rounds 0 --seed 1", "for 2 players"),
        ("fit_search", "out.json --players 2 --turns 1 --seed 1", "for 2 players"),
        ("measure_scaling", "{} --shards 1 2 --iterations 1", "shards=2"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_a_tool_runs(tool, words, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    config = SAMPLES / "league_run_v1" / "config.toml"
    monkeypatch.setattr(sys, "argv", [tool, *(word.format(config) for word in words.split())])
    runpy.run_module(f"tapisserie_training.tools.{tool}", run_name="__main__")
    assert printed in capsys.readouterr().out
