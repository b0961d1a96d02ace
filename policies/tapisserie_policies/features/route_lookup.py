"""A board's routes, as the scripted players read them."""

import math
from typing import Any

import numpy as np

from tapisserie_env.board import Board
from tapisserie_env.jit.structs import Bytes, aligned_rows
from tapisserie_policies.features.lookups import Lookups
from tapisserie_policies.features.routes import LANES, ROUTES, WAY, fill_in_routes

_SPARE = np.zeros(64, np.int8)


def work_out_routes(board: Board, exact_roll: bool) -> Bytes:
    """The bytes of a `Routes` and its ways."""
    row = np.zeros((1, ROUTES.itemsize + math.ceil(board.size * WAY.itemsize / 8) * 8), np.int8)
    routes = np.frombuffer(row, ROUTES, 1)[0]
    routes["squares"] = board.size
    routes["kind"][: board.size] = np.frombuffer(bytes(board.kinds), np.int8)
    routes["episode"][: board.size] = board.episodes
    walk_ends = np.concatenate([board.all_walk_ends(exact_roll).view(np.int8).ravel(), _SPARE])
    scratch = aligned_rows(2 * board.size, LANES, np.float64).reshape(2, -1, LANES)
    fill_in_routes(row, walk_ends, aligned_rows(board.size, LANES, np.float32), scratch)
    found: Bytes = row[0]
    return found


def route_fields(board: Board, exact_roll: bool) -> tuple[Any, Any]:
    """The same by field name: the `Routes`, and the ways by square."""
    row = work_out_routes(board, exact_roll)
    return np.frombuffer(row, ROUTES, 1)[0], np.frombuffer(row, WAY, board.size, ROUTES.itemsize)


ROUTE_LOOKUPS = Lookups(work_out_routes)
