"""Policy files: one ONNX model, with metadata that says which game it plays."""

import contextlib
import os
import stat
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tapisserie_env.compact.view import present
from tapisserie_env.core.games import Games
from tapisserie_env.envs.policy_adapter import RollPlayer
from tapisserie_env.jit.structs import Bytes, Floats
from tapisserie_env.options import Options, Settings
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_policies.policy import Policy, Prediction, State
from tapisserie_policies.policy_file.graph_inputs import reads_only_facts
from tapisserie_policies.policy_file.metadata import Metadata, read_metadata, record_of
from tapisserie_policies.policy_file.onnx_model import OnnxModel
from tapisserie_policies.policy_file.runners import FlatRunner, GraphRunner, Runner
from tapisserie_policies.sampling import settle_forced

MAX_BYTES = 256 * 2**20


class PolicyFile(Policy):
    """The policy in an ONNX file, given by path or as its bytes.

    `record` is its training record, and `memory` and `observation` say what it reads.
    """

    memory: bool
    _decides_rolls = False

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
            model = OnnxModel(path if isinstance(path, bytes) else _read(Path(path)))
            metadata = read_metadata(model.metadata, options)
            self.memory, self.record = metadata.memory, metadata.record
            self.observation = "compact" if metadata.view in ("compact", "graph") else "standard"
            self._takes_either_view = metadata.view == "graph"
            self._plays_any_board = metadata.view not in ("standard", "compact")
            openings = _openings(options, self.memory, self.observation)
            self._runner = _runner_for(model, metadata, *openings)
            self._rehearse(*openings)
            if self._takes_either_view and self.memory and reads_only_facts(model.inputs):
                self.observation = "standard"  # from which they are worked out
                self._decides_rolls = metadata.whole_roll
        except (InputError, UnicodeDecodeError) as error:  # onnxruntime decodes names when asked
            kind = type(error) if isinstance(error, InputError) else InputError
            raise kind(f"policy file {name or source}: {error}") from None

    def initial_state(self) -> State:
        shape = self._runner.ports.state_shape
        return super().initial_state() if shape is None else np.zeros(shape, np.float32)

    def predict(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        with self._named():
            return self._runner.predict(observations, masks, state, self._runner.ports.chances)

    def _predict_to_play(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        """Only the logits of legal actions. A forced move is run only if it changes a state."""
        if not self._runner.ports.state_shape:
            return Prediction(self._play_logits(observations, masks))
        with self._named():
            return self._runner.predict(observations, masks, state, [])

    def _as_roll_player(self) -> RollPlayer | None:
        """Unless a subclass or a replaced method makes it play otherwise."""
        if self._decides_rolls and type(self) is PolicyFile and not self._has_replaced_methods():
            return RollPlayer(self._play_logits, self._draw)
        return None

    def _play_logits(self, observations: Bytes, masks: Bytes) -> Floats:
        with self._named():
            logits, choices = np.empty(masks.shape, np.float32), np.empty(len(masks), np.int64)
            choices = choices[: settle_forced(masks, logits, choices)]
            self._runner.write_logits(observations, masks, choices, logits)
        return logits

    @contextlib.contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise type(error)(f"policy file {self.name}: {error}") from None

    def _rehearse(self, observations: Bytes, masks: Bytes) -> None:
        """Run two opening moves, so that a broken model fails now and not in mid-game."""
        state = np.stack(2 * [self.initial_state()])
        logits = self._runner.predict(observations, masks, state, self._runner.ports.chances).logits
        if not np.isfinite(np.where(masks, logits, -np.inf).max(axis=1)).all():
            raise InputError("its logits are not finite numbers")
        if _are_probabilities(logits) or _are_probabilities(np.where(masks, logits, 0)):
            warnings.warn(
                f"policy file {self.name}: its logits look like probabilities, so it will play "
                "almost at random: export the scores before the softmax, or their logarithm",
                stacklevel=4,
            )


def record_in(path: Path) -> dict[str, Any]:
    """A file's training record, which can be read before its game is known."""
    try:
        return record_of(OnnxModel(_read(path)).metadata)
    except UnicodeDecodeError as error:
        raise InputError(str(error)) from None


def _runner_for(model: OnnxModel, metadata: Metadata, *openings: Any) -> Runner:
    if metadata.view is None:
        # Late: it builds on this package, and newer files need none of it.
        from tapisserie_policies.stored.feature_files import FeatureRunner

        return FeatureRunner(model, metadata, *openings)
    if metadata.view == "graph":
        return GraphRunner(model, *openings)
    return FlatRunner(model, metadata, *openings)


def _openings(options: Options, memory: bool, view: str) -> tuple[Any, Bytes]:
    games = Games(2, options)
    games.seed(0)
    games.deal(games.rows)
    seen, masks = games.observe(games.rows, games.to_act(games.rows), memory)
    return present(seen, options, Settings(observation=view)), masks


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
