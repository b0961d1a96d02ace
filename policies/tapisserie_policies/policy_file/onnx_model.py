"""An ONNX model from anywhere, run on one CPU thread with no reach outside its own bytes."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from tapisserie_env.jit.structs import Bytes
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_policies.policy_file.onnx_scan import names_another_file
from tapisserie_policies.sampling import Floats

CHUNK_ROWS = 256  # more rows than this push a network's activations out of the cache

_INPUT_TYPES = {
    "tensor(int8)": np.int8,
    "tensor(int32)": np.int32,
    "tensor(int64)": np.int64,
    "tensor(bool)": np.bool_,
    "tensor(float16)": np.float16,
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
}
_ZIP_MARK, _PICKLE_MARKS = b"PK\x03\x04", (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_LOG_FATAL_ONLY = 4  # errors reach the caller as exceptions


class OnnxModel:
    """`observation` and `action_mask` in, `logits` out. Every failure is an InputError."""

    def __init__(self, data: bytes) -> None:
        _refuse_unsafe(data)
        self._data = data
        self._session = _open_session(data)
        self.metadata: dict[str, str] = dict(self._session.get_modelmeta().custom_metadata_map)
        self._inputs = {port.name: port for port in self._session.get_inputs()}

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self._data,)  # a session cannot be copied

    def check_ports(self, observation_size: int, actions: int) -> None:
        """Refuse inputs and outputs that do not fit the game."""
        widths = {"observation": observation_size, "action_mask": actions}
        if "observation" not in self._inputs or self._inputs.keys() - widths:
            found = printable(", ".join(self._inputs))[:200] or "none"
            raise InputError(f"its inputs must be observation and action_mask, not {found}")
        outputs = {port.name: port for port in self._session.get_outputs()}
        if "logits" not in outputs:
            raise InputError("it has no output named logits")
        _check_shape(outputs["logits"], actions)
        for name, port in self._inputs.items():
            _check_shape(port, widths[name])
            if port.type not in _INPUT_TYPES or (name, port.type) == (
                "observation",
                "tensor(bool)",
            ):
                raise InputError(f"its input {name} must be int8 or float32, not {port.type}")

    def logits(self, observations: Bytes, masks: Bytes) -> Floats:
        """A row of logits for each row, as the model gives them."""
        fixed_batch = any(port.shape[:1] == [1] for port in self._inputs.values())
        step = 1 if fixed_batch else CHUNK_ROWS
        logits = np.empty(masks.shape, np.float32)
        for start in range(0, len(masks), step):
            chunk = slice(start, start + step)
            logits[chunk] = self._run(observations[chunk], masks[chunk])
        return logits

    def _run(self, observations: Bytes, masks: Bytes) -> Floats:
        given = {"observation": observations, "action_mask": masks}
        feed: dict[str, Any] = {
            name: np.asarray(given[name], _INPUT_TYPES[port.type])
            for name, port in self._inputs.items()
        }
        try:
            logits: Floats = np.asarray(self._session.run(["logits"], feed)[0])
        except Exception as error:  # onnxruntime's errors have no narrower base
            raise InputError(f"it fails to run: {_reason(error)}") from None
        if logits.shape != masks.shape or logits.dtype.kind != "f":
            raise InputError(
                f"its logits must be floats of shape {masks.shape}, "
                f"not {logits.dtype} of shape {logits.shape}"
            )
        return logits


def _refuse_unsafe(data: bytes) -> None:
    if not data:
        raise InputError("it is empty")
    if data.startswith((_ZIP_MARK, *_PICKLE_MARKS)):
        raise InputError(
            "it is a zip or a pickle, as Stable-Baselines3 and torch.save write, and loading one "
            "can run code: write a policy file with tapisserie_training.export.export_policy"
        )
    if names_another_file(data):
        raise InputError("it keeps weights in another file (external data): save it as one file")


def _open_session(data: bytes) -> Any:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    settings.log_severity_level = _LOG_FATAL_ONLY
    settings.add_session_config_entry("session.load_model_format", "ONNX")
    # A second lock behind the scan: external weights are sought in a folder that cannot exist.
    nowhere = str(Path(os.devnull, "nowhere"))
    settings.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", nowhere
    )
    try:
        return onnxruntime.InferenceSession(
            data, settings, providers=["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:
        raise InputError(f"onnxruntime cannot load it: {_reason(error)}") from None


def _check_shape(port: Any, width: int) -> None:
    """A size that the file leaves open is checked when the model runs."""
    shape = [size if isinstance(size, int) else None for size in port.shape]
    if shape and (len(shape) != 2 or shape[0] not in (None, 1) or shape[1] not in (None, width)):
        found = ", ".join("any" if size is None else str(size) for size in shape[:8])
        raise InputError(
            f"{port.name} must have the shape [batch, {width}], with a batch of any size or of 1, "
            f"not [{found}]"
        )


def _reason(error: Exception) -> str:
    return printable(" ".join(str(error).split()))[:400]
