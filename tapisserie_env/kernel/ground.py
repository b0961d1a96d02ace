"""The board under a game: the one in the rules, or a maze that the game carries.

The rules' board has its walks in a table. A maze is walked at each roll, which costs about as
much as to fetch that table from memory, and leaves nothing to cache.
"""

from typing import Any

import numpy as np
from numba import int8, uint8, uint64

from tapisserie_env.jit.decorators import compiled, inlined
from tapisserie_env.jit.intrinsics import on_stack
from tapisserie_env.jit.structs import Bytes, Row
from tapisserie_env.jit.vectors import flags_at
from tapisserie_env.kernel.state import (
    ANYWHERE,
    COLUMNS_AT,
    EAST_AT,
    EPISODE_AT,
    FACES,
    KIND_AT,
    MAX_SQUARES,
    NO_LION,
    PLAN_FIELDS,
    SOUTH_AT,
    SQUARE_WORDS,
    Game,
    Kind,
    Phase,
    Rules,
)

MOST_WALKS = 1 + 4 + 12 + 36 + 100 + 284 + 780 + 1  # by length on an open grid, and one to spare
_ends_buffer, _trails_buffer = on_stack(uint8, MOST_WALKS), on_stack(uint64, MOST_WALKS)
_flags_buffer = on_stack(int8, MAX_SQUARES)
_ONE = np.uint64(1)


@inlined
def kind_at(rules: Rules, game: Game, square: int) -> int:
    return game.plan[KIND_AT + PLAN_FIELDS * square] if rules.plan_bytes else rules.kind[square]


@inlined
def episode_at(rules: Rules, game: Game, square: int) -> int:
    if rules.plan_bytes:
        return game.plan[EPISODE_AT + PLAN_FIELDS * square]
    return rules.episode[square]


@inlined
def squares_offered(rules: Rules, game: Game, word: int) -> int:
    """In a phase that chooses a square: a bit for each of 64."""
    if rules.plan_bytes:
        return game.reach[word]
    if game.phase == Phase.MOVE.value:
        return rules.square_sets[game.square[game.to_act] * FACES + game.die - 1, word]
    return rules.square_sets[NO_LION if game.phase == Phase.LION.value else ANYWHERE, word]


@compiled
def find_reach(rules: Rules, game: Game) -> None:
    """On a maze, this must follow every change of phase or die."""
    offered = _flags_buffer()
    for square in range(MAX_SQUARES):
        offered[square] = 0
    if game.phase == Phase.MOVE.value:
        _walk(rules, game, offered)
    elif game.phase == Phase.LION.value or game.phase == Phase.SEND_WHERE.value:
        barred = Kind.LION.value if game.phase == Phase.LION.value else -1
        for square in range(rules.first_ask):
            offered[square] = game.plan[KIND_AT + PLAN_FIELDS * square] != barred
    for word in range(SQUARE_WORDS):
        game.reach[word] = flags_at(offered, 64 * word)


@inlined
def _walk(rules: Rules, game: Game, offered: Bytes) -> None:
    """Rule 4, a step at a time. Each walk is known by its end and its trail.

    A trail has a bit for each square passed, in rows of 8 that wrap round, with its end at bit 0.
    """
    ends, trails = _ends_buffer(), _trails_buffer()
    columns, corner = np.uint64(game.plan[COLUMNS_AT]), np.uint64(rules.first_ask - 1)
    ends[0], trails[0] = game.square[game.to_act], 1
    first, last = 0, 1
    for _ in range(game.die):
        found = last
        for index in range(first, last):
            here, trail = np.uint64(ends[index]), trails[index]
            # Off the grid these wrap round, and so become the last square, which opens on nothing.
            west, north = min(here - _ONE, corner), min(here - columns, corner)
            found = _step(ends, trails, found, here + _ONE, trail, 1, _door(game, here, EAST_AT))
            found = _step(ends, trails, found, west, trail, 63, _door(game, west, EAST_AT))
            found = _step(
                ends, trails, found, here + columns, trail, 8, _door(game, here, SOUTH_AT)
            )
            found = _step(ends, trails, found, north, trail, 56, _door(game, north, SOUTH_AT))
        if found == last:
            break
        first, last = last, found
    for index in range(first if rules.exact_roll else 1, last):
        offered[ends[index]] = 1


@inlined
def _door(game: Game, square: np.uint64, side: int) -> int:
    return game.plan[side + PLAN_FIELDS * (int(np.int64(square)) & 0xFF)]


@inlined
def _step(
    ends: Row, trails: Any, found: int, end: Any, trail: np.uint64, bit: int, door: int
) -> int:
    """Write one more walk, and count it only if it is a real one. So nothing branches."""
    moved = trail >> np.uint64(bit) | trail << np.uint64(64 - bit)
    ends[found], trails[found] = end, moved | _ONE
    return found + (door & ~int(np.int64(moved)) & 1)
