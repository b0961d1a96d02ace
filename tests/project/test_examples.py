import os
import re
import runpy
import shutil
import subprocess
import sys
import venv
from importlib.metadata import version

import pytest
import torch
from sb3_contrib import MaskablePPO

from support.paths import ROOT
from support.positions import BOSHAM, Table, cards, square, zoom
from tapisserie_env import BatchEnv
from tapisserie_env.board import load_board
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    def run(name, length):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, str(length)])
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
        return load_policy(tmp_path / f"{name}.onnx")

    return run


def test_stock_maskable_ppo_exports_the_policy_that_it_trained(tmp_path, monkeypatch):
    models, learn = [], MaskablePPO.learn
    monkeypatch.setattr(MaskablePPO, "learn", lambda *a, **k: models.append(learn(*a, **k)))
    monkeypatch.setattr(sys, "argv", ["maskable_ppo", "1", "--out", str(tmp_path)])
    monkeypatch.setattr(torch, "set_flush_denormal", lambda _: None)  # which later tests would feel
    runpy.run_path(str(ROOT / "examples" / "maskable_ppo.py"), run_name="__main__")
    seen = BatchEnv(8, task="mini").reset(seed=0)
    best = load_policy(tmp_path, task="mini", temperature=0).act_batch(
        seen.observation, seen.action_mask
    )
    given = {"observation": seen.observation, "action_mask": seen.action_mask}
    assert (
        models[0].predict(given, deterministic=True, action_masks=seen.action_mask)[0] == best
    ).all()


@pytest.mark.slow  # `test_own_modules.py` trains and exports such a module
def test_an_own_network_learns_from_the_observation_without_memory(run_example):
    policy = run_example("own_network", 300)
    assert policy.memory is False
    assert evaluate(policy, "random", games=60, players=2).low > 0.5


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("rollout_player", lambda names: names["RolloutPlayer"](load_policy("expert"))),
        ("openspiel_ismcts", lambda names: names["InformationSetMCTS"]()),
    ],
    ids=["rollouts", "IS-MCTS"],
)
def test_a_search_example_finds_wins_and_plays_the_same_game_each_time(
    name, make, monkeypatch, capsys
):
    monkeypatch.setattr(sys, "argv", [name, "1"])
    names = runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert "0 of 1 games were truncated" in capsys.readouterr().out
    games = []
    for _ in range(2):
        evaluate(make(names), "random", games=1, max_turns=8, on_game=games.append, **names["GAME"])
    assert games[0].actions == games[1].actions
    for seed in range(3):
        table = Table(names["GAME"], seed, hands={0: cards(BOSHAM)}, places={BOSHAM: 0})
        now = table.approach(zoom(BOSHAM)).env.snapshot()
        start = next(
            s for s in range(81) if square(zoom(BOSHAM)) in load_board().walk_ends(s, 4 + seed)
        )
        table.env.restore(now | {"die": 4 + seed, "positions": [start, 40]})
        player = make(names)
        assert table.env.last()[0]["action_mask"].sum() > 3
        while table.phase != "over" and table.turn == 0:  # it may go by the lion
            table.env.step(player.act(table.env.last()[0]))
        assert table.winner == 0


@pytest.mark.slow  # `test_champion.py` checks the chances themselves
def test_the_champions_chances_beat_a_regression_on_simple_counts(tmp_path, monkeypatch, capsys):
    plot = tmp_path / "chances.png"
    monkeypatch.setattr(sys, "argv", ["", "champion", "--games", "600", "--plot", str(plot)])
    runpy.run_path(str(ROOT / "examples" / "calibration.py"), run_name="__main__")
    printed = capsys.readouterr().out
    difference, margin = map(float, re.search(r"difference: (\S+) ± (\S+)", printed).groups())
    assert difference + margin < 0
    assert float(re.search(r"win_chance: .* off by (\S+),", printed)[1]) < 0.03
    assert plot.read_bytes().startswith(b"\x89PNG")


def rllib_python(folder):
    """A new environment, installed as the manual says."""
    project, python = folder / "project", folder / "venv" / "bin" / "python"
    shutil.copytree(ROOT, project, ignore=shutil.ignore_patterns(".*", "__pycache__", "runs"))
    venv.create(folder / "venv", with_pip=True)
    for wanted in (
        [f"torch=={version('torch').partition('+')[0]}"],
        [".", "-r", "examples/requirements-rllib.txt"],
    ):
        subprocess.run([python, "-m", "pip", "install", "-q", *wanted], cwd=project, check=True)
    return python


@pytest.mark.slow
def test_rllib_trains_in_an_environment_of_its_own(tmp_path):
    """Set TAPISSERIE_RLLIB_PYTHON to use an environment that exists."""
    python = os.environ.get("TAPISSERIE_RLLIB_PYTHON") or rllib_python(tmp_path)
    home = os.environ | {"HOME": str(tmp_path)}  # RLlib writes its logs there
    subprocess.run([python, ROOT / "examples/rllib.py", "6"], cwd=tmp_path, env=home, check=True)
    result = evaluate(tmp_path / "rllib.onnx", "random", games=100, players=2, episodes=3)
    assert result.low > 0.5
