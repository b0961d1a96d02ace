"""Sets of cards and counts by episode, each in one integer.

A *set of cards* has bit `5e + i` for card i of episode e. A *set of episodes* is the set of all
their cards, so the two combine with `&`. A *tally* holds a count per episode, in that episode's
five bits; counts stay below 16, which leaves the top bit free for comparisons.
"""

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.intrinsics import count
from tapisserie_env.jit.vectors import unpacker

EPISODES = 11
EPISODE_SIZE = 5
CARDS = EPISODES * EPISODE_SIZE

_FIELD = (1 << EPISODE_SIZE) - 1
ONE_EACH = sum(1 << EPISODE_SIZE * episode for episode in range(EPISODES))
_TOP_BITS = ONE_EACH << EPISODE_SIZE - 1
_PAIR_SIZE = 2 * EPISODE_SIZE
_ONE_PER_PAIR = sum(1 << shift for shift in range(0, CARDS, _PAIR_SIZE))
_EVEN_EPISODES = _ONE_PER_PAIR * _FIELD

write_cards = unpacker(CARDS, stride=1, mask=1)
write_episodes = unpacker(EPISODES, stride=EPISODE_SIZE, mask=1)
write_tally = unpacker(EPISODES, stride=EPISODE_SIZE, mask=_FIELD)


@compiled
def cards_of(episode: int) -> int:
    """The five cards of an episode: also the set of that one episode."""
    return _FIELD << EPISODE_SIZE * episode


@compiled
def episode_count(episodes: int) -> int:
    return count(episodes & ONE_EACH)


@compiled
def nth_member(bits: int, n: int) -> int:
    """The index of the set bit that has n set bits below it."""
    index = 0
    for step in range(6):
        width = 32 >> step
        below = count(bits >> index & (1 << width) - 1)
        is_above = n >= below
        index += width * is_above
        n -= below * is_above
    return index


@compiled
def tally_of(cards: int) -> int:
    tally = 0
    for shift in range(EPISODE_SIZE):
        tally += cards >> shift & ONE_EACH
    return tally


@compiled
def count_in(tally: int, episode: int) -> int:
    return tally >> EPISODE_SIZE * episode & _FIELD


@compiled
def total(tally: int) -> int:
    pairs = (tally & _EVEN_EPISODES) + (tally >> EPISODE_SIZE & _EVEN_EPISODES)
    # The product gathers the sum of all six pairs where the last one was.
    return pairs * _ONE_PER_PAIR >> CARDS - EPISODE_SIZE & (1 << _PAIR_SIZE) - 1


@compiled
def reaching(tally: int, other: int) -> int:
    """The episodes where `tally` is at least `other`."""
    return ((((tally | _TOP_BITS) - other) & _TOP_BITS) >> EPISODE_SIZE - 1) * _FIELD


@compiled
def larger(tally: int, other: int) -> int:
    return other ^ ((tally ^ other) & reaching(tally, other))


@compiled
def smaller(tally: int, other: int) -> int:
    return tally ^ ((tally ^ other) & reaching(tally, other))


@compiled
def episodes_among(cards: int) -> int:
    """The episodes of which `cards` has at least one."""
    return reaching(tally_of(cards), ONE_EACH)
