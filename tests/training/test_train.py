"""A run of our trainer, from its command to its policy file, with stops on the way."""

import json
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from support.paths import SAMPLES
from support.stored_moves import positions
from support.tiny_runs import (
    SHORT_GAME,
    at_iteration,
    fail,
    files_in,
    flat_weights,
    lines_of,
    outcome,
    tiny_config,
)
from tapisserie_cli.commands.train import _new_folder
from tapisserie_cli.main import main
from tapisserie_env import InputError
from tapisserie_env.mazes import generate_board
from tapisserie_env.policy_names import CHAMPION
from tapisserie_policies import load_policy
from tapisserie_training import ppo
from tapisserie_training.config import Config, config_from, load_config
from tapisserie_training.experiment.folder import RunFolder
from tapisserie_training.graph import GraphInput
from tapisserie_training.pretrained import load_actor
from tapisserie_training.recipes import train

WORDS = [
    "train",
    "--task",
    "mini",
    "--games",
    "8",
    "--steps",
    "12",
    "--minibatches",
    "2",
    "--ratings",
    "0",
    "--out",
]
BUSY = {"opponents": ["self", "snapshots", "novice"], "snapshots": 3}


def test_the_command_leaves_a_whole_run_and_resumes_it_with_no_other_word(tmp_path, capsys):
    (board := tmp_path / "maze.txt").write_text((maze := generate_board(1, 6, 6)).text)
    run, flags = RunFolder(tmp_path / "run"), ["--board", str(board), "--seed", "7", "--width", "8"]
    assert main([*WORDS, str(run.path), *flags, "--decisions", "1e2"]) == 0
    assert str(run.policy) in capsys.readouterr().out
    board.unlink()
    assert main(["train", "--out", str(run.path), "--resume", "--decisions", "200"]) == 0

    config, policy = load_config(run.config), load_policy(run.path)
    assert (config.seed, config.decisions, config.options.board) == (7, 200, maze)
    assert policy.record["decisions"] == 288
    assert json.loads(run.versions.read_text())["torch"].startswith(torch.__version__[:4])
    assert run.curves.read_bytes().startswith(b"\x89PNG")
    events = EventAccumulator(str(run.tensorboard)).Reload()
    assert sorted(point.step for point in events.Scalars("decisions"))[-1] == 288
    seen = positions(players=5)
    expected = load_actor(run.path)(GraphInput(*seen)).logits.softmax(1).detach()
    assert policy.probabilities_batch(*seen) == pytest.approx(expected, abs=1e-3)

    assert main([*WORDS, str(run.path)]) == 2
    assert "is not empty" in capsys.readouterr().err


@pytest.fixture
def unbroken(tmp_path, no_export):
    train(tiny_config(**BUSY), tmp_path / "unbroken")
    return outcome(tmp_path / "unbroken")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, None], ids=str)
def test_a_run_that_is_stopped_in_mid_update_ends_as_an_unbroken_one(
    stop, tmp_path, monkeypatch, unbroken
):
    losses, calls, handler = ppo.losses, iter(range(99)), signal.getsignal(signal.SIGTERM)

    def fragile(*given):
        if next(calls) == 7:
            fail() if stop is None else signal.raise_signal(stop)
        return losses(*given)

    monkeypatch.setattr(ppo, "losses", fragile)
    with pytest.raises(KeyboardInterrupt if stop else ArithmeticError):
        train(tiny_config(**BUSY), tmp_path / "run")
    assert signal.getsignal(signal.SIGTERM) == handler
    assert outcome(tmp_path / "run")[1]["iteration"] == 3
    train(None, tmp_path / "run", resume=True)
    assert outcome(tmp_path / "run") == unbroken


