"""How any torch module is called: what it reads, its state, and its weights."""

import contextlib
import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tapisserie_env.compact.layout import layout_shown
from tapisserie_env.compact.view import compact_parts
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.options import Options, Settings
from tapisserie_env.utils.arguments import one_of
from tapisserie_env.utils.errors import InputError, printable, quoted
from tapisserie_policies.policy import Policy, Prediction, State
from tapisserie_training.graph import Appraisal, GraphInput, Judgement
from tapisserie_training.graph.network import logits_of
from tapisserie_training.states import call_with_state, first_state

Tensors = dict[str, Tensor]
_COMPILED = "_orig_mod"  # what `torch.compile` calls the module that it wraps


class Interface(NamedTuple):
    """`forward(GraphInput)` or `forward(observation, action_mask)`, and then perhaps `state`."""

    reads: str  # "graph", "compact" or "standard"
    memory: bool
    stateful: bool

    def inputs(self, observations: Any, masks: Any, device: torch.device) -> Sequence[Any]:
        """From observations of one kind of game: standard ones, or of the view that it reads."""
        rows = np.asarray(observations)
        if self.reads == "graph":
            return [GraphInput(torch.from_numpy(rows).to(device), masks)]
        if self.reads == "compact" and not layout_shown(rows):
            ((_, rows),) = compact_parts(rows)
        return torch.from_numpy(rows).to(device), torch.as_tensor(masks).to(device)


def interface_of(given: nn.Module, memory: bool | None = None) -> Interface:
    """`memory` is what the caller says that it reads, in place of its own attribute."""
    if not isinstance(given, nn.Module):
        raise InputError(f"a network is an instance of torch.nn.Module, not {quoted(given)}")
    module = uncompiled(given)
    parameters = inspect.signature(module.forward).parameters
    stateful = "state" in parameters and hasattr(module, "initial_state")
    views = "standard", "compact", "graph"
    reads = one_of(getattr(module, "reads", views[0]), "a network's reads", views)
    if reads != "graph" and takes_one_input(module):
        raise InputError(
            f'{type(module).__name__}.forward takes one input, so give it reads = "graph", '
            "or let it take (observation, action_mask)"
        )
    own = getattr(module, "memory", True) is not False
    return Interface(reads, own if memory is None else memory, stateful)


def memory_of(module: nn.Module, settings: Settings) -> bool:
    """What it says that it reads, or else what the game shows."""
    own = getattr(module, "memory", None)
    return own if isinstance(own, bool) else settings.memory


def takes_one_input(module: nn.Module) -> bool:
    given = inspect.signature(module.forward).parameters.values()
    kinds = [each.kind for each in given if each.name != "state"]
    return len(kinds) == 1 and kinds[0] != inspect.Parameter.VAR_POSITIONAL


def uncompiled(module: nn.Module) -> nn.Module:
    return getattr(module, _COMPILED, module)


def device_of(module: nn.Module) -> torch.device:
    return next(module.parameters(), torch.empty(0)).device


def is_flushing_denormals() -> bool:
    return not torch.tensor(1e-40).mul(1).item()


def weights_of(module: nn.Module) -> Tensors:
    """Under the same names, whether or not any part is compiled."""
    weights = {key.replace(f"{_COMPILED}.", ""): each for key, each in module.state_dict().items()}
    for key, each in weights.items():
        if not isinstance(each, Tensor) or each.is_sparse or each.is_complex():
            raise InputError(f"{printable(key)} is no plain tensor, so a run cannot keep it")
    return weights


def fill(module: nn.Module, weights: Mapping[str, Tensor], whose: str) -> None:
    """Checked first, since torch would load the weights that fit and then refuse the rest."""
    theirs, ours = (
        {key: tuple(tensor.shape) for key, tensor in tensors.items()}
        for tensors in (weights, weights_of(module))
    )
    for key in (*ours, *theirs):
        if ours.get(key) != theirs.get(key):
            raise InputError(
                f"the weights of {whose} do not fit this {type(uncompiled(module)).__name__}: "
                f"{printable(key)} is {ours.get(key, 'missing')} here and "
                f"{theirs.get(key, 'missing')} there"
            )
    module.load_state_dict(dict(zip(module.state_dict(), map(weights.get, ours), strict=True)))


def sharpen(module: nn.Module, sharpness: float) -> nn.Module:
    """From now on, whatever the module is, its logits are so many times as large."""
    _unsharpen(module)
    if sharpness != 1:
        module.register_forward_hook(_Sharpening(sharpness))
    return module


@contextlib.contextmanager
def unsharpened(module: nn.Module) -> Iterator[float]:
    """For a while it gives its plain logits. This yields the sharpness that it had."""
    sharpness = _unsharpen(module)
    try:
        yield sharpness
    finally:
        sharpen(module, sharpness)


def _unsharpen(module: nn.Module) -> float:
    """Undo `sharpen`, and return the sharpness that it had given."""
    for key, hook in module._forward_hooks.items():
        if isinstance(hook, _Sharpening):
            del module._forward_hooks[key]
            return hook.factor
    return 1


@dataclass(frozen=True)
class _Sharpening:
    factor: float

    def __call__(self, _module: nn.Module, _inputs: Any, logits: Any) -> Any:
        if isinstance(logits, Judgement | Appraisal):
            return logits._replace(logits=self.factor * logits.logits)
        if type(logits) is tuple and len(logits) == 2:  # with a state
            return self(_module, _inputs, logits[0]), logits[1]
        return self.factor * logits if isinstance(logits, Tensor) else logits  # export refuses that


class NetworkPolicy(Policy):
    """A module as a player of one kind of game: as a snapshot, and to check its export."""

    _takes_either_view = True

    def __init__(self, network: nn.Module, options: Options, memory: bool | None = None) -> None:
        super().__init__("the module", options)
        self.network, self.interface = network, interface_of(network, memory)
        self.memory = self.interface.memory
        self.observation = "standard" if self.interface.reads == "standard" else "compact"

    def initial_state(self) -> State:
        if not self.interface.stateful:
            return super().initial_state()
        return first_state(self.network).detach().float().cpu().numpy()

    @torch.no_grad()
    def predict(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        device, after = device_of(self.network), None
        inputs = self.interface.inputs(observations, masks, device)
        try:
            if self.interface.stateful:
                before = torch.from_numpy(state).to(device)
                judged, remembered = call_with_state(self.network, inputs, before)
                after = _checked(remembered, "a state", state.shape)
            else:
                judged = self.network(*inputs)
        except (RuntimeError, IndexError, TypeError, AttributeError) as error:
            raise InputError(
                f"the module fails on {self.observation} observations of memory={self.memory}: "
                f"{printable(str(error))[:400]}"
            ) from error
        return Prediction(_checked(logits_of(judged), "logits", masks.shape), after)


def _checked(found: object, what: str, shape: tuple[int, ...]) -> Any:
    if not isinstance(found, Tensor) or found.shape != shape:
        wrong = tuple(found.shape) if isinstance(found, Tensor) else type(found).__name__
        raise InputError(f"the module must return {what} of shape {tuple(shape)}, not {wrong}")
    return found.float().cpu().numpy()
