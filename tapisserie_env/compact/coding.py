"""Writing a standard observation as the compact view's floats, and reading it back.

Most floats are one byte, or say whether it has some value. They are picked a `Piece` at a time,
still as bytes, and then the whole row becomes floats in one pass.
"""

from typing import Annotated

import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba import float32, int8

from tapisserie_env.compact.amounts import squashed, unsquashed
from tapisserie_env.compact.events import EventColumns, write_events
from tapisserie_env.jit.decorators import BriefEntry, entry, inlined, shared
from tapisserie_env.jit.intrinsics import array_at, count, lowest, on_stack, prefetch
from tapisserie_env.jit.structs import Bytes, Floats, Grid, Integers, Row, row_reader, tail_reader
from tapisserie_env.jit.vectors import AS_IT_IS, PICKED, flags_at, pick_bytes, stream, widen
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import SEATS

HEADER_LENGTH = SEATS + EPISODES + 2
MOST_COLUMNS = 12_000  # more than any game has, by over a word of flags
CACHED_FLOATS = 2**21  # a larger batch does not stay in the cache
# To write such a batch straight to memory doubles its speed on a Zen, but slows it on a Xeon.
STREAMS = get_host_cpu_name().startswith("znver")
FLAG, AMOUNT, RECIPROCAL = range(3)

_bytes_buffer, _floats_buffer = on_stack(int8, MOST_COLUMNS), on_stack(float32, MOST_COLUMNS)


class Coding(EventColumns):
    """How one layout is written. Its pieces follow it, in the order of their columns."""

    header: Annotated[Row, np.int8, HEADER_LENGTH]
    memory: Annotated[bool, np.bool_]
    piece_count: Annotated[int, np.int64]
    # The fields that are no flags: their code, first column and length.
    scaled_count: Annotated[int, np.int64]
    scaled: Annotated[Grid, np.uint32, 5, 3]
    # The one-hots of several bytes: their first byte, digits, base, first column and width.
    sum_count: Annotated[int, np.int64]
    sums: Annotated[Grid, np.uint32, 2 * SEATS + EPISODES, 5]


class Piece:
    """The arguments of `pick_bytes`. The next piece writes over the lanes that it leaves unused."""

    picks: Annotated[Row, np.int8, PICKED]
    values: Annotated[Row, np.int8, PICKED]
    source: Annotated[int, np.int32]
    column: Annotated[int, np.int32]


coding_at, _piece_of = row_reader(Coding), tail_reader(Coding, Piece)


@shared
def write_row(coding: Coding, standard: Bytes, row: int, out: Floats) -> None:
    seen, coded = standard[row], _bytes_buffer()
    for column in range(HEADER_LENGTH):
        coded[column] = coding.header[column]
    # Memory is fetched half a row ahead, a little at each turn of two loops, so neither waits.
    for number in range(coding.piece_count):
        prefetch(out, (len(out) + number * PICKED) >> 1, 0)
        piece = _piece_of(coding, number)
        pick_bytes(seen, piece.source, piece.picks, piece.values, coded, piece.column)
    # A store that straddles two cache lines costs double, so only the first and the last do.
    widen(coded, out, 0)
    for column in range(_first_line(out), len(out) - PICKED, PICKED):
        prefetch(out, len(out) + (column >> 1), 0)
        widen(coded, out, column)
    widen(coded, out, len(out) - PICKED)
    for number in range(coding.scaled_count):
        field, bytes_at = out[coding.scaled[number, 1] :], coding.scaled[number, 1]
        if coding.scaled[number, 0] == AMOUNT:
            for index in range(coding.scaled[number, 2]):
                field[index] = squashed(coded[bytes_at + index])
        else:  # so 0 and 1 stay flags, and the rare larger numbers fit
            for index in range(coding.scaled[number, 2]):
                value = np.float32(coded[bytes_at + index])
                field[index] = np.float32(value > 0) / max(value, np.float32(1))
    for number in range(coding.sum_count):
        first, digits, base = coding.sums[number, 0], coding.sums[number, 1], coding.sums[number, 2]
        if base == 1:
            total = count(flags_at(seen, first) & (1 << digits) - 1)
        else:
            total = base * seen[first] + seen[first + 1]
        if 0 <= total < coding.sums[number, 4]:
            out[coding.sums[number, 3] + total] = 1
    if not coding.memory:
        write_events(coding, standard, row, out)


@inlined
def write_into(coding: Coding, standard: Bytes, row: int, compact: Floats, at: int) -> None:
    out, is_large = compact[at], STREAMS and compact.size > CACHED_FLOATS
    draft = array_at(_floats_buffer(), out.shape) if is_large else out
    write_row(coding, standard, row, draft)
    if is_large:
        first = _first_line(out)
        last = len(out) - (len(out) - first) % PICKED
        for column in range(first):
            out[column] = draft[column]
        for column in range(first, last, PICKED):
            stream(draft, out, column)
        for column in range(last, len(out)):
            out[column] = draft[column]


@inlined
def _first_line(out: Floats) -> int:
    """The first column that begins a cache line."""
    return int(-np.int64(out.ctypes.data) // out.itemsize % PICKED)


@entry
def write_rows(codings: Bytes, standard: Bytes, compact: Floats) -> None:
    for row in range(len(standard)):
        write_into(coding_at(codings, 0), standard, row, compact, row)


@BriefEntry
def write_one(codings: Bytes, standard: Bytes, out: Floats) -> None:
    write_row(coding_at(codings, 0), standard[None, :], 0, out)


@entry
def read_rows(codings: Bytes, meanings: Integers, compact: Floats, standard: Bytes) -> bool:
    """Into blank rows. Returns whether they give those floats again, the events aside.

    `meanings` [column] has two bytes, each with the value that it gets if the column is not 0.
    """
    coding, coded = coding_at(codings, 0), _bytes_buffer()
    again, differs = array_at(_floats_buffer(), compact.shape[1:]), False
    compared = compact.shape[1] if coding.memory else coding.events_lost
    for column in range(compact.shape[1], compact.shape[1] + 64):
        coded[column] = 0
    for row in range(len(standard)):
        given, seen = compact[row], standard[row]
        _as_bytes(coding, given, coded)
        for start in range(0, len(given), 64):
            flags = flags_at(coded, start)
            while flags:
                column, flags = start + lowest(flags), flags & flags - 1
                first, value, second, other = meanings[np.uint64(column)]
                seen[np.uint64(second)] = other
                seen[np.uint64(first)] = coded[column] if value == AS_IT_IS else value
        write_row(coding, standard, row, again)
        for column in range(compared):
            differs |= again[column] != given[column]
    return not differs


@inlined
def _as_bytes(coding: Coding, given: Floats, coded: Bytes) -> None:
    """Floats that no game gives make bytes of no meaning."""
    for column in range(len(given)):
        coded[column] = given[column] != 0
    for number in range(coding.scaled_count):
        field, bytes_at = given[coding.scaled[number, 1] :], coding.scaled[number, 1]
        if coding.scaled[number, 0] == AMOUNT:
            for index in range(coding.scaled[number, 2]):
                coded[bytes_at + index] = unsquashed(field[index])
        else:
            for index in range(coding.scaled[number, 2]):
                share = field[index]
                coded[bytes_at + index] = 1 / share + 0.5 if share * 127 > 1 else 0
