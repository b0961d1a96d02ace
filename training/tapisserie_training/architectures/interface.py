"""What a torch module reads and returns, as its `forward` shows."""

import contextlib
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from tapisserie_env.jit.structs import Bytes
from tapisserie_env.utils.arguments import one_of
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_policies.feature_versions import V1, VERSIONS, FeatureVersion, View
from tapisserie_training.architectures.decisions import (
    Decisions,
    FeatureDecisions,
    RawDecisions,
    as_tensors,
)
from tapisserie_training.architectures.graph_decisions import GraphDecisions
from tapisserie_training.graph import Judgement


class Interface(NamedTuple):
    """`forward(features)` or `forward(observation, action_mask)`, and then perhaps `state`."""

    features: FeatureVersion | None
    memory: bool
    stateful: bool
    reads: str = "standard"  # or "compact", or "graph" for `forward(GraphInput)`
    ignores_closed: bool = False  # episodes, and so may be shown absent ones as such

    @property
    def plays_any_board(self) -> bool:
        return bool(self.features) or self.reads == "graph"

    def view(self) -> View:
        """What `read` goes through."""
        if self.reads != "graph":
            return (self.features or V1).view()
        return partial(GraphDecisions.read, every_episode=self.ignores_closed)

    def read(self, view: View, observations: Bytes, masks: Bytes) -> Decisions:
        if self.features:
            return FeatureDecisions(as_tensors(view(observations, masks)), self.features)
        if self.reads == "graph":
            decisions: Decisions = view(observations, masks)
            return decisions
        return RawDecisions(torch.from_numpy(observations), torch.from_numpy(masks))


class NamedOutputs(nn.Module):
    """`forward` returns a dict, whose `outputs` are those of a policy file."""

    interface: Interface | None = None  # where `forward` does not show it

    def __init__(self, outputs: list[str]) -> None:
        super().__init__()
        self.outputs = outputs


def interface_of(module: nn.Module, memory: bool | None = None) -> Interface:
    """`memory` is what the caller says that it reads, in place of its own attribute."""
    if not isinstance(module, nn.Module):
        raise InputError(f"a network is an instance of torch.nn.Module, not {quoted(module)}")
    if isinstance(module, NamedOutputs) and module.interface:
        return module.interface
    given = list(inspect.signature(module.forward).parameters.values())
    stateful = any(each.name == "state" for each in given) and hasattr(module, "initial_state")
    named = [each for each in given if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    features = len(given) == len(named) == 1 + stateful
    reads = getattr(module, "memory", True) is not False if memory is None else memory
    if getattr(module, "reads", None) in ("compact", "graph"):
        return Interface(
            None, reads, stateful, str(module.reads), hasattr(module, "_ignores_closed")
        )
    if features and not reads:
        raise InputError("features are made from the observation of memory=True")
    if not features:
        return Interface(None, reads, stateful)
    version = one_of(getattr(module, "reads", V1.name), "a network's reads", list(VERSIONS))
    return Interface(VERSIONS[version], reads, stateful)


def device_of(module: nn.Module) -> torch.device:
    return next(module.parameters(), torch.empty(0)).device


def has_hooks(module: nn.Module) -> bool:
    """Code that goes round `forward` would go round them too."""
    return bool(module._forward_hooks or module._forward_pre_hooks)


def sharpen(module: nn.Module, inverse_temperature: float) -> nn.Module:
    """From now on, whatever the module is, its logits are so many times as large."""
    unsharpen(module)
    module.register_forward_hook(_Sharpening(inverse_temperature))
    return module


def unsharpen(module: nn.Module) -> float | None:
    """Undo `sharpen`, and return the inverse temperature that it had given."""
    for key, hook in module._forward_hooks.items():
        if isinstance(hook, _Sharpening):
            del module._forward_hooks[key]
            return hook.factor
    return None


@contextlib.contextmanager
def unsharpened(module: object) -> Iterator[None]:
    """A loaded actor trains at the temperature that it was trained at, and is exported sharper."""
    factor = unsharpen(module) if isinstance(module, nn.Module) else None
    try:
        yield
    finally:
        if factor is not None and isinstance(module, nn.Module):
            sharpen(module, factor)


@dataclass(frozen=True)
class _Sharpening:
    factor: float

    def __call__(self, _module: nn.Module, _inputs: Any, logits: Any) -> Any:
        if isinstance(logits, Judgement):
            return logits._replace(logits=self.factor * logits.logits)
        if type(logits) is tuple and len(logits) == 2:  # with a state
            return self(_module, _inputs, logits[0]), logits[1]
        return self.factor * logits if isinstance(logits, Tensor) else logits  # export refuses that
