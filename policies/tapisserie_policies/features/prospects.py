"""A board's prospects: from each square, the chance of stopping on each target.

A *target* is an episode's place, its zoom, or any square of another kind. Each has three horizons:
this turn, with cranes and the lion; any turn, with later ones discounted; and that without the
lion. They come from value iteration, and are facts of the board, with nothing learned. Policy
files read them, so they never change.
"""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.board import Board, Kind
from tapisserie_env.compact.layout import layout_shown
from tapisserie_env.compact.view import plans_in
from tapisserie_env.jit.decorators import entry
from tapisserie_env.jit.structs import Bytes, Floats, Integers, aligned_rows
from tapisserie_env.jit.vectors import greatest_adder
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import FACES
from tapisserie_env.layout import OBSERVATION, fields, offset_of, squares_shown
from tapisserie_policies.features.lookups import Lookups

# Episode e has the targets 2e and 2e + 1. The other kinds follow, with the start last.
FIRST_KIND, TARGETS, HORIZONS = 2 * EPISODES, 32, 3
PROSPECTS = TARGETS * HORIZONS
TARGET_OF_KIND = (FIRST_KIND + len(Kind) - Kind.EXCHANGE, 0, 1, *range(FIRST_KIND, FIRST_KIND + 8))
PATIENCE = 0.75  # what a turn's wait leaves of a chance
SWEEPS = 10
STEP = np.float32(1 / 255)  # they are kept as bytes, so that a batch's stay in the cache
# [turns lost, prospect]: what is left of a chance
_KEPT = (np.tile([0, PATIENCE, PATIENCE], TARGETS) ** np.arange(3)[:, None]).astype(np.float32)
_add_greatest = greatest_adder(PROSPECTS)


class Boards:
    """Those of a batch of observations of either view. Row i is on `tables[slots[i]]`."""

    def __init__(self, observations: NDArray[Any]) -> None:
        seen = _just_the_boards(observations)
        self.squares = squares_shown(seen)
        self.tables, self.slots = _LOOKUPS.of_observations(seen)
        self._named = self.tables.view(_layout(self.squares))[:, 0]

    def arrays(self, pawns: Integers) -> dict[str, NDArray[Any]]:
        """All that is small enough to give for each row. `pawns` is [row, seat]."""
        named, slots = self._named, self.slots
        reach = np.unpackbits(named["walks"][slots, pawns[:, 0]], axis=2, count=self.squares)
        return {
            "kinds": named["kinds"][slots].astype(np.int64),
            "episodes": named["episodes"][slots].astype(np.int64),
            "nearby": STEP * named["prospects"][slots[:, None], pawns],
            "reach": reach.astype(np.float32),
        }

    def prospects(self) -> Floats:
        """[board, square, prospect]: of the one board that all rows share, or of each row's."""
        is_shared = (self.slots == self.slots[0]).all()
        found: Floats = STEP * self._named["prospects"][self.slots[:1] if is_shared else self.slots]
        return found


def _just_the_boards(observations: NDArray[Any]) -> Bytes:
    """Standard observations in which the board and the rule of walking, at least, are right."""
    if (layout := layout_shown(observations)) is None:
        return observations
    seen = np.zeros((len(observations), OBSERVATION.itemsize), np.int8)
    seen[:, offset_of("exact_roll")] = fields(observations)["exact_roll"]
    return np.hstack([seen, plans_in(observations, layout)]) if layout.shape.own_maze else seen


@functools.cache
def _layout(squares: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("prospects", np.uint8, (squares, PROSPECTS)),
            ("walks", np.uint8, (squares, FACES, math.ceil(squares / 8))),
            ("kinds", np.int8, (squares,)),
            ("episodes", np.int8, (squares,)),
        ]
    )


def _work_out(board: Board, exact_roll: bool) -> Bytes:
    table, walks = np.zeros(1, _layout(board.size)), board.all_walk_ends(exact_roll)
    kinds, episodes = np.array(board.kinds), np.array(board.episodes)
    table["kinds"], table["episodes"], table["walks"] = kinds, episodes, np.packbits(walks, axis=2)

    targets = np.take(TARGET_OF_KIND, kinds) + 2 * episodes.clip(0)
    at_once = np.zeros((board.size, TARGETS, HORIZONS), np.float32)
    at_once[np.arange(board.size), targets] = 1
    at_once[kinds == Kind.LION.value, :, :2] = at_once.max(axis=0)[:, :2]
    turns_lost = 1 - (kinds == Kind.CRANE.value) + (kinds == Kind.WOLF.value)
    kept = _KEPT[turns_lost]

    rolls, ends = np.divmod(np.flatnonzero(walks), board.size)
    starts = rolls.searchsorted(np.arange(FACES * board.size + 1))
    first = at_once.reshape(board.size, PROSPECTS)
    stops, prospects = (aligned_rows(*first.shape, np.float32) for _ in range(2))
    stops[:] = first
    _iterate(starts, ends, first, kept, stops, prospects)
    table["prospects"] = np.rint(prospects / STEP)
    return table.view(np.int8)


@entry
def _iterate(
    starts: Integers,
    ends: Integers,
    at_once: Floats,
    kept: Floats,
    stops: Floats,
    prospects: Floats,
) -> None:
    """A square's prospects are the mean over the faces of the best stop that each allows."""
    for _ in range(SWEEPS):
        for square in range(len(prospects)):
            here = prospects[square]
            for lane in range(len(here)):  # of a length that is not fixed, or it would be unrolled
                here[lane] = 0
            for roll in range(FACES * square, FACES * (square + 1)):
                _add_greatest(stops, ends, starts[roll], starts[roll + 1], 1 / FACES, here)
            for lane in range(len(here)):
                stops[square, lane] = max(at_once[square, lane], kept[square, lane] * here[lane])


_LOOKUPS = Lookups(_work_out)
