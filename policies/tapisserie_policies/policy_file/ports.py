"""The inputs and outputs that a policy file's model may have."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tapisserie_env.utils.errors import InputError, printable
from tapisserie_policies.policy_file.onnx_model import OnnxModel
from tapisserie_policies.policy_file.outputs import CHANCES

MAX_STATE = 2**16  # numbers, for one seat
Shape = tuple[str | int, ...]  # the name of the first axis, then fixed sizes
Types = Mapping[str, Mapping[str, Any]]  # those that each input may have; any other is floats

_FLOATS = {"tensor(float16)": np.float16, "tensor(float)": np.float32, "tensor(double)": np.float64}
INDICES = {"tensor(int32)": np.int32, "tensor(int64)": np.int64}
NUMBERS = {"tensor(int8)": np.int8} | INDICES | _FLOATS
_TYPES: Types = {
    "observation": NUMBERS,
    "action_mask": NUMBERS | {"tensor(bool)": np.bool_},
    **dict.fromkeys(("kinds", "episodes", "card_situations", "effects", "pawns"), INDICES),
}


def input_shapes(arrays: Mapping[str, Any]) -> dict[str, Shape]:
    """The shapes of what a model is offered, in their order, from any batch of it."""
    return {name: ("batch", *array.shape[1:]) for name, array in arrays.items()}


class Ports:
    """Those of one model, checked against what the game can give and needs back."""

    def __init__(
        self,
        model: OnnxModel,
        offered: Mapping[str, Shape],
        outputs: Mapping[str, Shape | None],
        types: Types = _TYPES,
    ) -> None:
        inputs = dict(model.inputs)
        self.state_shape = _state_shape(inputs.pop("state", None), model.outputs.get("next_state"))
        is_flat = offered.keys() == {"observation", "action_mask"}
        needs_observation = is_flat and "observation" not in inputs
        if not inputs or needs_observation or inputs.keys() - offered:
            found = printable(", ".join(model.inputs))[:200] or "none"
            *others, last = offered
            names = f"{'among ' * (len(others) > 1)}{', '.join(others)} and {last}"
            raise InputError(f"its inputs must be {names}, not {found}")
        for name, shape in outputs.items():
            if name not in model.outputs:
                raise InputError(f"it has no output named {name}")
            if shape is not None:  # every shape is checked again when the model runs
                _check_shape(model.outputs[name], shape)
        for name, port in inputs.items():
            _check_shape(port, offered[name])
        self.inputs = {name: _type_of(port, types) for name, port in model.inputs.items()}
        self.outputs = [*outputs, *["next_state"] * ("state" in model.inputs)]
        self.chances = [name for name in CHANCES if name in model.outputs]
        self.one_at_a_time = any(port.shape[:1] == [1] for port in model.inputs.values())


def _state_shape(given: Any, returned: Any) -> tuple[int, ...] | None:
    if given is None:
        return None
    if returned is None:
        raise InputError("it has an input named state, but no output named next_state")
    sizes = tuple(given.shape[1:])
    if not sizes or not all(isinstance(size, int) and size > 0 for size in sizes):
        raise InputError("state must have a batch, then one or more axes of fixed size")
    if math.prod(sizes) > MAX_STATE:
        raise InputError(f"its state is too large: the limit is {MAX_STATE:,} numbers")
    for port in (given, returned):
        _check_shape(port, ("batch", *sizes))
    return sizes


def _type_of(port: Any, by_name: Types) -> Any:
    types = by_name.get(port.name, _FLOATS)
    if port.type not in types:
        names = ", ".join(np.dtype(kind).name for kind in types.values())
        raise InputError(f"its input {port.name} must be one of {names}, not {port.type}")
    return types[port.type]


def _check_shape(port: Any, wanted: Shape) -> None:
    """A size that the file leaves open is checked when the model runs."""
    shape = [size if isinstance(size, int) else None for size in port.shape]
    has_batch = wanted[0] == "batch"
    allowed = [1 if has_batch else None, *wanted[1:]]
    if shape and (
        len(shape) != len(wanted)
        or any(size not in (None, right) for size, right in zip(shape, allowed, strict=True))
    ):
        found = ", ".join("any" if size is None else str(size) for size in shape[:8])
        first = "a batch of any size or of 1" if has_batch else f"any number of {wanted[0]}"
        raise InputError(
            f"{port.name} must have the shape [{', '.join(map(str, wanted))}], with {first}, "
            f"not [{found}]"
        )
