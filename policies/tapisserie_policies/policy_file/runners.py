"""Running a policy file's model on a batch, with a class for each thing that a model may read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from tapisserie_env.compact.coding import HEADER_LENGTH
from tapisserie_env.compact.view import with_plan
from tapisserie_env.envs.policy_adapter import OtherGameError
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_policies.policy import Prediction, State, joined
from tapisserie_policies.policy_file.graph_inputs import Inputs, graph_calls, graph_inputs
from tapisserie_policies.policy_file.metadata import Metadata
from tapisserie_policies.policy_file.onnx_model import OnnxModel
from tapisserie_policies.policy_file.outputs import floats_of, prediction_of
from tapisserie_policies.policy_file.ports import Ports, input_shapes

CHUNK_ROWS = 256  # more rows than this push a network's activations out of the cache


class Runner(ABC):
    """A subclass is made with some observations and masks, against which it checks the ports."""

    _has_few_shapes = True  # of input

    def __init__(self, model: OnnxModel, ports: Ports) -> None:
        self._model, self.ports = model, ports
        self._most_rows = 1 if ports.one_at_a_time else CHUNK_ROWS

    def predict(
        self, observations: Bytes, masks: Bytes, state: State, chances: list[str]
    ) -> Prediction:
        """Of the outputs that give chances, only those in `chances` are worked out."""
        if not len(masks):
            by_action = np.zeros(masks.shape, np.float32)
            return Prediction(by_action, state, np.zeros(0), by_action)
        groups, parts = [], []
        for rows, offered in self._calls(observations, masks):
            found = self._outputs(offered | {"state": state[rows]}, chances)
            groups.append(rows)
            parts.append(self._prediction(offered, found, masks[rows], state[rows]))
        return joined(groups, parts)

    def write_logits(self, observations: Bytes, masks: Bytes, rows: Integers, out: Floats) -> None:
        """Just the logits of these rows, for a model without a state."""
        if len(rows):
            seen = observations.take(rows, 0), masks.take(rows, 0)
            for part, offered in self._calls(*seen):
                found = self._outputs(offered, [])
                out[rows.take(part)] = floats_of(found, "logits", (len(part), out.shape[1]))

    @abstractmethod
    def _calls(self, observations: Bytes, masks: Bytes) -> Iterator[tuple[Integers, Inputs]]:
        """Each run of the model: its rows, and what it is offered."""

    def _prediction(self, offered: Inputs, found: Inputs, masks: Bytes, state: State) -> Prediction:
        return prediction_of(found, masks, state)

    def _chunks(self, rows: Integers) -> list[Integers]:
        step = self._most_rows
        return [rows[start : start + step] for start in range(0, len(rows), step)]

    def _outputs(self, offered: Inputs, chances: list[str]) -> dict[str, Any]:
        ports = self.ports
        feed = {name: offered[name].astype(kind, copy=False) for name, kind in ports.inputs.items()}
        names, model = ports.outputs + chances, self._model if chances else self._player
        return dict(zip(names, model.run(names, feed), strict=True))

    @cached_property
    def _player(self) -> OnnxModel:
        """The model without its chances."""
        if not self.ports.chances:
            return self._model
        return self._model.giving_only(self.ports.outputs, self._has_few_shapes)


class FlatRunner(Runner):
    """For a model that reads whole rows, of the standard observation or the compact view."""

    def __init__(self, model: OnnxModel, metadata: Metadata, seen: Bytes, masks: Bytes) -> None:
        self._header = seen[0, :HEADER_LENGTH] if metadata.view == "compact" else None
        self._plan = metadata.plan
        super().__init__(model, _ports_for(model, self._inputs(seen, masks)))

    def _calls(self, observations: Bytes, masks: Bytes) -> Iterator[tuple[Integers, Inputs]]:
        for rows in self._chunks(np.arange(len(masks))):
            yield rows, self._inputs(observations[rows], masks[rows])

    def _inputs(self, observations: Any, masks: Bytes) -> Inputs:
        if self._header is not None and (observations[0, :HEADER_LENGTH] != self._header).any():
            raise OtherGameError("it was made for a game with other players or episodes")
        if self._plan is not None:
            observations = with_plan(observations, self._plan)
        return {"observation": observations, "action_mask": masks}


class GraphRunner(Runner):
    """For a model that reads the compact view by field, and the board."""

    def __init__(self, model: OnnxModel, seen: Bytes, masks: Bytes) -> None:
        super().__init__(model, _ports_for(model, graph_inputs(seen, masks)))

    def _calls(self, observations: Bytes, masks: Bytes) -> Iterator[tuple[Integers, Inputs]]:
        return graph_calls(observations, masks, self.ports.inputs, self._most_rows)


def _ports_for(model: OnnxModel, offered: Inputs) -> Ports:
    actions = offered["action_mask"].shape[1]
    return Ports(model, input_shapes(offered), {"logits": ("batch", actions)})
