"""The few machine instructions that numba has no word for."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tapisserie_env.jit.structs import Bytes, Integers, Row

_BYTE, _INDEX, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def _count(_context: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _c, builder, _s, given: builder.ctpop(given[0])


def _lowest(_context: Any, bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        return builder.cttz(given[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


def _fetch_add(_context: Any, counters: Any, index: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        counter = builder.gep(_data(context, builder, counters, given[0]), [given[1]])
        return builder.atomic_rmw("add", counter, given[2], "seq_cst")

    return types.int64(counters, types.intp, types.int64), generate


def _fetch(_context: Any, counters: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        counter = builder.gep(_data(context, builder, counters, given[0]), [given[1]])
        return builder.load_atomic(counter, "acquire", 8)

    return types.int64(counters, types.intp), generate


def _prefetch(_context: Any, rows: Any, row: Any, byte: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        array = context.make_array(rows)(context, builder, given[0])
        offset = builder.add(
            builder.mul(given[1], builder.extract_value(array.strides, 0)), given[2]
        )
        address = builder.gep(array.data, [offset])
        signature = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=signature)
        builder.call(hint, [address, _INDEX(0), _INDEX(3), _INDEX(1)])  # read, keep, data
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

prefetch = cast(Callable[[Bytes, int, int], None], intrinsic(_prefetch))
"""Start loading `rows[row, byte]` into the cache. It is harmless past the end."""


def unpacker(length: int, stride: int, mask: int) -> Callable[[int, Row | Bytes, int], None]:
    """A compiled `(bits, out, start)` that writes `length` bytes with a few vector instructions.

    It does `out[start + i] = bits >> i * stride & mask` for each i.
    """

    def typer(_context: Any, bits: Any, out: Any, start: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
            first = builder.gep(_data(context, builder, out, given[1]), [given[2]])
            for offset, width in _runs(length):
                rest = builder.lshr(given[0], _WORD(offset * stride))
                lanes = _fields_as_bytes(builder, rest, width, stride, mask)
                builder.store(lanes, _run_at(builder, first, offset, width), align=1)
            return context.get_dummy_value()

        return types.none(types.int64, out, types.intp), generate

    return cast(Callable[[int, Row | Bytes, int], None], intrinsic(typer))


def copier(length: int) -> Callable[[Row, Row], None]:
    """A compiled `(source, out)` that copies `length` bytes without a loop."""

    def typer(_context: Any, source: Any, out: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
            old, new = (
                _data(context, builder, source, given[0]),
                _data(context, builder, out, given[1]),
            )
            for run in _runs(length):
                lanes = builder.load(_run_at(builder, old, *run), align=1)
                builder.store(lanes, _run_at(builder, new, *run), align=1)
            return context.get_dummy_value()

        return types.none(source, out), generate

    return cast(Callable[[Row, Row], None], intrinsic(typer))


def on_stack(kind: Any, length: int) -> Callable[[], Any]:
    """A compiled `()` that gives so many numbers, which last until the calling function returns."""

    def typer(_context: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, _given: Any) -> Any:
            return cgutils.alloca_once(builder, context.get_value_type(kind), length)

        return types.CPointer(kind)(), generate

    return cast(Callable[[], Any], intrinsic(typer))


def _copy_to_end(_context: Any, source: Any, out: Any, length: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        array = context.make_array(out)(context, builder, given[1])
        start = builder.gep(array.data, [builder.sub(array.nitems, given[2])])
        first = _data(context, builder, source, given[0])
        cgutils.raw_memcpy(builder, start, first, given[2], 1)
        return context.get_dummy_value()

    return types.none(source, out, types.intp), generate


def _flags_at(_context: Any, row: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        first = builder.gep(_data(context, builder, row, given[0]), [given[1]])
        lanes = builder.load(_run_at(builder, first, 0, 64), align=1)
        return builder.bitcast(builder.icmp_signed("!=", lanes, _vector(_BYTE, [0] * 64)), _WORD)

    return types.int64(row, types.intp), generate


copy_to_end = cast(Callable[[Row, Bytes, int], None], intrinsic(_copy_to_end))
"""`(source, out, length)`: copy the first bytes of one row to the end of another."""

flags_at = cast(Callable[[Bytes, int], int], intrinsic(_flags_at))
"""`(row, start)`: a bit for each of the 64 bytes from there, set unless it is 0."""


def _runs(length: int) -> list[tuple[int, int]]:
    """Offsets and widths that cover `length` bytes. Two that overlap beat several small ones."""
    width = 1 << length.bit_length() - 1
    return [(offset, width) for offset in sorted({0, length - width})]


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    is_pointer = isinstance(kind, types.CPointer)
    return array if is_pointer else context.make_array(kind)(context, builder, array).data


def _run_at(builder: Any, first: Any, offset: int, width: int) -> Any:
    start = builder.gep(builder.bitcast(first, _BYTE.as_pointer()), [_WORD(offset)])
    return builder.bitcast(start, ir.VectorType(_BYTE, width).as_pointer())


def _vector(kind: Any, values: list[int]) -> Any:
    return ir.Constant(ir.VectorType(kind, len(values)), values)


def _fields_as_bytes(builder: Any, bits: Any, width: int, stride: int, mask: int) -> Any:
    lanes = ir.VectorType(_BYTE, width)
    if stride == 1:
        low_bits = builder.trunc(bits, ir.IntType(width))
        return builder.zext(builder.bitcast(low_bits, ir.VectorType(ir.IntType(1), width)), lanes)
    first = builder.insert_element(_vector(_WORD, [0] * width), bits, _INDEX(0))
    copies = builder.shuffle_vector(first, first, _vector(_INDEX, [0] * width))
    shifted = builder.lshr(copies, _vector(_WORD, [stride * lane for lane in range(width)]))
    return builder.trunc(builder.and_(shifted, _vector(_WORD, [mask] * width)), lanes)
