"""A maze as the bytes that a game and its observations carry: `kernel/state.py` has the layout."""

import functools
import itertools

import numpy as np

from tapisserie_env.board.labels import LABELS, REQUIRED_SQUARES
from tapisserie_env.board.labyrinth import Board
from tapisserie_env.kernel.state import PLAN_FIELDS, PLAN_HEAD, Kind
from tapisserie_env.utils.errors import InputError

_KINDS = tuple(Kind)
_REQUIRED = sorted(REQUIRED_SQUARES.values())


def plan_bytes(squares: int) -> int:
    return PLAN_HEAD + PLAN_FIELDS * squares


def plan_of(board: Board) -> bytes:
    """Of a board that fills its grid."""
    squares = [
        (
            board.kinds[square],
            board.episodes[square],
            square + 1 in own,
            square + board.columns in own,
        )
        for square, own in enumerate(board.neighbours)
    ]
    return bytes([board.rows, board.columns]) + np.array(squares, np.int8).tobytes()


def board_from(plan: bytes) -> Board:
    """The bytes may come from anyone, and compiled code will trust the board."""
    rows, columns, *numbers = np.frombuffer(plan, np.int8).tolist()
    kinds, episodes, east, south = (numbers[field::PLAN_FIELDS] for field in range(PLAN_FIELDS))
    size, labels = len(kinds), list(zip(kinds, episodes, strict=True))
    if (
        columns < 2
        or size != rows * columns
        or any(east[columns - 1 :: columns] + south[-columns:])
    ):
        raise _no_maze()
    neighbours = tuple(
        (square - columns,) * (square >= columns and south[square - columns] != 0)
        + (square - 1,) * (east[square - 1] != 0)
        + (square + 1,) * (east[square] != 0)
        + (square + columns,) * (south[square] != 0)
        for square in range(size)
    )
    required = sorted(label for label in labels if label[0] <= Kind.ZOOM)
    if not (all(neighbours) and LABELS.keys() >= set(labels) and required == _REQUIRED):
        raise _no_maze()
    cells = tuple(itertools.product(range(rows), range(columns)))
    return Board(tuple(map(_KINDS.__getitem__, kinds)), tuple(episodes), cells, neighbours)


recent_board_from = functools.lru_cache(maxsize=128)(board_from)
"""For a caller that will ask again, and so finds the board's walks and text worked out."""


def _no_maze() -> InputError:
    return InputError("the end of this observation is not a maze: pass it as the env gave it")
