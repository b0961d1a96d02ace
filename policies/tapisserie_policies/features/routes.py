"""How the squares of a board lie to each other, for a pawn that plays to reach one."""

from typing import Annotated, Any, Protocol

import numpy as np

from tapisserie_env.jit.decorators import compiled, entry
from tapisserie_env.jit.structs import Bytes, Grid, Row, dtype_of, row_reader
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import FACES, MAX_SQUARES, Kind

MAX_ENDS = 84  # squares within six steps, on an open grid
PATIENCE = 0.7  # what a turn's wait leaves of a square's worth, in `nearness`
SWEEPS = 24  # PATIENCE to this power is negligible


class Reals(Protocol):
    """A field of floats."""

    def __getitem__(self, index: int | tuple[int, int]) -> float: ...
    def __setitem__(self, index: int | tuple[int, int], value: float | np.float32) -> None: ...


class Routes:
    """A board's lookups. Probabilities go by start and target, and allow for cranes and lions."""

    squares: Annotated[int, np.int64]
    kind: Annotated[Row, np.int64, MAX_SQUARES]
    episode: Annotated[Row, np.int64, MAX_SQUARES]
    place: Annotated[Row, np.int64, EPISODES]  # the square of each episode's place
    zoom: Annotated[Row, np.int64, EPISODES]
    dog: Annotated[int, np.int64]  # the square of a dog, if there is one
    end_count: Annotated[Grid, np.uint8, MAX_SQUARES, FACES]
    ends: Annotated[Any, np.uint8, MAX_SQUARES, FACES, MAX_ENDS]
    roll_prob: Annotated[Reals, np.float32, MAX_SQUARES, len(Kind)]  # of a kind, in one roll
    turn_prob: Annotated[Reals, np.float32, MAX_SQUARES, MAX_SQUARES]  # of a square, in one turn
    nearness: Annotated[Reals, np.float32, MAX_SQUARES, MAX_SQUARES]  # PATIENCE ** turns waited
    kind_prob: Annotated[Reals, np.float32, MAX_SQUARES, len(Kind)]  # `turn_prob` of the likeliest


ROUTES = dtype_of(Routes)
routes_at = row_reader(Routes)


@entry
def fill_in_probs(routes_array: Bytes) -> None:
    """Fill in the probabilities of routes whose board and walks are written, by value iteration."""
    routes = routes_at(routes_array, 0)
    for target in range(routes.squares):
        for _ in range(SWEEPS):
            for start in range(routes.squares):
                routes.turn_prob[start, target] = _roll(
                    routes, routes.turn_prob, 0.0, start, target
                )
                routes.nearness[start, target] = _roll(
                    routes, routes.nearness, PATIENCE, start, target
                )
        for start in range(routes.squares):
            kind = routes.kind[target]
            probs = routes.turn_prob[start, target]
            routes.kind_prob[start, kind] = max(routes.kind_prob[start, kind], probs)


@compiled
def _roll(routes: Routes, worth: Reals, patience: float, start: int, target: int) -> float:
    mean = 0.0
    for face in range(FACES):
        best = 0.0
        for index in range(routes.end_count[start, face]):
            end = routes.ends[start, face, index]
            kind = routes.kind[end]
            if end == target or (kind == Kind.LION.value and routes.kind[target] != kind):
                best = 1.0
            elif kind == Kind.CRANE.value:
                best = max(best, worth[end, target])
            else:
                wait = patience * patience if kind == Kind.WOLF.value else patience
                best = max(best, wait * worth[end, target])
        mean += best / FACES
    return mean
