"""Games that a seat cannot tell from the real one, made from its observation alone.

The observer is seat 0. `rebuild` sets the table and finds one deal that agrees with its memory;
`reshuffle` walks on to another, by swaps that keep to memory (the Metropolis algorithm).
"""

from typing import Annotated

import numpy as np

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.intrinsics import count, lowest
from tapisserie_env.jit.structs import Row, dtype_of, row_reader
from tapisserie_env.kernel.cards import (
    CARDS,
    EPISODE_SIZE,
    EPISODES,
    cards_of,
    larger,
    smaller,
    tally_of,
    total,
)
from tapisserie_env.kernel.chance import random_below
from tapisserie_env.kernel.memory import know_only_own_hand
from tapisserie_env.kernel.observation_layout import Remembered
from tapisserie_env.kernel.state import FACES, HELD, NOBODY, PILE, SEATS, Game, Phase, Rules
from tapisserie_policies.features.routes import Reals
from tapisserie_policies.heuristic.reading import Reading, square_of

MAX_REPAIRS = 200_000  # swaps tried before memory is taken to allow no deal
SETBACK_ODDS = 200  # one in so many swaps that break more is kept, to get out of dead ends
WARM_UP = 8
_GRAIN = 1 << 15


class Doubts:
    """What the observer remembers, by holder, and the cards that it cannot place."""

    size: Annotated[Row, np.int64, SEATS + 1]
    may_hold: Annotated[Row, np.int64, SEATS + 1]
    at_least: Annotated[Row, np.int64, SEATS + 1]
    at_most: Annotated[Row, np.int64, SEATS + 1]
    odds: Annotated[Reals, np.float32, SEATS + 1, CARDS]
    loose: Annotated[int, np.int64]  # how many of `card` are used
    card: Annotated[Row, np.int64, CARDS]
    holder: Annotated[Row, np.int64, CARDS]  # of each of those, in the present deal


DOUBTS = dtype_of(Doubts)
doubts_at = row_reader(Doubts)


@compiled
def rebuild(rules: Rules, seen: Remembered, reading: Reading, doubts: Doubts, game: Game) -> bool:
    """Fill a game that is all zeros but for its random stream. False if none looks like this."""
    if not _set_table(rules, seen, game):
        return False
    _read_doubts(rules, seen, reading, doubts, game)
    if not (_deal_anyhow(doubts, game) and _repair(doubts, game)):
        return False
    for _ in range(WARM_UP):
        reshuffle(doubts, game)
    return True


@compiled
def reshuffle(doubts: Doubts, game: Game) -> None:
    """Move to another deal, likelier ones more often. Call `remember` before playing it."""
    for first in range(doubts.loose):
        second = random_below(game, doubts.loose)
        one, other = doubts.holder[first], doubts.holder[second]
        if one == other:
            continue
        given, got = doubts.card[first], doubts.card[second]
        before = doubts.odds[one, given] * doubts.odds[other, got]
        after = doubts.odds[one, got] * doubts.odds[other, given]
        is_likely = random_below(game, _GRAIN) * before < _GRAIN * after
        if is_likely and not _added_faults(doubts, game, first, second):
            _swap(doubts, game, first, second)


@compiled
def remember(rules: Rules, seen: Remembered, doubts: Doubts, game: Game) -> None:
    """Give seat 0 its own memory, and the others a guess at theirs.

    They know their hands and the public clues. An observation does not say what its seat has
    shown, so they are taken to suspect its cards of the episodes that it has worked on.
    """
    know_only_own_hand(game, rules.players)
    for seat in range(1, rules.players):
        for card in range(CARDS):
            game.clues[seat, card] = seen.clues[seat - 1, card]
    shown = game.cards[0] & game.taken[0]
    while shown:
        game.clues[0, lowest(shown)] = HELD
        shown &= shown - 1
    game.may_hold[0, PILE] = doubts.may_hold[PILE]
    for seat in range(1, rules.players):
        game.may_hold[0, seat] = doubts.may_hold[seat]
        game.at_least[0, seat] = doubts.at_least[seat]
        game.at_most[0, seat] = doubts.at_most[seat]


@compiled
def _set_table(rules: Rules, seen: Remembered, game: Game) -> bool:
    game.phase = _first_flag(seen.phase, Phase.OVER.value)
    game.die = seen.die
    game.target = _first_flag(seen.target, rules.players)
    game.leader = _first_flag(seen.leader, rules.players)
    game.winner = NOBODY
    game.open = _episodes(seen.open)
    game.cards[0] = _cards(seen.hand) & game.open
    for seat in range(rules.players):
        if square_of(seen, seat) >= rules.first_ask:
            return False
        game.square[seat] = square_of(seen, seat)
        game.skips[seat] = seen.skips[seat]
        game.places[seat] = _episodes(seen.places[seat])
        game.taken[seat] = _episodes(seen.taken[seat])
        game.laid[seat] = _episodes(seen.laid[seat])
    has_target = game.target != NOBODY or game.phase != Phase.SEND_WHERE.value
    return game.phase != NOBODY and 1 <= game.die <= FACES and has_target


