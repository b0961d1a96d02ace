"""From what each field of the compact view shows, the tables that `coding.py` follows."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tapisserie_env.compact.coding import FLAG, HEADER_LENGTH, Coding, Piece
from tapisserie_env.jit.structs import Bytes, Integers, dtype_of
from tapisserie_env.jit.vectors import AS_IT_IS, PICKED

_NOWHERE, _NEVER = -1, -127  # the source and the value of a column that no one byte decides


class Field(NamedTuple):
    """A number for each source byte: itself, or whether it is `equal_to`; or a one-hot."""

    sources: Integers
    code: int = FLAG
    equal_to: int = AS_IT_IS
    width: int = 0  # of the one-hot
    first: int = 0  # the value that sets its first float
    digits: int = 1  # how many bytes make that value
    base: int = 1  # 1 counts flags; any other has two digits

    @property
    def shape(self) -> tuple[int, ...]:
        return (*np.shape(self.sources), self.width) if self.width else np.shape(self.sources)

    def by_column(self) -> tuple[Integers, Integers]:
        """Each one's source, and the value that sets it."""
        sources = np.ravel(self.sources)
        values = self.first + np.arange(self.width) if self.width else np.array([self.equal_to])
        return sources.repeat(len(values)), np.tile(values, len(sources))


def coding_of(
    fields: Mapping[int, Field], length: int, standard_length: int, facts: Mapping[str, Any]
) -> Bytes:
    """One `Coding`, as a row. `fields` are by first column, and `facts` fill in the rest."""
    sources, values = np.full(length, _NOWHERE), np.full(length, _NEVER)
    scaled, sums = list[tuple[int, ...]](), list[tuple[int, ...]]()
    for start, field in fields.items():
        if field.digits > 1:
            for index, source in enumerate(np.ravel(field.sources).tolist()):
                at = start + index * field.width
                sums.append((source, field.digits, field.base, at, field.width))
            continue
        columns = slice(start, start + int(np.prod(field.shape)))
        sources[columns], values[columns] = field.by_column()
        if field.code != FLAG:
            scaled.append((field.code, start, columns.stop - start))
    pieces = np.array(list(_pieces(sources, values, standard_length)), dtype_of(Piece))
    head = np.zeros(1, dtype_of(Coding))
    counts = {"piece_count": len(pieces), "scaled_count": len(scaled), "sum_count": len(sums)}
    for name in head.dtype.names or ():
        head[name] = {**facts, **counts}.get(name, 0)
    head["scaled"][0, : len(scaled)], head["sums"][0, : len(sums)] = scaled, sums
    return np.concatenate([head.view(np.int8), pieces.view(np.int8)])[None]


def _pieces(sources: Integers, values: Integers, standard_length: int) -> Iterator[tuple[Any, ...]]:
    """Each takes as many columns as have their sources within one window of bytes."""
    column = HEADER_LENGTH
    sources = np.append(sources, [_NOWHERE] * PICKED)
    values = np.append(values, [_NEVER] * PICKED)
    while column < len(sources) - PICKED:
        own = sources[column : column + PICKED]
        lows = np.minimum.accumulate(np.where(own < 0, standard_length - PICKED, own))
        taken = int(np.count_nonzero(np.maximum.accumulate(own) - lows < PICKED))
        start = min(lows[taken - 1], standard_length - PICKED)
        yield (own - start).clip(0, PICKED - 1), values[column : column + PICKED], start, column
        column += taken


def reading_of(
    fields: Mapping[int, Field], length: int, blank: Bytes, spare: int
) -> tuple[Integers, Bytes]:
    """The meanings of the columns, and the row to start from. The `spare` byte is always 1."""
    meanings, blank = np.tile([spare, 1], (length, 2)), blank.copy()
    for start, field in fields.items():
        sources, values = field.by_column()
        own = meanings[start : start + len(sources)]
        if field.base > 1:
            high, low = np.divmod(values, field.base)
            own[:] = np.column_stack([sources, high, sources + 1, low])
        elif field.digits == 1:  # a sum says nothing that its terms do not
            own[:, 0], own[:, 1] = sources, values
            blank[sources] = field.first - 1 if field.width else 0
    return meanings.astype(np.int16), blank
