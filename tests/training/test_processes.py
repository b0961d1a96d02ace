"""A league on several processes."""

import contextlib
import copy
import os
import signal
import subprocess
import sys
import threading
import time
import types

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.league_tools import flat_weights, tiny_config
from support.networks import OnFeatures
from support.paths import ROOT
from tapisserie_env import InputError
from tapisserie_training.config import Config, load_config
from tapisserie_training.config.league import LeagueSettings
from tapisserie_training.league.recipe import League
from tapisserie_training.league.team import check_helpers
from tapisserie_training.recipes import train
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
def test_a_helper_process_works_with_the_latest_weights(network, helpers, exported):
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


def test_a_helper_waits_for_the_stage_that_gives_it_a_shard(helpers):
    stages = [{"after": 3, "change": {"shards": 2, "mixed_shards": False}}]
    league = League(tiny_config(stages=stages).model_copy(update={"processes": 2}))
    league.helpers = helpers
    tables = []
    for _ in range(4):
        league.iterate(TaskRunner())
        tables.append([[(g.table, len(g.batch)) for g in each.groups] for each in league.shards])
    assert tables[2:] == [[[(0, 6), (1, 4)]], [[(0, 5)], [(0, 1), (1, 4)]]]
    assert Config(**league.config.resolved()).processes == 2


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(1, 40), st.booleans())
def test_every_game_has_a_shard_and_no_shard_is_empty(sizes, shards, mixed):
    given = {"tables": [{"games": n} for n in sizes], "shards": shards, "mixed_shards": mixed}
    if shards > (max if mixed else sum)(sizes):
        with pytest.raises(ValueError, match="more shards than games"):
            LeagueSettings(**given)
        return
    games = np.array([LeagueSettings(**given).games_of(shard) for shard in range(shards)])
    assert games.sum(0).tolist() == sizes
    assert games.sum(1).min() > 0


class PickyError(Exception):
    def __init__(self, layer, *, lock):
        super().__init__(f"layer {layer} failed")
        self.layer, self.lock = layer, lock


@pytest.mark.parametrize(
    ("make", "kind", "text"),
    [
        (lambda: InputError("the reason"), InputError, "the reason"),
        (lambda: OSError(2, "mine", "file"), FileNotFoundError, "mine: 'file'"),
        (lambda: EOFError("mine"), EOFError, "mine"),
        (lambda: SystemExit("enough"), SystemExit, "enough"),
        (lambda: KeyError(threading.Lock()), KeyError, "lock"),
        (lambda: PickyError(3, lock=threading.Lock()), PickyError, "layer 3 failed"),
    ],
)
def test_an_error_in_a_helper_is_raised_as_it_was(make, kind, text, helpers):
    def fail(_kept):
        print("what a network prints")
        raise make()

    helpers[0].ask(fail)
    with pytest.raises(kind, match=f"(?s){text}.*In a helper process"):
        helpers[0].answer()


def test_a_helper_that_is_killed_is_named_and_costs_no_iteration(tmp_path, exported):
    def kill_it(measures):
        if measures["iteration"] == 2:
            (helper,) = set(psutil.Process().children()) - others
            helper.kill()

    others = set(psutil.Process().children())
    config = Config(**tiny_config(shards=2, checkpoint_seconds=999).resolved() | {"processes": 2})
    with pytest.raises(OSError, match=r"(?s)a helper process has ended: it was killed.*resume"):
        train(config, tmp_path, on_iteration=kill_it)
    assert load_checkpoint(tmp_path / "checkpoint.safetensors")[1]["iteration"] == 2


def test_a_network_that_no_helper_can_import_is_refused(helpers, monkeypatch):
    monkeypatch.setitem(sys.modules, "made_up", module := types.ModuleType("made_up"))
    module.Mine = type("Mine", (OnFeatures,), {"__module__": "made_up"})
    with pytest.raises(InputError, match=r"Mine cannot be sent .*No module named 'made_up'"):
        check_helpers(helpers, module.Mine())


UNGUARDED = """
import sys
from support.league_tools import tiny_config
from tapisserie_training.config import Config
from tapisserie_training.league import team
from tapisserie_training.recipes import train

def busy(kept):
    print("busy", flush=True)
    while True:
        pass

def collect(self, *arguments, real=team.Team.collect):
    if arguments[0].iteration == 2:
        self._helpers[0].ask(busy)
    return real(self, *arguments)

team.Team.collect = collect
train(Config(**tiny_config(shards=2).resolved() | {"processes": 2}), sys.argv[1])
"""


def assert_all_end(processes):
    assert processes
    left = psutil.wait_procs(processes, timeout=5)[1]
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []


def test_a_script_on_standard_input_trains_and_its_busy_helper_dies_with_it(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": ROOT / "tests"}
    with subprocess.Popen([sys.executable, "-", tmp_path], text=True, **pipes) as run:
        run.stdin.write(UNGUARDED)
        run.stdin.close()
        try:
            assert any("busy" in line for line in run.stderr)
            children = psutil.Process(run.pid).children()
        finally:
            run.kill()
    assert_all_end(children)
    assert load_checkpoint(tmp_path / "checkpoint.safetensors")[1]["iteration"] == 2


@pytest.mark.skipif(not hasattr(os, "killpg"), reason="needs POSIX signals")
@pytest.mark.parametrize("has_begun", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_ctrl_c_is_quiet_at_any_time_saves_what_was_done_and_leaves_no_helper(has_begun, tmp_path):
    config, out = tmp_path / "run.toml", tmp_path / "run"
    config.write_text(tiny_config(iterations=10**6, shards=2, checkpoint_seconds=999).to_toml())
    words = ["-m", "tapisserie_cli", "train", config, "--out", out, "--set", "processes=2"]
    how = {"start_new_session": True, "stderr": subprocess.PIPE, "text": True}

    def helpers():
        children = psutil.Process(run.pid).children()
        with contextlib.suppress(psutil.Error):  # torch runs some programs of its own
            return [child for child in children if "helper_main" in str(child.cmdline())]

    with subprocess.Popen([sys.executable, *words], **how) as run:
        try:
            while not (children := helpers()) or (has_begun and not any(out.glob("*.jsonl"))):
                assert run.poll() is None
                time.sleep(0.05)
            os.killpg(run.pid, signal.SIGINT)
            complaints = run.communicate(timeout=60)[1]
        finally:
            run.kill()
    assert (run.returncode, "Traceback" in complaints, "memory" in complaints) == (130, 0, 0)
    assert_all_end(children)
    assert out.exists() == has_begun
    assert not has_begun or load_checkpoint(out / "checkpoint.safetensors")[1]["iteration"] > 0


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
    ],
)
def test_processes_that_cannot_work_are_refused(settings, reason):
    with pytest.raises(ValueError, match=reason):
        Config(**{"recipe": "league", "processes": 2} | settings)
