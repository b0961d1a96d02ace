"""The folder of a training run: its files, its lock, and what a resume must match."""

import contextlib
import itertools
import json
import platform
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_env.utils.files import write_atomically
from tapisserie_training.config.loading import config_from, read_config
from tapisserie_training.config.model import Config
from tapisserie_training.run.checkpoints import checkpoint_config

LIBRARIES = ("tapisserie", "torch", "numba", "numpy", "sb3-contrib", "onnxruntime")
HOUSEKEEPING = ("device", "threads", "processes", "ray", "checkpoint_seconds", "export_every")
MAY_CHANGE_ON_RESUME = (
    *HOUSEKEEPING,
    *("iterations", "minutes", "sharpness", "evaluate_every", "evaluation_games"),
)


class RunFolder:
    """Where a run keeps its files."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.versions = path / "versions.json"
        self.checkpoint = path / "checkpoint.safetensors"
        self.metrics = path / "metrics.jsonl"
        self.tensorboard = path / "tensorboard"
        self.curves = path / "curves.png"
        self.policy = path / "policy.onnx"
        self.snapshots = path / "snapshots"

    def snapshot(self, iteration: int) -> Path:
        return self.snapshots / f"{iteration:06}.onnx"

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

    def _check_same_run(self, config: Config) -> None:
        stored = checkpoint_config(self.checkpoint) if self.checkpoint.exists() else None
        if stored is None and not self.config.exists():
            raise InputError(f"{self.path} holds no run to resume")
        began = read_config(self.config) if stored is None else config_from(stored, self.checkpoint)
        for key, saved, given in differences(began.resolved(), config.resolved()):
            if key.rpartition(".")[2] not in MAY_CHANGE_ON_RESUME:
                raise InputError(
                    f"the run in {self.path} has {key} = {quoted(saved)}, not {quoted(given)}: "
                    "a resume cannot change that setting"
                )


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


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
