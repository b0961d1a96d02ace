"""Dice, deals, draws and crows are fair."""

from collections import Counter
from itertools import pairwise, product

import pytest

from support.positions import BOSHAM, CRANE, CROW, DRAW, ROUEN, SENLAC, Table, card, cards, started

TRIALS = 600


def assert_uniform(outcomes, possible):
    """Pearson's statistic may lie at most six standard deviations above its mean."""
    counts, possible = Counter(outcomes), set(possible)
    assert set(counts) == possible
    expected, freedom = counts.total() / len(possible), len(possible) - 1
    statistic = sum((count - expected) ** 2 / expected for count in counts.values())
    assert statistic < freedom + 6 * (2 * freedom) ** 0.5


def repeat(table, play):
    """Play from one position again and again, while the random stream runs on."""
    start = table.env.unwrapped.snapshot() | {"memory": None, "rng": None}
    for _ in range(TRIALS):
        table.env.unwrapped.restore(start)
        yield play(table)


def test_the_check_notices_a_loaded_die():
    with pytest.raises(AssertionError):
        assert_uniform([1, 2, 3, 4, 5, 6, 6] * (TRIALS // 7), range(1, 7))


def test_successive_rolls_are_uniform_and_independent():
    rolls = list(repeat(Table().approach(CRANE), lambda table: table.choose(CRANE).die))
    assert_uniform(rolls, range(1, 7))
    assert_uniform(pairwise(rolls), product(range(1, 7), repeat=2))


@pytest.mark.parametrize("seeded", [True, False], ids=["consecutive seeds", "one stream"])
def test_deals_and_first_rolls_are_uniform(seeded):
    env = started(players=3, episodes=[BOSHAM, ROUEN, SENLAC, 5], hand_size=5)
    deals = []
    for seed in range(TRIALS):
        env.reset(seed=seed if seeded else None)
        deals.append(env.unwrapped.snapshot())
    holders = [
        (holder, held)
        for deal in deals
        for holder, group in enumerate([*deal["hands"], deal["pile"]])
        for held in group
    ]
    in_play = [held for episode in (BOSHAM, ROUEN, SENLAC, 5) for held in cards(episode)]
    assert_uniform(holders, product(range(4), in_play))
    assert_uniform([deal["die"] for deal in deals], range(1, 7))


def test_draws_are_uniform():
    table = Table({"episodes": [BOSHAM, SENLAC]}, hands={1: [card(BOSHAM, 2)]}).approach(DRAW)
    pile = table.pile
    assert_uniform(repeat(table, lambda table: table.choose(DRAW).hands[0][0]), pile)


@pytest.mark.parametrize(("victim", "seat"), [("self", 0), ("opponent", 2)])
def test_crows_are_uniform(victim, seat):
    hand = cards(BOSHAM, 2) + cards(SENLAC)

    def lose_a_card(table):
        if table.choose(CROW).phase == "crow":
            table.pick(seat)
        return set(hand).difference(table.hands[seat]).pop()

    table = Table({"crow_victim": victim}, hands={seat: hand}).approach(CROW)
    assert_uniform(repeat(table, lose_a_card), hand)
