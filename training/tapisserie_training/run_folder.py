"""The folder of a training run, and what every recipe needs around its loop."""

import contextlib
import json
import platform
import signal
import threading
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from tapisserie_env.files import write_atomically
from tapisserie_training.config import Config, load_config

LIBRARIES = ("tapisserie", "torch", "numba", "numpy", "sb3-contrib", "onnxruntime")
MAY_CHANGE_ON_RESUME = (
    *("device", "threads", "ray", "iterations", "minutes", "sharpness"),
    *("checkpoint_seconds", "evaluate_every", "evaluation_games"),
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

    def open(self, config: Config, resume: bool) -> bool:
        """Start a run here, or take one up again. True if there is a checkpoint to load."""
        if resume:
            self._check_same_run(config)
        elif any(file.exists() for file in (self.config, self.checkpoint, self.policy)):
            raise ValueError(
                f"{self.path} already holds a run: add --resume, or choose another --out"
            )
        self.path.mkdir(parents=True, exist_ok=True)
        for draft in self.path.glob(f".{self.checkpoint.name}.*.tmp"):  # of a save that was killed
            draft.unlink()
        write_atomically(self.config, config.to_toml().encode())
        if not self.versions.exists():
            write_atomically(self.versions, json.dumps(versions(), indent=2).encode())
        return resume and self.checkpoint.exists()

    def _check_same_run(self, config: Config) -> None:
        if not self.config.exists():
            raise ValueError(f"{self.path} holds no run to resume")
        saved, given = _flat(load_config(self.config).resolved()), _flat(config.resolved())
        for key in sorted(saved | given):
            if saved.get(key) != given.get(key) and key.split(".")[-1] not in MAY_CHANGE_ON_RESUME:
                raise ValueError(
                    f"the run in {self.path} has {key} = {saved.get(key)!r}, not "
                    f"{given.get(key)!r}: resume it with {self.config}"
                )


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def training_record(config: Config, **measured: Any) -> dict[str, Any]:
    """What a policy file says of its training."""
    return {"config": config.resolved(), "versions": versions(), **measured}


def pick_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:  # torch asserts when it is built without CUDA
        raise ValueError(f"device {name!r} cannot be used: {error}") from None


@contextlib.contextmanager
def polite_interrupts() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM sets the event, so that the loop can save first. A second stops at once."""
    asked = threading.Event()

    def note(_signal: int, _frame: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    in_main = threading.current_thread() is threading.main_thread()
    kinds = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    before = {kind: signal.signal(kind, note) for kind in kinds}
    try:
        yield asked
    finally:
        for kind, handler in before.items():
            signal.signal(kind, handler)


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in table.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
