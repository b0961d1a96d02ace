"""A checkpoint: one safetensors file with JSON in its header, so that one rename saves it all."""

import contextlib
import hashlib
import json
import os
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from tapisserie_env.layout import ENV_VERSION, check_env_version
from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.files import write_atomically
from tapisserie_env.utils.parsing import check_format, parse_json

# Format 2 lacks the mazes of a league's games. Format 1 also has no config and no checksum, and
# those games are in its header.
FORMAT = 3
LARGEST_NUMBER = 1e12  # no training gives more, and garbled bytes soon do

Tensors = dict[str, Tensor]


def save_checkpoint(
    path: Path,
    parts: Mapping[str, Mapping[str, Tensor]],
    facts: Any,
    config: Mapping[str, Any],
    files: Iterable[str] = (),
    untrained: Container[str] = (),
) -> None:
    """Save named groups of tensors, and JSON-ready `facts`. A kill leaves the old file whole.

    It notes where the run's `files` lie from here, in case they move together. Tensors whose name
    is among `untrained` may hold any number, as a buffer for masking does.
    """
    tensors = {
        f"{part}/{name}": tensor.detach().cpu().contiguous().clone()
        for part, group in parts.items()
        for name, tensor in group.items()
    }
    trained = {key: each for key, each in tensors.items() if key.split("/", 1)[1] not in untrained}
    if name := _unsound(trained):
        raise InputError(
            f"training diverged in {name!r}, so {path} was not replaced: lower learning_rate"
        )
    header = {"format": FORMAT, "env": ENV_VERSION, "config": config, "facts": facts}
    header["files"] = dict(_ways_to(files, path.parent))
    written = json.dumps(header, separators=(",", ":"))
    metadata = {"tapisserie": written, "sha256": _checksum(written, tensors)}
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def load_checkpoint(path: Path) -> tuple[dict[str, Tensors], Any]:
    """The groups of tensors, and the facts."""
    parts, header = read_checkpoint(path)
    return parts, header.get("facts")


def read_checkpoint(path: Path) -> tuple[dict[str, Tensors], dict[str, Any]]:
    """The groups of tensors, and the whole header."""
    header, tensors = _read(path)
    parts: dict[str, Tensors] = {}
    for key, tensor in tensors.items():
        part, _, name = key.partition("/")
        parts.setdefault(part, {})[name] = tensor
    return parts, header


def checkpoint_config(path: Path) -> Any:
    """The settings that the run had when it saved, or None in format 1."""
    return _read(path)[0].get("config")


def files_beside(path: Path) -> dict[str, str]:
    """Where each of the run's files is now, if it has moved with this checkpoint."""
    ways = _read(path)[0].get("files", {})
    return {file: os.path.normpath(path.parent.resolve() / way) for file, way in ways.items()}


def _ways_to(files: Iterable[str], folder: Path) -> Iterator[tuple[str, str]]:
    for file in map(Path, files):
        with contextlib.suppress(ValueError):  # on another of Windows' drives
            yield str(file), os.path.relpath(file.parent.resolve() / file.name, folder.resolve())


def _read(path: Path) -> tuple[dict[str, Any], Tensors]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            header = parse_json(metadata["tapisserie"], source=str(path))
            check_format(header["format"], newest=FORMAT, source=str(path))
            tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, KeyError, TypeError, OSError) as error:
        raise InputError(f"{path} is not a Tapisserie checkpoint: {error}") from None
    if header["format"] > 1 and metadata.get("sha256") != _checksum(
        metadata["tapisserie"], tensors
    ):
        raise InputError(f"{path} is damaged: it does not match its checksum")
    if header["format"] == 1 and (name := _unsound(tensors)):
        raise InputError(f"{path} is damaged: {name!r} holds numbers that no training gives")
    check_env_version(header, str(path))
    return header, tensors


def _checksum(header: str, tensors: Tensors) -> str:
    digest = hashlib.sha256(header.encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def _unsound(tensors: Tensors) -> str | None:
    """The name of a tensor with a number that is huge, or is no number."""
    floats = ((name, tensor) for name, tensor in tensors.items() if tensor.is_floating_point())
    return next(
        (name for name, tensor in floats if not (tensor.abs() < LARGEST_NUMBER).all()), None
    )


def optimiser_tensors(optimiser: torch.optim.Optimizer) -> Tensors:
    return {
        f"{index}.{name}": value
        for index, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
    }


def restore_optimiser(optimiser: torch.optim.Optimizer, tensors: Tensors) -> None:
    state: dict[int, Tensors] = {}
    for key, tensor in tensors.items():
        index, name = key.split(".", 1)
        state.setdefault(int(index), {})[name] = tensor
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
