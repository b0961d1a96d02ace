"""Policy files: one ONNX model, with metadata that says which game it plays."""

import json
import os
import stat
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.layout import ENV_VERSION, observation_layout
from tapisserie_env.options import Options
from tapisserie_env.utils.arguments import flag, one_of
from tapisserie_env.utils.errors import InputError, printable, quoted
from tapisserie_env.utils.parsing import check_format, parse_json
from tapisserie_policies.policy import Policy
from tapisserie_policies.policy_file.onnx_model import OnnxModel
from tapisserie_policies.sampling import Floats, Keys

FORMAT = 1
MAX_BYTES = 256 * 2**20
MAX_RECORD_LENGTH = 2**20


def policy_metadata(
    options: Options, *, memory: bool = True, record: Mapping[str, Any] | None = None
) -> dict[str, str]:
    """The ONNX metadata that makes a model a policy file. `record` says how it was trained."""
    try:
        written = json.dumps(dict(record or {}), allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the training record must be a dict of JSON values: {error}") from None
    _parse_record(written)
    return {
        "tapisserie.format": str(FORMAT),
        "tapisserie.board": options.board.fingerprint,
        "tapisserie.observation": ENV_VERSION,
        "tapisserie.memory": "true" if flag(memory, "memory") else "false",
        "tapisserie.record": written,
    }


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
            self.memory, self.record = _read_metadata(self._model.metadata, options)
            self._model.check_ports(observation_layout(self.memory).itemsize, self._actions)
            self._rehearse()
        except (InputError, UnicodeDecodeError) as error:  # onnxruntime decodes names when asked
            raise InputError(f"policy file {name or source}: {error}") from None

    def _logits(self, observations: Bytes, masks: Bytes, keys: Keys) -> Floats:
        has_choice = np.count_nonzero(masks, axis=1) > 1
        try:
            if has_choice.all():
                return self._model.logits(observations, masks)
            logits = np.zeros(masks.shape, np.float32)
            logits[has_choice] = self._model.logits(observations[has_choice], masks[has_choice])
        except InputError as error:
            raise InputError(f"policy file {self.name}: {error}") from None
        return logits

    def _rehearse(self) -> None:
        """Run two opening moves, so that a broken model fails now and not in mid-game."""
        games = Games(2, self.options)
        games.seed(0)
        games.deal(games.rows)
        observations, masks = games.observe(games.rows, games.to_act(games.rows), self.memory)
        logits = self._model.logits(observations, masks)
        if not np.isfinite(np.where(masks, logits, -np.inf).max(axis=1)).all():
            raise InputError("its logits are not finite numbers")
        if _are_probabilities(logits) or _are_probabilities(np.where(masks, logits, 0)):
            warnings.warn(
                f"policy file {self.name}: its logits look like probabilities, so it will play "
                "almost at random: export the scores before the softmax, or their logarithm",
                stacklevel=4,
            )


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


def _read_metadata(metadata: dict[str, str], options: Options) -> tuple[bool, dict[str, Any]]:
    """Check that the file is for this game. Returns its kind of observation and its record."""
    version = _entry(metadata, "format")
    number = int(version) if version.isdecimal() and len(version) < 10 else version
    check_format(number, newest=FORMAT, source="its metadata")
    observation, board = _entry(metadata, "observation"), _entry(metadata, "board")
    if observation != ENV_VERSION:
        raise InputError(
            f"it reads the observation of {quoted(observation)}, "
            f"and this release makes that of {ENV_VERSION!r}"
        )
    if board.lower() != options.board.fingerprint:
        raise InputError(
            f"it was made for another board (fingerprint {quoted(board)}, and this game's is "
            f"{options.board.fingerprint!r}): play on that board, or train a policy on this one"
        )
    memory = one_of(_entry(metadata, "memory"), "tapisserie.memory", ("true", "false"))
    return memory == "true", _parse_record(metadata.get("tapisserie.record", "{}"))


def _entry(metadata: dict[str, str], key: str) -> str:
    if f"tapisserie.{key}" not in metadata:
        raise InputError(
            f"its metadata has no tapisserie.{key}: add the entries that "
            "tapisserie_policies.policy_file.policy_metadata returns"
        )
    return metadata[f"tapisserie.{key}"].strip()


def _parse_record(text: str) -> dict[str, Any]:
    if len(text) > MAX_RECORD_LENGTH:
        raise InputError(
            f"the training record is too long: the limit is {MAX_RECORD_LENGTH:,} characters"
        )
    record = parse_json(text, source="the training record")
    if not isinstance(record, dict):
        raise InputError(f"the training record must be a JSON object, not {quoted(record)}")
    return record
