"""Sums over the ends of every roll on a board, as a list of additions that compiled code follows.

An array of *sums* has an entry for each roll, at start * 6 + face, then one for each square, and
two spare ones. The ends of a long roll take in those of several short ones, whose sums stand for
them. That halves the additions.
"""

import functools

import numpy as np
import torch
from numpy.typing import NDArray

from tapisserie_env.graphs import Drawn, Graph, kept_with_board
from tapisserie_env.jit.decorators import entry, inlined
from tapisserie_env.jit.intrinsics import count, lowest
from tapisserie_env.jit.structs import Floats, Integers
from tapisserie_env.kernel.state import FACES, MAX_SQUARES
from tapisserie_training.graph.lanes import STRIDE, WIDTH, Lanes, each, load_at, store_at

Rolls = NDArray[np.uint16]
BLOCK = 4  # rolls that are summed at once
_WORD = 64  # squares in one word of a set
_WORDS = MAX_SQUARES // _WORD
_ONE, _TWO, _THREE, _BLOCK = map(np.uint64, (1, 2, 3, BLOCK))  # unsigned: no check for a minus


def new_sums(squares: int) -> tuple[Floats, Floats]:
    """An array of sums, and the part of it that is by square."""
    sums = torch.zeros((FACES + 1) * squares + 2, WIDTH).numpy()  # torch's are aligned for vectors
    return sums, sums[FACES * squares :]


def roll_lists(graph: Graph) -> tuple[Rolls, Integers]:
    """Every board's list, end to end, and where each begins."""
    return _joined(tuple(graph.boards))


@inlined
def sum_rolls(rolls: Rolls, sums: Floats) -> None:
    """From the squares' entries to the rolls'."""
    start = np.uint64(0)
    while start < len(rolls):
        named, at = start + _ONE, start + _ONE + _BLOCK
        stop = at + _BLOCK * rolls[start]
        a = b = c = d = each(0)
        while at < stop:
            a, b = a + load_at(sums, rolls[at]), b + load_at(sums, rolls[at + _ONE])
            c, d = c + load_at(sums, rolls[at + _TWO]), d + load_at(sums, rolls[at + _THREE])
            at += _BLOCK
        store_at(sums, rolls[named], a)
        store_at(sums, rolls[named + _ONE], b)
        store_at(sums, rolls[named + _TWO], c)
        store_at(sums, rolls[named + _THREE], d)
        start = stop + _ONE


@inlined
def spread_rolls(rolls: Rolls, sums: Floats) -> None:
    """The same backwards: each roll's entry is added to those of its ends."""
    end = np.uint64(len(rolls))
    while end > 0:
        stop = end - _ONE
        at = stop - _BLOCK * rolls[stop]
        named = at - _BLOCK
        a, b = load_at(sums, rolls[named]), load_at(sums, rolls[named + _ONE])
        c, d = load_at(sums, rolls[named + _TWO]), load_at(sums, rolls[named + _THREE])
        while at < stop:
            _add_at(sums, rolls[at], a)
            _add_at(sums, rolls[at + _ONE], b)
            _add_at(sums, rolls[at + _TWO], c)
            _add_at(sums, rolls[at + _THREE], d)
            at += _BLOCK
        end = named - _ONE


@inlined
def _add_at(sums: Floats, offset: int, lanes: Lanes) -> None:
    store_at(sums, offset, load_at(sums, offset) + lanes)


@functools.lru_cache(16)  # a batch's boards seldom change from one step to the next
def _joined(boards: tuple[Drawn, ...]) -> tuple[Rolls, Integers]:
    lists = [*map(_listed, boards)]
    return np.concatenate(lists), np.cumsum([0, *map(len, lists)])


@kept_with_board
def _listed(board: Drawn) -> Rolls:
    """Blocks of rolls, each after those that it builds on. Alike ones make loops foreseeable.

    A block is its number of terms, its rolls, their terms in turn, and that number again. Gaps
    are filled with the spare entries: the first stays zero, and the second takes a gap's sum.
    """
    squares, rolls = len(board.kinds), FACES * len(board.kinds)
    packed = board.packed_walks.reshape(rolls, -1)
    ends = np.zeros((rolls, _WORDS), np.int64)
    ends.view(np.uint8)[:, : packed.shape[1]] = packed
    by_size = np.unpackbits(packed, axis=1).sum(1).argsort(kind="stable")
    terms = np.full((rolls + 1, squares), rolls + squares, np.uint16)
    counts, depths = np.zeros((2, rolls + 1), np.int64)
    _find_terms(ends[by_size], by_size, np.empty(_WORDS, np.int64), terms, counts, depths)

    by_count = counts[:-1].argsort(kind="stable")
    layers = (by_count[depths[by_count] == depth] for depth in range(depths.max() + 1))
    padded = [np.append([rolls] * (-len(layer) % BLOCK), layer) for layer in layers]
    order = np.concatenate(padded).astype(np.int64).reshape(-1, BLOCK)
    longest = counts[order[:, -1:]]
    in_turn = terms[order, : counts.max()].transpose(0, 2, 1).reshape(len(order), -1)
    named = np.where(order == rolls, rolls + squares + 1, order)
    blocks = np.hstack([longest, STRIDE * named, STRIDE * in_turn, longest])
    is_kept = np.arange(blocks.shape[1]) <= BLOCK * (1 + longest)
    is_kept[:, -1] = True
    listed: Rolls = blocks[is_kept].astype(np.uint16)
    return listed


@entry
def _find_terms(
    ends: Integers,
    by_size: Integers,
    left: Integers,
    terms: Rolls,
    counts: Integers,
    depths: Integers,
) -> None:
    """Each roll takes the largest earlier ones that fit in what is `left` of its ends."""
    for place, roll in enumerate(by_size):
        for word in range(_WORDS):
            left[word] = ends[place, word]
        for earlier in range(place - 1, -1, -1):
            outside = size = 0
            for word in range(_WORDS):
                outside |= ends[earlier, word] & ~left[word]
                size += count(ends[earlier, word])
            if not outside and size > 2:
                for word in range(_WORDS):
                    left[word] &= ~ends[earlier, word]
                terms[roll, counts[roll]] = by_size[earlier]
                counts[roll] += 1
                depths[roll] = max(depths[roll], depths[by_size[earlier]] + 1)
        for word in range(_WORDS):
            while left[word]:
                square = _WORD * word + (lowest(left[word]) ^ 7)  # a byte begins at its high bit
                terms[roll, counts[roll]] = len(ends) + square
                counts[roll] += 1
                left[word] &= left[word] - 1
