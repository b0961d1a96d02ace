"""Tracing a torch module into an ONNX model that onnxruntime loads, with nothing local in it."""

import contextlib
import io
import logging
import warnings
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from tapisserie_env.utils.errors import InputError, printable

OPSET = 18
_ANNOTATIONS = ("metadata_props", "doc_string")


def traced(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    optional: Container[str] = (),
    open_axes: Mapping[str, Sequence[int]] | None = None,
) -> onnx.ModelProto:
    """The first axis of every input is left open, or those that `open_axes` gives it.

    An optional input is dropped if unread. Weights keep their names, for `with_weights`.
    """
    shapes, arguments = torch.export.ShapesCollection(), tuple(inputs.values())
    for name, tensor in inputs.items():
        shapes[tensor] = dict.fromkeys((open_axes or {}).get(name, [0]), torch.export.Dim.DYNAMIC)
    try:
        with _quietly():
            program = torch.onnx.export(
                module,
                arguments,
                input_names=list(inputs),
                output_names=outputs,
                dynamic_shapes=shapes.dynamic_shapes(module, arguments),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
                optimize=False,  # which would fold weights together
            )
    except torch.onnx.OnnxExporterError as error:
        cause = printable(str(error.__cause__ or error).strip().partition("\n")[0])[:400]
        raise InputError(f"the module cannot be exported to ONNX: {cause}") from error
    assert program is not None
    # An initializer that is an input too counts as a variable, and so is left alone.
    graph, weights = (
        program.model.graph,
        dict(module.named_parameters()) | dict(module.named_buffers()),
    )
    variables = [value for name, value in graph.initializers.items() if name in weights]
    graph.inputs.extend(variables)
    with _quietly():
        program.optimize()
    del graph.inputs[len(inputs) :]
    model: onnx.ModelProto = program.model_proto
    _cast_before_nonzero(model.graph)
    _strip_annotations(model)
    _drop_unread(model.graph, optional)
    return model


def traced_quickly(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    optional: Container[str] = (),
    open_axes: Mapping[str, Sequence[int]] | None = None,
) -> onnx.ModelProto:
    """The same by torch's older tracer, which takes half a second in place of thirty.

    It would fix a size or a branch without a word, so it is for our own network, which tests cover.
    """
    file, axes = io.BytesIO(), {name: (open_axes or {}).get(name, [0]) for name in inputs}
    with _quietly():
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {axis: f"{name}_{axis}" for axis in axes[name]} for name in axes},
            opset_version=OPSET,
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    _strip_annotations(model)
    _drop_unread(model.graph, optional)
    return model


def with_weights(trace: onnx.ModelProto, module: nn.Module, metadata: Mapping[str, str]) -> bytes:
    """The file of a module that is like the traced one. To trace takes seconds, and this none."""
    model = onnx.ModelProto()
    model.CopyFrom(trace)
    weights = dict(module.named_parameters()) | dict(module.named_buffers())
    for stored in model.graph.initializer:
        if stored.name in weights:
            array = weights[stored.name].detach().cpu().numpy()
            stored.CopyFrom(onnx.numpy_helper.from_array(array, stored.name))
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


def _drop_unread(graph: onnx.GraphProto, optional: Container[str]) -> None:
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        return  # an inner graph may read them
    read = {name for node in graph.node for name in node.input} | {out.name for out in graph.output}
    for port in [port for port in graph.input if port.name in optional and port.name not in read]:
        graph.input.remove(port)


def _strip_annotations(message: Any) -> None:
    """Drop the exporter's notes, at every depth: they hold stack traces with local paths."""
    for field, value in message.ListFields():
        if field.name in _ANNOTATIONS:
            message.ClearField(field.name)
        elif field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                _strip_annotations(child)
