"""What the features take from the board, worked out once for each square."""

from typing import Annotated, Any

import numpy as np

from tapisserie_env.board import Board, Kind
from tapisserie_env.jit.decorators import inlined
from tapisserie_env.jit.intrinsics import prefetch
from tapisserie_env.jit.structs import CACHE_LINE, Bytes, dtype_of, row_reader
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import FACES
from tapisserie_policies.features import routes as route_goals
from tapisserie_policies.features.lookups import Lookups
from tapisserie_policies.features.route_lookup import route_fields
from tapisserie_policies.stored.columns import Real, as_records
from tapisserie_policies.stored.v2.layout import (
    FIRST_KIND,
    FIRST_ZOOM,
    IDLE,
    SENT,
    TARGETS,
    Move,
)


class Square:
    kind: Annotated[int, np.int32]
    episode: Annotated[int, np.int32]  # -1 where it has none
    target: Annotated[int, np.int32]
    move: Annotated[Move, dtype_of(Move)]
    faces: Annotated[Any, np.int8, FACES, TARGETS]  # which targets each roll allows
    to: Annotated[Any, np.float32, TARGETS]  # the probability of landing there within a turn
    near: Annotated[Any, np.float32, TARGETS]  # falls with the turns that it takes


class Overview:
    """The board as a whole. It is stored in the row after the last square's."""

    place: Annotated[Any, np.int32, EPISODES]  # the square of each episode's
    zoom: Annotated[Any, np.int32, EPISODES]
    dog_to_place: Annotated[Any, np.float32, EPISODES]
    mean_lion: Real
    mean_dog: Real
    mean_exchange: Real


SQUARE, OVERVIEW = dtype_of(Square), dtype_of(Overview)
_SQUARE_BYTES = SQUARE.itemsize
square_at, overview_at = row_reader(Square), row_reader(Overview)
EXCHANGE, DRAW, CRANE, LION, CROW, WOLF, DOG, TWO_DOGS = range(FIRST_KIND, IDLE)
"""The targets of the other kinds."""
_FIRST_TARGET = np.array([IDLE, 0, FIRST_ZOOM, *range(FIRST_KIND, IDLE)])  # by kind


@inlined
def prefetch_square(squares: Bytes, square: int) -> None:
    """The lookups of many mazes do not fit a core's cache, so they are asked for early."""
    for byte in range(0, _SQUARE_BYTES + CACHE_LINE, CACHE_LINE):
        prefetch(squares, square, byte)


def square_lookup(board: Board, exact_roll: bool) -> Bytes:
    """A row of `Square` for each square, and then the `Overview`."""
    (routes, ways), size = route_fields(board, exact_roll), board.size
    rows = np.zeros((size + 1, SQUARE.itemsize), np.int8)
    squares, overview = rows.view(SQUARE)[:size, 0], rows[size, : OVERVIEW.itemsize].view(OVERVIEW)
    squares["kind"], squares["episode"] = routes["kind"][:size], routes["episode"][:size]
    squares["target"] = _FIRST_TARGET[squares["kind"]] + squares["episode"].clip(0)

    is_target, ends = (
        squares["target"][:, None] == np.arange(TARGETS),
        board.all_walk_ends(exact_roll),
    )
    for name in ("to", "near"):
        squares[name][:, :FIRST_KIND] = ways[name][:, :FIRST_KIND]
        squares[name][:, [LION, DOG]] = ways[name][:, [route_goals.LION, route_goals.DOG]]
    by_end = np.flatnonzero(ends) % size  # of each square's faces in turn
    firsts = np.append(0, ways["end_count"].cumsum(dtype=np.intp)[:-1])
    faces = np.bitwise_or.reduceat(1 << squares["target"].astype("<u4")[by_end], firsts)
    squares["faces"] = np.unpackbits(faces.view(np.uint8), bitorder="little").reshape(
        size, FACES, -1
    )
    common = [EXCHANGE, DRAW, CRANE, CROW, WOLF, TWO_DOGS]  # any one of several squares will do
    squares["to"][:, common] = squares["near"][:, common] = squares["faces"].mean(1)[:, common]
    squares["near"][:, [IDLE, SENT]] = 0
    _write_moves(squares)

    overview["place"], overview["zoom"] = routes["place"], routes["zoom"]
    overview["dog_to_place"] = squares["to"][is_target[:, DOG], :FIRST_ZOOM].max(0, initial=0)
    for name, target in {"lion": LION, "dog": DOG, "exchange": EXCHANGE}.items():
        overview[f"mean_{name}"] = squares["to"][:, target].mean()
    return rows


SQUARE_LOOKUPS = Lookups(square_lookup)


def _write_moves(squares: Any) -> None:
    moves, to, near = squares["move"], squares["to"], squares["near"]
    reach = np.column_stack(
        [to[:, [EXCHANGE, DRAW, CRANE, CROW, TWO_DOGS, LION, DOG]], near[:, [LION, DOG]]]
    )
    moves["bias"] = 1
    moves["reach"] = as_records(3 * (reach - reach.mean(axis=0)), moves.dtype["reach"])
    moves["to_any_place"] = to[:, :FIRST_ZOOM].mean(axis=1) * 3
    is_place = squares["kind"] == Kind.PLACE
    moves["to_own_zoom"][is_place] = to[is_place, FIRST_ZOOM + squares["episode"][is_place]]
