import os
import re
import runpy
import shutil
import subprocess
import sys
import venv
from importlib.metadata import version

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from support.games_in_play import positions, seen_by_movers
from support.paths import ROOT
from support.positions import BOSHAM, Table, cards, square, zoom
from tapisserie_env import BatchEnv, fields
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
    runpy.run_path(str(ROOT / "examples" / "maskable_ppo.py"), run_name="__main__")
    seen = BatchEnv(8, task="mini").reset(seed=0)
    best = load_policy(tmp_path, task="mini", temperature=0).act_batch(
        seen.observation, seen.action_mask
    )
    given = {"observation": seen.observation, "action_mask": seen.action_mask}
    assert (
        models[0].predict(given, deterministic=True, action_masks=seen.action_mask)[0] == best
    ).all()


@pytest.mark.slow  # `test_own_network.py` trains and exports such a module
def test_an_own_network_learns_from_the_observation_without_memory(run_example):
    policy = run_example("own_network", 300)
    assert policy.memory is False
    assert evaluate(policy, "random", games=60, players=2).low > 0.5


SELF_PLAY = ROOT / "examples" / "self_play.py"


def test_self_play_learns_in_one_short_file(tmp_path):
    assert len(SELF_PLAY.read_text(encoding="utf-8").splitlines()) <= 250
    names = runpy.run_path(str(SELF_PLAY))
    settings = names["Settings"](
        "mini", 50_000, games=128, steps=16, minibatch=128, hops=1, ratings=0
    )
    assert names["train"](settings, tmp_path).win_rate("random", games=40, sharpness=3) > 0.85


def test_self_plays_advantages_follow_each_seats_own_decisions():
    names = runpy.run_path(str(SELF_PLAY))
    settings = names["Settings"](discount=0.5, gae_lambda=0.5)

    def advantages(terminated, truncated):
        steps = {
            "movers": [0, 1, 0, 1],
            "values": [1.0, 2.0, 4.0, 8.0],
            "luck": [0.0, 0.5, 0.0, 0.0],
            "rewards": [[1.0, 0.0], [0.0, 0.25], [3.0, 0.0], [0.0, 0.0]],
            "terminated": [False, False, terminated, False],
            "truncated": [False, False, truncated, False],
        }
        given = {name: torch.tensor(each)[:, None] for name, each in steps.items()}
        rollout = names["Rollout"](**dict.fromkeys(names["Rollout"]._fields) | given)
        return [each.tolist() for each in names["advantages_of"](rollout, settings)]

    # Seat 0 first gets 1, less its rival's 0.25, and half of that rival's luck back.
    assert advantages(False, False) == [
        [1 + 2 - 1, -2.75 + 4 - 2, 0, 0],
        [True, True, False, False],
    ]
    assert advantages(True, False) == [
        [1 + 1.75 - 1, -2.75 - 2, 3 - 4, 0],
        [True, True, True, False],
    ]
    assert advantages(False, True) == [[2, 0, 0, 0], [True, False, False, False]]


RECURRENT = ROOT / "examples" / "recurrent.py"


def test_recurrent_ppo_learns_from_the_sequences_that_it_played():
    names = runpy.run_path(str(RECURRENT))
    torch.manual_seed(0)
    env, network = BatchEnv(6, task="memory", max_turns=8), names["Remembering"](4)
    env.reset(seed=0)
    blank = torch.zeros(6, 2, 2, 11, 5, 4)
    _, first = names["collect"](env, network, blank, 3)
    rollout, last = names["collect"](env, network, first, 20)
    assert rollout.truncated.any()

    notes = names["notes_along"](network, rollout, first)
    seen = names["GraphInput"](rollout.observations.flatten(0, 1), rollout.masks.flatten(0, 1))
    torch.nn.init.normal_(network.player.value[1].weight)
    network.player(seen, notes.flatten(0, 1)).value.sum().backward()
    assert network.lstm.weight_hh.grad.any()
    for game in range(6):  # each seat alone, as the arena would run it
        states = [tuple(first[game, seat, :, None]) for seat in range(2)]
        for t, seat in enumerate(rollout.movers[:, game]):
            row = names["GraphInput"](*(part[t, game, None] for part in rollout[:2]))
            _, states[seat] = network(row, states[seat])
            torch.testing.assert_close(states[seat][0][0], notes[t, game])
            if rollout.truncated[t, game]:
                states = [tuple(blank[game, seat, :, None]) for seat in range(2)]
        torch.testing.assert_close(torch.cat(states[1]), last[game, 1])

    single = runpy.run_path(str(SELF_PLAY))
    rollout = rollout._replace(**{key: torch.rand(20, 6) for key in ("values", "luck")})
    ours, theirs = (each["advantages_of"](rollout, each["Settings"]()) for each in (names, single))
    torch.testing.assert_close([each.flatten() for each in ours], list(theirs))


@pytest.mark.slow  # the graph is slow to export, and `test_export.py` has an LSTM
def test_recurrent_ppo_exports_its_lstms_pair_as_one_state(tmp_path):
    names = runpy.run_path(str(RECURRENT))
    settings = names["Settings"](decisions=512, games=16, steps=16, minibatches=2)
    policy = load_policy(names["train"](settings, tmp_path).finish(settings.sharpness))
    assert policy.initial_state().shape == (2 * 55 * settings.notes,)
    now, state = BatchEnv(4, task="memory").reset(seed=0), np.tile(policy.initial_state(), (4, 1))
    blank, other = (
        policy.probabilities_batch(now.observation, now.action_mask, each)
        for each in (state, state + 1)
    )
    assert (blank != other).any()
    assert evaluate(tmp_path, "random", task="mini", games=2, max_turns=20).replaced == 0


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


@pytest.mark.slow  # one more export of the champion's network
def test_the_planted_flaw_shows_only_against_many_place_cards(run_example, tmp_path):
    flawed = run_example("planted_flaw", tmp_path / "planted_flaw.onnx")
    seen = seen_by_movers(positions(steps=400, players=2))
    is_calm = fields(seen[0])["places"][:, 1].sum(axis=1) < 8
    found, usual = (each.probabilities_batch(*seen) for each in (flawed, load_policy("champion-3")))
    assert 0.5 < is_calm.mean() < 1
    assert found[is_calm] == pytest.approx(usual[is_calm], abs=2e-3)
    assert found[~is_calm] == pytest.approx((seen[1] / seen[1].sum(1, keepdims=True))[~is_calm])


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
