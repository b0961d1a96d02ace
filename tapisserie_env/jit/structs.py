"""Records with named fields, declared as classes so that a type checker knows them too.

A field is `Annotated[type, numpy dtype, *shape]`. Records are stored as the rows of a plain
int8 array, which numba takes from Python faster than a structured one.
"""

import inspect
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, TypeVar, cast, overload

import numpy as np
from numba import from_dtype, types
from numba.extending import intrinsic
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[np.int8]
Integers: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Struct = TypeVar("Struct")
CACHE_LINE = 64


class Row(Protocol):
    """A field with one axis."""

    def __getitem__(self, index: int) -> int: ...
    def __setitem__(self, index: int, value: int) -> None: ...


class Grid(Protocol):
    """A field with two axes."""

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: tuple[int, int]) -> int: ...
    def __setitem__(self, index: tuple[int, int], value: int) -> None: ...


def dtype_of(struct: type) -> np.dtype[np.void]:
    """The numpy dtype of a record class, inherited fields first."""
    fields = [
        (name, hint.__metadata__[0], hint.__metadata__[1:])
        for base in reversed(struct.__mro__)
        for name, hint in inspect.get_annotations(base).items()
    ]
    return np.dtype(fields, align=True)


def offset_in(record: np.dtype[np.void], field: str) -> int:
    assert record.fields is not None
    return record.fields[field][1]


def aligned_rows(rows: int, width: int, dtype: Any = np.int8) -> NDArray[Any]:
    """Zeros that start on a cache line, so that a record or a vector spans as few as it can."""
    size = rows * width * np.dtype(dtype).itemsize
    spare = np.zeros(size + CACHE_LINE, np.int8)
    start = -spare.ctypes.data % CACHE_LINE
    return np.ndarray((rows, width), dtype, spare, start)


def row_reader(struct: type[Struct]) -> Callable[[NDArray[Any], int], Struct]:
    """A compiled `(rows, index) -> record` that reads and writes that row in place."""
    record = from_dtype(dtype_of(struct))

    def typer(_context: Any, rows: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            array = context.make_array(rows)(context, builder, arguments[0])
            offset = builder.mul(arguments[1], builder.extract_value(array.strides, 0))
            start = builder.bitcast(array.data, context.get_value_type(types.voidptr))
            return builder.bitcast(builder.gep(start, [offset]), context.get_value_type(record))

        return record(rows, types.intp), generate

    return cast(Callable[[NDArray[Any], int], Struct], intrinsic(typer))


def tail_reader(head: type, item: type[Struct]) -> Callable[[Any, int], Struct]:
    """A compiled `(record, index) -> item`, where a row is a `head`, then any number of items."""
    record, start, size = (
        from_dtype(dtype_of(item)),
        dtype_of(head).itemsize,
        dtype_of(item).itemsize,
    )

    def typer(_context: Any, first: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            number = arguments[1].type
            offset = builder.add(number(start), builder.mul(arguments[1], number(size)))
            row = builder.bitcast(arguments[0], context.get_value_type(types.voidptr))
            return builder.bitcast(builder.gep(row, [offset]), context.get_value_type(record))

        return record(first, types.intp), generate

    return cast(Callable[[Any, int], Struct], intrinsic(typer))
