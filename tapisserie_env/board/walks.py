"""The walks that a roll allows (rule 4), from many squares at once."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.kernel.state import FACES

Squares = NDArray[np.intp]


def door_table(neighbours: Sequence[tuple[int, ...]]) -> Squares:
    """[square, door]: where it leads. A square with fewer than four has itself for the rest."""
    return np.array([(*own, *(square,) * 4)[:4] for square, own in enumerate(neighbours)])


def walks_by_length(doors: Squares, starts: Squares) -> Iterator[list[Squares]]:
    """The walks of 1 step, of 2 and so on: each an array for every square on the way."""
    walks = [starts]
    for _ in range(FACES):
        steps = doors[walks[-1]]
        is_new = steps != walks[-1][:, None]
        for earlier in walks[-2::-2]:  # on a grid, only an even number of steps leads back
            is_new &= steps != earlier[:, None]
        found = np.flatnonzero(is_new)
        walks = [*(squares[found >> 2] for squares in walks), steps.ravel()[found]]
        yield walks


def walk_ends(doors: Squares, exact_roll: bool) -> NDArray[np.bool_]:
    """[square, face, end]: whether a pawn may stop there."""
    size = len(doors)
    ends = np.zeros((size, FACES, size), np.bool_)
    for face, walks in enumerate(walks_by_length(doors, np.arange(size))):
        if face:  # the shorter walks stand where a pawn may stop short, or must
            ends[:, face] = ends[:, face - 1]
        if exact_roll:
            ends[walks[0], face] = False
        ends[walks[0], face, walks[-1]] = True
    return ends
