"""What a torch module reads and returns, as its `forward` shows."""

import functools
import inspect
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from tapisserie_env.board import Board
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.utils.arguments import one_of
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_policies.feature_versions import V1, VERSIONS, FeatureVersion, View
from tapisserie_training.network.decisions import (
    Decisions,
    FeatureDecisions,
    RawDecisions,
    as_tensors,
)


class Interface(NamedTuple):
    """`forward(features)` or `forward(observation, action_mask)`, and then perhaps `state`."""

    features: FeatureVersion | None
    memory: bool
    stateful: bool

    def view(self, board: Board) -> View:
        return (self.features or V1).view(board=board)

    def read(self, view: View, observations: Bytes, masks: Bytes) -> Decisions:
        if self.features:
            return FeatureDecisions(as_tensors(view(observations, masks)), self.features)
        return RawDecisions(torch.from_numpy(observations), torch.from_numpy(masks))


def interface_of(module: nn.Module, memory: bool | None = None) -> Interface:
    """`memory` is what the caller says that it reads, in place of its own attribute."""
    if not isinstance(module, nn.Module):
        raise InputError(f"a network is an instance of torch.nn.Module, not {quoted(module)}")
    given = list(inspect.signature(module.forward).parameters.values())
    stateful = any(each.name == "state" for each in given) and hasattr(module, "initial_state")
    named = [each for each in given if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    features = len(given) == len(named) == 1 + stateful
    reads = getattr(module, "memory", True) is not False if memory is None else memory
    if features and not reads:
        raise InputError("features are made from the observation of memory=True")
    if not features:
        return Interface(None, reads, stateful)
    version = one_of(getattr(module, "reads", V1.name), "a network's reads", list(VERSIONS))
    return Interface(VERSIONS[version], reads, stateful)


def device_of(module: nn.Module) -> torch.device:
    return next(module.parameters(), torch.empty(0)).device


def sharpen(module: nn.Module, inverse_temperature: float) -> nn.Module:
    """From now on, whatever the module is, its logits are so many times as large."""
    module.register_forward_hook(functools.partial(_scaled, inverse_temperature))
    return module


def _scaled(factor: float, _module: nn.Module, _inputs: Any, logits: Any) -> Any:
    return factor * logits if isinstance(logits, Tensor) else logits  # its export will refuse that
