"""What a model that reads the graph is given: the compact view by field, and the boards."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.board import Board
from tapisserie_env.compact.layout import MAZE_FIELDS
from tapisserie_env.graphs import graph_of
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.layout import fields

BY_BOARD = ("passages", "walks")  # of one board that all rows share, or of one for each row
OWN_RUN = 8  # rows on one board, from which it is quicker to run them by themselves
MIXED_ROWS = 16  # the walks of more boards than this outgrow the cache


def graph_inputs(observations: Floats, masks: Bytes, board: Board) -> dict[str, NDArray[Any]]:
    named, graph = fields(observations), graph_of(observations, board)
    return {
        **{name: named[name] for name in named.dtype.names if name not in MAZE_FIELDS},
        "action_mask": masks,
        "kinds": graph.kinds,
        "episodes": graph.episodes,
        **{name: graph.once_if_shared(name) for name in BY_BOARD},
    }


def runs_by_board(observations: Floats, board: Board, most: int) -> Iterator[Integers]:
    """Every row once, in groups of at most so many that are worth running together."""
    boards = graph_of(observations, board).board_of_row
    sizes = np.bincount(boards)
    groups = [(np.flatnonzero(boards == each), most) for each in np.flatnonzero(sizes >= OWN_RUN)]
    groups.append((np.flatnonzero(sizes[boards] < OWN_RUN), min(most, MIXED_ROWS)))
    for rows, step in groups:
        for start in range(0, len(rows), step):
            yield rows[start : start + step]
