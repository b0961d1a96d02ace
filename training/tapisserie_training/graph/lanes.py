"""Eight floats that compiled code treats as one number, in one vector register."""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from tapisserie_env.jit.decorators import inlined

WIDTH, STRIDE = 8, 4
Lanes: TypeAlias = Any  # it has +, -, * and /, also with a plain number on either side

_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)
_MANTISSA_BITS, _BITS_OF_ONE, _BITS_OF_ROOT_HALF = 23, 0x3F800000, 0x3F3504F3
_LOG_2 = math.log(2)
_INLINED: Any = {"forceinline": True, "_nrt": False}


class _LanesType(types.Type):
    """Numba's name for it."""


class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)  # type: ignore[no-untyped-call]


register_model(_LanesType)(_LanesModel)
_LANES = _LanesType("Lanes")


def _all(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [value] * WIDTH)


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_all(_FLOATS, 0), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _all(_WORDS, 0))


def _instruction(build: Callable[..., Any], result: Any = _LANES) -> Callable[..., Any]:
    """A compiled function of one or two operands, from `build(builder, *their vectors)`."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        operands = zip(signature.args, given, strict=True)
        return build(builder, *(_as_lanes(context, builder, *each) for each in operands))

    def of_one(_context: Any, a: Any) -> Any:
        return result(a), generate

    def of_two(_context: Any, a: Any, b: Any) -> Any:
        return result(a, b), generate

    made: Callable[..., Any] = intrinsic(of_one if build.__code__.co_argcount == 2 else of_two)
    return made


def _define(name: str, *operators: Any) -> None:
    instruction = _instruction(lambda builder, a, b: getattr(builder, name)(a, b, "", ["contract"]))
    for symbol in operators:
        overload(symbol, jit_options=_INLINED)(
            lambda a, b: (lambda a, b: instruction(a, b)) if _LANES in (a, b) else None
        )


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)


def _accessors(unit: Any) -> tuple[Callable[..., Lanes], Callable[..., None]]:
    """A load and a store, whose index counts in that type."""

    def address(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, given[0]).data
        found = builder.gep(builder.bitcast(data, unit.as_pointer()), [given[1]])
        return builder.bitcast(found, _FLOATS.as_pointer())

    def read(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load(address(context, builder, signature, given), align=4)

    def write(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        builder.store(given[2], address(context, builder, signature, given), align=4)
        return context.get_dummy_value()

    return (
        intrinsic(lambda _context, floats, index: (_LANES(floats, types.intp), read)),
        intrinsic(
            lambda _context, floats, index, lanes: (types.none(floats, types.intp, _LANES), write)
        ),
    )


def _clamp(builder: Any, lanes: Any, limit: Any) -> Any:
    least = builder.fneg(limit)
    lanes = builder.select(builder.fcmp_ordered(">", lanes, limit), limit, lanes)
    return builder.select(builder.fcmp_ordered("<", lanes, least), least, lanes)


def _total(builder: Any, lanes: Any) -> Any:
    for half in (4, 2, 1):
        swapped = ir.Constant(_WORDS, [lane ^ half for lane in range(WIDTH)])
        lanes = builder.fadd(lanes, builder.shuffle_vector(lanes, lanes, swapped))
    return builder.extract_element(lanes, ir.IntType(32)(0))


def _power_of_two(builder: Any, whole: Any) -> Any:
    bits = builder.shl(builder.fptosi(whole, _WORDS), _all(_WORDS, _MANTISSA_BITS))
    return builder.bitcast(builder.add(bits, _all(_WORDS, _BITS_OF_ONE)), _FLOATS)


def _nearest_power(builder: Any, lanes: Any) -> Any:
    bits = builder.sub(builder.bitcast(lanes, _WORDS), _all(_WORDS, _BITS_OF_ROOT_HALF))
    return builder.sitofp(builder.ashr(bits, _all(_WORDS, _MANTISSA_BITS)), _FLOATS)


def _exponent_of(builder: Any, lanes: Any) -> Any:
    bits = builder.sub(builder.bitcast(lanes, _WORDS), _all(_WORDS, _BITS_OF_ONE))
    return builder.sitofp(builder.ashr(bits, _all(_WORDS, _MANTISSA_BITS)), _FLOATS)


def _mantissa_of(builder: Any, lanes: Any) -> Any:
    bits = builder.and_(builder.bitcast(lanes, _WORDS), _all(_WORDS, (1 << _MANTISSA_BITS) - 1))
    return builder.bitcast(builder.or_(bits, _all(_WORDS, _BITS_OF_ONE)), _FLOATS)


# `load(floats, i)` is the i-th eight of a contiguous array of float32; `store` takes lanes too.
load, store = _accessors(_FLOATS)
# The same at i * STRIDE. A processor scales that index for nothing, so it suits a stored one.
load_at, store_at = _accessors(ir.ArrayType(ir.FloatType(), WIDTH // STRIDE))

each = _instruction(lambda _builder, number: number)
clamp, total = _instruction(_clamp), _instruction(_total, types.float32)
is_equal = _instruction(lambda to, a, b: to.uitofp(to.fcmp_ordered("==", a, b), _FLOATS))
_truncated = _instruction(lambda to, lanes: to.sitofp(to.fptosi(lanes, _WORDS), _FLOATS))
_two_to, _log2_rounded = _instruction(_power_of_two), _instruction(_nearest_power)
_exponent, _mantissa = _instruction(_exponent_of), _instruction(_mantissa_of)


@inlined
def add_to(floats: Any, index: Any, lanes: Lanes) -> None:
    store(floats, index, load(floats, index) + lanes)


@inlined
def exp(x: Lanes) -> Lanes:
    """From -87 to 87. This and `log` are short series: LLVM's own take one lane at a time."""
    twos = _truncated(x * (1 / _LOG_2) + 128.5) - 128
    r = x - twos * _LOG_2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120)))))
    return series * _two_to(twos)


@inlined
def log(x: Lanes) -> Lanes:
    twos = _log2_rounded(x)
    r = (x - _two_to(twos)) / (x + _two_to(twos))
    return twos * _LOG_2 + r * (2 + r * r * (2 / 3 + r * r * (2 / 5)))


@inlined
def sum_of_logs(floats: Any, first: int, count: int) -> Lanes:
    """Of a few in a row, for the price of one: exponents add up, and mantissas multiply."""
    twos, product = each(0), each(1)
    for index in range(count):
        lanes = load(floats, first + index)
        twos, product = twos + _exponent(lanes), product * _mantissa(lanes)
    return twos * _LOG_2 + log(product)
