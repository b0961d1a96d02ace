"""Policy files: one ONNX model, with metadata that says which game it plays."""

import contextlib
import os
import stat
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tapisserie_env.compact.layout import HEADER_LENGTH
from tapisserie_env.compact.view import present, with_plan
from tapisserie_env.core.games import Games
from tapisserie_env.envs.policy_adapter import OtherGameError
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.options import Options, Settings
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_policies.feature_versions import V2, FeatureVersion
from tapisserie_policies.features_v2 import lean_features
from tapisserie_policies.policy import Policy, Prediction, State, joined
from tapisserie_policies.policy_file.graph_inputs import Inputs, graph_calls, graph_inputs
from tapisserie_policies.policy_file.metadata import read_metadata
from tapisserie_policies.policy_file.onnx_model import OnnxModel
from tapisserie_policies.policy_file.outputs import WORTH, prediction_of, write_logits
from tapisserie_policies.policy_file.ports import Ports, input_shapes
from tapisserie_policies.sampling import settle_forced

MAX_BYTES = 256 * 2**20
CHUNK_ROWS = 256  # more rows than this push a network's activations out of the cache


class PolicyFile(Policy):
    """The policy in an ONNX file, given by path or as its bytes.

    `record` is its training record, and `memory` and `observation` say what it reads.
    """

    memory: bool

    def __init__(
        self,
        path: str | os.PathLike[str] | bytes,
        options: Options,
        seed: int | None = 0,
        name: str | None = None,
    ) -> None:
        source = "<bytes>" if isinstance(path, bytes) else printable(os.fspath(path))
        super().__init__(name or source, options, seed)
        try:
            self._model = OnnxModel(path if isinstance(path, bytes) else _read(Path(path)))
            metadata = read_metadata(self._model.metadata, options)
            version, self.memory, self.record, view, self._plan_read = metadata
            self.observation = "standard" if view == "standard" else "compact"
            self._reads_graph = self._takes_either_view = view == "graph"
            self._view = version.view() if version else None
            self._plays_any_board = version is not None or self._reads_graph
            openings = _openings(options, self.memory, self.observation)
            self._header = openings[0][0, :HEADER_LENGTH] if view == "compact" else None
            self._ports = self._checked_ports(version, *openings)
            self._is_lean = version is V2 and not self._model.inputs.keys() & {"faces", "nearness"}
            if _never_learned_move_chances(self.record):
                self._ports.chances = self._ports.chances[:1]
            self._rehearse(*openings)
        except (InputError, UnicodeDecodeError) as error:  # onnxruntime decodes names when asked
            kind = type(error) if isinstance(error, InputError) else InputError
            raise kind(f"policy file {name or source}: {error}") from None

    def initial_state(self) -> State:
        shape = self._ports.state_shape
        return super().initial_state() if shape is None else np.zeros(shape, np.float32)

    def predict(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        with self._named():
            return self._in_chunks(observations, masks, state, self._ports.chances)

    def _predict_to_play(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        """Only the logits of legal actions. A forced move is run only if it changes a state."""
        with self._named():
            if self._ports.state_shape:
                return self._in_chunks(observations, masks, state, [])
            logits, choices = np.empty(masks.shape, np.float32), np.empty(len(masks), np.int64)
            choices = choices[: settle_forced(masks, logits, choices)]
            if self._view is None:
                if len(choices):
                    seen = observations.take(choices, 0), masks.take(choices, 0), state[choices]
                    logits[choices] = self._in_chunks(*seen, []).logits
                return Prediction(logits)
            for rows in self._chunks(choices):
                shown = observations.take(rows, 0), masks.take(rows, 0)
                features, outlooks = (
                    lean_features(self._view, *shown)
                    if self._is_lean
                    else (self._view(*shown), None)
                )
                write_logits(
                    self._outputs(features._asdict(), []), features, outlooks, rows, logits
                )
        return Prediction(logits)

    @contextlib.contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise type(error)(f"policy file {self.name}: {error}") from None

    def _checked_ports(self, version: FeatureVersion | None, *openings: Any) -> Ports:
        if version and self._view:
            offered = input_shapes(self._view(*openings)._asdict(), version.by_candidate)
            if version is V2 and "landings" in self._model.outputs:
                return Ports(self._model, offered, dict.fromkeys(WORTH))
            return Ports(self._model, offered, {"scores": ("candidates",)})
        seen, masks = openings
        given = graph_inputs(seen, masks) if self._reads_graph else None
        offered = input_shapes(given or self._flat_inputs(*openings))
        return Ports(self._model, offered, {"logits": ("batch", masks.shape[1])})

    def _flat_inputs(self, observations: Any, masks: Bytes) -> Inputs:
        if self._header is not None and (observations[0, :HEADER_LENGTH] != self._header).any():
            raise OtherGameError("it was made for a game with other players or episodes")
        if self._plan_read is not None:
            observations = with_plan(observations, self._plan_read)
        return {"observation": observations, "action_mask": masks}

    def _in_chunks(
        self, observations: Bytes, masks: Bytes, state: State, chances: list[str]
    ) -> Prediction:
        if not len(masks):
            by_action = np.zeros(masks.shape, np.float32)
            return Prediction(by_action, state, np.zeros(0), by_action)
        groups, parts = [], []
        for rows, offered, features in self._calls(observations, masks):
            found = self._outputs(offered | {"state": state[rows]}, chances)
            groups.append(rows)
            parts.append(prediction_of(found, features, masks[rows], state[rows]))
        return joined(groups, parts)

    def _calls(self, observations: Any, masks: Bytes) -> Iterator[tuple[Integers, Inputs, Any]]:
        """Each run of the model: its rows, what it is offered, and that as features, if it is."""
        if self._reads_graph:
            read = self._ports.inputs
            for rows, offered in graph_calls(observations, masks, read, self._most_rows):
                yield rows, offered, None
            return
        for rows in self._chunks(np.arange(len(masks))):
            seen = observations[rows], masks[rows]
            features = self._view and self._view(*seen)
            yield rows, features._asdict() if features else self._flat_inputs(*seen), features

    @property
    def _most_rows(self) -> int:
        return 1 if self._ports.one_at_a_time else CHUNK_ROWS

    def _chunks(self, rows: Integers) -> list[Integers]:
        step = self._most_rows
        return [rows[start : start + step] for start in range(0, len(rows), step)]

    def _outputs(self, offered: Inputs, chances: list[str]) -> dict[str, Any]:
        ports = self._ports
        feed = {name: offered[name].astype(kind, copy=False) for name, kind in ports.inputs.items()}
        names = ports.outputs + chances
        return dict(zip(names, self._model.run(names, feed), strict=True))

    def _rehearse(self, observations: Bytes, masks: Bytes) -> None:
        """Run two opening moves, so that a broken model fails now and not in mid-game."""
        state = np.stack(2 * [self.initial_state()])
        logits = self._in_chunks(observations, masks, state, self._ports.chances).logits
        if not np.isfinite(np.where(masks, logits, -np.inf).max(axis=1)).all():
            raise InputError("its logits are not finite numbers")
        if _are_probabilities(logits) or _are_probabilities(np.where(masks, logits, 0)):
            warnings.warn(
                f"policy file {self.name}: its logits look like probabilities, so it will play "
                "almost at random: export the scores before the softmax, or their logarithm",
                stacklevel=4,
            )


def _openings(options: Options, memory: bool, view: str) -> tuple[Any, Bytes]:
    games = Games(2, options)
    games.seed(0)
    games.deal(games.rows)
    seen, masks = games.observe(games.rows, games.to_act(games.rows), memory)
    return present(seen, options, Settings(observation=view)), masks


def _never_learned_move_chances(record: dict[str, Any]) -> bool:
    """Runs of release 0.1.0 wrote that output even so."""
    match record:
        case {"config": {"league": {"lookahead": 0}}, "versions": {"tapisserie": "0.1.0"}}:
            return "init" not in record["config"]
    return False


def _are_probabilities(rows: Floats) -> bool:
    return bool((rows >= 0).all() and np.allclose(rows.sum(axis=1), 1, atol=0.01))


def _read(path: Path) -> bytes:
    if "\0" in str(path):
        raise InputError("a path cannot hold a zero byte")
    try:
        status = path.stat()  # before opening, since a named pipe would wait for ever
        if not stat.S_ISREG(status.st_mode):
            raise InputError("it is not a regular file")
        if status.st_size > MAX_BYTES:
            raise InputError(f"it is too large: the limit is {MAX_BYTES:,} bytes")
        with path.open("rb") as file:
            return file.read(status.st_size)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
