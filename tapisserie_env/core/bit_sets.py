"""The kernel's bit sets and tallies as plain lists, and back."""

from collections.abc import Iterable
from typing import SupportsInt

from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES, cards_of

_EPISODE_CARDS = [  # by episode, then by the bits of its cards
    [
        [EPISODE_SIZE * episode + index for index in range(EPISODE_SIZE) if bits >> index & 1]
        for bits in range(1 << EPISODE_SIZE)
    ]
    for episode in range(EPISODES)
]
_EPISODE_BITS = [cards_of(episode) for episode in range(EPISODES)]
_FIELD = (1 << EPISODE_SIZE) - 1
_SHIFTS = range(0, CARDS, EPISODE_SIZE)


def card_list(cards: SupportsInt) -> list[int]:
    bits, found = int(cards), []
    for shift, listed in zip(_SHIFTS, _EPISODE_CARDS, strict=True):
        found += listed[bits >> shift & _FIELD]
    return found


def episode_list(episodes: SupportsInt) -> list[int]:
    bits = int(episodes)
    return [episode for episode, cards in enumerate(_EPISODE_BITS) if bits & cards]


def count_list(tally: SupportsInt) -> list[int]:
    bits = int(tally)
    return [bits >> shift & _FIELD for shift in _SHIFTS]


def bit_set(members: Iterable[int]) -> int:
    return sum(1 << member for member in set(members))


def episode_set(episodes: Iterable[int]) -> int:
    return sum(cards_of(episode) for episode in set(episodes))


def tally(counts: Iterable[int]) -> int:
    return sum(count << EPISODE_SIZE * episode for episode, count in enumerate(counts))
