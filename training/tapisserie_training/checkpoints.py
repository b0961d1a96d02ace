"""A checkpoint: one safetensors file with JSON in its header, so that one rename saves it all."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from tapisserie_env.files import check_format, parse_json, write_atomically

FORMAT = 1

Tensors = dict[str, Tensor]


def save_checkpoint(path: Path, parts: Mapping[str, Mapping[str, Tensor]], facts: Any) -> None:
    """Save named groups of tensors, and JSON-ready `facts`. A kill leaves the old file whole."""
    tensors = {
        f"{part}/{name}": tensor.detach().cpu().contiguous().clone()
        for part, group in parts.items()
        for name, tensor in group.items()
    }
    header = json.dumps({"format": FORMAT, "facts": facts}, separators=(",", ":"))
    write_atomically(path, safetensors.torch.save(tensors, {"tapisserie": header}))


def load_checkpoint(path: Path) -> tuple[dict[str, Tensors], Any]:
    parts: dict[str, Tensors] = {}
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = parse_json((file.metadata() or {})["tapisserie"], source=str(path))
            for key in file.keys():  # noqa: SIM118 (it is not a dict)
                part, name = key.split("/", 1)
                parts.setdefault(part, {})[name] = file.get_tensor(key).clone()
        check_format(header["format"], newest=FORMAT, source=str(path))
        return parts, header["facts"]
    except (safetensors.SafetensorError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not a Tapisserie checkpoint: {error}") from None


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
