"""A board as the bytes that end its observations: `kernel/state.py` has the layout.

On a board that does not fill its grid, the square below is not a fixed number of squares on. There
the plan gives no rows and columns, and `south` also says which squares open to the north. The n-th
of those lies below the n-th that opens to the south.
"""

import functools
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.board.cache import boards_in_use, cached_by_board, note_batch
from tapisserie_env.board.labels import LABELS, REQUIRED_SQUARES
from tapisserie_env.board.labyrinth import Board
from tapisserie_env.board.parser import Cell
from tapisserie_env.board.walks import Doors, doors_of
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.kernel.state import PLAN_FIELDS, PLAN_HEAD, Kind
from tapisserie_env.utils.errors import InputError

MIN_SQUARES = len(REQUIRED_SQUARES)
_KINDS = tuple(Kind)
_UNKNOWN, _REPEATS = 0, 1  # any other use is that of one of the squares that every board has once
_REQUIRED = bytes(range(2, 2 + MIN_SQUARES))
_USE_OF_LABEL = np.full(2**16, _UNKNOWN, np.uint8)
_USE_OF_LABEL[np.array([*LABELS], np.int8).view(np.uint16)] = _REPEATS
_USE_OF_LABEL[np.array([*REQUIRED_SQUARES.values()], np.int8).view(np.uint16)[:, 0]] = [*_REQUIRED]
_SOUTH, _NORTH = 1, 2
_LONGEST_SIDE = np.iinfo(np.int8).max
# With so many squares, an observation without memory would be as long as one with memory on the
# built-in board. So its plan ends with a square of zeros.
_PADDED = 34


def plan_bytes(squares: int) -> int:
    return PLAN_HEAD + PLAN_FIELDS * (squares + (squares == _PADDED))


def squares_in(plan: bytes | Bytes) -> int:
    squares = (len(plan) - PLAN_HEAD) // PLAN_FIELDS
    return squares - (squares == _PADDED + 1 and not any(plan[-PLAN_FIELDS:]))


@functools.lru_cache(maxsize=64)
def plan_of(board: Board) -> bytes:
    size = board.rows, board.columns
    is_grid = board.fills(size) and max(size) <= _LONGEST_SIDE
    numbers = bytearray(size if is_grid else (0, 0))
    for square, joined in enumerate(board.neighbours):
        row = board.cells[square][0]
        # Neighbours are in rising order, so one to the north is first, and one to the south last.
        south = _SOUTH * (board.cells[joined[-1]][0] > row)
        south += _NORTH * (not is_grid and board.cells[joined[0]][0] < row)
        east = square + 1 in joined and board.cells[square + 1][0] == row
        numbers.extend((board.kinds[square], board.episodes[square] & 0xFF, east, south))
    plan = bytes(numbers)
    return plan.ljust(plan_bytes(board.size), b"\0")


def board_from(plan: bytes) -> Board:
    """The bytes may come from anyone, and compiled code will trust the board."""
    size = squares_in(plan)
    squares = np.frombuffer(plan, np.int8, PLAN_FIELDS * size, PLAN_HEAD).reshape(size, -1)
    # A square's kind and episode, as one number.
    labels = np.frombuffer(plan, np.uint16, 2 * size, PLAN_HEAD)[::2]
    uses = _USE_OF_LABEL.take(labels)
    uses.sort()
    if uses[0] == _UNKNOWN or uses.tobytes().lstrip(bytes([_REPEATS])) != _REQUIRED:
        raise _no_board()
    kinds, episodes = squares[:, :2].T.tolist()
    named = tuple(map(_KINDS.__getitem__, kinds)), tuple(episodes)
    if not plan[0]:
        return Board(*named, *_with_gaps(*squares[:, 2:].T.tolist()))
    shape, doors = _grid(plan[0], plan[1], squares[:, 2:])
    board = Board(*named, *shape)
    vars(board)["doors"] = doors  # which it would otherwise work out again
    return board


