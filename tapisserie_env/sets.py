"""The kernel's bit sets and tallies as plain lists, and back."""

from collections.abc import Iterable
from typing import SupportsInt

from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES, cards_of, count_in


def card_list(cards: SupportsInt) -> list[int]:
    bits = int(cards)
    return [card for card in range(CARDS) if bits >> card & 1]


def episode_list(episodes: SupportsInt) -> list[int]:
    bits = int(episodes)
    return [episode for episode in range(EPISODES) if bits & cards_of(episode)]


def count_list(tally: SupportsInt) -> list[int]:
    return [count_in(int(tally), episode) for episode in range(EPISODES)]


def bit_set(members: Iterable[int]) -> int:
    return sum(1 << member for member in set(members))


def episode_set(episodes: Iterable[int]) -> int:
    return sum(cards_of(episode) for episode in set(episodes))


def tally(counts: Iterable[int]) -> int:
    return sum(count << EPISODE_SIZE * episode for episode, count in enumerate(counts))
