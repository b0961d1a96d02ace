"""Writing a row of features from left to right."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

from tapisserie_env.jit.decorators import compiled

Array: TypeAlias = NDArray[Any]


@compiled
def put(row: Array, start: int, values: Sequence[float] | Array) -> int:
    """Write `values`, a tuple of floats or an array, and return where the next ones go."""
    for index in range(len(values)):
        row[start + index] = values[index]
    return start + len(values)


@compiled
def clear(row: Array) -> None:
    for index in range(len(row)):
        row[index] = 0
