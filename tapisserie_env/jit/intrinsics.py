"""The few machine instructions that numba has no word for."""

import itertools
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tapisserie_env.jit.structs import Bytes, Integers, Row

BYTE, INDEX, WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def _count(_context: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _c, builder, _s, given: builder.ctpop(given[0])


def _lowest(_context: Any, bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        return builder.cttz(given[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


def _fetch_add(_context: Any, counters: Any, index: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        counter = builder.gep(first_of(context, builder, counters, given[0]), [given[1]])
        return builder.atomic_rmw("add", counter, given[2], "seq_cst")

    return types.int64(counters, types.intp, types.int64), generate


def _fetch(_context: Any, counters: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        counter = builder.gep(first_of(context, builder, counters, given[0]), [given[1]])
        return builder.load_atomic(counter, "acquire", 8)

    return types.int64(counters, types.intp), generate


def _prefetch(_context: Any, rows: Any, row: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        array = context.make_array(rows)(context, builder, given[0])
        offset = builder.add(
            builder.mul(given[1], builder.extract_value(array.strides, 0)), given[2]
        )
        address = builder.gep(builder.bitcast(array.data, BYTE.as_pointer()), [offset])
        signature = ir.FunctionType(ir.VoidType(), [address.type, INDEX, INDEX, INDEX])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=signature)
        builder.call(hint, [address, INDEX(0), INDEX(3), INDEX(1)])  # read, keep, data
        return context.get_dummy_value()

    return types.none(rows, types.intp, types.intp), generate


count = cast(Callable[[int], int], intrinsic(_count))
"""How many bits are set."""


lowest = cast(Callable[[int], int], intrinsic(_lowest))
"""The index of the lowest set bit."""


fetch_add = cast(Callable[[Integers, int, int], int], intrinsic(_fetch_add))
"""Add to a counter that threads share, and return what it was."""


fetch = cast(Callable[[Integers, int], int], intrinsic(_fetch))
"""Read such a counter. All that a thread wrote before it added is then visible."""


prefetch = cast(Callable[[Any, int, int], None], intrinsic(_prefetch))
"""`(rows, row, byte)`: start loading that byte into the cache. It is harmless past the end."""


def on_stack(kind: Any, length: int) -> Callable[[], Any]:
    """A compiled `()` that gives so many numbers, which last until the calling function returns."""

    def typer(_context: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, _given: Any) -> Any:
            return cgutils.alloca_once(builder, context.get_value_type(kind), length)

        return types.CPointer(kind)(), generate

    return cast(Callable[[], Any], intrinsic(typer))


def _array_at(_context: Any, first: Any, shape: Any) -> Any:
    kind = types.Array(first.dtype, len(shape), "C")

    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        array, size = context.make_array(kind)(context, builder), WORD(first.dtype.bitwidth // 8)
        sides = cgutils.unpack_tuple(builder, given[1])
        strides = [*itertools.accumulate(sides[:0:-1], builder.mul, initial=size)][::-1]
        context.populate_array(
            array, data=given[0], shape=sides, strides=strides, itemsize=size, meminfo=None
        )
        return array._getvalue()

    return kind(first, types.UniTuple(types.intp, len(shape))), generate


def _copy_to_end(_context: Any, source: Any, out: Any, length: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        array = context.make_array(out)(context, builder, given[1])
        start = builder.gep(array.data, [builder.sub(array.nitems, given[2])])
        first = first_of(context, builder, source, given[0])
        cgutils.raw_memcpy(builder, start, first, given[2], 1)
        return context.get_dummy_value()

    return types.none(source, out, types.intp), generate


array_at = cast(Callable[[Any, tuple[int, ...]], Any], intrinsic(_array_at))
"""`(numbers, shape)`: those of `on_stack` as an array. Numba's `carray` needs reference counts."""


copy_to_end = cast(Callable[[Row, Bytes, int], None], intrinsic(_copy_to_end))
"""`(source, out, length)`: copy the first bytes of one row to the end of another."""


def first_of(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    """The address of an array's numbers."""
    is_pointer = isinstance(kind, types.CPointer)
    return array if is_pointer else context.make_array(kind)(context, builder, array).data
