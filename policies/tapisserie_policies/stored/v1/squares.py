"""What the features take from the board, worked out once for each square."""

from typing import Annotated, Any

import numpy as np

from tapisserie_env.board import Board, Kind
from tapisserie_env.jit.structs import Bytes, dtype_of, row_reader
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_policies.features.lookups import Lookups
from tapisserie_policies.features.route_lookup import route_fields
from tapisserie_policies.features.routes import DOG, LION, ZOOM
from tapisserie_policies.stored.columns import as_records
from tapisserie_policies.stored.v1.layout import Reach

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


def square_lookup(board: Board, exact_roll: bool) -> Bytes:
    """A row of `Square` for each square."""
    (routes, ways), size = route_fields(board, exact_roll), board.size
    kinds, turn, near = routes["kind"][:size], ways["to"], ways["near"]
    to_kind = ways["in_a_roll"].copy()
    to_kind[:, ONE_TURN_KINDS] = turn[:, [LION, DOG]]
    reach = np.column_stack(
        [to_kind[:, ONE_ROLL_KINDS + ONE_TURN_KINDS], near[:, LION], near[:, DOG]]
    )

    squares = np.zeros(size, SQUARE)
    squares["episode"], squares["to_kind"] = board.episodes, to_kind
    squares["is_kind"] = kinds[:, None] == np.arange(len(Kind))
    squares["reach"] = as_records(2 * (reach - reach.mean(axis=0)), SQUARE["reach"])
    for goal, first in (("place", 0), ("zoom", ZOOM)):
        squares[f"to_{goal}"] = turn[:, first : first + EPISODES]
        squares[f"near_{goal}"] = near[:, first : first + EPISODES]
    return squares.view(np.int8).reshape(size, -1)


SQUARE_LOOKUPS = Lookups(square_lookup)