def test_a_run_survives_kill_9(tmp_path, unbroken):
    program = """
import os, sys
from support.tiny_runs import at_iteration, tiny_config
from tapisserie_training import experiment, recipes
experiment.SAVE_SECONDS = 0
die_in_a_save = lambda: setattr(os, "fsync", lambda _: os.kill(os.getpid(), 9))
recipes.train(tiny_config(**%r), sys.argv[1], on_iteration=at_iteration(1, die_in_a_save))
"""
    run = RunFolder(tmp_path / "run")
    killed = subprocess.run([sys.executable, "-c", program % BUSY, run.path], cwd=SAMPLES.parent)
    assert killed.returncode == -signal.SIGKILL
    with pytest.warns(UserWarning, match="unfinished"):
        assert load_policy(run.path).record["decisions"] == lines_of(run.path)[0]["decisions"]
    with run.metrics.open("a") as file:
        file.write('{"iteration": 3, "half a li')
    time.sleep(1)  # TensorBoard orders its files by the second in their names
    train(None, run.path, resume=True)
    assert outcome(run.path) == unbroken
    assert not list(run.path.glob(".*.tmp"))
    steps = EventAccumulator(str(run.tensorboard)).Reload().Scalars("decisions")
    assert [point.step for point in steps] == [line["decisions"] for line in unbroken[2]]


def test_ratings_do_not_change_a_run_and_its_seed_does(tmp_path, request):
    train(tiny_config(decisions=190, ratings=2), tmp_path / "rated")
    assert all("evaluation/win_rate" in line for line in lines_of(tmp_path / "rated"))
    request.getfixturevalue("no_export")
    for name, seed in (("plain", 0), ("other", 1)):
        train(tiny_config(decisions=190, seed=seed), tmp_path / name)
    assert outcome(tmp_path / "rated") == outcome(tmp_path / "plain") != outcome(tmp_path / "other")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"game": {"players": 3}}, "another game"),
        ({"task": "mazes"}, "another game"),
        ({"task": "memory"}, "notebook"),
        ({"steps": 13}, "steps = 12, not 13"),
        ({"seed": 5}, "seed = 0, not 5"),
    ],
    ids=str,
)
def test_a_resume_of_something_else_changes_no_file(changes, cause, tmp_path, no_export):
    train(tiny_config(decisions=1), tmp_path)
    before = files_in(tmp_path)
    with pytest.raises(InputError, match=cause):
        train(Config(**changes), tmp_path, resume=True)
    assert files_in(tmp_path) == before


def test_a_resume_says_when_there_is_no_run_or_no_budget_left(tmp_path, no_export):
    with pytest.raises(InputError, match="no run to resume"):
        train(None, tmp_path, resume=True)
    train(tiny_config(decisions=1), tmp_path, resume=True)  # as a job that is always started so
    with pytest.warns(UserWarning, match="spent its budget"):
        train(None, tmp_path, resume=True)


def test_a_function_gets_what_the_log_does(tmp_path, no_export):
    train(tiny_config(), tmp_path, on_iteration=(seen := []).append)
    assert seen == [pytest.approx(line, abs=1e-6) for line in lines_of(tmp_path)]


def test_a_run_that_diverges_keeps_its_last_sound_weights(tmp_path, no_export):
    with pytest.raises(InputError, match="diverged"):
        train(tiny_config(learning_rate=1e30), tmp_path)
    assert flat_weights(load_actor(tmp_path)).abs().max() < 10


def test_a_run_starts_from_any_run_or_snapshot_and_resumes_without_it(tmp_path, no_export):
    train(tiny_config(snapshots=5, width=4, hops=1), source := tmp_path / "source")
    first, *_ = sorted((source / "snapshots").glob("*.onnx"))
    expected = [flat_weights(load_actor(each)) for each in (source, first)]
    assert not torch.equal(*expected)
    for name, init in enumerate((source, first)):
        train(tiny_config(init=init, learning_rate=0, decisions=1), tmp_path / str(name))
    shutil.rmtree(source)
    for name, weights in enumerate(expected):
        train(Config(decisions=100), tmp_path / str(name), resume=True)
        torch.testing.assert_close(flat_weights(actor := load_actor(tmp_path / str(name))), weights)
        recorded = load_config(tmp_path / str(name) / "config.toml")
        assert (actor.width, actor.hops) == (recorded.width, recorded.hops) == (4, 1)


SECOND = {"decisions": 280, "learning_rate": 1e-3, "game": {"max_turns": 9}}


