"""Under both recipes, no mishap loses a run or makes its record untrue."""

import copy
import errno
import json
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import safetensors
import safetensors.torch
import torch
from tensorboard.summary.writer.record_writer import RecordWriter

from support.league_tools import tiny_config
from support.networks import OnFeatures
from support.paths import SAMPLES
from tapisserie_cli.commands.train import _new_folder
from tapisserie_cli.main import main
from tapisserie_env import InputError
from tapisserie_env.mazes import generate_board
from tapisserie_training.config import load_config
from tapisserie_training.league.recipe import League
from tapisserie_training.recipes import train
from tapisserie_training.run import checkpoints, logs
from tapisserie_training.run.checkpoints import load_checkpoint
from tapisserie_training.run.folder import RunFolder
from tapisserie_training.sb3.recipe import MaskableTrainer

CONFIGS = {
    "league": tiny_config(iterations=2, stages=[]).to_toml(),
    "maskable_ppo": """
        recipe = "maskable_ppo"
        width = 4
        maskable_ppo = { iterations = 2, games = 4, steps = 4, checkpoint_seconds = 0 }
    """,
}
STEPS = {"league": (League, "iterate"), "maskable_ppo": (MaskableTrainer, "advance")}
pytestmark = pytest.mark.usefixtures("exported")


class Run(RunFolder):
    def __init__(self, folder, recipe, monkeypatch):
        super().__init__(folder / "run")
        self.recipe, self.source, self.monkeypatch = recipe, folder / "mine.toml", monkeypatch
        self.source.write_text(CONFIGS[recipe])

    def start(self, *overrides):
        train(load_config(self.source, overrides), self.path)
        return self

    def resume(self, iterations=3):
        train(load_config(self.config, [f"{self.recipe}.iterations={iterations}"]), self.path, True)
        return self

    def at_first_step(self, action):
        owner, name = STEPS[self.recipe]
        step = getattr(owner, name)

        def once(*arguments):
            self.monkeypatch.setattr(owner, name, step)
            action()
            return step(*arguments)

        self.monkeypatch.setattr(owner, name, once)

    def iterations(self):
        facts = load_checkpoint(self.checkpoint)[1]
        return facts.get("iteration", facts.get("iterations"))

    def files(self):
        return {path: path.read_bytes() for path in self.path.rglob("*") if path.is_file()}

    def assert_refused(self, cause):
        before = self.files()
        with pytest.raises(InputError, match=cause):
            self.resume()
        assert self.files() == before


@pytest.fixture(params=CONFIGS)
def run(request, tmp_path, monkeypatch):
    return Run(tmp_path, request.param, monkeypatch)


@pytest.fixture
def league_run(tmp_path, monkeypatch):
    return Run(tmp_path, "league", monkeypatch)


def test_a_run_whose_checkpoint_is_gone_is_not_started_again(run):
    run.start().checkpoint.unlink()
    run.assert_refused(r"checkpoint\.safetensors is missing")
    run.policy.unlink()
    run.assert_refused("is missing")
    run.config.unlink()
    with pytest.raises(InputError, match="already holds a run"):
        run.start()


def test_a_run_that_is_killed_in_its_first_iteration_resumes(run):
    run.at_first_step(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run.start()
    assert run.resume().iterations() == 3


def test_a_run_that_is_alive_is_not_resumed_beside_itself(run):
    def resume_too():
        with pytest.raises(InputError, match="another process is training in"):
            run.resume()

    run.at_first_step(resume_too)
    assert run.start().iterations() == 2


def test_runs_that_start_together_get_a_folder_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(_new_folder, ["quick"] * 8))) == 8


def test_a_refused_run_leaves_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["train", "quick", "--set", "maskable_ppo.opponents=exprt"]) == 2
    assert not list(Path("runs").iterdir())


def test_an_edit_to_the_runs_own_config_is_refused_by_the_keys_name(run):
    run.start().config.write_text(run.config.read_text().replace("seed = 0", "seed = 5"))
    run.assert_refused("has seed = 0, not 5")


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("{games=2, game={players=4}}", r"league.tables\[7\].game.players = 3, not 4"),
        ("{games=2, game={players=3}}, {games=5}", r"league.tables\[8\] = None, not {"),
    ],
)
def test_a_change_deep_in_a_list_is_refused_by_its_place(league_run, last, message):
    tables = "league.tables=[" + "{games=2}, " * 7
    run = league_run.start(tables + "{games=2, game={players=3}}]")
    with pytest.raises(InputError, match=message):
        train(load_config(run.config, [f"{tables}{last}]"]), run.path, True)


