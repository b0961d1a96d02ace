"""How the squares of a board lie to each other, for a pawn that plays to reach one."""

from typing import Annotated, Protocol

import numpy as np
from numba import float64, int64
from numpy.typing import NDArray

from tapisserie_env.jit.decorators import compiled, entry, inlined
from tapisserie_env.jit.intrinsics import lowest, on_stack, prefetch
from tapisserie_env.jit.structs import (
    CACHE_LINE,
    Bytes,
    Floats,
    Row,
    dtype_of,
    offset_in,
    row_reader,
    tail_reader,
)
from tapisserie_env.jit.vectors import flags_at, greatest_adder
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

LANES = 32  # targets that are worked out together
_KINDS = len(Kind)
_TARGET_KINDS = sum(1 << k for k in (Kind.PLACE, Kind.ZOOM, Kind.LION, Kind.DOG, Kind.TWO_DOGS))
_targets_buffer, _lanes_buffer = on_stack(int64, MAX_SQUARES + 1), on_stack(float64, LANES)
_add_greatest = greatest_adder(LANES)
Doubles = NDArray[np.float64]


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
_KIND_AT, *_others = (offset_in(ROUTES, n) for n in ("kind", "to_lion", "to_dog", "to_exchange"))
_BY_SQUARE_AT = tuple(_others)
_BEYOND_AT, _WAY_BYTES = ROUTES.itemsize + offset_in(WAY, "beyond"), WAY.itemsize


@inlined
def fetch_routes(all_routes: Bytes, slot: int, squares: int) -> None:
    """Start loading what every decision reads."""
    for byte in range(0, _KIND_AT + squares + CACHE_LINE, CACHE_LINE):
        prefetch(all_routes, slot, byte)
    for first in _BY_SQUARE_AT:
        for byte in range(0, 4 * squares + CACHE_LINE, CACHE_LINE):
            prefetch(all_routes, slot, first + byte)


@inlined
def fetch_way(all_routes: Bytes, slot: int, square: int) -> None:
    """Start loading what a move to that square is judged by: from `beyond` to its first ends."""
    for line in range(4):
        prefetch(all_routes, slot, _BEYOND_AT + _WAY_BYTES * square + CACHE_LINE * line)


@entry
def fill_in_routes(row: Bytes, walk_ends: Bytes, worth: Floats, scratch: Doubles) -> None:
    """By value iteration, in routes whose squares are written.

    `walk_ends` is flat, with a word to spare. `worth` is [square, lane], and `scratch` two such.
    """
    routes, targets, count = routes_at(row, 0), _targets_buffer(), 0
    for square in range(routes.squares):
        _list_ends(routes, walk_ends, square)
        kind = routes.kind[square]
        if kind == Kind.PLACE.value:
            routes.place[routes.episode[square]] = square
        elif kind == Kind.ZOOM.value:
            routes.zoom[routes.episode[square]] = square
        elif kind == Kind.DOG.value:
            routes.dog = square
        targets[count], count = square, count + (_TARGET_KINDS >> kind & 1)
    arrives, offers = scratch[0], scratch[1]
    for first in range(0, count, LANES):
        for lane in range(LANES):  # the last target fills the lanes that are left
            target = targets[min(first + lane, count - 1)]
            is_for_lions = routes.kind[target] != Kind.LION.value
            for square in range(routes.squares):
                is_lion = routes.kind[square] == Kind.LION.value
                arrives[square, lane] = (square == target) | is_lion & is_for_lions
        for patience in (0.0, PATIENCE):
            _iterate(routes, patience, arrives, worth, offers)
            for lane in range(min(LANES, count - first)):
                goal = _goal_at(routes, targets[first + lane])
                for square in range(routes.squares):
                    way = way_from(routes, square)
                    found = way.near if patience else way.to
                    found[goal] = max(found[goal], worth[square, lane])
    for square in range(routes.squares):
        way = way_from(routes, square)
        for episode in range(EPISODES):
            way.beyond[episode] = way.near[episode] * (routes.place[episode] != square)
            way.beyond[ZOOM + episode] = way.near[ZOOM + episode] * (routes.zoom[episode] != square)
        routes.to_lion[square], routes.to_dog[square] = way.to[LION], way.to[DOG]
        routes.to_exchange[square] = way.in_a_roll[Kind.EXCHANGE.value]


@compiled
def _list_ends(routes: Routes, walk_ends: Bytes, square: int) -> None:
    way, at = way_from(routes, square), 0
    for face in range(FACES):
        kinds = 0
        for start in range(0, routes.squares, 64):
            flags = flags_at(walk_ends, (square * FACES + face) * routes.squares + start)
            while flags:
                end, flags = start + lowest(flags), flags & flags - 1
                if end < routes.squares:
                    way.ends[at], at, kinds = end, at + 1, kinds | 1 << routes.kind[end]
        way.end_count[face] = at - way.first_end[face]
        while at % RUN:
            way.ends[at], at = way.ends[at - 1], at + 1
        way.first_end[face + 1] = at
        for kind in range(_KINDS):
            way.in_a_roll[kind] += np.float32(1 / FACES) * np.float32(kinds >> kind & 1)


@compiled
def _iterate(
    routes: Routes, patience: float, arrives: Doubles, worth: Floats, offers: Doubles
) -> None:
    """`offers` is what one face of the die is worth if it ends on a square."""
    lanes, mean = worth.shape[1], _lanes_buffer()
    for square in range(routes.squares):
        for lane in range(lanes):
            worth[square, lane], offers[square, lane] = 0, arrives[square, lane] / FACES
    is_settled = False
    for sweep in range(SWEEPS):
        is_last, is_settled = is_settled or sweep == SWEEPS - 1, True
        for square in range(routes.squares):
            kind, way = routes.kind[square], way_from(routes, square)
            kept = patience * patience if kind == Kind.WOLF.value else patience
            kept = 1.0 if kind == Kind.CRANE.value else kept
            if not (kept or is_last):  # no other square's worth depends on this one's
                continue
            for lane in range(LANES):
                mean[lane] = 0
            for face in range(FACES):
                first = way.first_end[face]
                _add_greatest(offers, way.ends, first, first + way.end_count[face], 1, mean)
            for lane in range(lanes):
                new = np.float32(mean[lane])
                is_settled &= new == worth[square, lane]
                worth[square, lane] = new
                offers[square, lane] = (1.0 if arrives[square, lane] else kept * new) / FACES
        if is_last or (is_settled and patience):
            return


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
