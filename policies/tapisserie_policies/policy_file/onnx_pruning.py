"""Cutting an ONNX model down to some of its outputs, without the `onnx` package."""

from collections.abc import Collection, Iterator

from tapisserie_policies.policy_file.onnx_scan import SIZED, fields_of

# The numbers of fields in onnx.proto.
_GRAPH = 7  # of a model
_NODE, _OUTPUT = 1, 12  # of a graph
_NODE_INPUT, _NODE_OUTPUT, _ATTRIBUTE = 1, 2, 5  # of a node
_INNER_GRAPH, _NAME = 6, 1  # of an attribute, and of an output


def pruned(model: bytes, outputs: Collection[str]) -> bytes:
    """A valid model with only these outputs: onnxruntime runs every node, whatever is asked for."""
    whole, wanted = memoryview(model), [name.encode() for name in outputs]
    parts = [part for graph in _found(whole, _GRAPH) for part in fields_of(graph)]
    makers = {
        bytes(name): node
        for number, node, _ in parts
        if number == _NODE
        for name in _found(node, _NODE_OUTPUT)
    }
    waiting, needed = wanted.copy(), set()
    while waiting:
        if (node := makers.pop(waiting.pop(), None)) is not None:
            needed.add(node)
            waiting += filter(None, _names_read(node))  # an input that is left out has no name
    graph = b"".join(
        field
        for number, content, field in parts
        if (number != _NODE or content in needed)
        and (number != _OUTPUT or next(_found(content, _NAME)) in wanted)
    )
    # A varint may be padded, so five bytes serve for any size.
    size = bytes(len(graph) >> shift & 0x7F | 0x80 * (shift < 28) for shift in range(0, 35, 7))
    others = (field for number, _, field in fields_of(whole) if number != _GRAPH)
    return b"".join([*others, bytes([8 * _GRAPH + SIZED]), size, graph])


def _names_read(node: memoryview) -> Iterator[bytes]:
    """The branches and loops inside a node may read any name."""
    yield from map(bytes, _found(node, _NODE_INPUT))
    for attribute in _found(node, _ATTRIBUTE):
        for graph in _found(attribute, _INNER_GRAPH):
            for inner in _found(graph, _NODE):
                yield from _names_read(inner)


def _found(message: memoryview, wanted: int) -> Iterator[memoryview]:
    return (content for number, content, _ in fields_of(message) if number == wanted)
