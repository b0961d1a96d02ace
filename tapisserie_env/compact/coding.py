"""Writing bytes as the compact view's floats, and reading them back, a run at a time."""

from typing import NamedTuple

import numpy as np

from tapisserie_env.jit.decorators import entry, inlined
from tapisserie_env.jit.intrinsics import prefetch
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.state import CACHE_LINE

FLAG, HELD_FLAG, AMOUNT, ONE_HOT, RECIPROCAL = range(5)
HALF_WAY = np.float32(7)  # the amount that is written as a half: a hand as it is dealt


class Run(NamedTuple):
    """`length` bytes, `step` apart from `source` on, which fill the floats from `column` on."""

    code: int
    source: int
    step: int  # 1, unless they are one-hots or reciprocals
    length: int
    column: int
    width: int  # of a one-hot; 0 stands for a single flag
    first: int  # the value that sets its first float
    digits: int  # how many bytes make that value
    base: int  # 1 adds them up


CODE, SOURCE, STEP, LENGTH, COLUMN, WIDTH, FIRST, DIGITS, BASE = range(len(Run._fields))


@inlined
def squashed(amount: int) -> np.float32:
    """From 0 to below 1, with most room for the small amounts."""
    size = np.float32(max(amount, 0))
    return size / (size + HALF_WAY)


@entry
def write_rows(header: Floats, runs: Integers, standard: Bytes, compact: Floats) -> None:
    as_bytes = compact.view(np.int8)
    share = CACHE_LINE * (as_bytes.shape[1] // (CACHE_LINE * len(runs)) + 1)
    for row in range(len(standard)):
        seen, out = standard[row], compact[row]
        for column in range(len(out)):
            out[column] = 0
        for column in range(len(header)):
            out[column] = header[column]
        for number in range(len(runs)):
            # A batch outgrows the cache, so the next row is fetched while this one is written.
            for byte in range(number * share, (number + 1) * share, CACHE_LINE):
                prefetch(as_bytes, row + 1, byte)
            _write(runs[number], seen, out)


@inlined
def _write(run: Integers, seen: Bytes, out: Floats) -> None:
    # Unsigned, so that no index is checked for counting from the end.
    source, column, count = np.uint64(run[SOURCE]), np.uint64(run[COLUMN]), np.uint64(run[LENGTH])
    if run[CODE] == FLAG:
        for index in range(count):
            out[column + index] = seen[source + index]
    elif run[CODE] == HELD_FLAG:
        for index in range(count):
            out[column + index] = seen[source + index] < 0
    elif run[CODE] == AMOUNT:
        for index in range(count):
            out[column + index] = squashed(seen[source + index])
    elif run[CODE] == RECIPROCAL:  # so 0 and 1 stay flags, and the rare larger numbers fit
        for index in range(count):
            value = seen[source + index * np.uint64(run[STEP])]
            out[column + index] = np.float32(value > 0) / np.float32(max(value, 1))
    else:
        width, step = np.uint64(max(run[WIDTH], 1)), np.uint64(run[STEP])
        first, digits, base = run[FIRST], run[DIGITS], run[BASE]
        for _ in range(run[LENGTH]):
            value = np.int64(seen[source])
            if digits > 1:
                for digit in range(1, digits):
                    value = value * base + seen[source + np.uint64(digit)]
            place = np.uint64(value - first)  # a negative one is huge
            if place < width:
                out[column + place] = 1
            source, column = source + step, column + width


@entry
def read_rows(runs: Integers, compact: Floats, standard: Bytes) -> None:
    """`standard` must start as zeros. Floats that no game gives make bytes of no meaning."""
    for row in range(len(standard)):
        for number in range(len(runs)):
            run = runs[number]
            _read(run, compact[row, run[COLUMN] :], standard[row, run[SOURCE] :])


@inlined
def _read(run: Integers, given: Floats, out: Bytes) -> None:
    if run[CODE] == FLAG:
        for index in range(run[LENGTH]):
            out[index] = given[index] != 0
    elif run[CODE] == HELD_FLAG:
        for index in range(run[LENGTH]):
            out[index] -= given[index] != 0
    elif run[CODE] == AMOUNT:
        for index in range(run[LENGTH]):
            share = min(given[index], squashed(127)) if given[index] > 0 else np.float32(0)
            out[index] = HALF_WAY * share / (np.float32(1) - share) + np.float32(0.5)
    elif run[CODE] == RECIPROCAL:
        for index in range(run[LENGTH]):
            share = given[index]
            out[index * run[STEP]] = 1 / share + 0.5 if share * 127 > 1 else 0
    elif run[DIGITS] == 1 or run[BASE] > 1:  # a sum says nothing that its terms do not
        width, step, base = max(run[WIDTH], 1), run[STEP], run[BASE]
        for index in range(run[LENGTH]):
            value, first = -1, np.uint64(index * width)
            for place in range(width):
                value = place if given[first + np.uint64(place)] else value
            value += run[FIRST]
            if run[DIGITS] == 1:
                out[index * step] = value
            else:
                out[index * step], out[index * step + 1] = divmod(max(value, 0), base)
