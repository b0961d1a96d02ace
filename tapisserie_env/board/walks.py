"""Ways through any board: the fewest steps, and the walks that a roll allows (rule 4).

A *trail* is a walk in one integer: a byte for each square, with the latest lowest.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.jit.decorators import entry, inlined
from tapisserie_env.jit.structs import Integers
from tapisserie_env.kernel.ground import MOST_WALKS
from tapisserie_env.kernel.state import FACES, MAX_SQUARES

Doors = NDArray[np.uint8]
"""[square, door]: where it leads. A square with fewer than four has itself for the rest."""

Steps = NDArray[np.int16]
FAR = MAX_SQUARES - 1  # no way is longer; squares that no way joins are so far apart
_VECTORS = 32  # a loop over a multiple of this has no slow remainder


def door_table(neighbours: Sequence[tuple[int, ...]]) -> Doors:
    return np.array([*map(doors_of, range(len(neighbours)), neighbours)], np.uint8)


def doors_of(square: int, neighbours: tuple[int, ...]) -> tuple[int, ...]:
    return (*neighbours, square, square, square, square)[:4]


def distances(doors: Doors) -> Steps:
    """[square, square]: the fewest steps."""
    found = blank_steps(len(doors))
    fill_distances(doors, found)
    return found[:, : len(doors)]


def blank_steps(size: int) -> Steps:
    return np.empty((size, -size % _VECTORS + size), np.int16)


@entry
def fill_distances(doors: Doors, steps: Steps) -> None:
    """A square learns from its neighbours how far all others are, until none learns more."""
    size, has_changed = len(doors), True
    for square in range(size):
        for other in range(steps.shape[1]):
            steps[square, other] = FAR * (other != square)
    while has_changed:
        has_changed = False
        for turn in range(2 * size):
            square = min(turn, 2 * size - 1 - turn)  # down the board, and up again
            for door in doors[square]:
                if door != square:
                    has_changed |= _learn(steps[square], steps[door])


@inlined
def _learn(own: Steps, neighbours: Steps) -> bool:
    gained: Any = np.int16(0)
    for other in range(len(own)):
        shortest = min(own[other], np.int16(neighbours[other] + 1))
        own[other], gained = shortest, np.int16(gained | shortest ^ own[other])
    return bool(gained)


def walks_from(doors: Doors, start: int, die: int) -> list[tuple[int, ...]]:
    """Every walk of up to so many steps, the shorter ones first."""
    trails, ends = _scratch()
    _list_trails(doors, start, trails, ends)
    return [
        tuple(trail.to_bytes(8)[-1 - steps :])
        for steps in range(1, die + 1)
        for trail in trails[ends[steps - 1] : ends[steps]].tolist()
    ]


def walk_ends(doors: Doors, exact_roll: bool) -> NDArray[np.bool_]:
    """[square, face, end]: whether a pawn may stop there."""
    found = np.zeros((len(doors), FACES, len(doors)), np.bool_)
    _fill_walk_ends(doors, bool(exact_roll), *_scratch(), found)
    return found


def _scratch() -> tuple[Integers, Integers]:
    return np.empty(MOST_WALKS, np.int64), np.empty(FACES + 1, np.int64)


@entry
def _fill_walk_ends(
    doors: Doors, exact_roll: bool, trails: Integers, ends: Integers, found: NDArray[np.bool_]
) -> None:
    for start in range(len(doors)):
        _list_trails(doors, start, trails, ends)
        longest = 0
        for face in range(FACES):
            # Where no walk is long enough, the longest stand.
            longest = face if ends[face + 1] > ends[face] else longest
            for index in range(ends[longest] if exact_roll else 1, ends[longest + 1]):
                found[start, face, trails[index] & 0xFF] = True


@entry
def _list_trails(doors: Doors, start: int, trails: Integers, ends: Integers) -> None:
    """Those of n steps stop at `ends[n]`."""
    # Before the start a trail repeats it, so that no other square seems passed.
    trails[0], ends[0], first, count = start * 0x01_01_01_01_01_01, 1, 0, 1
    for steps in range(1, FACES + 1):
        for index in range(first, ends[steps - 1]):
            trail = trails[index]
            for door in range(4):
                there = np.int64(doors[trail & 0xFF, door])
                is_new = there != trail & 0xFF
                for back in (8, 24, 40):  # on a grid, only an even number of steps leads back
                    is_new &= there != trail >> back & 0xFF
                trails[count], count = (trail & 0xFFFF_FFFF_FFFF) << 8 | there, count + is_new
        first, ends[steps] = ends[steps - 1], count
