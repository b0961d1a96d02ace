"""Looking inside ONNX bytes before the runtime does, without the `onnx` package."""

from collections.abc import Iterator

from tapisserie_env.utils.errors import InputError

MAX_FIELDS = 1_000_000

# Every way to a tensor in onnx.proto: by kind of message, what its numbered fields hold.
_NESTED = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
_EXTERNAL_DATA = 13  # the field of a tensor that names a file
_VARINT, SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_DAMAGED = "it is not an ONNX file, or it is cut short"


def names_another_file(model: bytes) -> bool:
    """Whether any tensor keeps its numbers outside the model. ValueError if this is not ONNX."""
    waiting, budget = [("model", memoryview(model))], MAX_FIELDS
    while waiting:
        kind, message = waiting.pop()
        for number, content, _ in fields_of(message):
            budget -= 1
            if budget < 0:
                raise InputError(f"its graph is too large: the limit is {MAX_FIELDS:,} fields")
            if kind == "tensor" and number == _EXTERNAL_DATA:
                return True
            if number in _NESTED[kind]:
                waiting.append((_NESTED[kind][number], content))
    return False


def fields_of(message: memoryview) -> Iterator[tuple[int, memoryview, memoryview]]:
    """The number, content and whole of each field of a message. An integer has no content."""
    at = 0
    while (start := at) < len(message):
        tag, at = _varint(message, at)
        number, form = divmod(tag, 8)
        if form == _VARINT:
            size, at = 0, _varint(message, at)[1]
        elif form == SIZED:
            size, at = _varint(message, at)
        elif form in _FIXED_SIZES:
            size = _FIXED_SIZES[form]
        else:
            raise InputError(_DAMAGED)
        if not 0 < number < 2**29 or at + size > len(message):
            raise InputError(_DAMAGED)
        yield number, message[at : at + size], message[start : at + size]
        at += size


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(message[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise InputError(_DAMAGED)
