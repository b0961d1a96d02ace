"""Work on a run of numbers at once, where numba would take them one by one."""

import math
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tapisserie_env.jit.intrinsics import BYTE, INDEX, WORD, first_of
from tapisserie_env.jit.structs import Bytes, Floats, Row

PICKED, AS_IT_IS = 16, -128


def unpacker(length: int, stride: int, mask: int) -> Callable[[int, Row | Bytes, int], None]:
    """A compiled `(bits, out, start)` that writes `length` bytes with a few vector instructions.

    It does `out[start + i] = bits >> i * stride & mask` for each i.
    """

    def typer(_context: Any, bits: Any, out: Any, start: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
            first = builder.gep(first_of(context, builder, out, given[1]), [given[2]])
            for offset, width in _runs(length):
                rest = builder.lshr(given[0], WORD(offset * stride))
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
                first_of(context, builder, source, given[0]),
                first_of(context, builder, out, given[1]),
            )
            for run in _runs(length):
                lanes = builder.load(_run_at(builder, old, *run), align=1)
                builder.store(lanes, _run_at(builder, new, *run), align=1)
            return context.get_dummy_value()

        return types.none(source, out), generate

    return cast(Callable[[Row, Row], None], intrinsic(typer))


def greatest_adder(lanes: int) -> Callable[..., None]:
    """A compiled `(rows, picks, start, stop, weight, total)`, for rows of so many floats from 0 up.

    Each lane of `total` gains `weight` times that lane's greatest in `rows[picks[start:stop]]`.
    """

    def typer(_: Any, rows: Any, picks: Any, start: Any, stop: Any, weight: Any, total: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
            row = ir.VectorType(context.get_value_type(rows.dtype), PICKED)
            first, numbers, out = (
                first_of(context, builder, kind, given[at])
                for kind, at in ((rows, 0), (picks, 1), (total, 5))
            )
            runs = range(0, lanes, PICKED)
            found = {lane: cgutils.alloca_once_value(builder, row(None)) for lane in runs}
            with cgutils.for_range(builder, given[3], given[2]) as loop:
                pick = builder.zext(builder.load(builder.gep(numbers, [loop.index])), WORD)
                own = builder.gep(first, [builder.mul(pick, WORD(lanes))])
                for lane, best in found.items():
                    new = _load(builder, own, lane, PICKED)
                    builder.store(_greater(builder, builder.load(best), new), best)
            for lane, best in found.items():
                added = builder.fmul(builder.load(best), _copies(builder, given[4], PICKED))
                added = builder.fadd(_load(builder, out, lane, PICKED), added)
                builder.store(added, _run_at(builder, out, lane, PICKED, row.element), align=1)
            return context.get_dummy_value()

        return types.none(rows, picks, types.intp, types.intp, rows.dtype, total), generate

    return cast(Callable[..., None], intrinsic(typer))


def greatest_product(lanes: int) -> Callable[[Any, Any, int], float]:
    """A compiled `(one, other, start)`: the greatest of 0 and each `one[i] * other[start + i]`.

    It has the precision of `one`. Numba unrolls so short a loop, and then uses no vectors for it.
    """

    def typer(_context: Any, one: Any, other: Any, start: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
            first = first_of(context, builder, one, given[0])
            second = builder.gep(first_of(context, builder, other, given[1]), [given[2]])
            width = math.gcd(lanes, 8)
            run = ir.VectorType(first.type.pointee, width)
            best = run(None)
            for lane in range(0, lanes, width):
                own, theirs = (_load(builder, each, lane, width) for each in (first, second))
                best = _greater(builder, best, builder.fmul(own, builder.fpext(theirs, run)))
            name = f"llvm.vector.reduce.fmax.v{width}f{one.dtype.bitwidth}"
            kind = ir.FunctionType(run.element, [run])
            reduce = cgutils.get_or_insert_function(builder.module, kind, name)
            return builder.call(reduce, [best], fastmath=["nnan", "nsz"])

        return one.dtype(one, other, types.intp), generate

    return cast(Callable[[Any, Any, int], float], intrinsic(typer))


def _flags_at(_context: Any, row: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        first = builder.gep(first_of(context, builder, row, given[0]), [given[1]])
        lanes = builder.load(_run_at(builder, first, 0, 64), align=1)
        return builder.bitcast(builder.icmp_signed("!=", lanes, _vector(BYTE, [0] * 64)), WORD)

    return types.int64(row, types.intp), generate


def _pick_bytes(
    _context: Any, row: Any, start: Any, picks: Any, values: Any, out: Any, first: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        def address(argument: int, offset: Any) -> Any:
            array = first_of(context, builder, signature.args[argument], given[argument])
            return builder.gep(array, [offset])

        window, places, wanted = (
            builder.load(_run_at(builder, address(*each), 0, PICKED), align=1)
            for each in ((0, given[1]), (2, WORD(0)), (3, WORD(0)))
        )
        picked = window
        for lane in map(INDEX, range(PICKED)):  # which LLVM makes one shuffle
            byte = builder.extract_element(window, builder.extract_element(places, lane))
            picked = builder.insert_element(picked, byte, lane)
        is_wanted = builder.zext(builder.icmp_signed("==", picked, wanted), window.type)
        is_kept = builder.icmp_signed("==", wanted, _vector(BYTE, [AS_IT_IS] * PICKED))
        out = _run_at(builder, address(4, given[5]), 0, PICKED)
        builder.store(builder.select(is_kept, picked, is_wanted), out, align=1)
        return context.get_dummy_value()

    return types.none(row, types.intp, picks, values, out, types.intp), generate


def _widen(_context: Any, row: Any, out: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        old, new = (
            builder.gep(first_of(context, builder, kind, array), [given[2]])
            for kind, array in ((row, given[0]), (out, given[1]))
        )
        floats = ir.VectorType(ir.FloatType(), PICKED)
        found = builder.sitofp(builder.load(_run_at(builder, old, 0, PICKED), align=1), floats)
        builder.store(found, builder.bitcast(new, floats.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(row, out, types.intp), generate


def _stream(_context: Any, row: Any, out: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        line = ir.VectorType(ir.FloatType(), PICKED).as_pointer()
        old, new = (
            builder.bitcast(builder.gep(first_of(context, builder, kind, array), [given[2]]), line)
            for kind, array in ((row, given[0]), (out, given[1]))
        )
        stored = builder.store(builder.load(old, align=4), new, align=4 * PICKED)
        stored.set_metadata("nontemporal", builder.module.add_metadata([INDEX(1)]))
        return context.get_dummy_value()

    return types.none(row, out, types.intp), generate


flags_at = cast(Callable[[Bytes, int], int], intrinsic(_flags_at))
"""`(row, start)`: a bit for each of the 64 bytes from there, set unless it is 0."""


pick_bytes = cast(Callable[[Bytes, int, Row, Row, Bytes, int], None], intrinsic(_pick_bytes))
"""`(row, start, picks, values, out, first)`: for PICKED lanes, each pick being below that,

`out[first + i] = row[start + picks[i]] == values[i]`, or the byte itself for a value of AS_IT_IS.
"""


widen = cast(Callable[[Bytes, Floats, int], None], intrinsic(_widen))
"""`(row, out, first)`: copy PICKED bytes from there to the same places, as floats."""


stream = cast(Callable[[Floats, Floats, int], None], intrinsic(_stream))
"""`(row, out, first)`: copy PICKED floats that fill a line of `out`, and leave it uncached."""


def _runs(length: int) -> list[tuple[int, int]]:
    """Offsets and widths that cover `length` bytes. Two that overlap beat several small ones."""
    width = 1 << length.bit_length() - 1
    return [(offset, width) for offset in sorted({0, length - width})]


def _run_at(builder: Any, first: Any, offset: int, width: int, kind: Any = BYTE) -> Any:
    """The address of a vector of so many numbers."""
    start = builder.gep(builder.bitcast(first, kind.as_pointer()), [WORD(offset)])
    return builder.bitcast(start, ir.VectorType(kind, width).as_pointer())


def _load(builder: Any, first: Any, offset: int, width: int) -> Any:
    return builder.load(_run_at(builder, first, offset, width, first.type.pointee), align=1)


def _greater(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", one, other), one, other)


def _vector(kind: Any, values: list[int]) -> Any:
    return ir.Constant(ir.VectorType(kind, len(values)), values)


def _copies(builder: Any, number: Any, width: int) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, width)(None), number, INDEX(0))
    return builder.shuffle_vector(first, first, _vector(INDEX, [0] * width))


def _fields_as_bytes(builder: Any, bits: Any, width: int, stride: int, mask: int) -> Any:
    lanes = ir.VectorType(BYTE, width)
    if stride == 1:
        low_bits = builder.trunc(bits, ir.IntType(width))
        return builder.zext(builder.bitcast(low_bits, ir.VectorType(ir.IntType(1), width)), lanes)
    shifts = _vector(WORD, [stride * lane for lane in range(width)])
    shifted = builder.lshr(_copies(builder, bits, width), shifts)
    return builder.trunc(builder.and_(shifted, _vector(WORD, [mask] * width)), lanes)
