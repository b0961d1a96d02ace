"""A board's routes, as the scripted players read them."""

import math
from typing import Any

import numpy as np

from tapisserie_env.board import Board, Kind
from tapisserie_env.jit.structs import Bytes
from tapisserie_policies.features.lookups import Lookups
from tapisserie_policies.features.routes import ROUTES, WAY, fill_in_routes

_IS_TARGET = np.isin(list(Kind), [Kind.PLACE, Kind.ZOOM, Kind.LION, Kind.DOG, Kind.TWO_DOGS])
_VECTOR = 32  # lanes; a loop over a multiple of this has no slow remainder


def work_out_routes(board: Board, exact_roll: bool) -> Bytes:
    """The bytes of a `Routes` and its ways."""
    row = np.zeros((1, ROUTES.itemsize + math.ceil(board.size * WAY.itemsize / 8) * 8), np.int8)
    routes, kinds, episodes = row[0, : ROUTES.itemsize].view(ROUTES)[0], *_labels(board)
    routes["squares"] = board.size
    routes["kind"][: board.size], routes["episode"][: board.size] = kinds, episodes
    for kind in (Kind.PLACE, Kind.ZOOM):
        squares = np.flatnonzero(kinds == kind.value)
        routes[kind.name.lower()][episodes[squares]] = squares
    routes["dog"] = np.flatnonzero(kinds == Kind.DOG.value).max(initial=0)
    targets = np.flatnonzero(_IS_TARGET[kinds])
    lanes = math.ceil(2 * len(targets) / _VECTOR) * _VECTOR
    scratch = np.zeros((board.size, lanes), np.float32), np.zeros((board.size + 2, lanes))
    fill_in_routes(row, board.all_walk_ends(exact_roll), targets, *scratch)
    found: Bytes = row[0]
    return found


def route_fields(board: Board, exact_roll: bool) -> tuple[Any, Any]:
    """The same by field name: the `Routes`, and the ways by square."""
    row = work_out_routes(board, exact_roll)
    return np.frombuffer(row, ROUTES, 1)[0], np.frombuffer(row, WAY, board.size, ROUTES.itemsize)


def _labels(board: Board) -> tuple[Any, Any]:
    return np.frombuffer(bytes(board.kinds), np.int8), np.array(board.episodes)


ROUTE_LOOKUPS = Lookups(work_out_routes)
