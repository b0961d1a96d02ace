"""Seeded random boards on which no episode is much easier to reach than another."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tapisserie_env.board.generator import (
    TEST_SEEDS,
    TRAINING_SEEDS,
    at_least,
    check_maze_size,
    maze_plan,
)
from tapisserie_env.board.labyrinth import Board, load_board
from tapisserie_env.board.plans import board_from, recent_board_from
from tapisserie_env.compact.layout import layout_shown
from tapisserie_env.compact.view import shows_board, standard_of, with_plan
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.layout import fields, plan_width
from tapisserie_env.options import make_options
from tapisserie_env.utils.errors import InputError

__all__ = [
    "TEST_SEEDS",
    "TRAINING_SEEDS",
    "Fairness",
    "board_of",
    "generate_board",
    "measure_fairness",
    "with_board",
]


class Fairness(NamedTuple):
    """How far a board's episodes differ. Generated boards stay within (2, 1.2).

    An episode's journey is the fewest steps from the start to its place and on to its zoom. Its
    remoteness is the mean distance from all squares to those two, which counts later in a game.
    """

    journey_gap: int  #: the longest journey less the shortest
    remoteness_ratio: float  #: the greatest remoteness over the least


def measure_fairness(board: Board) -> Fairness:
    """Compare the easiest episode to reach with the hardest, on any board."""
    squares = {board.label(square): square for square in range(board.size)}
    journeys, remoteness = [], []
    for episode in range(EPISODES):
        place, zoom = squares[f"P{episode:02}"], squares[f"Z{episode:02}"]
        from_place = board.distances(place)
        journeys.append(from_place[board.start] + from_place[zoom])
        remoteness.append(sum(from_place) + sum(board.distances(zoom)))
    return Fairness(max(journeys) - min(journeys), max(remoteness) / min(remoteness))


def generate_board(seed: int, rows: int = 9, columns: int = 9) -> Board:
    """Make a fair maze with loops and no dead end, and the start in the centre.

    The same arguments give the same board in any process and any version of Python.
    """
    return board_from(maze_plan(at_least(seed, "seed", 0), *check_maze_size(rows, columns)))


def board_of(observation: ArrayLike) -> Board:
    """The board of one observation or state. One that shows none is of the built-in board."""
    row = standard_of(observation)
    if row.ndim != 1:
        raise InputError(f"expected one observation, not an array of shape {row.shape}")
    if shown := plan_width(len(row)):
        return recent_board_from(row[-shown:].tobytes())
    fields(row)  # refuses what is no observation
    return load_board()


def with_board(observations: ArrayLike, board: Board) -> NDArray[Any]:
    """Observations of `board` that were stored before 0.4.0, as the env gives them now."""
    given = np.asarray(observations)
    rows = given.reshape(-1, given.shape[-1])
    if shows_board(rows):
        return given
    if (layout := layout_shown(rows)) and (squares := layout.shape.squares) != board.size:
        raise InputError(f"these observations have {squares} squares, and the board {board.size}")
    shown = with_plan(rows, make_options(board=board).own_plan)
    return shown.reshape(*given.shape[:-1], shown.shape[1])
