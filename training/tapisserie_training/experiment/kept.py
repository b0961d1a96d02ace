"""What a run keeps beside its weights, such as an optimiser and the games, without a pickle."""

import copy
import json
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_env.core import positions
from tapisserie_env.core.games import Games
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_training.modules import Tensors, fill, weights_of

MAX_OUTLINE = 2**31  # bytes


def state_of(part: Any) -> Any:
    """A copy. It is made at every iteration, so games stay bytes until they are packed."""
    if isinstance(part, BatchEnv):
        return part.raw_games().copy()
    return copy.deepcopy(weights_of(part) if isinstance(part, nn.Module) else part.state_dict())


def restore(part: Any, state: Any, name: str) -> None:
    if isinstance(part, BatchEnv):
        for game, position in enumerate(state[: len(part)]):
            part.restore(game, position)
    elif isinstance(part, nn.Module):
        fill(part, state, f"the run's {name}")
    else:
        part.load_state_dict(state)


def packed(states: Mapping[str, Any]) -> Tensors:
    """Each array under a number, and an outline in JSON that says where they belong."""
    tensors: Tensors = {}

    def outline(value: Any) -> Any:
        if isinstance(value, Games):
            return {"plain": [positions.snapshot(value.alone(row), 0) for row in range(len(value))]}
        if isinstance(value, Tensor) or (isinstance(value, np.ndarray) and value.dtype != object):
            # Sums round by the order in memory, so an exact resume must keep that too.
            order = list((tensor := torch.as_tensor(value)).dim_order())
            tensors[key := str(len(tensors))] = tensor.permute(order)
            return {"tensor" if isinstance(value, Tensor) else "array": [key, order]}
        if isinstance(value, Mapping):
            return {"dict": [[key, outline(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return {"tuple" if isinstance(value, tuple) else "list": [*map(outline, value)]}
        if value is None or isinstance(value, str | int | float | np.generic):
            return {"plain": value.item() if isinstance(value, np.generic) else value}
        raise InputError(f"a run keeps arrays, numbers and text, and not {quoted(value)}")

    text = zlib.compress(json.dumps(outline(states)).encode(), 1)
    return tensors | {"outline": torch.frombuffer(bytearray(text), dtype=torch.uint8)}


def unpacked(tensors: Tensors) -> dict[str, Any]:
    def value(outline: Any) -> Any:
        ((kind, inside),) = outline.items()
        if kind in ("tensor", "array"):
            tensor = tensors[inside[0]].permute(np.argsort(inside[1]).tolist())
            return tensor if kind == "tensor" else tensor.numpy()
        if kind == "dict":
            return {key: value(item) for key, item in inside}
        return (
            inside if kind == "plain" else (tuple if kind == "tuple" else list)(map(value, inside))
        )

    text = zlib.decompressobj().decompress(tensors["outline"].numpy().tobytes(), MAX_OUTLINE)
    found: dict[str, Any] = value(json.loads(text))
    return found
