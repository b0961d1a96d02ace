"""What the features take from the board, worked out once for each square."""

import functools
from typing import Annotated, Any

import numpy as np

from tapisserie_env.board import Board, Kind
from tapisserie_env.jit.structs import Bytes, dtype_of, row_reader
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import FACES
from tapisserie_policies.features.layout import Real
from tapisserie_policies.features.route_lookup import CACHED_BOARDS, route_fields
from tapisserie_policies.features.v2.layout import (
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
    next_to_lion: Annotated[Any, np.float32, FACES]  # the best `to` from where each roll may end
    next_to_dog: Annotated[Any, np.float32, FACES]


class Overview:
    """The board as a whole. It is stored in the row after the last square's."""

    place: Annotated[Any, np.int32, EPISODES]  # the square of each episode's
    zoom: Annotated[Any, np.int32, EPISODES]
    dog_to_place: Annotated[Any, np.float32, EPISODES]
    mean_lion: Real
    mean_dog: Real
    mean_exchange: Real


SQUARE, OVERVIEW = dtype_of(Square), dtype_of(Overview)
square_at, overview_at = row_reader(Square), row_reader(Overview)
EXCHANGE, DRAW, CRANE, LION, CROW, WOLF, DOG, TWO_DOGS = range(FIRST_KIND, IDLE)
"""The targets of the other kinds."""


@functools.lru_cache(maxsize=CACHED_BOARDS)
def square_lookup(board: Board, exact_roll: bool) -> Bytes:
    """A row of `Square` for each square, and then the `Overview`."""
    routes, size = route_fields(board, exact_roll), board.size
    rows = np.zeros((size + 1, SQUARE.itemsize), np.int8)
    squares, overview = rows.view(SQUARE)[:size, 0], rows[size, : OVERVIEW.itemsize].view(OVERVIEW)
    squares["kind"], squares["episode"] = board.kinds, board.episodes
    squares["target"] = targets = list(map(_target, board.kinds, board.episodes))

    is_target = np.equal.outer(targets, range(TARGETS))
    for name, by_square in {"to": "turn_prob", "near": "nearness"}.items():
        squares[name] = (routes[by_square][:size, :size, None] * is_target).max(axis=1)
    for square, face in np.ndindex(size, FACES):
        ends = list(board.walk_ends(square, face + 1, exact_roll))
        squares["faces"][square, face] = is_target[ends].any(axis=0)
        squares["next_to_lion"][square, face] = squares["to"][ends, LION].max()
        squares["next_to_dog"][square, face] = squares["to"][ends, DOG].max()
    common = [EXCHANGE, DRAW, CRANE, CROW, WOLF, TWO_DOGS]  # any one of several squares will do
    squares["to"][:, common] = squares["near"][:, common] = squares["faces"].mean(1)[:, common]
    squares["near"][:, [IDLE, SENT]] = 0
    _write_moves(squares)

    overview["place"], overview["zoom"] = routes["place"], routes["zoom"]
    overview["dog_to_place"] = squares["to"][is_target[:, DOG], :FIRST_ZOOM].max(0, initial=0)
    for name, target in {"lion": LION, "dog": DOG, "exchange": EXCHANGE}.items():
        overview[f"mean_{name}"] = squares["to"][:, target].mean()
    return rows


def _target(kind: Kind, episode: int) -> int:
    if kind in (Kind.PLACE, Kind.ZOOM):
        return episode + FIRST_ZOOM * (kind == Kind.ZOOM)
    return IDLE if kind == Kind.START else FIRST_KIND + kind - Kind.EXCHANGE


def _write_moves(squares: Any) -> None:
    moves, to, near = squares["move"], squares["to"], squares["near"]
    reach = np.column_stack(
        [to[:, [EXCHANGE, DRAW, CRANE, CROW, TWO_DOGS, LION, DOG]], near[:, [LION, DOG]]]
    )
    moves["bias"] = 1
    moves["reach"] = [tuple(row) for row in 3 * (reach - reach.mean(axis=0))]
    moves["to_any_place"] = to[:, :FIRST_ZOOM].mean(axis=1) * 3
    is_place = squares["kind"] == Kind.PLACE
    moves["to_own_zoom"][is_place] = to[is_place, FIRST_ZOOM + squares["episode"][is_place]]
