"""The folder of a run: its files, its lock, and what a resume must match."""

import itertools
import platform
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from filelock import BaseFileLock, FileLock, Timeout

from tapisserie_env import __version__
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.loader import POLICY, RESUMED

LIBRARIES = ("torch", "pytorch-optimizer", "numba", "numpy", "sb3-contrib", "onnxruntime")
# Settings that say where a run trains and how it is watched, and so are no part of its method.
HOUSEKEEPING = ("device", "processes", "ratings")
MAY_CHANGE = (
    *HOUSEKEEPING,
    *("decisions", "sharpness", "snapshots", "opponents", "then"),
    *("network", "algorithm", "init"),  # whose files may move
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
        self.policy = path / POLICY
        self.snapshots = path / "snapshots"

    @classmethod
    def at(cls, path: Path) -> Self:
        """A second stage, or an earlier release's run, goes on in a folder inside the run's own."""
        inner = cls(path / RESUMED)
        return inner if inner.is_started else cls(path)

    @property
    def is_started(self) -> bool:
        return any(self.path.glob("[!.]*.safetensors"))

    @property
    def is_unused(self) -> bool:
        """Hidden files do not count, since a kill before the first save leaves some."""
        return not any(self.path.glob("[!.]*"))

    def lock(self) -> BaseFileLock:
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"another process is training in {self.path}: stop it, or choose another folder"
            ) from None
        for draft in self.path.glob(".*.tmp"):  # of a save that was killed
            draft.unlink()
        return lock


def versions() -> dict[str, str]:
    ours = {"python": platform.python_version(), "tapisserie": __version__}
    return ours | {name: version(name) for name in LIBRARIES}


def without_folders(settings: Any) -> Any:
    """For a file that is handed on: a full path would give away its author's folders."""
    if isinstance(settings, dict):
        return dict(map(without_folders, settings.items()))
    if isinstance(settings, list | tuple):
        return [without_folders(each) for each in settings]
    is_a_path = isinstance(settings, str) and Path(settings).is_absolute()
    return Path(settings).name if is_a_path else settings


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
