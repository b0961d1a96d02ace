"""The one kind of run, as a script uses it: no mishap loses it, or makes its record untrue."""

import errno
import shutil
import signal
import subprocess
import sys

import pytest
import torch
from tensorboard.summary.writer.record_writer import RecordWriter

from support.paths import SAMPLES
from support.tiny_runs import files_in, flat_weights, lines_of
from tapisserie_env import BatchEnv, InputError
from tapisserie_policies import load_policy
from tapisserie_training import experiment
from tapisserie_training.config import Config
from tapisserie_training.experiment import Experiment, checkpoints, logs
from tapisserie_training.experiment.folder import RunFolder
from tapisserie_training.graph import GraphInput, GraphNetwork
from tapisserie_training.pretrained import load_actor
from tapisserie_training.recipes import train


def opened(folder, width=4, resume=False, task="mini", **settings):
    return Experiment(folder, GraphNetwork(width), settings, resume=resume, task=task)


@pytest.fixture
def run(tmp_path, no_export):
    """One that was closed after two lines."""
    with opened(tmp_path) as first:
        first.log(100, {"entropy": torch.tensor(2.0)})
        first.log(200, {"entropy": 1.5})
    return RunFolder(tmp_path)


def full_disk(*_arguments):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_policy_file_names_no_folder_of_its_author(tmp_path):
    settings = {"init": tmp_path / "first", "rivals": {f"{tmp_path}/old.onnx": 1}, "note": "a/b"}
    file = opened(tmp_path, **settings).finish()
    assert tmp_path.name.encode() not in file.read_bytes()
    recorded = load_policy(file).record["settings"]
    assert recorded == {"init": "first", "rivals": {"old.onnx": 1}, "note": "a/b"}


def test_it_plays_from_its_first_save_and_finishing_leaves_the_module_as_it_was(tmp_path):
    run, step = opened(tmp_path, rate=0.1, nothing=None), BatchEnv(4, task="mini").reset(seed=0)
    seen = step.observation, step.action_mask
    logits = run.network(GraphInput(*seen)).logits.detach()
    with pytest.warns(UserWarning, match="unfinished"):
        first = load_policy(tmp_path)
    last = load_policy(run.finish(sharpness=5))
    assert first.probabilities_batch(*seen) == pytest.approx(logits.softmax(1), abs=1e-4)
    assert last.probabilities_batch(*seen) == pytest.approx((5 * logits).softmax(1), abs=1e-4)
    assert last.record["settings"] == {"rate": 0.1, "nothing": None}
    assert torch.equal(run.network(GraphInput(*seen)).logits, logits)
    assert torch.equal(load_actor(tmp_path)(GraphInput(*seen)).logits, 5 * logits)
    with pytest.raises(InputError, match="is closed"):
        run.log(1, {})


def test_a_resume_restores_all_that_was_kept_as_it_stood_at_the_last_line(tmp_path, no_export):
    def start(resume):
        run, env = opened(tmp_path, resume=resume), BatchEnv(3, task="mazes")
        env.reset(seed=int(resume))
        run.keep(optimiser=(optimiser := torch.optim.Adam(run.network.parameters())), games=env)
        return run, optimiser, env

    def learn(run, optimiser, env):
        step = env.step(env.observe()["action_mask"].argmax(1))
        optimiser.zero_grad()
        run.network(GraphInput(step.observation, step.action_mask)).value.sum().backward()
        optimiser.step()
        return flat_weights(run.network)

    learn(*(first := start(False)))
    first[0].log(3, {})
    expected = learn(*first)
    second = start(True)  # as a notebook's cell that is run again
    assert second[0].decisions == 3
    assert torch.equal(learn(*second), expected)
    second[0].close()


