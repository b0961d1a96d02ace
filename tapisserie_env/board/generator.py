"""Drawing a fair maze from a seed. Every step keeps its order, or the mazes would change."""

import functools
import operator
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int8, int64
from numpy.typing import NDArray

from tapisserie_env.board.labels import SQUARES
from tapisserie_env.board.walks import Doors, Steps, blank_steps, fill_distances
from tapisserie_env.jit.decorators import announced, compiled, entry
from tapisserie_env.jit.intrinsics import on_stack
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import MAX_SQUARES, PLAN_FIELDS, Kind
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

_NORTH, _WEST, _EAST, _SOUTH = range(4)  # a square's doors
_FREE = -1
_of_thread = threading.local()
_numbers_buffer, _flags_buffer = on_stack(int64, MAX_SQUARES + 1), on_stack(int8, MAX_SQUARES)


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
    size, centre = rows * columns, rows // 2 * columns + columns // 2
    draw, (passages, open_doors) = _stream(seed), _grid(rows, columns)
    walls = len(passages) - round(_OPEN_SHARE * len(passages))
    steps, pairs = blank_steps(size), np.empty((size * size, 2), np.uint8)
    for _ in range(_ATTEMPTS):
        doors, squares = open_doors.copy(), np.full((size, PLAN_FIELDS), _FREE, np.int8)
        order = draw(len(passages)).argsort(kind="stable")
        _build_walls(doors, passages[order], walls)
        fill_distances(doors, steps)
        count = _average_pairs(steps, centre, pairs)
        # In random order, or the last episodes would always get the squares that are left over.
        episodes = draw(EPISODES).argsort(kind="stable")[::-1].copy()
        if _place_episodes(pairs, draw(count), episodes, doors, squares):
            squares[centre, :2] = SQUARES["STA"]
            free = (squares[:, 0] == _FREE).nonzero()[0]
            squares[free[draw(len(free)).argsort(kind="stable")], :2] = _other_squares(len(free))
            return bytes([rows, columns]) + squares.tobytes()
    raise InputError(f"seed {seed} gives no fair maze of {rows} rows of {columns}: try another")


def _stream(seed: int) -> Callable[[int], NDArray[np.float64]]:
    """The numbers of `random.Random(seed).random`, many at a time. NumPy has frozen them too."""
    if not hasattr(_of_thread, "generator"):  # to make one takes longer than a maze
        _of_thread.generator = np.random.RandomState()
    generator: np.random.RandomState = _of_thread.generator
    generator.seed([seed >> bit & 0xFFFF_FFFF for bit in range(0, seed.bit_length() or 1, 32)])
    return generator.random_sample


@functools.lru_cache(maxsize=16)
def _grid(rows: int, columns: int) -> tuple[Integers, Doors]:
    """Every passage that a grid can have, as a square and its door; and the doors with all open."""
    here = np.arange(rows * columns)[:, None]
    row, column = np.divmod(here, columns)
    fits = np.hstack([row > 0, column > 0, column + 1 < columns, row + 1 < rows])
    doors = here + fits * [-columns, -1, 1, columns]
    return np.argwhere(fits & (doors > here)), doors.astype(np.uint8)


@announced("the maze generator")
@entry
def _build_walls(doors: Doors, passages: Integers, walls: int) -> None:
    """Wall up passages that leave the grid in one piece, with no dead end."""
    for index in range(len(passages)):
        one, door = passages[index, 0], passages[index, 1]
        other: Any = np.int64(doors[one, door])
        if walls and _door_count(doors, one) > 2 and _door_count(doors, other) > 2:
            doors[one, door], doors[other, _SOUTH - door] = one, other
            if _are_joined(doors, one, other):
                walls -= 1
            else:
                doors[one, door], doors[other, _SOUTH - door] = other, one


@compiled
def _are_joined(doors: Doors, start: int, goal: int) -> bool:
    queue, is_seen, done, queued = _numbers_buffer(), _flags_buffer(), 0, 1
    for square in range(MAX_SQUARES):
        is_seen[square] = 0
    queue[0], is_seen[start] = start, 1
    while done < queued and not is_seen[goal]:
        here, done = queue[done], done + 1
        for door in range(4):
            there = doors[here, door]
            queue[queued], queued, is_seen[there] = there, queued + 1 - is_seen[there], 1
    return bool(is_seen[goal])


@compiled
def _door_count(doors: Doors, square: int) -> int:
    count = 0
    for door in range(4):
        count += doors[square, door] != square
    return count


@entry
def _average_pairs(steps: Steps, start: int, pairs: Doors) -> int:
    """List and count the places and zooms whose journey and remoteness are near a random pair's."""
    size, totals, whole, count = len(steps), _numbers_buffer(), 0, 0
    for square in range(size):
        total = 0
        for other in range(size):
            total += steps[square, other]
        totals[square], whole = total, whole + total
    journey, remoteness = round((totals[start] + whole / size) / size), 2 * whole / size
    for place in range(size):
        for zoom in range(size if place != start else 0):
            is_fair = abs(steps[start, place] + steps[place, zoom] - journey) <= _JOURNEY_SLACK
            gap = abs(totals[place] + totals[zoom] - remoteness)
            is_fair &= 100 * gap <= _REMOTENESS_SLACK * remoteness
            pairs[count, 0], pairs[count, 1] = place, zoom
            count += is_fair & (zoom != start) & (zoom != place)
    return count


@entry
def _place_episodes(
    pairs: Doors, lots: NDArray[np.float64], episodes: Integers, doors: Doors, squares: Bytes
) -> bool:
    """Give each episode the free pair with the lowest lot. False if they run out."""
    left = len(lots)
    for episode in episodes:
        if not left:
            return False
        best = 0
        for index in range(left):
            best = index if lots[index] < lots[best] else best
        place, zoom, count, left = pairs[best, 0], pairs[best, 1], left, 0
        squares[place, 0], squares[place, 1] = Kind.PLACE.value, episode
        squares[zoom, 0], squares[zoom, 1] = Kind.ZOOM.value, episode
        for index in range(count):
            one, other = pairs[index, 0], pairs[index, 1]
            pairs[left, 0], pairs[left, 1], lots[left] = one, other, lots[index]
            left += (one != place) & (one != zoom) & (other != place) & (other != zoom)
    for square in range(len(doors)):
        squares[square, 2] = doors[square, _EAST] != square
        squares[square, 3] = doors[square, _SOUTH] != square
    return True


@functools.cache
def _other_squares(count: int) -> Bytes:
    """One lion, one dog, and the other kinds in the built-in board's proportions."""
    held = dict.fromkeys(_COMMON_SQUARES, 1)
    while sum(held.values()) < count - 2:
        # Sainte-Laguë's rule: the next square goes to the kind that is furthest behind.
        held[max(held, key=lambda name: _COMMON_SQUARES[name] / (2 * held[name] + 1))] += 1
    names = ["LIO", "DG1", *(name for name, number in held.items() for _ in range(number))]
    return np.array([SQUARES[name] for name in names], np.int8)