@compiled
def _read_doubts(
    rules: Rules, seen: Remembered, reading: Reading, doubts: Doubts, game: Game
) -> None:
    unseen = game.open & ~game.cards[0]
    for holder in range(PILE + 1):
        doubts.size[holder] = doubts.may_hold[holder] = 0
        doubts.at_least[holder] = doubts.at_most[holder] = 0
    doubts.size[PILE] = seen.pile_size
    doubts.may_hold[PILE] = _cards(seen.may_be_in_pile) & unseen
    doubts.at_most[PILE] = tally_of(unseen)
    for card in range(CARDS):
        doubts.odds[PILE, card] = seen.may_be_in_pile[card]
    for seat in range(1, rules.players):
        doubts.size[seat] = seen.hand_size[seat]
        doubts.may_hold[seat] = _cards(seen.may_hold[seat - 1]) & unseen
        doubts.at_least[seat] = _tally(seen.at_least[seat - 1])
        doubts.at_most[seat] = _tally(seen.at_most[seat - 1])
        for card in range(CARDS):
            doubts.odds[seat, card] = reading.odds[seat, card]
            doubts.odds[PILE, card] = max(0.0, doubts.odds[PILE, card] - reading.odds[seat, card])


@compiled
def _deal_anyhow(doubts: Doubts, game: Game) -> bool:
    """Hands of the right sizes: each card that memory places, then the rest in order."""
    possible = loose = 0
    for holder in range(1, PILE + 1):
        loose |= possible & doubts.may_hold[holder]
        possible |= doubts.may_hold[holder]
    doubts.loose = 0
    rest = loose
    for holder in range(1, PILE + 1):
        game.cards[holder] = doubts.may_hold[holder] & ~loose
        while rest and count(game.cards[holder]) < doubts.size[holder]:
            doubts.card[doubts.loose] = lowest(rest)
            doubts.holder[doubts.loose] = holder
            doubts.loose += 1
            game.cards[holder] |= rest & -rest
            rest &= rest - 1
        if count(game.cards[holder]) != doubts.size[holder]:
            return False
    return not rest and possible | game.cards[0] == game.open


@compiled
def _repair(doubts: Doubts, game: Game) -> bool:
    """Swap cards until the deal breaks nothing that the observer remembers."""
    faults = 0
    for holder in range(1, PILE + 1):
        faults += _faults(doubts, holder, game.cards[holder])
    for _ in range(MAX_REPAIRS):
        if not faults or not doubts.loose:
            break
        first, second = random_below(game, doubts.loose), random_below(game, doubts.loose)
        if doubts.holder[first] != doubts.holder[second]:
            added = _added_faults(doubts, game, first, second)
            if added <= 0 or not random_below(game, SETBACK_ODDS):
                _swap(doubts, game, first, second)
                faults += added
    return not faults


@compiled
def _faults(doubts: Doubts, holder: int, cards: int) -> int:
    tally = tally_of(cards)
    too_few = larger(tally, doubts.at_least[holder]) - tally
    too_many = tally - smaller(tally, doubts.at_most[holder])
    return count(cards & ~doubts.may_hold[holder]) + total(too_few + too_many)


@compiled
def _added_faults(doubts: Doubts, game: Game, first: int, second: int) -> int:
    both = 1 << doubts.card[first] | 1 << doubts.card[second]
    added = 0
    for holder in (doubts.holder[first], doubts.holder[second]):
        cards = game.cards[holder]
        added += _faults(doubts, holder, cards ^ both) - _faults(doubts, holder, cards)
    return added


@compiled
def _swap(doubts: Doubts, game: Game, first: int, second: int) -> None:
    both = 1 << doubts.card[first] | 1 << doubts.card[second]
    game.cards[doubts.holder[first]] ^= both
    game.cards[doubts.holder[second]] ^= both
    doubts.holder[first], doubts.holder[second] = doubts.holder[second], doubts.holder[first]


@compiled
def _first_flag(flags: Row, length: int) -> int:
    for index in range(length):
        if flags[index]:
            return index
    return NOBODY


@compiled
def _cards(flags: Row) -> int:
    cards = 0
    for card in range(CARDS):
        cards |= (flags[card] != 0) << card
    return cards


@compiled
def _episodes(flags: Row) -> int:
    episodes = 0
    for episode in range(EPISODES):
        episodes |= cards_of(episode) * (flags[episode] != 0)
    return episodes


@compiled
def _tally(counts: Row) -> int:
    tally = 0
    for episode in range(EPISODES):
        tally |= min(max(counts[episode], 0), EPISODE_SIZE) << EPISODE_SIZE * episode
    return tally
