"""How the squares of a board lie to each other, for a pawn that plays to reach one."""

from typing import Annotated, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.jit.decorators import compiled, entry, inlined
from tapisserie_env.jit.structs import (
    Bytes,
    Floats,
    Integers,
    Row,
    dtype_of,
    row_reader,
    tail_reader,
)
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.observation_layout import SQUARE_BASE, OpenTable
from tapisserie_env.kernel.state import FACES, MAX_SQUARES, Kind

PATIENCE = 0.7  # what a turn's wait leaves of a square's worth, in `Way.near`
SWEEPS = 24  # PATIENCE to this power is negligible

# A goal is an episode's place, its zoom, or the easiest square of a rare kind.
ZOOM = EPISODES
LION, DOG, TWO_DOGS, GOALS = range(2 * EPISODES, 2 * EPISODES + 4)
GOAL_LANES = 24  # the places and zooms, in whole vectors

RUN = 8  # a face's ends repeat up to a multiple of this, so that loops over them seldom branch
_MOST_ENDS = 8 + 16 + 24 + 40 + 64 + 88  # by face, on an open grid where a pawn may stop short


class Reals(Protocol):
    """A field of floats."""

    def __getitem__(self, index: int | tuple[int, int]) -> float: ...
    def __setitem__(self, index: int | tuple[int, int], value: float | np.float32) -> None: ...


class Routes:
    """A board's lookups. A `Way` for each square follows it."""

    squares: Annotated[int, np.int64]
    place: Annotated[Row, np.int64, EPISODES]  # the square of each episode's place
    zoom: Annotated[Row, np.int64, EPISODES]
    dog: Annotated[int, np.int64]  # the square of a dog, if there is one
    kind: Annotated[Row, np.int8, MAX_SQUARES]
    episode: Annotated[Row, np.int8, MAX_SQUARES]
    # Three numbers of each `Way` again, side by side for a loop over all squares.
    to_lion: Annotated[Reals, np.float32, MAX_SQUARES]
    to_dog: Annotated[Reals, np.float32, MAX_SQUARES]
    to_exchange: Annotated[Reals, np.float32, MAX_SQUARES]


class Way:
    """From one square. Probabilities allow for cranes and lions."""

    to: Annotated[Reals, np.float32, GOALS]  # the probability of a goal within a turn
    near: Annotated[Reals, np.float32, GOALS]  # PATIENCE ** turns waited
    beyond: Annotated[Reals, np.float32, GOAL_LANES]  # `near` of places and zooms, 0 for this one
    in_a_roll: Annotated[Reals, np.float32, len(Kind)]  # the probability of each kind
    first_end: Annotated[Row, np.uint8, FACES + 1]  # where each face's begin
    end_count: Annotated[Row, np.uint8, FACES]
    ends: Annotated[Row, np.uint8, _MOST_ENDS]


ROUTES, WAY = dtype_of(Routes), dtype_of(Way)
routes_at, way_from = row_reader(Routes), tail_reader(Routes, Way)


@entry
def fill_in_routes(
    row: Bytes,
    walk_ends: NDArray[np.bool_],
    targets: Integers,
    worth: Floats,
    offers: NDArray[np.float64],
) -> None:
    """By value iteration, in routes whose squares are written.

    `worth` [square, lane] has each of the `targets` within a turn, and then its nearness.
    `offers` is as wide, with two more rows. Both are scratch space, and start as zeros.
    """
    routes = routes_at(row, 0)
    for square in range(routes.squares):
        _list_ends(routes, walk_ends[square], way_from(routes, square))
        _offer(routes, square, targets, worth[square], offers[square])
    best, mean = offers[routes.squares], offers[routes.squares + 1]
    for _ in range(SWEEPS):
        for square in range(routes.squares):
            _roll(way_from(routes, square), offers, best, mean)
            for lane in range(len(mean)):
                worth[square, lane] = mean[lane]
            _offer(routes, square, targets, worth[square], offers[square])
    for square in range(routes.squares):
        way = way_from(routes, square)
        for lane in range(len(targets)):
            goal = _goal_at(routes, targets[lane])
            way.to[goal] = max(way.to[goal], worth[square, lane])
            way.near[goal] = max(way.near[goal], worth[square, len(targets) + lane])
        for episode in range(EPISODES):
            way.beyond[episode] = way.near[episode] * (routes.place[episode] != square)
            way.beyond[ZOOM + episode] = way.near[ZOOM + episode] * (routes.zoom[episode] != square)
        routes.to_lion[square], routes.to_dog[square] = way.to[LION], way.to[DOG]
        routes.to_exchange[square] = way.in_a_roll[Kind.EXCHANGE.value]


@compiled
def _list_ends(routes: Routes, walk_ends: Any, way: Way) -> None:
    at = 0
    for face in range(FACES):
        kinds = 0
        for end in range(routes.squares):
            if walk_ends[face, end]:
                way.ends[at], at, kinds = end, at + 1, kinds | 1 << routes.kind[end]
        way.end_count[face] = at - way.first_end[face]
        while at % RUN:
            way.ends[at], at = way.ends[at - 1], at + 1
        way.first_end[face + 1] = at
        for kind in range(len(way.in_a_roll)):  # type: ignore[arg-type]
            way.in_a_roll[kind] += np.float32((kinds >> kind & 1) / FACES)


@inlined
def _offer(routes: Routes, square: int, targets: Integers, worth: Floats, out: Any) -> None:
    """What one face of the die is worth if it ends on this square."""
    kind, count = routes.kind[square], len(targets)
    wait = PATIENCE * PATIENCE if kind == Kind.WOLF.value else PATIENCE
    again = kind == Kind.CRANE.value
    for lane in range(count):
        is_lion_for_it = (kind == Kind.LION.value) & (routes.kind[targets[lane]] != kind)
        is_there = (square == targets[lane]) | is_lion_for_it
        out[lane] = (1.0 if is_there else 1.0 * again * worth[lane]) / FACES
        out[count + lane] = (
            1.0 if is_there else (1.0 if again else wait) * worth[count + lane]
        ) / FACES


@inlined
def _roll(way: Way, offers: Any, best: Any, mean: Any) -> None:
    for lane in range(len(mean)):
        mean[lane] = 0.0
    for face in range(FACES):
        for lane in range(len(best)):
            best[lane] = 0.0
        first = way.first_end[face]
        for at in range(first, first + way.end_count[face], 4):
            a, b = offers[way.ends[at]], offers[way.ends[at + 1]]
            c, d = offers[way.ends[at + 2]], offers[way.ends[at + 3]]
            for lane in range(len(best)):
                best[lane] = max(max(best[lane], max(a[lane], b[lane])), max(c[lane], d[lane]))
        for lane in range(len(mean)):
            mean[lane] += best[lane]


@compiled
def _goal_at(routes: Routes, square: int) -> int:
    kind = routes.kind[square]
    if kind == Kind.PLACE.value or kind == Kind.ZOOM.value:
        return routes.episode[square] + ZOOM * (kind == Kind.ZOOM.value)
    return LION if kind == Kind.LION.value else DOG if kind == Kind.DOG.value else TWO_DOGS


@compiled
def pawn_square(seen: OpenTable, seat: int, squares: int) -> int:
    """On the board, whatever bytes a caller passed as an observation."""
    return min(max(SQUARE_BASE * seen.square[seat, 0] + seen.square[seat, 1], 0), squares - 1)
