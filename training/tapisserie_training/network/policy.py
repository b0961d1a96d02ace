"""A torch network as a `Policy`: to evaluate it in training, and to check its export."""

from typing import Any

import torch
from torch import Tensor, nn

from tapisserie_env.jit.structs import Bytes
from tapisserie_env.options import Options
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_policies.policy import Policy, Prediction, State
from tapisserie_policies.policy_file.outputs import prediction_of
from tapisserie_training.graph import GraphInput, Judgement
from tapisserie_training.network.decisions import as_arrays, spread
from tapisserie_training.network.forecaster import Forecast
from tapisserie_training.network.interface import device_of, interface_of


class NetworkPolicy(Policy):
    def __init__(self, network: nn.Module, options: Options, memory: bool | None = None) -> None:
        super().__init__("the module", options)
        self.interface = interface_of(network, memory)
        self._network, self._view = network, self.interface.view(options)
        self.memory = self.interface.memory
        self.observation = "standard" if self.interface.reads == "standard" else "compact"
        self._reads_mazes = bool(self.interface.features) or self.interface.reads == "graph"

    def initial_state(self) -> State:
        if not self.interface.stateful:
            return super().initial_state()
        network: Any = self._network
        return torch.as_tensor(network.initial_state()).detach().float().cpu().numpy()

    @torch.no_grad()
    def predict(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        device, after = device_of(self._network), None
        read = self.interface.read(self._view, observations, masks)
        decisions = read.to(device)
        inputs: Any = decisions.inputs
        if self.interface.reads == "graph":
            inputs = [GraphInput(inputs[0], inputs[1], self.options.board)]
        if self.interface.stateful:
            pair = self._call(*inputs, state=torch.from_numpy(state).to(device))
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise InputError("a module with a state must return its logits and the next state")
            logits, after = pair[0], _checked(pair[1], "a state", state.shape).cpu().numpy()
        else:
            logits = self._call(*inputs)
        logits = logits_of(logits)
        if isinstance(logits, Forecast):
            outputs = logits._asdict().items()
            found = {name: each.cpu().numpy() for name, each in outputs if each is not None}
            return prediction_of(found, as_arrays(read.inputs[0]), masks, state)
        if self.interface.features:
            scores = _checked(logits, "a score for each candidate, here", decisions.rows.shape)
            logits = spread(scores, decisions.rows, decisions.actions, masks.shape)
        return Prediction(_checked(logits, "logits", masks.shape).cpu().numpy(), after)

    def _call(self, *inputs: Any, **state: Tensor) -> Any:
        try:
            return self._network(*inputs, **state)
        except (RuntimeError, IndexError, TypeError, AttributeError) as error:
            given = (
                "features"
                if self.interface.features
                else f"observations of memory={self.memory} and masks"
            )
            raise InputError(
                f"the module fails on {given}: {printable(str(error))[:400]}"
            ) from error


def logits_of(returned: Any) -> Any:
    return returned.logits if isinstance(returned, Judgement) else returned


def _checked(found: object, what: str, shape: tuple[int, ...]) -> Tensor:
    if not isinstance(found, Tensor) or found.shape != shape:
        wrong = tuple(found.shape) if isinstance(found, Tensor) else type(found).__name__
        raise InputError(f"the module must return {what} of shape {tuple(shape)}, not {wrong}")
    return found.float()
