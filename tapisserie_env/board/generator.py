"""Drawing a fair maze from a seed. Every step keeps its order, or the mazes would change."""

import functools
import operator
import random

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.board.labels import SQUARES
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import MAX_SQUARES, Kind
from tapisserie_env.utils.errors import InputError, quoted

MIN_SIDE = 4
MIN_SQUARES = 36
CACHED_PLANS = 2**14  # about 9 MB at 9 by 9

# A fixed split, so that studies of generalisation compare.
TRAINING_SEEDS = range(1_000_000)
TEST_SEEDS = range(1_000_000, 1_001_000)

# From the built-in board: its squares that may repeat, and its share of the grid's passages.
_COMMON_SQUARES = {"EXC": 24, "DRW": 17, "CRN": 5, "WLF": 4, "CRW": 3, "DG2": 3}
_OPEN_SHARE = 104 / 144

_JOURNEY_SLACK = 1  # steps either side of the average
_REMOTENESS_SLACK = 9  # percent either side of the average: 109 / 91 is under 1.2
_ATTEMPTS = 1000

Flags = NDArray[np.uint8]


def check_maze_size(rows: int, columns: int) -> tuple[int, int]:
    rows, columns = at_least(rows, "rows", MIN_SIDE), at_least(columns, "columns", MIN_SIDE)
    if not MIN_SQUARES <= rows * columns <= MAX_SQUARES:
        raise InputError(
            f"a maze has {MIN_SQUARES} to {MAX_SQUARES} squares, "
            f"and {rows} rows of {columns} make {rows * columns}"
        )
    return rows, columns


def at_least(value: int, name: str, least: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {quoted(value)}")
    return operator.index(value)


@functools.lru_cache(maxsize=CACHED_PLANS)
def maze_plan(seed: int, rows: int, columns: int) -> bytes:
    rng, size, centre = random.Random(seed), rows * columns, rows // 2 * columns + columns // 2
    for _ in range(_ATTEMPTS):
        east, south = _open_passages(rows, columns, rng)
        labels = _fair_episodes(_distances(east, south, columns), centre, rng)
        if labels is not None:
            labels[centre] = SQUARES["STA"]
            free = [square for square in range(size) if square not in labels]
            shuffled = (free[index] for index in _order(len(free), rng))
            labels.update(zip(shuffled, _other_squares(len(free)), strict=True))
            squares = np.column_stack([[labels[square] for square in range(size)], east, south])
            return bytes([rows, columns]) + squares.astype(np.int8).tobytes()
    raise InputError(f"seed {seed} gives no fair maze of {rows} rows of {columns}: try another")


def _order(count: int, rng: random.Random) -> list[int]:
    # Python promises the same stream in every version for random(), but not for shuffle().
    keys = np.fromiter(iter(rng.random, None), np.float64, count)
    order: list[int] = keys.argsort(kind="stable").tolist()
    return order


@functools.lru_cache(maxsize=16)
def _grid(rows: int, columns: int) -> tuple[list[tuple[int, int]], list[int]]:
    """Every passage that a grid can have, and how many of them each square has."""
    passages = [
        (square, square + step)
        for square in range(rows * columns)
        for step, fits in ((1, (square + 1) % columns), (columns, square // columns + 1 < rows))
        if fits
    ]
    return passages, np.bincount(np.ravel(passages)).tolist()


def _open_passages(rows: int, columns: int, rng: random.Random) -> tuple[Flags, Flags]:
    """Open the whole grid, then wall up passages that leave it in one piece, with no dead end.

    Returns which squares open to the east, and which to the south.
    """
    passages, doors = _grid(rows, columns)
    doors, walls_left = doors.copy(), len(passages) - round(_OPEN_SHARE * len(passages))
    east = sum(((1 << columns - 1) - 1) << row * columns for row in range(rows))  # a bit a square
    south = (1 << (rows - 1) * columns) - 1
    for one, other in map(passages.__getitem__, _order(len(passages), rng)):
        if walls_left and doors[one] > 2 and doors[other] > 2:
            walled = (east ^ 1 << one, south) if other == one + 1 else (east, south ^ 1 << one)
            if _are_joined(one, other, *walled, columns):
                east, south = walled
                doors[one] -= 1
                doors[other] -= 1
                walls_left -= 1
    return _flags(east, rows * columns), _flags(south, rows * columns)


def _are_joined(one: int, other: int, east: int, south: int, columns: int) -> bool:
    before, reached = 0, 1 << one
    while reached != before and not reached >> other & 1:
        before = reached
        reached |= (reached & east) << 1 | reached >> 1 & east
        reached |= (reached & south) << columns | reached >> columns & south
    return reached != before


def _flags(bits: int, size: int) -> Flags:
    packed = np.frombuffer(bits.to_bytes(size // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little")


def _distances(east: Flags, south: Flags, columns: int) -> NDArray[np.int64]:
    """[square, square]: the fewest steps."""
    size, here = len(east), np.arange(len(east))
    steps = [east, -1 * east[here - 1].astype(np.intp)]
    steps += [columns * south.astype(np.intp), -columns * south[here - columns].astype(np.intp)]
    neighbours = here + np.array(steps)
    is_far, distances = ~np.eye(size, dtype=np.bool_), np.zeros((size, size), np.uint8)
    while is_far.any():
        distances += is_far.view(np.uint8)
        is_far &= np.logical_and.reduce(is_far.take(neighbours, axis=0))
    return distances.astype(np.int64)


def _fair_episodes(
    distances: NDArray[np.int64], start: int, rng: random.Random
) -> dict[int, tuple[Kind, int]] | None:
    """Give each episode a place and a zoom; None if this try runs out of fair pairs."""
    # In random order, or the last episodes would always get the squares that are left over.
    waiting, pairs = _order(EPISODES, rng), _average_pairs(distances, start)
    labels: dict[int, tuple[Kind, int]] = {}
    for index in _order(len(pairs), rng):
        place, zoom = divmod(pairs[index], len(distances))
        if place not in labels and zoom not in labels:
            episode = waiting.pop()
            labels |= {place: (Kind.PLACE, episode), zoom: (Kind.ZOOM, episode)}
            if not waiting:
                return labels
    return None


def _average_pairs(distances: NDArray[np.int64], start: int) -> list[int]:
    """The pairs whose journey and remoteness are near a random pair's, as place * size + zoom."""
    totals, size = distances.sum(axis=1), len(distances)
    journey = round((int(totals[start]) + int(totals.sum()) / size) / size)
    remoteness = 2 * int(totals.sum()) / size
    is_fair = abs(distances[start, :, None] + distances - journey) <= _JOURNEY_SLACK
    is_fair &= 100 * abs(totals[:, None] + totals - remoteness) <= _REMOTENESS_SLACK * remoteness
    is_fair[start] = is_fair[:, start] = False
    np.fill_diagonal(is_fair, False)
    pairs: list[int] = np.flatnonzero(is_fair).tolist()
    return pairs


@functools.cache
def _other_squares(count: int) -> list[tuple[Kind, int]]:
    """One lion, one dog, and the other kinds in the built-in board's proportions."""
    held = dict.fromkeys(_COMMON_SQUARES, 1)
    while sum(held.values()) < count - 2:
        # Sainte-Laguë's rule: the next square goes to the kind that is furthest behind.
        held[max(held, key=lambda name: _COMMON_SQUARES[name] / (2 * held[name] + 1))] += 1
    names = ["LIO", "DG1", *(name for name, number in held.items() for _ in range(number))]
    return [SQUARES[name] for name in names]
