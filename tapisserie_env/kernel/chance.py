"""Random numbers from a stream inside each game: SplitMix64 (Steele, Lea and Flood, 2014)."""

import numpy as np

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.intrinsics import count
from tapisserie_env.kernel.cards import nth_member
from tapisserie_env.kernel.state import Game

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX, _SECOND_MIX = 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
_UNDO_FIRST_MIX, _UNDO_SECOND_MIX = pow(_FIRST_MIX, -1, 2**64), pow(_SECOND_MIX, -1, 2**64)


@compiled
def scramble(bits: np.uint64) -> np.uint64:
    """A one-to-one mix, after which near inputs look unrelated."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(_FIRST_MIX)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(_SECOND_MIX)
    return bits ^ bits >> np.uint64(31)


def seed_of(stream: int) -> int:
    """The seed whose stream starts here: `scramble`, undone step by step."""
    bits = stream ^ stream >> 31 ^ stream >> 62
    bits = bits * _UNDO_SECOND_MIX % 2**64
    bits = (bits ^ bits >> 27 ^ bits >> 54) * _UNDO_FIRST_MIX % 2**64
    return bits ^ bits >> 30 ^ bits >> 60


@compiled
def nth_key(stream: np.uint64, n: int) -> np.uint64:
    """The random bits that come n steps into a stream."""
    return scramble(stream + np.uint64(n) * _STEP)


@compiled
def below(key: np.uint64, limit: int) -> int:
    """Random bits as a number from 0 to `limit - 1`. No value is favoured by more than 2**-48."""
    return int(np.int64(key >> np.uint64(16)) * limit >> 48)


@compiled
def random_below(game: Game, limit: int) -> int:
    game.rng += _STEP
    return below(scramble(game.rng), limit)


@compiled
def random_card(game: Game, cards: int) -> int:
    return nth_member(cards, random_below(game, count(cards)))
