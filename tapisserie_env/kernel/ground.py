"""The board under a game: the one in the rules, or a maze that the game carries.

The rules' board has its walks in a table. A maze is walked at each roll, which costs about as
much as to fetch that table from memory, and leaves nothing to cache.
"""

from numba import int64

from tapisserie_env.jit.decorators import compiled, inlined
from tapisserie_env.jit.intrinsics import on_stack
from tapisserie_env.kernel.state import (
    ANYWHERE,
    COLUMNS_AT,
    EAST_AT,
    EPISODE_AT,
    FACES,
    KIND_AT,
    NO_LION,
    PLAN_FIELDS,
    SOUTH_AT,
    SQUARE_WORDS,
    Game,
    Kind,
    Phase,
    Rules,
)

_walks_buffer = on_stack(int64, 1 + 4 + 12 + 36 + 100 + 284 + 780 + 1)  # by length, on an open grid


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
    for word in range(SQUARE_WORDS):
        game.reach[word] = 0
    if game.phase == Phase.MOVE.value:
        _walk(rules, game)
    elif game.phase == Phase.LION.value or game.phase == Phase.SEND_WHERE.value:
        barred = Kind.LION.value if game.phase == Phase.LION.value else -1
        for square in range(rules.first_ask):
            game.reach[square >> 6] |= (kind_at(rules, game, square) != barred) << (square & 63)


@inlined
def _walk(rules: Rules, game: Game) -> None:
    """Rule 4, a step at a time. A walk is a word with a byte for each square, the latest lowest."""
    walks, columns = _walks_buffer(), game.plan[COLUMNS_AT]
    # Its first square fills the bytes that are older, since no walk may return there either.
    walks[0] = game.square[game.to_act] * 0x010101010101
    first, last = 0, 1
    for _ in range(game.die):
        found = last
        for index in range(first, last):
            walk = walks[index]
            here = walk & 0xFF
            west, north = max(here - 1, 0), max(here - columns, 0)
            for there, is_open in (
                (here + 1, game.plan[EAST_AT + PLAN_FIELDS * here] != 0),
                (here + columns, game.plan[SOUTH_AT + PLAN_FIELDS * here] != 0),
                (west, (here > 0) & (game.plan[EAST_AT + PLAN_FIELDS * west] != 0)),
                (north, (here >= columns) & (game.plan[SOUTH_AT + PLAN_FIELDS * north] != 0)),
            ):
                # On a grid, only an even number of steps leads back. Nothing here branches.
                is_new = (there != walk >> 8 & 0xFF) & (there != walk >> 24 & 0xFF)
                walks[found] = walk << 8 | there
                found += is_open & is_new & (there != walk >> 40 & 0xFF)
        if found == last:
            break
        first, last = last, found
    for index in range(first if rules.exact_roll else 1, last):
        game.reach[walks[index] >> 6 & 3] |= 1 << (walks[index] & 63)
