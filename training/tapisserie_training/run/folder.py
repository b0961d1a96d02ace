"""The folder of a training run: its files, its lock, and what a resume must match."""

import contextlib
import filecmp
import itertools
import json
import platform
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tapisserie_env import __version__
from tapisserie_env.policy_names import moving_name
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_env.utils.files import write_atomically
from tapisserie_training.config.loading import (
    RUNS_CHECKPOINT,
    RUNS_CONFIG,
    config_from,
    read_config,
)
from tapisserie_training.config.model import Config
from tapisserie_training.config.sources import file_of
from tapisserie_training.run.checkpoints import checkpoint_config, files_beside

LIBRARIES = ("torch", "numba", "numpy", "sb3-contrib", "onnxruntime")
HOUSEKEEPING = ("device", "threads", "processes", "ray", "checkpoint_seconds", "export_every")
EVALUATION = ("evaluate_every", "evaluation_games")
MAY_CHANGE_ON_RESUME = (
    *HOUSEKEEPING,
    *EVALUATION,
    *("iterations", "minutes", "sharpness"),
)


class RunFolder:
    """Where a run keeps its files."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / RUNS_CONFIG
        self.versions = path / "versions.json"
        self.checkpoint = path / RUNS_CHECKPOINT
        self.weights = path / "weights.safetensors"  # an `Experiment`'s checkpoint and settings
        self.metrics = path / "metrics.jsonl"
        self.tensorboard = path / "tensorboard"
        self.curves = path / "curves.png"
        self.policy = path / "policy.onnx"
        self.snapshots = path / "snapshots"

    def snapshot(self, iteration: int) -> Path:
        return self.snapshots / f"{iteration:06}.onnx"

    def continuing(self, config: Config) -> Config:
        """With the versions that the run began with, and files that have moved with its folder."""
        began, moved = self._first_config().sources(), files_beside(self.checkpoint)

        def settled(key: str, source: str) -> str:
            file = file_of(key, source)
            if file in moved and not Path(file).exists() and Path(moved[file]).exists():
                return source.replace(file, moved[file])
            return began[key] if key in began and moving_name(began[key]) == source else source

        return config.with_sources(settled)

    @contextlib.contextmanager
    def held(
        self,
        config: Config,
        resume: bool,
        load: Callable[[Path], None],
        save: Callable[[Path], None],
    ) -> Iterator[None]:
        """Lock the folder, and load the run in it or save a new one. A refusal changes no file."""
        self._check(config, resume)  # before the lock, which is a file too
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"another process is training in {self.path}: stop it, or choose another --out"
            ) from None
        try:
            self._check(config, resume)
            # A run saves before its first step, so a missing checkpoint is always a lost one.
            (load if self.checkpoint.exists() else save)(self.checkpoint)
            for draft in self.path.glob(f".{self.checkpoint.name}.*.tmp"):  # of a killed save
                draft.unlink()
            write_atomically(self.config, config.to_toml().encode())
            if not self.versions.exists():
                write_atomically(self.versions, json.dumps(versions(), indent=2).encode())
            yield
        finally:
            lock.release()

    def _check(self, config: Config, resume: bool) -> None:
        results = (self.policy, self.metrics, self.curves, self.tensorboard, self.snapshots)
        has_results = any(file.exists() for file in results)
        if not resume:
            if has_results or self.config.exists() or self.checkpoint.exists():
                raise InputError(
                    f"{self.path} already holds a run: add --resume, or choose another --out"
                )
        elif has_results and not self.checkpoint.exists():
            raise InputError(
                f"{self.checkpoint} is missing, so this run cannot go on: "
                "put the file back, or start a new run with another --out"
            )
        else:
            self._check_same_run(config)

    def _first_config(self) -> Config:
        stored = checkpoint_config(self.checkpoint) if self.checkpoint.exists() else None
        if stored is None and not self.config.exists():
            raise InputError(f"{self.path} holds no run to resume")
        return read_config(self.config) if stored is None else config_from(stored, self.checkpoint)

    def _check_same_run(self, config: Config) -> None:
        now = config.sources()
        began = self._first_config().with_sources(
            lambda key, old: now[key] if key in now and _has_moved(key, old, now[key]) else old
        )
        for key, saved, given in differences(began.resolved(), config.resolved()):
            if key.rpartition(".")[2] not in MAY_CHANGE_ON_RESUME:
                raise InputError(
                    f"the run in {self.path} has {key} = {quoted(saved)}, not {quoted(given)}: "
                    "a resume cannot change that setting"
                )


def _has_moved(key: str, old: str, new: str) -> bool:
    """Whether a setting names the same file in another place."""
    was, is_now = file_of(key, old), file_of(key, new)
    if was is None or is_now is None or Path(old).name != Path(new).name:
        return False
    if not Path(was).exists():
        return True
    if Path(was).is_dir():  # a run's folder
        was, is_now = (str(RunFolder(Path(each)).policy) for each in (was, is_now))
    return Path(was).is_file() and Path(is_now).is_file() and filecmp.cmp(was, is_now, False)


def versions() -> dict[str, str]:
    ours = {"python": platform.python_version(), "tapisserie": __version__}
    return ours | {name: version(name) for name in LIBRARIES}


def differences(saved: Any, given: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The innermost settings that differ, since a message would cut a long list short."""
    if saved == given:
        return
    if isinstance(saved, dict) and isinstance(given, dict):
        for name in sorted(saved | given):
            yield from differences(saved.get(name), given.get(name), f"{key}.{name}".lstrip("."))
    elif isinstance(saved, list) and isinstance(given, list):
        for index, (old, new) in enumerate(itertools.zip_longest(saved, given)):
            yield from differences(old, new, f"{key}[{index}]")
    else:
        yield key, saved, given
