"""A board's routes, for scripted players and for a network's features."""

import functools
from typing import Any

from tapisserie_env.board import Board, Kind
from tapisserie_env.core.games import aligned_rows
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.kernel.state import FACES
from tapisserie_policies.features.routes import ROUTES, fill_in_probs

CACHED_BOARDS = 128  # a league's boards under both rules of walking; each takes 0.7 MB


@functools.lru_cache(maxsize=CACHED_BOARDS)
def route_lookup(board: Board, exact_roll: bool) -> Bytes:
    """One row of `Routes`, as compiled code takes it."""
    lookup = aligned_rows(1, ROUTES.itemsize)
    routes = lookup.view(ROUTES)[0, 0]
    routes["squares"] = board.size
    routes["kind"][: board.size] = board.kinds
    routes["episode"][: board.size] = board.episodes
    for square, (kind, episode) in enumerate(zip(board.kinds, board.episodes, strict=True)):
        if kind in (Kind.PLACE, Kind.ZOOM):
            routes[kind.name.lower()][episode] = square
        if kind == Kind.DOG:
            routes["dog"] = square
        for face in range(FACES):
            ends = board.walk_ends(square, face + 1, exact_roll)
            routes["end_count"][square, face] = len(ends)
            routes["ends"][square, face, : len(ends)] = ends
            routes["roll_prob"][square, list({board.kinds[end] for end in ends})] += 1 / FACES
    fill_in_probs(lookup)
    return lookup


def route_fields(board: Board, exact_roll: bool) -> Any:
    """The same by field name."""
    return route_lookup(board, exact_roll).view(ROUTES)[0, 0]
