"""A checkpoint: one safetensors file with JSON in its header, so that one rename saves it all."""

import hashlib
import json
from collections.abc import Mapping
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

FORMAT = 4  # `stored/runs.py` knows what the earlier ones hold. The first has no checksum.
LARGEST_NUMBER = 1e12  # no training gives more, and garbled bytes soon do

Tensors = dict[str, Tensor]


def save_checkpoint(path: Path, parts: Mapping[str, Tensors], header: Mapping[str, Any]) -> None:
    """Save named groups of tensors, and a header for JSON. A kill leaves the old file whole."""
    tensors = {
        f"{part}/{name}": tensor.detach().cpu().contiguous().clone()
        for part, group in parts.items()
        for name, tensor in group.items()
    }
    written = json.dumps({"format": FORMAT, "env": ENV_VERSION, **header}, separators=(",", ":"))
    metadata = {"tapisserie": written, "sha256": _checksum(written, tensors)}
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def read_checkpoint(path: Path) -> tuple[dict[str, Tensors], dict[str, Any]]:
    """The groups of tensors, and the whole header."""
    header, tensors = _read(path)
    parts: dict[str, Tensors] = {}
    for key, tensor in tensors.items():
        part, _, name = key.partition("/")
        parts.setdefault(part, {})[name] = tensor
    return parts, header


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
    if header["format"] == 1 and (name := unsound(tensors)):
        raise InputError(f"{path} is damaged: {name!r} holds numbers that no training gives")
    check_env_version(header, str(path))
    return header, tensors


def _checksum(header: str, tensors: Tensors) -> str:
    digest = hashlib.sha256(header.encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def unsound(tensors: Mapping[str, Tensor]) -> str | None:
    """The name of a tensor with a number that is huge, or is no number."""
    floats = ((name, tensor) for name, tensor in tensors.items() if tensor.is_floating_point())
    return next(
        (name for name, tensor in floats if not (tensor.abs() < LARGEST_NUMBER).all()), None
    )
