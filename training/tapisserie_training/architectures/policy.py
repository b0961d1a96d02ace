"""A torch network as a `Policy`: to evaluate it in training, and to check its export."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from tapisserie_env.jit.structs import Bytes
from tapisserie_env.options import Options
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_policies.policy import Policy, Prediction, State
from tapisserie_policies.policy_file.outputs import prediction_of
from tapisserie_training.architectures.decisions import FeatureDecisions, as_arrays, spread
from tapisserie_training.architectures.interface import NamedOutputs, device_of, interface_of
from tapisserie_training.architectures.states import call_with_state, first_state
from tapisserie_training.graph import GraphInput
from tapisserie_training.graph.network import logits_of


class NetworkPolicy(Policy):
    def __init__(self, network: nn.Module, options: Options, memory: bool | None = None) -> None:
        super().__init__("the module", options)
        self.interface = interface_of(network, memory)
        self._network, self._view = network, self.interface.view()
        self.memory = self.interface.memory
        self.observation = "standard" if self.interface.reads == "standard" else "compact"
        self._plays_any_board = self.interface.plays_any_board

    def initial_state(self) -> State:
        if not self.interface.stateful:
            return super().initial_state()
        return first_state(self._network).detach().float().cpu().numpy()

    @torch.no_grad()
    def predict(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        device, after, read = device_of(self._network), None, None
        if self.interface.reads == "graph":
            seen = torch.from_numpy(observations).to(device)
            inputs: Any = [GraphInput(seen, masks)]
        else:
            read = self.interface.read(self._view, observations, masks)
            decisions: Any = read.to(device)
            inputs = decisions.inputs
        if self.interface.stateful:
            before = torch.from_numpy(state).to(device)
            pair = self._call(call_with_state, self._network, inputs, before)
            logits, after = pair[0], _checked(pair[1], "a state", state.shape).cpu().numpy()
        else:
            logits = self._call(self._network, *inputs)
        logits = logits_of(logits)
        if isinstance(self._network, NamedOutputs):
            found = {name: logits[name].cpu().numpy() for name in self._network.outputs}
            features = as_arrays(read.features) if isinstance(read, FeatureDecisions) else None
            return prediction_of(found, features, masks, state)
        if self.interface.features:
            scores = _checked(logits, "a score for each candidate, here", decisions.rows.shape)
            logits = spread(scores, decisions.rows, decisions.actions, masks.shape)
        return Prediction(_checked(logits, "logits", masks.shape).cpu().numpy(), after)

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except (RuntimeError, IndexError, TypeError, AttributeError) as error:
            given = (
                "features"
                if self.interface.features
                else f"observations of memory={self.memory} and masks"
            )
            raise InputError(
                f"the module fails on {given}: {printable(str(error))[:400]}"
            ) from error


def _checked(found: object, what: str, shape: tuple[int, ...]) -> Tensor:
    if not isinstance(found, Tensor) or found.shape != shape:
        wrong = tuple(found.shape) if isinstance(found, Tensor) else type(found).__name__
        raise InputError(f"the module must return {what} of shape {tuple(shape)}, not {wrong}")
    return found.float()
