"""What the features take from the board, worked out once for each square."""

import functools
from typing import Annotated, Any

import numpy as np

from tapisserie_env.board import Board, Kind
from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.structs import Bytes, dtype_of, row_reader
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.observation_layout import SQUARE_BASE, OpenTable
from tapisserie_policies.features.layout import Reach
from tapisserie_policies.features.route_lookup import CACHED_BOARDS, route_fields

ONE_ROLL_KINDS = [Kind.EXCHANGE, Kind.DRAW, Kind.CRANE, Kind.CROW, Kind.TWO_DOGS]
ONE_TURN_KINDS = [Kind.LION, Kind.DOG]


class Square:
    episode: Annotated[int, np.int32]  # -1 where it has none
    is_kind: Annotated[Any, np.float32, len(Kind)]
    to_kind: Annotated[Any, np.float32, len(Kind)]  # in a roll, or for ONE_TURN_KINDS in a turn
    reach: Annotated[Reach, dtype_of(Reach)]
    to_place: Annotated[Any, np.float32, EPISODES]  # the probability within a turn
    to_zoom: Annotated[Any, np.float32, EPISODES]
    near_place: Annotated[Any, np.float32, EPISODES]  # falls with the turns that it takes
    near_zoom: Annotated[Any, np.float32, EPISODES]


SQUARE = dtype_of(Square)
square_at = row_reader(Square)


@functools.lru_cache(maxsize=CACHED_BOARDS)
def square_lookup(board: Board, exact_roll: bool) -> Bytes:
    """A row of `Square` for each square."""
    routes, size, kinds = route_fields(board, exact_roll), board.size, np.array(board.kinds)
    turn, near = routes["turn_prob"][:size, :size], routes["nearness"][:size, :size]
    to_kind = routes["roll_prob"][:size].copy()
    to_kind[:, ONE_TURN_KINDS] = routes["kind_prob"][:size, ONE_TURN_KINDS]
    near_kinds = [near.max(axis=1, where=kinds == kind, initial=0) for kind in ONE_TURN_KINDS]
    reach = np.column_stack([to_kind[:, ONE_ROLL_KINDS + ONE_TURN_KINDS], *near_kinds])

    squares = np.zeros(size, SQUARE)
    squares["episode"], squares["to_kind"] = board.episodes, to_kind
    squares["is_kind"] = kinds[:, None] == np.arange(len(Kind))
    squares["reach"] = [tuple(row) for row in 2 * (reach - reach.mean(axis=0))]
    for goal in ("place", "zoom"):
        squares[f"to_{goal}"] = turn[:, routes[goal]]
        squares[f"near_{goal}"] = near[:, routes[goal]]
    return squares.view(np.int8).reshape(size, -1)


@compiled
def pawn_square(seen: OpenTable, seat: int, squares: int) -> int:
    """On the board, whatever bytes a caller passed as an observation."""
    return min(max(SQUARE_BASE * seen.square[seat, 0] + seen.square[seat, 1], 0), squares - 1)
