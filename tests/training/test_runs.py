"""A league run from start to policy file: its folder, kills, Ctrl-C and resuming."""

import json
import os
import shutil
import signal
import time

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support.league_tools import flat_weights, tiny_config
from support.paths import SAMPLES
from tapisserie_cli.main import main
from tapisserie_env import BatchEnv, InputError
from tapisserie_policies import load_policy
from tapisserie_training.architectures.policy import NetworkPolicy
from tapisserie_training.config import load_config
from tapisserie_training.league.recipe import League, train_league
from tapisserie_training.run import logs, loop
from tapisserie_training.run.checkpoints import load_checkpoint
from tapisserie_training.run.folder import RunFolder


class KilledError(Exception):
    pass


@pytest.fixture
def no_export(monkeypatch):
    """Exporting takes seconds, and has its own test here."""
    monkeypatch.setattr(loop, "write_policy_file", lambda *_, **__: None)
    monkeypatch.setattr(logs, "plot_curves", lambda *_: None)


def outcome(folder):
    """All that a run leaves, but for its clock and its evaluations."""
    parts, facts = load_checkpoint(RunFolder(folder).checkpoint)
    lines = map(json.loads, RunFolder(folder).metrics.read_text().splitlines())
    clocked = ("seconds", "speed/", "evaluation/")
    return (
        {(part, name): t.tolist() for part, group in parts.items() for name, t in group.items()},
        facts | {"seconds": None},
        [{k: v for k, v in line.items() if not k.startswith(clocked)} for line in lines],
    )


@pytest.fixture
def unbroken(tmp_path, no_export):
    train_league(tiny_config(), tmp_path / "unbroken")
    return outcome(tmp_path / "unbroken")


def after_iteration(monkeypatch, number, action):
    iterate = League.iterate

    def then_act(self, map_tasks):
        measures = iterate(self, map_tasks)
        if self.iteration == number:
            action()
        return measures

    monkeypatch.setattr(League, "iterate", then_act)


def test_the_command_leaves_a_policy_with_the_networks_own_probabilities(tmp_path, capsys):
    (tmp_path / "tiny.toml").write_text(tiny_config(width=16).to_toml())
    run = RunFolder(tmp_path / "run")
    words = ["train", str(tmp_path / "tiny.toml"), "--out", str(run.path), "--set", "seed=7"]
    assert main(words) == 0
    assert str(run.policy) in capsys.readouterr().out
    assert load_config(run.config).seed == 7
    assert json.loads(run.versions.read_text())["torch"].startswith(torch.__version__[:4])
    assert run.curves.read_bytes().startswith(b"\x89PNG")

    league = League(load_config(run.config))
    league.load(run.checkpoint)
    network, exported = (
        NetworkPolicy(league.learner.player(), league.config.options),
        load_policy(run.policy),
    )
    assert exported.record["iterations"] == 6
    for players in (2, 6):
        batch = BatchEnv(8, players=players)
        step = batch.reset(seed=0)
        for _ in range(150):
            step = batch.step(batch.sample_actions())
            seen = {"observation": step.observation[0], "action_mask": step.action_mask[0]}
            np.testing.assert_allclose(
                exported.probabilities(seen), network.probabilities(seen), atol=1e-4
            )

    assert main(words) == 2
    assert "already holds a run" in capsys.readouterr().err


def test_a_kill_during_a_save_loses_nothing_but_that_save(tmp_path, monkeypatch, unbroken):
    def die(_descriptor):
        (tmp_path / "run" / ".checkpoint.safetensors.0.tmp").write_bytes(b"half")
        raise KilledError

    with monkeypatch.context() as patch:
        after_iteration(patch, 4, lambda: patch.setattr(os, "fsync", die))
        with pytest.raises(KilledError):
            train_league(tiny_config(), tmp_path / "run")
    run = RunFolder(tmp_path / "run")
    assert load_checkpoint(run.checkpoint)[1]["iteration"] == 3
    with run.metrics.open("a") as file:
        file.write('{"iteration": 5, "half a li')

    time.sleep(1)  # TensorBoard orders its files by the second in their names
    train_league(tiny_config(), run.path, resume=True)
    assert outcome(run.path) == unbroken
    assert not list(run.path.glob(".*.tmp"))
    board = EventAccumulator(str(run.tensorboard)).Reload()
    assert [point.step for point in board.Scalars("decisions")] == [1, 2, 3, 4, 5, 6]


def test_ctrl_c_saves_and_the_run_goes_on_the_same(tmp_path, monkeypatch, unbroken):
    config = tiny_config(checkpoint_seconds=3600)
    with monkeypatch.context() as patch:
        after_iteration(patch, 3, lambda: signal.raise_signal(signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            train_league(config, tmp_path / "run")
    assert load_checkpoint(RunFolder(tmp_path / "run").checkpoint)[1]["iteration"] == 3
    train_league(config, tmp_path / "run", resume=True)
    assert outcome(tmp_path / "run") == unbroken


def test_evaluation_does_not_change_the_run_and_the_seed_does(tmp_path, unbroken):
    train_league(tiny_config(evaluate_every=2, evaluation_games=4), tmp_path / "watched")
    assert "evaluation/win_rate" in RunFolder(tmp_path / "watched").metrics.read_text()
    assert outcome(tmp_path / "watched") == unbroken
    train_league(tiny_config(seed=1), tmp_path / "other")
    assert outcome(tmp_path / "other")[0] != unbroken[0]


def test_a_resume_with_other_settings_or_a_damaged_checkpoint_is_refused(tmp_path, unbroken):
    run = RunFolder(tmp_path / "unbroken")
    with pytest.raises(InputError, match=r"league\.steps = 12, not 13"):
        train_league(tiny_config(steps=13), run.path, resume=True)
    with pytest.raises(InputError, match="no run to resume"):
        train_league(tiny_config(), tmp_path / "nothing", resume=True)
    assert outcome(run.path) == unbroken
    run.checkpoint.write_bytes(run.checkpoint.read_bytes()[:500])
    with pytest.raises(InputError, match="not a Tapisserie checkpoint"):
        train_league(tiny_config(), run.path, resume=True)


def test_a_budget_in_minutes_ends_the_run(tmp_path, no_export):
    train_league(tiny_config(iterations=10**6, minutes=1e-9), tmp_path)
    assert load_checkpoint(RunFolder(tmp_path).checkpoint)[1]["iteration"] == 1


@pytest.mark.parametrize("version", [1, 2])
def test_the_committed_run_opens_whole_and_goes_on(tmp_path, no_export, version):
    run = RunFolder(shutil.copytree(SAMPLES / f"league_run_v{version}", tmp_path / "run"))
    parts, _ = load_checkpoint(run.checkpoint)
    league = League(load_config(run.config))
    league.load(run.checkpoint)
    assert league.iteration == 4
    # The second sample is the first, saved again.
    (games,) = load_checkpoint(SAMPLES / "league_run_v1" / run.checkpoint.name)[1]["shards"]
    (shard,) = league.shards
    stored = [game | {"env": "tapisserie_v0"} for group in games["positions"] for game in group]
    assert list(shard.positions()) == stored
    assert (shard.seat.tolist(), shard.opponent.tolist()) == (games["seat"], games["opponent"])
    saved = [parts["actor"][name].numpy().ravel() for name in league.learner.actor.state_dict()]
    assert (flat_weights(league.learner.actor) == np.concatenate(saved)).all()

    train_league(load_config(run.config, ["league.iterations=5"]), run.path, resume=True)
    assert [line["iteration"] for line in outcome(run.path)[2]] == [1, 2, 3, 4, 5]
