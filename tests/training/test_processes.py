"""A league on several processes."""

import copy
import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from support.league_tools import flat_weights, tiny_config
from support.networks import OnFeatures
from tapisserie_env import InputError
from tapisserie_training.config import Config, load_config
from tapisserie_training.league.recipe import League
from tapisserie_training.run.checkpoints import load_checkpoint
from tapisserie_training.run.helpers import helper_processes
from tapisserie_training.workers import TaskRunner


@pytest.fixture(scope="module")
def helpers():
    with helper_processes(1, threads=1) as started:
        yield started


class InThisProcess:
    """A helper that shares our networks, so that it cannot have stale weights."""

    def __init__(self):
        self.kept = {}

    def ask(self, function, *arguments):
        self.outcome = function(self.kept, *arguments)

    def answer(self):
        return self.outcome


def after_five_iterations(helpers, network=None, **settings):
    league = League(tiny_config(shards=3, **settings), copy.deepcopy(network))
    league.helpers = helpers
    for _ in range(5):
        league.iterate(TaskRunner())
    return league


@pytest.mark.parametrize("network", [None, OnFeatures(dropout=0.5)], ids=["ours", "with dropout"])
def test_a_helper_process_works_with_the_latest_weights(network, helpers, monkeypatch):
    monkeypatch.setattr("tapisserie_training.league.recipe.policy_bytes", lambda *_: None)
    there, here = (
        after_five_iterations(each, network).learner for each in (helpers, [InThisProcess()])
    )
    np.testing.assert_array_equal(flat_weights(there.actor), flat_weights(here.actor))
    np.testing.assert_array_equal(flat_weights(there.critic), flat_weights(here.critic))


def test_processes_play_the_games_that_one_would(helpers):
    shared, alone = (after_five_iterations(each, learning_rate=[0, 0]) for each in (helpers, []))
    assert shared.decisions == alone.decisions
    assert [list(s.positions()) for s in shared.shards] == [
        list(s.positions()) for s in alone.shards
    ]


def test_an_error_in_a_helper_is_raised_as_it_was_and_a_death_is_named(helpers):
    def fail(_kept):
        raise InputError("the reason")

    helpers[0].ask(fail)
    with pytest.raises(InputError, match="the reason"):
        helpers[0].answer()
    with helper_processes(1, threads=1) as (doomed,):
        doomed.process.kill()
        with pytest.raises(OSError, match="a helper process has ended"):
            doomed.answer()


@pytest.mark.skipif(not hasattr(os, "killpg"), reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["Ctrl-C", "kill"])
def test_no_helper_outlives_its_run_and_ctrl_c_saves(stop, tmp_path):
    config, out = tmp_path / "run.toml", tmp_path / "run"
    config.write_text(tiny_config(iterations=10**6, shards=2, checkpoint_seconds=999).to_toml())
    words = ["train", config, "--out", out, "--set", "processes=2"]
    with subprocess.Popen(
        [sys.executable, "-m", "tapisserie_cli", *words], start_new_session=True
    ) as run:
        try:
            while not (out / "metrics.jsonl").exists() or not (out / "metrics.jsonl").read_text():
                assert run.poll() is None
                time.sleep(0.1)
            children = psutil.Process(run.pid).children()
            os.killpg(run.pid, signal.SIGINT) if stop == "Ctrl-C" else run.kill()
            assert run.wait(60) == (130 if stop == "Ctrl-C" else -signal.SIGKILL)
        finally:
            run.kill()
    assert children
    left = psutil.wait_procs(children, timeout=5)[1]
    assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []
    assert (load_checkpoint(out / "checkpoint.safetensors")[1]["iteration"] > 0) == (
        stop == "Ctrl-C"
    )


def test_processes_bring_their_shards_unless_the_config_has_its_own():
    config = load_config("champion", ["processes=2"])
    assert (config.league.shards, config.device) == (2, "cpu")
    assert load_config("champion", ["processes=2", "league.shards=5"]).league.shards == 5


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"league": {"shards": 1}}, "each process needs a shard"),
        ({"recipe": "maskable_ppo"}, "processes is for"),
        ({"ray": "local"}, "without Ray"),
        ({"device": "cuda"}, "on the CPU"),
    ],
)
def test_processes_that_cannot_work_are_refused(settings, reason):
    with pytest.raises(ValueError, match=reason):
        Config(**{"recipe": "league", "processes": 2} | settings)