def test_a_checkpoint_with_a_later_releases_setting_is_refused_by_name(run):
    parts, facts = load_checkpoint(run.start().checkpoint)
    later = checkpoints.checkpoint_config(run.checkpoint) | {"depth": 3}
    checkpoints.save_checkpoint(run.checkpoint, parts, facts, later)
    run.assert_refused("checkpoint.safetensors: unknown key 'depth'")


def test_a_budget_below_what_is_done_gets_a_warning(run):
    with pytest.warns(UserWarning, match="iterations = 1 has no effect: the run has done 2"):
        run.start().resume(iterations=1)


def test_a_run_outlives_its_board_file(run, tmp_path):
    (board := tmp_path / "maze.txt").write_text(generate_board(1, 6, 6).text)
    run.at_first_step(board.unlink)
    assert run.start(f"game.board={board}").resume().iterations() == 3


@pytest.mark.parametrize("where", ["header", "tensors"])
def test_one_changed_byte_of_a_checkpoint_is_found(run, where):
    data = run.start().checkpoint.read_bytes()
    at = data.index(b"decisions") if where == "header" else len(data) // 2
    run.checkpoint.write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
    run.assert_refused(r"checkpoint\.safetensors is damaged")


def test_garbled_tensors_of_format_1_are_named(league_run):
    shutil.copytree(SAMPLES / "league_run_v1", league_run.path)
    with safetensors.safe_open(league_run.checkpoint, "pt") as file:
        header = file.metadata()
    tensors = safetensors.torch.load(league_run.checkpoint.read_bytes())
    tensors["actor/summary.bias"][0] = 3e38
    league_run.checkpoint.write_bytes(safetensors.torch.save(tensors, header))
    with pytest.raises(InputError, match=r"safetensors is damaged: 'actor/summary\.bias'"):
        league_run.resume(iterations=5)


def test_the_header_does_not_grow_with_the_games(tmp_path):
    def header_bytes(games):
        League(tiny_config(tables=[{"games": games}])).save(tmp_path / "checkpoint")
        return int.from_bytes((tmp_path / "checkpoint").read_bytes()[:8], "little")

    assert header_bytes(500) < header_bytes(5) + 500


@pytest.mark.slow
def test_twenty_thousand_games_of_six_save_and_resume(league_run):
    tables = "league.tables=[{games = 20000, game = {players = 6}}]"
    league_run.start(tables, "game={}", "league.iterations=1", "league.checkpoint_seconds=1e6")
    assert league_run.resume(iterations=2).iterations() == 2


@pytest.mark.parametrize("line", [b"{oops", b"[1]", b'{"iteration": "2"}', b"\xff\x00", b"null"])
def test_a_damaged_line_of_the_log_is_set_aside(league_run, line):
    first, second = league_run.start().metrics.read_bytes().splitlines()
    league_run.metrics.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([first, line, b"", second, b""]))
    with pytest.warns(UserWarning, match=r"metrics\.jsonl has damaged lines \(1\)"):
        league_run.resume()
    lines = league_run.metrics.read_text().splitlines()
    assert [json.loads(text)["iteration"] for text in lines] == [1, 2, 3]
    assert (league_run.path / "metrics.damaged").read_bytes().strip() == line


def full_disk(*_arguments):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_failed_tensorboard_write_costs_a_warning(run, monkeypatch):
    run.at_first_step(lambda: monkeypatch.setattr(RecordWriter, "write", full_disk))
    with pytest.warns(UserWarning, match="tensorboard failed, and the run goes on.*No space"):
        assert run.start().iterations() == 2
    assert run.policy.exists()


def test_logs_that_cannot_be_opened_cost_warnings(run):
    shutil.rmtree(run.start().tensorboard)
    run.tensorboard.touch()
    run.metrics.unlink(missing_ok=True)
    run.metrics.mkdir()
    with pytest.warns(UserWarning, match="failed, and the run goes on"):
        assert run.resume().iterations() == 3


def test_a_failed_evaluation_or_plot_costs_a_warning(league_run, monkeypatch):
    monkeypatch.setattr(logs, "plot_curves", full_disk)
    monkeypatch.setattr(League, "evaluate", full_disk)
    with pytest.warns(UserWarning, match="failed, and the run goes on") as caught:
        assert league_run.start("league.evaluate_every=2").iterations() == 2
    assert ["evaluation" in str(caught[0].message), "curves.png" in str(caught[1].message)] == [
        True
    ] * 2