recent_board_from = cached_by_board(64)(board_from)
"""For a caller that will ask again, and so finds the board's walks and text worked out."""


def plan_keys(plans: Bytes, exact_roll: NDArray[np.bool_] | bool) -> list[bytes]:
    """Each row's plan, after a byte for its rule of walking; or just one, if all are alike."""
    keyed = np.empty((len(plans), 1 + plans.shape[1]), np.int8)
    keyed[:, 0], keyed[:, 1:] = exact_roll, plans
    if (first := keyed[0].tobytes()) == keyed[-1].tobytes() and (keyed == keyed[0]).all():
        return [first]
    keys: list[bytes] = keyed.view(f"V{keyed.shape[1]}").ravel().tolist()
    if len(keys) > boards_in_use():
        note_batch(len(set(keys)))
    return keys


_Shape = tuple[tuple[Cell, ...], tuple[tuple[int, ...], ...]]  # the cells and their neighbours


def _grid(rows: int, columns: int, opens: Bytes) -> tuple[_Shape, Doors]:
    """`opens` is [square, east or south]."""
    if len(opens) != rows * columns or opens.view(np.uint8).max() > 1:
        raise _no_board()
    cells, neighbours, doors, is_possible = _choices_on(rows, columns)
    east, south = opens.T
    choices = np.arange(0, 16 * len(opens), 16) + (2 * east + south)
    choices[1:] += 4 * east[:-1]
    choices[columns:] += 8 * south[:-columns]
    if not is_possible.take(choices).all():
        raise _no_board()
    return (cells, tuple(neighbours.take(choices).tolist())), doors.take(choices, axis=0)


@functools.lru_cache(maxsize=16)
def _choices_on(rows: int, columns: int) -> tuple[tuple[Cell, ...], Any, Doors, NDArray[np.bool_]]:
    """The cells; and tables by square, and by whether it opens north, west, east and south."""
    cells, size = tuple(itertools.product(range(rows), range(columns))), rows * columns
    neighbours, doors = np.empty(16 * size, object), np.zeros((16 * size, 4), np.uint8)
    for at, (row, column) in enumerate(cells):
        fits = row > 0, column > 0, column + 1 < columns, row + 1 < rows
        for choice, opens in enumerate(itertools.product((0, 1), repeat=4), start=16 * at):
            if any(opens) and all(itertools.compress(fits, opens)):
                ends = at - columns, at - 1, at + 1, at + columns
                joined = tuple(itertools.compress(ends, opens))
                neighbours[choice], doors[choice] = joined, doors_of(at, joined)
    return cells, neighbours, doors, neighbours.astype(np.bool_)


def _with_gaps(east: list[int], south: list[int]) -> _Shape:
    """The passages place each square, since they join them all."""
    squares = range(len(east))
    above, below = ([s for s in squares if south[s] & side] for side in (_SOUTH, _NORTH))
    if east[-1] or len(above) != len(below):
        raise _no_board()
    passages = [(square, square + 1, 0, 1) for square in squares if east[square]]
    passages += [(one, other, 1, 0) for one, other in zip(above, below, strict=True)]
    steps: list[dict[int, Cell]] = [{} for _ in squares]  # by square and neighbour
    for one, other, down, right in passages:
        steps[one][other], steps[other][one] = (down, right), (-down, -right)
    places, queue = {0: (0, 0)}, [0]
    for here in queue:
        for there, (down, right) in steps[here].items():
            place = places[here][0] + down, places[here][1] + right
            queue += [there] * (there not in places)
            if places.setdefault(there, place) != place:
                raise _no_board()
    in_order = [places[square] for square in sorted(places)]
    if len(in_order) < len(squares) or in_order != sorted(set(in_order)):
        raise _no_board()
    margin = min(column for _, column in in_order)
    cells = tuple((row, column - margin) for row, column in in_order)
    return cells, tuple(tuple(sorted(each)) for each in steps)


def _no_board() -> InputError:
    return InputError("the end of this observation is not a board: pass it as the env gave it")
