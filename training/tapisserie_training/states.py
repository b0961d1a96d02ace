"""A module's state as the one tensor that a policy has. An LSTM's pair is laid end to end."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tapisserie_env.utils.errors import InputError


def first_state(module: Any) -> Tensor:
    first = module.initial_state()
    if not isinstance(first, tuple):
        return torch.as_tensor(first)
    return torch.cat([torch.as_tensor(part).flatten() for part in first])


def next_state(module: Any, inputs: Sequence[Any], state: Tensor) -> Tensor:
    """By its method `remember` where it has one, which saves judging the position."""
    quick = getattr(module, "remember", None)
    call = quick and (lambda *given, state: (None, quick(*given, state=state)))
    found: Tensor = call_with_state(module, inputs, state, call)[1]
    return found


def call_with_state(
    module: Any, inputs: Sequence[Any], state: Tensor, call: Any = None
) -> tuple[Any, Any]:
    """What the module judges, and its next state in the form of `state`."""
    call = call or module
    first = module.initial_state()
    if not isinstance(first, tuple):
        return _pair(call(*inputs, state=state))
    forms = [torch.as_tensor(part) for part in first]
    pieces = zip(state.split([form.numel() for form in forms], 1), forms, strict=True)
    # Each in memory of its own, or `nn.LSTM` cannot be traced.
    given = tuple(piece.contiguous().view(state.shape[0], *form.shape) for piece, form in pieces)
    judged, after = _pair(call(*inputs, state=given))
    if not isinstance(after, tuple) or _shapes(after) != _shapes(given):
        raise InputError(f"the module must return a state of tensors with shapes {_shapes(given)}")
    return judged, torch.cat([part.reshape(state.shape[0], -1) for part in after], 1)


def _pair(returned: Any) -> tuple[Any, Any]:
    if not isinstance(returned, tuple) or len(returned) != 2:
        raise InputError("a module with a state must return its logits and the next state")
    return returned


def _shapes(parts: tuple[Any, ...]) -> list[tuple[int, ...]]:
    return [tuple(getattr(part, "shape", ())) for part in parts]
