"""An ONNX model from anywhere, run on one CPU thread with no reach outside its own bytes."""

import os
from pathlib import Path
from typing import Any

from tapisserie_env.utils.errors import InputError, printable
from tapisserie_policies.policy_file.onnx_pruning import pruned
from tapisserie_policies.policy_file.onnx_scan import names_another_file

_ZIP_MARK, _PICKLE_MARKS = b"PK\x03\x04", (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_LOG_FATAL_ONLY = 4  # errors reach the caller as exceptions
# These passes would undo the transposes that a network makes for speed.
_UNDO_TRANSPOSES = ["TransposeOptimizer", "TransposeOptimizer_CPUExecutionProvider"]


class OnnxModel:
    """Every failure is an InputError.

    With `plans_memory`, onnxruntime keeps up to one plan for each shape of input. That can save a
    fifth of a small call.
    """

    def __init__(self, data: bytes, plans_memory: bool = False) -> None:
        _refuse_unsafe(data)
        self._made_from = data, plans_memory
        self._session = _open_session(data, plans_memory)
        self.metadata: dict[str, str] = dict(self._session.get_modelmeta().custom_metadata_map)
        self.inputs = {port.name: port for port in self._session.get_inputs()}
        self.outputs = {port.name: port for port in self._session.get_outputs()}

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, self._made_from  # a session cannot be copied

    def giving_only(self, outputs: list[str], plans_memory: bool) -> "OnnxModel":
        return OnnxModel(pruned(self._made_from[0], outputs), plans_memory)

    def run(self, outputs: list[str], feed: dict[str, Any]) -> list[Any]:
        try:
            found: list[Any] = self._session.run(outputs, feed)
        except Exception as error:  # onnxruntime's errors have no narrower base
            raise InputError(f"it fails to run: {_reason(error)}") from None
        return found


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


def _open_session(data: bytes, plans_memory: bool) -> Any:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    settings.enable_mem_pattern = plans_memory
    settings.log_severity_level = _LOG_FATAL_ONLY
    settings.add_session_config_entry("session.load_model_format", "ONNX")
    # A second lock behind the scan: external weights are sought in a folder that cannot exist.
    nowhere = str(Path(os.devnull, "nowhere"))
    settings.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", nowhere
    )
    try:
        return onnxruntime.InferenceSession(
            data,
            settings,
            providers=["CPUExecutionProvider"],
            enable_fallback=False,
            disabled_optimizers=_UNDO_TRANSPOSES,
        )
    except Exception as error:
        raise InputError(f"onnxruntime cannot load it: {_reason(error)}") from None


def _reason(error: Exception) -> str:
    return printable(" ".join(str(error).split()))[:400]