def test_a_script_that_fails_saves_as_it_ends(tmp_path):
    program = """
import sys
from tapisserie_training.experiment import Experiment
from tapisserie_training.graph import GraphNetwork
Experiment(sys.argv[1], GraphNetwork(4), {}).log(77, {})
1 / 0
"""
    assert subprocess.run([sys.executable, "-c", program, tmp_path], stderr=-1).returncode == 1
    with pytest.warns(UserWarning, match="unfinished"):
        assert load_policy(tmp_path).record["decisions"] == 77


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({}, "not empty"),
        ({"resume": True, "rate": [1, 2]}, r"rate = None, not \[1, 2\]"),
        ({"resume": True, "width": 5}, "do not fit this GraphNetwork"),
        ({"resume": True, "task": "duel"}, "cannot change its game"),
    ],
)
def test_a_refusal_changes_no_file(run, keywords, cause):
    before = files_in(run.path)
    with pytest.raises(InputError, match=cause):
        opened(run.path, **keywords)
    assert files_in(run.path) == before
    opened(run.path, resume=True).close()


def test_a_run_whose_checkpoint_is_gone_is_not_started_again(run):
    run.checkpoint.unlink()
    for resume, cause in ((True, r"no checkpoint\.safetensors"), (False, "not empty")):
        with pytest.raises(InputError, match=cause):
            opened(run.path, resume=resume)


@pytest.mark.parametrize("where", ["header", "tensors", "end"])
def test_damage_to_a_checkpoint_is_found(run, where):
    data = run.checkpoint.read_bytes()
    at = data.index(b"decisions") if where == "header" else len(data) - 9
    rest = b"" if where == "end" else data[at + 1 :]
    run.checkpoint.write_bytes(data[:at] + bytes([data[at] ^ 1]) + rest)
    with pytest.raises(InputError, match=r"is damaged|not a Tapisserie checkpoint"):
        opened(run.path, resume=True)


@pytest.mark.parametrize("line", [b"{oops", b"[1]", b'{"iteration": "2"}', b"\xff\x00", b"null"])
def test_a_damaged_line_of_the_log_is_set_aside(run, line):
    first, second = run.metrics.read_bytes().splitlines()
    run.metrics.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([first, line, b"", second, b""]))
    with pytest.warns(UserWarning, match=r"metrics\.jsonl has damaged lines \(1\)"):
        opened(run.path, resume=True).close()
    assert [line["entropy"] for line in lines_of(run.path)] == [2, 1.5]
    assert (run.path / "metrics.damaged").read_bytes().strip() == line


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize(
    ("owner", "name"),
    [(RecordWriter, "write"), (logs, "plot_curves"), (checkpoints, "write_atomically")],
)
def test_a_full_disk_costs_a_warning_and_not_the_policy(owner, name, run, monkeypatch):
    going = opened(run.path, resume=True)
    run.policy.unlink()
    monkeypatch.setattr(experiment, "SAVE_SECONDS", 0)
    monkeypatch.setattr(owner, name, full_disk)
    with pytest.warns(UserWarning, match="failed, and .*No space"):
        going.log(300, {"entropy": 1}) or going.finish()
    assert run.policy.exists()


def test_logs_that_cannot_be_opened_cost_warnings(run):
    shutil.rmtree(run.tensorboard)
    run.tensorboard.touch()
    run.metrics.unlink()
    run.metrics.mkdir()
    with pytest.warns(UserWarning, match="the run goes on"), opened(run.path, resume=True) as again:
        again.log(300, {})
    assert checkpoints.read_checkpoint(run.checkpoint)[1]["facts"]["decisions"] == 300


def test_under_nohup_a_closed_terminal_does_not_stop_it(run):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with opened(run.path, resume=True):
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGHUP, before)


def test_a_run_of_todays_format_opens_whole(tmp_path, no_export):
    copy = shutil.copytree(SAMPLES / "run_v4", tmp_path / "run")
    before = lines_of(copy)
    train(Config(decisions=before[-1]["decisions"] + 1, ratings=0), copy, resume=True)
    assert lines_of(copy)[:-1] == before
