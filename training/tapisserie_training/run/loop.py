"""The loop that every recipe runs: iterate, log and save, until the budget is spent."""

import contextlib
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

import torch
from rich.console import Console
from rich.progress import Progress, TextColumn

from tapisserie_env.options import Options
from tapisserie_training.config import Config
from tapisserie_training.export import write_policy_file
from tapisserie_training.pretrained import Pretrained
from tapisserie_training.run.folder import RunFolder, versions
from tapisserie_training.run.interrupts import polite_interrupts
from tapisserie_training.run.logs import WIN_RATES, Log, best_effort


class Trainer(Protocol):
    """A recipe between two iterations."""

    iteration: int
    options: Options  # of the games that an export is checked on

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""

    def advance(self, stop: threading.Event) -> dict[str, float]:
        """Do one iteration, and return what it measured. `stop` asks for a quick end."""

    def open_logs(self, folder: RunFolder) -> list[Log]:
        """Where the measurements go from this iteration on."""

    def result(self) -> tuple[torch.nn.Module, dict[str, Any]]:
        """The network to export, and what its file says of the run's length."""

    def start_from(self, weights: Pretrained) -> None: ...

    def save(self, path: Path) -> None: ...

    def load(self, path: Path) -> None: ...


RESUMABLE = "The run is saved in"
OnIteration = Callable[[dict[str, float]], object] | None


def run(
    trainer: Trainer, config: Config, folder: RunFolder, resume: bool, on_iteration: OnIteration
) -> None:
    """Train, and write the policy file. Ctrl-C saves, then raises KeyboardInterrupt."""
    if config.init is not None and not (resume and folder.checkpoint.exists()):
        trainer.start_from(Pretrained.read(config.init))
    with folder.held(config, resume, trainer.load, trainer.save):
        budget = config.settings.budget
        if budget is not None and trainer.iteration > budget:
            message = f"iterations = {budget} has no effect: the run has done {trainer.iteration}"
            warnings.warn(message, stacklevel=2)
        with _saying_how_to_resume(folder), contextlib.ExitStack() as stack:
            logs = [
                stack.enter_context(contextlib.closing(log)) for log in trainer.open_logs(folder)
            ]
            _iterate(trainer, config, folder, logs, on_iteration)
            _export(trainer, config, folder.policy)


@contextlib.contextmanager
def _saying_how_to_resume(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        error.add_note(f"{RESUMABLE} {folder.path}: to go on, train there again with resume=True.")
        raise


def can_resume_after(error: BaseException) -> bool:
    """Whether it ended a run that had begun, as a refusal does not."""
    return any(note.startswith(RESUMABLE) for note in getattr(error, "__notes__", ()))


@contextlib.contextmanager
def _saving_on(kind: type[BaseException], trainer: Trainer, folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except kind:
        with best_effort("a last checkpoint", outcome="the one before stays"):
            trainer.save(folder.checkpoint)
        raise


def _export(trainer: Trainer, config: Config, path: Path) -> None:
    network, length = trainer.result()
    record = {"config": config.resolved(), "versions": versions(), **length}
    write_policy_file(network, path, trainer.options, record)


def _iterate(
    trainer: Trainer, config: Config, folder: RunFolder, logs: list[Log], on_iteration: OnIteration
) -> None:
    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[note]}"))
    with polite_interrupts() as stop, Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task("Training", total=1, note="")
        bar.update(task, completed=trainer.progress)
        saved_at = time.monotonic()
        while trainer.progress < 1 and not stop.is_set():
            with _saving_on(Exception, trainer, folder):  # a second Ctrl-C does not wait
                measures = trainer.advance(stop)
            for log in logs:
                log.write(trainer.iteration, measures)
            bar.update(task, completed=trainer.progress)
            for name in measures.keys() & WIN_RATES:
                bar.update(task, note=f"wins {measures[name]:.0%}")
            if config.export_every and trainer.iteration % config.export_every == 0:
                with best_effort("writing a snapshot"):
                    _export(trainer, config, folder.snapshot(trainer.iteration))
            if on_iteration is not None:
                with _saving_on(BaseException, trainer, folder):  # also how a caller stops a run
                    on_iteration({"iteration": trainer.iteration, **measures})
            if time.monotonic() - saved_at >= config.settings.checkpoint_seconds:
                with best_effort("a checkpoint", OSError):  # the disk may have room next time
                    trainer.save(folder.checkpoint)
                saved_at = time.monotonic()
        # A run that is finished goes on to its policy, which is smaller and is what it was for.
        with best_effort("the last checkpoint", () if stop.is_set() else OSError):
            trainer.save(folder.checkpoint)
    if stop.is_set():
        raise KeyboardInterrupt
