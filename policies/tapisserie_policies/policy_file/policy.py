"""Policy files: one ONNX model, with metadata that says which game it plays."""

import os
import stat
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes, Floats
from tapisserie_env.layout import observation_layout
from tapisserie_env.options import Options
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_policies.features_v1 import FeatureView
from tapisserie_policies.policy import Policy, Prediction, State
from tapisserie_policies.policy_file.metadata import read_metadata
from tapisserie_policies.policy_file.onnx_model import OnnxModel
from tapisserie_policies.policy_file.ports import FEATURE_INPUTS, Ports, Shape

MAX_BYTES = 256 * 2**20
CHUNK_ROWS = 256  # more rows than this push a network's activations out of the cache


class PolicyFile(Policy):
    """The policy in an ONNX file, given by path or as its bytes.

    `record` is its training record, and `memory` says which observation it reads.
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
            has_features, self.memory, self.record = read_metadata(self._model.metadata, options)
            self._view = FeatureView(board=options.board) if has_features else None
            self._ports = self._checked_ports()
            self._rehearse()
        except (InputError, UnicodeDecodeError) as error:  # onnxruntime decodes names when asked
            kind = type(error) if isinstance(error, InputError) else InputError
            raise kind(f"policy file {name or source}: {error}") from None

    def initial_state(self) -> State:
        shape = self._ports.state_shape
        return super().initial_state() if shape is None else np.zeros(shape, np.float32)

    def predict(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        try:
            if len(self._ports.outputs) > 1:  # a forced move changes the state too
                return self._in_chunks(observations, masks, state)
            if len(masks) == 1 and np.count_nonzero(masks) > 1:
                return self._run(observations, masks, state)
            logits = np.zeros(masks.shape, np.float32)
            if len(rows := np.flatnonzero((masks != 0).sum(axis=1, dtype=np.int16) > 1)):
                logits[rows] = self._in_chunks(observations[rows], masks[rows], state[rows]).logits
        except InputError as error:
            raise InputError(f"policy file {self.name}: {error}") from None
        return Prediction(logits)

    def _checked_ports(self) -> Ports:
        if self._view:
            return Ports(self._model, FEATURE_INPUTS, "scores", ("candidates",))
        by_action: Shape = ("batch", self._actions)
        seen: Shape = ("batch", observation_layout(self.memory).itemsize)
        offered = {"observation": seen, "action_mask": by_action}
        return Ports(self._model, offered, "logits", by_action)

    def _in_chunks(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        if not len(masks):
            return Prediction(np.zeros(masks.shape, np.float32), state, np.zeros(0))
        step = 1 if self._ports.one_at_a_time else CHUNK_ROWS
        chunks = (slice(start, start + step) for start in range(0, len(masks), step))
        found = zip(*(self._run(observations[c], masks[c], state[c]) for c in chunks), strict=True)
        joined: list[Any] = [None if part[0] is None else np.concatenate(part) for part in found]
        return Prediction(*joined)

    def _run(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        ports, features = self._ports, self._view and self._view(observations, masks)
        given = (*(features or (observations, masks)), state)
        feed = {name: given[at].astype(kind, copy=False) for name, at, kind in ports.inputs}
        first, *others = self._model.run(ports.outputs, feed)
        if features:
            logits: Floats = np.zeros(masks.shape, np.float32)
            logits[features.rows, features.actions] = _floats(first, "scores", features.rows.shape)
        else:
            logits = _floats(first, "logits", masks.shape)
        if not others:
            return Prediction(logits)
        after = _floats(others[0], "next_state", state.shape) if ports.state_shape else None
        chances = np.ravel(others[-1]) if "win_chance" in ports.outputs else None
        return Prediction(logits, after, chances)

    def _rehearse(self) -> None:
        """Run two opening moves, so that a broken model fails now and not in mid-game."""
        games = Games(2, self.options)
        games.seed(0)
        games.deal(games.rows)
        observations, masks = games.observe(games.rows, games.to_act(games.rows), self.memory)
        logits = self._in_chunks(observations, masks, np.stack(2 * [self.initial_state()])).logits
        if not np.isfinite(np.where(masks, logits, -np.inf).max(axis=1)).all():
            raise InputError("its logits are not finite numbers")
        if _are_probabilities(logits) or _are_probabilities(np.where(masks, logits, 0)):
            warnings.warn(
                f"policy file {self.name}: its logits look like probabilities, so it will play "
                "almost at random: export the scores before the softmax, or their logarithm",
                stacklevel=4,
            )


def _floats(output: Any, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    found = np.asarray(output)
    if found.shape != shape or found.dtype.kind != "f":
        raise InputError(
            f"its {name} must be floats of shape {shape}, not {found.dtype} of shape {found.shape}"
        )
    return found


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
