"""Writing a torch network as a policy file."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.options import Options, split_keywords
from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.files import user_path, write_atomically
from tapisserie_policies.feature_versions import FeatureVersion
from tapisserie_policies.policy import Policy, State
from tapisserie_policies.policy_file import PolicyFile, policy_metadata
from tapisserie_policies.policy_file.graph_inputs import BY_BOARD, graph_inputs
from tapisserie_training.architectures.foreign import as_module
from tapisserie_training.architectures.interface import Interface, NamedOutputs, device_of
from tapisserie_training.architectures.policy import NetworkPolicy
from tapisserie_training.architectures.states import call_with_state
from tapisserie_training.graph import GraphInput
from tapisserie_training.graph.network import logits_of
from tapisserie_training.onnx_graph import traced

__all__ = ["export_policy"]

TOLERANCE = 2e-3  # on one action's probability; rounding in float32 stays far below it
_SAMPLE_GAMES, _SAMPLE_STEPS, _SAMPLE_EVERY = 16, 600, 50


def export_policy(
    module: Any,
    path: str | os.PathLike[str],
    *,
    memory: bool | None = None,
    record: Mapping[str, Any] | None = None,
    **game_options: Any,
) -> Path:
    """Write a torch module, or a Stable-Baselines3 model, as a policy file.

    The file is written only if it plays as the module does on positions from real games.
    The module keeps its mode and device. `memory` replaces its attribute of that name.
    """
    options = split_keywords(game_options)[0]
    return write_policy_file(as_module(module), path, options, record, memory)


def write_policy_file(
    module: nn.Module,
    path: str | os.PathLike[str],
    options: Options,
    record: Mapping[str, Any] | None,
    memory: bool | None = None,
) -> Path:
    """The same, for options that are checked already."""
    data = policy_bytes(module, options, record, memory)
    user_path(path).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
    return user_path(path)


def policy_bytes(
    module: nn.Module,
    options: Options,
    record: Mapping[str, Any] | None = None,
    memory: bool | None = None,
) -> bytes:
    original = NetworkPolicy(module, options, memory)
    features, memory, stateful, view, _ = original.interface
    reads = features.name if features else False
    metadata = policy_metadata(options, memory=memory, record=record, features=reads, view=view)
    observations, masks = _sample_positions(options, memory, original.observation)
    with _evaluating(module):
        first, device = original.initial_state(), device_of(module)
        state = np.stack(len(masks) * [first])
        state = np.roll(original.act_batch(observations, masks, state=state)[1], 1, axis=0)
        arrays: dict[str, Any] = {"observation": observations, "action_mask": masks}
        if features:
            arrays = _with_every_sort(features, original.interface.view()(observations, masks))
        if view == "graph":
            arrays = _graph_example(memory)
        optional = list(arrays) if features or view == "graph" else []
        rows = len(arrays.get("action_mask", masks))
        arrays |= {"state": state[:rows]} if stateful else {}
        inputs = {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
        outputs = ["scores" if features else "logits", *["next_state"] * stateful]
        if isinstance(module, NamedOutputs):
            outputs = module.outputs
        flat = _Flat(module, original.interface, optional, torch.from_numpy(first).to(device))
        axes = _open_axes(arrays) if view == "graph" else None
        data = traced(flat.eval(), inputs, outputs, metadata, optional, axes)
        exported = PolicyFile(data, options, name="of this module")
        _compare(exported, original, observations, masks, state)
    return data


class _Flat(nn.Module):
    """The module with a tensor for each port. A file's state starts at zero, so it is shifted."""

    def __init__(
        self, module: nn.Module, interface: Interface, names: list[str], first_state: Tensor
    ) -> None:
        super().__init__()
        self.module, self.names, self.first_state = module, names, first_state
        self.features, self.reads_graph = interface.features, interface.reads == "graph"

    def forward(self, *ports: Tensor) -> Any:
        stateful = self.first_state.numel() > 0
        seen = ports[:-1] if stateful else ports
        inputs: Any = [self.features.features._make(seen)] if self.features else seen
        if self.reads_graph:
            inputs = [GraphInput._of_ports(dict(zip(self.names, seen, strict=True)))]
        if isinstance(self.module, NamedOutputs):
            return tuple(map(self.module(*inputs).get, self.module.outputs))
        if not stateful:
            return logits_of(self.module(*inputs))
        logits, state = call_with_state(self.module, inputs, ports[-1] + self.first_state)
        return logits_of(logits), state - self.first_state


def _with_every_sort(version: FeatureVersion, features: Any) -> dict[str, Any]:
    """With two blank candidates more of each, since the tracer takes sizes 0 and 1 for fixed."""
    arrays: dict[str, Any] = features._asdict()
    for name in version.by_candidate:
        extra = 2 * len(version.by_sort) if name in ("rows", "actions") else 2
        arrays[name] = np.insert(arrays[name], [0] * extra, 0, axis=0)
    return arrays


def _graph_example(memory: bool, players: int = 4, episodes: int = 7, side: int = 9) -> Any:
    """Two boards with five rows each. No open size is 1, which the tracer takes for fixed."""
    game: Any = {"players": players, "episodes": episodes, "maze_size": (9, side), "mazes": (0, 0)}
    env = BatchEnv(10, observation="compact", memory=memory, **game)
    step = env.reset(seed=0)
    arrays = graph_inputs(step.observation, step.action_mask)
    boards = {name: arrays[name][[0, 0]].astype(np.float32) for name in BY_BOARD}
    return {name: np.array(array) for name, array in (arrays | boards).items()}


def _open_axes(example: Mapping[str, Any]) -> dict[str, list[int]]:
    """The first, and those whose size depends on the game."""
    other = _graph_example("may_hold" in example, players=3, episodes=2, side=8)
    return {
        name: [0, *np.flatnonzero(np.subtract(example[name].shape, array.shape)).tolist()]
        for name, array in other.items()
    }


def _sample_positions(options: Options, memory: bool, view: str) -> tuple[Bytes, Bytes]:
    """Observations and masks from all stages of some random games."""
    batch = BatchEnv(_SAMPLE_GAMES, memory=memory, observation=view, **options.keywords())
    step, seen = batch.reset(seed=0), []
    for number in range(_SAMPLE_STEPS):
        if number % _SAMPLE_EVERY == 0:
            seen.append((step.observation, step.action_mask))
        step = batch.step(batch.sample_actions())
    observations, masks = zip(*seen, strict=True)
    return np.concatenate(observations), np.concatenate(masks)


@contextlib.contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for part, training in modes:
            part.training = training


def _compare(
    exported: Policy, original: Policy, observations: Bytes, masks: Bytes, state: State
) -> None:
    """The module judges all rows at once, and the file one at a time."""
    first = original.initial_state()
    expected = original.probabilities_batch(observations, masks, state)
    expected_state = original.act_batch(observations, masks, state=state)[1]
    for row, (observation, mask) in enumerate(zip(observations, masks, strict=True)):
        seen, shifted = {"observation": observation, "action_mask": mask}, state[row] - first
        gap = np.abs(exported.probabilities(seen, shifted) - expected[row]).max()
        after = exported.act(seen, shifted)[1] + first
        if gap > TOLERANCE or not np.allclose(after, expected_state[row], TOLERANCE, TOLERANCE):
            what = "probabilities" if gap > TOLERANCE else "states"
            raise InputError(
                f"the model's {what} differ from the module's, so nothing was written: "
                "a row's result must depend on that row alone, without chance"
            )
