"""A board's prospects: from each square, the chance of stopping on each target.

A *target* is an episode's place, its zoom, or any square of another kind. Each has three horizons:
this turn, with cranes and the lion; any turn, with later ones discounted; and that without the
lion. They come from value iteration, and are facts of the board, with nothing learned. Policy
files read them, so they never change.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.board import Board, Kind
from tapisserie_env.jit.decorators import entry, inlined
from tapisserie_env.jit.structs import Bytes, Floats, Integers, aligned_rows
from tapisserie_env.jit.vectors import greatest_adder
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import FACES
from tapisserie_env.layout import squares_shown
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
_KIND_OF_TARGET = np.r_[[Kind.PLACE, Kind.ZOOM] * EPISODES, Kind.EXCHANGE : len(Kind), 0, 0]
_add_greatest = greatest_adder(PROSPECTS)


Table = NDArray[np.uint8]


class Shelved(NamedTuple):
    """Row i of a batch is on `tables[slots[i]]`. `words` are the same tables."""

    tables: Table
    words: Integers
    slots: Integers


class Planned(NamedTuple):
    """One board's table, for compiled code. Each part is flat."""

    prospects: Table  # [square, prospect]
    walks: Integers  # [square, face, word]: a bit for each end
    usual: Table  # [prospect]: the mean over the squares
    onward: Table  # [episode, 2]: from its place, the first two prospects of its zoom
    targets: Table  # [square]


@inlined
def planned(boards: Shelved, row: int, squares: int) -> Planned:
    table, words = boards.tables[boards.slots[row]], boards.words[boards.slots[row]]
    walks = PROSPECTS * squares
    usual = walks + 8 * squares * FACES * ((squares + 63) // 64)
    onward, targets = usual + PROSPECTS, usual + PROSPECTS + 2 * EPISODES
    return Planned(
        table,
        words[walks // 8 :],
        table[usual:],
        table[onward:],
        table[targets : targets + squares],
    )


class Boards:
    """Those of a batch of standard observations."""

    def __init__(self, seen: Bytes) -> None:
        self.squares = squares_shown(seen)
        tables, slots = _LOOKUPS.of_observations(seen)
        self.shelved = Shelved(tables.view(np.uint8), tables.view(np.int64), slots)

    def labels(self) -> dict[str, Integers]:
        """[row, square]: its kind, and its episode or -1."""
        named = self.shelved.tables.view(_layout(self.squares))[:, 0]
        targets = named["targets"][self.shelved.slots].astype(np.int64)
        episodes = np.where(targets < FIRST_KIND, targets // 2, -1)
        return {"kinds": _KIND_OF_TARGET[targets], "episodes": episodes}

    def prospects(self) -> Floats:
        """[board, square, prospect]: of the one board that all rows share, or of each row's."""
        tables, _, slots = self.shelved
        is_shared = len(slots) == 1 or (slots == slots[0]).all()
        found = np.empty((1 if is_shared else len(slots), self.squares * PROSPECTS), np.float32)
        _widen(tables, slots, found)
        return found.reshape(-1, self.squares, PROSPECTS)


@entry
def _widen(tables: Table, slots: Integers, found: Floats) -> None:
    for row in range(len(found)):
        table, out = tables[slots[row]], found[row]
        for index in range(len(out)):
            out[index] = STEP * np.float32(table[index])


@functools.cache
def _layout(squares: int) -> np.dtype[np.void]:
    """In the order of `Planned`."""
    return np.dtype(
        [
            ("prospects", np.uint8, (squares, PROSPECTS)),
            ("walks", np.int64, (squares, FACES, math.ceil(squares / 64))),
            ("usual", np.uint8, (PROSPECTS,)),
            ("onward", np.uint8, (EPISODES, 2)),
            ("targets", np.uint8, (squares,)),
        ],
        align=True,
    )


def _work_out(board: Board, exact_roll: bool) -> Bytes:
    table, walks = np.zeros(1, _layout(board.size)), board.all_walk_ends(exact_roll)
    kinds, episodes = np.array(board.kinds), np.array(board.episodes)
    table["targets"] = targets = np.take(TARGET_OF_KIND, kinds) + 2 * episodes.clip(0)
    ends_as_bits = np.packbits(walks, axis=2, bitorder="little")
    table["walks"][0].view(np.uint8)[..., : ends_as_bits.shape[2]] = ends_as_bits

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
    table["prospects"] = stored = np.rint(prospects / STEP)
    places = np.flatnonzero(kinds == Kind.PLACE.value)
    by_target = stored.reshape(board.size, TARGETS, HORIZONS)
    table["usual"] = np.rint(stored.mean(axis=0))
    table["onward"][0, episodes[places]] = by_target[places, targets[places] + 1, :2]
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
