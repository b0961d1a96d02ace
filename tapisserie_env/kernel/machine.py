"""The few machine instructions that numba has no word for."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tapisserie_env.kernel.structs import Bytes, Row

_BYTE, _INDEX, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def _count(_context: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _c, builder, _s, given: builder.ctpop(given[0])


def _lowest(_context: Any, bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        return builder.cttz(given[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


count = cast(Callable[[int], int], intrinsic(_count))
"""How many bits are set."""

lowest = cast(Callable[[int], int], intrinsic(_lowest))
"""The index of the lowest set bit."""


def unpacker(length: int, stride: int, mask: int) -> Callable[[int, Row | Bytes, int], None]:
    """A compiled `(bits, out, start)` that writes `length` bytes with a few vector instructions.

    It does `out[start + i] = bits >> i * stride & mask` for each i.
    """

    def typer(_context: Any, bits: Any, out: Any, start: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
            if stride == 1:
                lanes = _bits_as_bytes(builder, given[0])
            else:
                lanes = _fields_as_bytes(builder, given[0], stride, mask)
            wanted = builder.shuffle_vector(lanes, lanes, _vector(_INDEX, list(range(length))))
            first = builder.gep(
                context.make_array(out)(context, builder, given[1]).data, [given[2]]
            )
            builder.store(wanted, builder.bitcast(first, wanted.type.as_pointer()), align=1)
            return context.get_dummy_value()

        return types.none(types.int64, out, types.intp), generate

    return cast(Callable[[int, Row | Bytes, int], None], intrinsic(typer))


def copier(length: int) -> Callable[[Row, Row], None]:
    """A compiled `(source, out)` that copies `length` bytes without a loop."""

    def typer(_context: Any, source: Any, out: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            run = ir.VectorType(_BYTE, length).as_pointer()
            old, new = (
                builder.bitcast(context.make_array(kind)(context, builder, array).data, run)
                for kind, array in zip(signature.args, given, strict=True)
            )
            builder.store(builder.load(old, align=1), new, align=1)
            return context.get_dummy_value()

        return types.none(source, out), generate

    return cast(Callable[[Row, Row], None], intrinsic(typer))


def _vector(kind: Any, values: list[int]) -> Any:
    return ir.Constant(ir.VectorType(kind, len(values)), values)


def _bits_as_bytes(builder: Any, bits: Any) -> Any:
    flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), 64))
    return builder.zext(flags, ir.VectorType(_BYTE, 64))


def _fields_as_bytes(builder: Any, bits: Any, stride: int, mask: int) -> Any:
    first = builder.insert_element(_vector(_WORD, [0] * 16), bits, _INDEX(0))
    copies = builder.shuffle_vector(first, first, _vector(_INDEX, [0] * 16))
    shifted = builder.lshr(copies, _vector(_WORD, [min(stride * i, 63) for i in range(16)]))
    return builder.and_(
        builder.trunc(shifted, ir.VectorType(_BYTE, 16)), _vector(_BYTE, [mask] * 16)
    )
