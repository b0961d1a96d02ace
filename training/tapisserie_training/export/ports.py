"""A module as a policy file has it: with a tensor for each input and output."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.policy_file import policy_metadata
from tapisserie_policies.policy_file.graph_inputs import BY_BOARD, graph_inputs
from tapisserie_policies.policy_file.metadata import WHOLE_ROLL
from tapisserie_training.export.tracing import traced, traced_quickly
from tapisserie_training.graph import GraphInput, GraphNetwork
from tapisserie_training.graph.network import chances_of, logits_of
from tapisserie_training.modules import NetworkPolicy, device_of
from tapisserie_training.states import call_with_state

Arrays = dict[str, Any]
# No size is 1, which the tracer takes for fixed, and each differs between the two.
_GAMES: tuple[dict[str, Any], ...] = (
    {"players": 4, "episodes": 7, "mazes": (0, 0), "maze_size": (9, 9)},
    {"players": 3, "episodes": 2, "mazes": (0, 0), "maze_size": (9, 8)},
)


class Ports:
    """For a module that reads whole rows."""

    output = "logits"

    def __init__(self, policy: NetworkPolicy, observations: Bytes, masks: Bytes) -> None:
        self.policy, self.positions = policy, (observations, masks)
        self.names: list[str] = []  # of the inputs, once they are known
        network = policy.network
        self.is_ours = type(network) is GraphNetwork and not network._forward_hooks
        self.gives_chances = self.is_ours and bool(network.knows_its_chances)

    def metadata(self, record: Mapping[str, Any] | None) -> dict[str, str]:
        reads, memory, _ = self.policy.interface
        entries = policy_metadata(self.policy.options, memory=memory, record=record, view=reads)
        # Without memory it reads the latest events, which each choice changes.
        return entries | ({WHOLE_ROLL: "true"} if self.is_ours and memory else {})

    def flat(self, sharpness: float) -> nn.Module:
        return _Flat(self, sharpness)

    def trace(self, flat: nn.Module) -> onnx.ModelProto:
        arrays, open_axes = self.example()
        self.names, first = list(arrays), self.policy.initial_state()
        arrays |= {"state": np.stack(len(arrays[self.names[0]]) * [first])} if first.size else {}
        device = device_of(self.policy.network)
        inputs = {name: torch.as_tensor(array).to(device) for name, array in arrays.items()}
        outputs = [self.output, *["next_state"] * (first.size > 0)]
        outputs += ["win_chance", "move_chances"] * self.gives_chances
        optional = self.names if len(self.names) > 2 else ()
        tracer = traced_quickly if self.is_ours else traced
        return tracer(flat, inputs, outputs, optional, open_axes)

    def example(self) -> tuple[Arrays, dict[str, list[int]] | None]:
        """Inputs to trace with, and the axes of each that stay open if more than the first do."""
        seen, masks = self.policy.interface.inputs(*self.positions, torch.device("cpu"))
        return {"observation": seen, "action_mask": masks}, None

    def arguments(self, ports: tuple[Tensor, ...]) -> Any:
        return ports


class _GraphPorts(Ports):
    def example(self) -> tuple[Arrays, dict[str, list[int]] | None]:
        """A module that is sized for its own game gets a file for that game alone."""
        if not all(map(self._plays, _GAMES)):
            return self._arrays(self.policy.options.keywords()), None
        arrays, others = map(self._arrays, _GAMES)
        return arrays, {
            name: [0, *np.flatnonzero(np.subtract(array.shape, others[name].shape)).tolist()]
            for name, array in arrays.items()
        }

    def arguments(self, ports: tuple[Tensor, ...]) -> Any:
        return [GraphInput._of_ports(dict(zip(self.names, ports, strict=True)))]

    def _openings(self, game: dict[str, Any]) -> tuple[Bytes, Bytes]:
        step = BatchEnv(10, memory=self.policy.memory, **game).reset(seed=0)
        return step.observation, step.action_mask

    def _plays(self, game: dict[str, Any]) -> bool:
        try:
            self.policy.predict(*self._openings(game), np.stack(10 * [self.policy.initial_state()]))
        except (InputError, ValueError):
            return False
        return True

    def _arrays(self, game: dict[str, Any]) -> Arrays:
        """Ten rows, on two boards. The quick tracer needs one, which `spread` then broadcasts."""
        arrays = graph_inputs(*(part[[0] * 10] for part in self._openings(game)))
        boards = [0] if self.is_ours else [0, 0]
        return {
            name: np.array(array[boards] if name in BY_BOARD else array)
            for name, array in arrays.items()
        }


def ports_of(policy: NetworkPolicy, observations: Bytes, masks: Bytes) -> Ports:
    """An earlier release's actor may bring its own."""
    usual = _GraphPorts if policy.interface.reads == "graph" else Ports
    found: Ports = getattr(policy.network, "_ports", usual)(policy, observations, masks)
    return found


class _Flat(nn.Module):
    """A file's state starts at zero, so it is shifted by the module's first."""

    def __init__(self, ports: Ports, sharpness: float) -> None:
        super().__init__()
        self.module, self.ports, device = (
            ports.policy.network,
            ports,
            device_of(ports.policy.network),
        )
        self.sharpness = nn.Buffer(torch.tensor(float(sharpness), device=device))
        self.first_state = nn.Buffer(torch.from_numpy(ports.policy.initial_state()).to(device))
        self.eval()

    def forward(self, *given: Tensor) -> Any:
        if self.ports.gives_chances:
            assert isinstance(self.module, GraphNetwork)
            (seen,) = self.ports.arguments(given)
            found = self.module.appraise(seen)
            return self.sharpness * found.logits, *chances_of(found, seen)
        if not self.first_state.numel():
            return self.sharpness * logits_of(self.module(*self.ports.arguments(given)))
        inputs, state = self.ports.arguments(given[:-1]), given[-1] + self.first_state
        judged, after = call_with_state(self.module, inputs, state)
        return self.sharpness * logits_of(judged), after - self.first_state
