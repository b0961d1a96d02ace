"""A board as the bytes that end its observations: `kernel/state.py` has the layout.

On a board that does not fill its grid, the square below is not a fixed number of squares on. There
the plan gives no rows and columns, and `south` also says which squares open to the north. The n-th
of those lies below the n-th that opens to the south.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.board.cache import cached_by_board, note_batch
from tapisserie_env.board.labels import LABELS, REQUIRED_SQUARES
from tapisserie_env.board.labyrinth import Board
from tapisserie_env.board.parser import Cell
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.state import PLAN_FIELDS, PLAN_HEAD, Kind
from tapisserie_env.utils.errors import InputError

MIN_SQUARES = len(REQUIRED_SQUARES)
_KINDS = tuple(Kind)
_REQUIRED = sorted(REQUIRED_SQUARES.values())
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


def plan_of(board: Board) -> bytes:
    size = board.rows, board.columns
    is_grid = board.fills(size) and max(size) <= _LONGEST_SIDE
    squares = []
    for square, (row, column) in enumerate(board.cells):
        joined = [board.cells[other] for other in board.neighbours[square]]
        south = _SOUTH * ((row + 1, column) in joined)
        south += _NORTH * (not is_grid and (row - 1, column) in joined)
        east = (row, column + 1) in joined
        squares.append((board.kinds[square], board.episodes[square], east, south))
    plan = bytes(size if is_grid else (0, 0)) + np.array(squares, np.int8).tobytes()
    return plan.ljust(plan_bytes(board.size), b"\0")


def board_from(plan: bytes) -> Board:
    """The bytes may come from anyone, and compiled code will trust the board."""
    size = squares_in(plan)
    rows, columns, *numbers = np.frombuffer(plan, np.int8, PLAN_HEAD + PLAN_FIELDS * size).tolist()
    kinds, episodes, east, south = (numbers[field::PLAN_FIELDS] for field in range(PLAN_FIELDS))
    labels = list(zip(kinds, episodes, strict=True))
    required = sorted(label for label in labels if label[0] <= Kind.ZOOM)
    if not (LABELS.keys() >= set(labels) and required == _REQUIRED):
        raise _no_board()
    cells, neighbours = _grid(rows, columns, east, south) if rows else _with_gaps(east, south)
    return Board(tuple(map(_KINDS.__getitem__, kinds)), tuple(episodes), cells, neighbours)


recent_board_from = cached_by_board(64)(board_from)
"""For a caller that will ask again, and so finds the board's walks and text worked out."""


def distinct_plans(
    plans: Bytes, exact_roll: NDArray[np.bool_] | bool
) -> tuple[list[bytes], Integers]:
    """Each plan once, after a byte for its rule of walking, and each row's place among them."""
    keyed = np.empty((len(plans), 1 + plans.shape[1]), np.int8)
    keyed[:, 0], keyed[:, 1:] = exact_roll, plans
    if (first := keyed[0].tobytes()) == keyed[-1].tobytes() and (keyed == keyed[0]).all():
        return [first], np.zeros(len(plans), np.int64)
    keys = keyed.view(f"V{keyed.shape[1]}").ravel().tolist()
    places = dict(zip(dict.fromkeys(keys), itertools.count()))
    note_batch(len(places))
    return list(places), np.fromiter(map(places.get, keys), np.int64, len(keys))


_Shape = tuple[tuple[Cell, ...], tuple[tuple[int, ...], ...]]  # the cells and their neighbours


def _grid(rows: int, columns: int, east: list[int], south: list[int]) -> _Shape:
    if columns < 1 or len(east) != rows * columns:
        raise _no_board()
    neighbours = tuple(
        (square - columns,) * (square >= columns and south[square - columns] != 0)
        + (square - 1,) * (east[square - 1] != 0)
        + (square + 1,) * (east[square] != 0)
        + (square + columns,) * (south[square] != 0)
        for square in range(len(east))
    )
    if any(east[columns - 1 :: columns] + south[-columns:]) or not all(neighbours):
        raise _no_board()
    return tuple(itertools.product(range(rows), range(columns))), neighbours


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
