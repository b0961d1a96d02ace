"""Writing a torch network as a policy file."""

import contextlib
import logging
import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.options import Options, split_keywords
from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.files import user_path, write_atomically
from tapisserie_policies.policy_file import PolicyFile, policy_metadata

__all__ = ["export_policy"]

OPSET = 18
TOLERANCE = 2e-3  # on one action's probability; rounding in float32 stays far below it
_SAMPLE_GAMES, _SAMPLE_STEPS, _SAMPLE_EVERY = 16, 600, 50
_ANNOTATIONS = ("metadata_props", "doc_string")


def export_policy(
    module: nn.Module,
    path: str | os.PathLike[str],
    *,
    memory: bool = True,
    record: Mapping[str, Any] | None = None,
    **game_options: Any,
) -> Path:
    """Write `module(observation, action_mask) -> logits`, both inputs int8, as a policy file.

    The file is written only if it plays as the module does on positions from real games.
    The module keeps its mode and device.
    """
    return write_policy_file(module, path, split_keywords(game_options)[0], record, memory)


def write_policy_file(
    module: nn.Module,
    path: str | os.PathLike[str],
    options: Options,
    record: Mapping[str, Any] | None,
    memory: bool = True,
) -> Path:
    """The same, for options that are checked already."""
    metadata = policy_metadata(options, memory=memory, record=record)
    observations, masks = _sample_positions(options, memory)
    weight = next(module.parameters(), torch.empty(0))
    inputs = tuple(torch.from_numpy(array).to(weight.device) for array in (observations, masks))
    with _evaluating(module):
        probs = _probs(module, *inputs)
        data = _serialised(module, inputs, metadata)
    _compare(PolicyFile(data, options, name=os.fspath(path)), observations, masks, probs)
    user_path(path).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)
    return user_path(path)


def _sample_positions(options: Options, memory: bool) -> tuple[Bytes, Bytes]:
    """Observations and masks from all stages of some random games."""
    games = Games(_SAMPLE_GAMES, options)
    rows, seen = games.rows, []
    games.seed(0)
    games.deal(rows)
    for step in range(_SAMPLE_STEPS):
        if step % _SAMPLE_EVERY == 0:
            seen.append(games.observe(rows, games.to_act(rows), memory))
        games.play(rows, games.sample(rows))
        games.deal(rows[games.over(rows)])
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


def _probs(module: nn.Module, observations: Tensor, masks: Tensor) -> Tensor:
    logits = module(observations, masks)
    if not isinstance(logits, Tensor) or logits.shape != masks.shape:
        found = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
        raise InputError(
            f"the module must return logits of shape {tuple(masks.shape)}, not {found}"
        )
    probs = logits.float().masked_fill(masks == 0, -torch.inf).softmax(dim=1).cpu()
    if probs.isnan().any():
        raise InputError("the module's logits are not finite numbers")
    return probs


def _serialised(module: nn.Module, inputs: tuple[Tensor, ...], metadata: dict[str, str]) -> bytes:
    shapes = torch.export.ShapesCollection()
    for tensor in inputs:
        shapes[tensor] = {0: torch.export.Dim.DYNAMIC}
    with _quietly():
        program = torch.onnx.export(
            module,
            inputs,
            input_names=["observation", "action_mask"],
            output_names=["logits"],
            dynamic_shapes=shapes.dynamic_shapes(module, inputs),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    _cast_before_nonzero(model.graph)
    _strip_annotations(model)
    for key, value in metadata.items():
        model.metadata_props.add(key=key, value=value)
    data: bytes = model.SerializeToString()
    return data


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own internals, which the caller can do nothing about."""
    disabled = logging.root.manager.disable
    logging.disable(max(disabled, logging.WARNING))
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)


def _cast_before_nonzero(graph: onnx.GraphProto) -> None:
    """onnxruntime has no NonZero for int8, so `action_mask.nonzero()` would not load."""
    for index, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "NonZero":
            flags = f"{node.output[0]}_flags"
            cast = onnx.helper.make_node("Cast", node.input, [flags], to=onnx.TensorProto.BOOL)
            node.input[0] = flags
            graph.node.insert(index, cast)


def _strip_annotations(message: Any) -> None:
    """Drop the exporter's notes, at every depth: they hold stack traces with local paths."""
    for field, value in message.ListFields():
        if field.name in _ANNOTATIONS:
            message.ClearField(field.name)
        elif field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                _strip_annotations(child)


def _compare(policy: PolicyFile, observations: Bytes, masks: Bytes, probs: Tensor) -> None:
    for observation, mask, expected in zip(observations, masks, probs.numpy(), strict=True):
        found = policy.probabilities({"observation": observation, "action_mask": mask})
        gap = np.abs(found - expected).max()
        if gap > TOLERANCE:
            raise InputError(
                f"the model's probabilities differ from the module's by {gap:.3f}, so nothing "
                "was written: a row's logits must depend on that row alone, without chance"
            )