def test_a_second_stage_is_a_run_that_starts_from_the_first(tmp_path, no_export):
    policy = train(tiny_config(width=4, then=SECOND), both := tmp_path / "both")
    train(tiny_config(width=4), first := tmp_path / "first")
    by_hand = SECOND | {"game": SHORT_GAME | SECOND["game"], "init": first}
    train(config_from(tiny_config().settings() | by_hand), tmp_path / "second")
    assert outcome(both) == outcome(tmp_path / "second") != outcome(first)
    assert policy == RunFolder.at(both).policy


@pytest.mark.parametrize("stopped_after", [2, 5, 6])
@pytest.mark.parametrize("repeats_its_config", [False, True])
def test_a_run_in_two_stages_resumes_in_either(
    stopped_after, repeats_its_config, tmp_path, no_export
):
    config, seen = tiny_config(then=SECOND), []
    train(config, tmp_path / "unbroken")

    def count(measures):
        seen.append(measures)
        return len(seen) == stopped_after and fail()

    with pytest.raises(ArithmeticError):
        train(config, tmp_path / "run", on_iteration=count)
    train(config if repeats_its_config else None, tmp_path / "run", resume=True)
    assert outcome(tmp_path / "run") == outcome(tmp_path / "unbroken")


def test_a_flag_holds_in_both_stages(tmp_path, no_export):
    preset = tmp_path / "two.toml"
    preset.write_text("[then]\ndecisions = 1e9\nseed = 3\nclip = 0.3\ngame.max_turns = 9")
    flags = ["--decisions=1", "--max-turns=7", "--set=seed=5", "--set=then.game.hand_size=2"]
    assert main([*WORDS, str(tmp_path / "run"), str(preset), *flags]) == 0
    last = load_config(RunFolder.at(tmp_path / "run").config)
    assert (last.decisions, last.seed, last.clip, last.then) == (1, 5, 0.3, {})
    assert last.game == {"max_turns": 7, "hand_size": 2}


def test_the_bare_name_is_todays_champion():
    assert torch.equal(flat_weights(load_actor("Champion")), flat_weights(load_actor(CHAMPION)))
    assert Config(init="champion").init == CHAMPION


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--opponents exprt", "did you mean 'expert'"),
        ("--device gpu", "cannot be used"),
        ("--device meta", "cannot be used"),
        ("--init champion --width 8", "width is for a new network"),
        (f"--init {SAMPLES / 'policy_v1.onnx'}", "no champion, run or snapshot"),
        ("--init champion --task memory", "notebook"),
        ("--network nowhere.py:Net", "nowhere.py"),
        ("--algorithm nowhere.py:learn", "nowhere.py"),
        ("--resume", "needs --out"),
        ("--set then.width=8", "a second stage cannot change width"),
        ("--set then.clip=-1", "then: clip"),
    ],
)
def test_a_refused_run_leaves_no_folder(words, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["train", *words.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.glob("runs/*"))


def test_runs_that_start_together_get_a_folder_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(_new_folder, ["run"] * 8))) == 8
    assert len(list(Path("runs").iterdir())) == 8


def test_the_command_says_how_to_go_on_after_a_stop(tmp_path, monkeypatch, capsys, no_export):
    monkeypatch.setattr(ppo, "play", lambda *_: signal.raise_signal(signal.SIGINT))
    assert main([*WORDS, str(tmp_path)]) == 130
    assert f"--out {tmp_path} --resume" in capsys.readouterr().out


def test_a_run_that_is_alive_is_not_resumed_by_another_process(tmp_path, no_export):
    def resume_too():
        program = "import sys, filelock; filelock.FileLock(sys.argv[1]).acquire(blocking=False)"
        tried = subprocess.run([sys.executable, "-c", program, tmp_path / ".lock"], stderr=-1)
        errors.append(tried.stderr)

    errors = []
    train(tiny_config(decisions=1), tmp_path, on_iteration=at_iteration(1, resume_too))
    assert b"Timeout" in errors[0]
    with RunFolder(tmp_path).lock(), pytest.raises(InputError, match="another process is training"):
        train(None, tmp_path, resume=True)