def test_a_checkpoint_that_finds_the_disk_full_is_tried_again(run, monkeypatch):
    write = checkpoints.write_atomically

    def fail_once(*_arguments):
        monkeypatch.setattr(checkpoints, "write_atomically", write)
        full_disk()

    run.at_first_step(lambda: monkeypatch.setattr(checkpoints, "write_atomically", fail_once))
    with pytest.warns(UserWarning, match="a checkpoint failed"):
        assert run.start().iterations() == 2


@pytest.mark.parametrize(("before", "done"), [(signal.SIG_DFL, 1), (signal.SIG_IGN, 2)])
def test_a_closed_terminal_saves_the_run_and_nohup_goes_on(run, before, done):
    original = signal.signal(signal.SIGHUP, before)
    run.at_first_step(lambda: [signal.raise_signal(signal.SIGHUP) for _ in range(2)])
    try:
        run.start(f"{run.recipe}.checkpoint_seconds=3600")
    except KeyboardInterrupt:
        pass
    finally:
        assert signal.signal(signal.SIGHUP, original) == before
    assert run.iterations() == done


def test_a_request_to_stop_does_not_wait_for_a_long_evaluation():
    (stop := threading.Event()).set()
    assert League(tiny_config(evaluation_games=10**7)).evaluate(stop) == {}


def test_a_run_that_cannot_fit_in_memory_is_refused_before_it_starts(run, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 1000}))
    monkeypatch.setattr("psutil.swap_memory", lambda: type("Memory", (), {"total": 0}))
    with pytest.raises(InputError, match=f"GB of memory.*{run.recipe}.steps"):
        run.start()
    assert not run.path.exists()


def test_running_out_of_memory_names_the_settings_to_lower(run):
    run.at_first_step(lambda: torch.empty(2**55))
    with pytest.raises(InputError, match="ran out of memory: lower the games"):
        run.start()


class Fragile(OnFeatures):
    """It fails at one call of all its copies, in play or between two updates."""

    calls_left = -1

    def forward(self, features):
        Fragile.calls_left -= torch.is_grad_enabled() == Fragile.in_updates
        if Fragile.calls_left == 0:
            raise ArithmeticError("my own bug")
        return super().forward(features)


@pytest.mark.parametrize(("in_updates", "calls"), [(False, 60), (True, 8)])
def test_a_failure_in_mid_iteration_saves_the_run_as_it_last_stood(in_updates, calls, tmp_path):
    config, first = tiny_config(width=64, checkpoint_seconds=3600), Fragile()
    Fragile.in_updates, Fragile.calls_left, done = in_updates, calls, []
    with pytest.raises(ArithmeticError, match=r"(?s)my own bug.*resume=True"):
        train(config, tmp_path / "broken", on_iteration=done.append, network=copy.deepcopy(first))
    Fragile.calls_left = -1
    saved = load_checkpoint(tmp_path / "broken/checkpoint.safetensors")[1]
    assert saved["iteration"] == len(done) > 1
    train(config, tmp_path / "broken", resume=True, network=Fragile())
    train(config, tmp_path / "whole", network=first)
    ends = (
        load_checkpoint(tmp_path / run / "checkpoint.safetensors")[0] for run in ("broken", "whole")
    )
    torch.testing.assert_close(*ends, rtol=0, atol=0)


def test_the_command_says_how_to_resume_after_a_failure_but_not_after_a_refusal(run, capsys):
    words = ["train", str(run.source), "--out", str(run.path)]
    run.at_first_step(full_disk)
    assert main(words) == 2
    assert f"--out {run.path} --resume" in capsys.readouterr().out
    assert main(words) == 2
    assert "Stopped" not in capsys.readouterr().out


def test_a_last_checkpoint_that_cannot_be_written_costs_no_policy(run, monkeypatch):
    run.at_first_step(lambda: monkeypatch.setattr(checkpoints, "write_atomically", full_disk))
    with pytest.warns(UserWarning, match="the last checkpoint failed"):
        assert run.start(f"{run.recipe}.checkpoint_seconds=3600").policy.exists()


def test_each_process_counts_towards_the_memory(league_run, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 24e9}))
    monkeypatch.setattr("psutil.swap_memory", lambda: type("Memory", (), {"total": 0}))
    with pytest.raises(InputError, match="GB: lower processes"):
        league_run.start("processes=256", "league.shards=256", "league.tables=[{games=256}]")
