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
from tapisserie_env.kernel.observation_layout import Observation
from tapisserie_env.kernel.state import FACES, NOBODY, PILE, SEATS, Game, Phase, Rules
from tapisserie_policies.features.routes import Reals
from tapisserie_policies.heuristic.reading import Reading, square_of

MAX_REPAIRS = 200_000  # swaps tried before memory is taken to allow no deal
SETBACK_ONE_IN = 200  # one in so many swaps that break more is kept, to get out of dead ends
WARM_UP = 8
_GRAIN = 1 << 15


class Beliefs:
    """What the observer remembers, by holder, and the cards that it cannot place."""

    size: Annotated[Row, np.int64, SEATS + 1]
    may_hold: Annotated[Row, np.int64, SEATS + 1]
    at_least: Annotated[Row, np.int64, SEATS + 1]
    at_most: Annotated[Row, np.int64, SEATS + 1]
    probs: Annotated[Reals, np.float32, SEATS + 1, CARDS]
    loose: Annotated[int, np.int64]  # how many of `card` are used
    card: Annotated[Row, np.int64, CARDS]
    holder: Annotated[Row, np.int64, CARDS]  # of each of those, in the present deal


BELIEFS = dtype_of(Beliefs)
beliefs_at = row_reader(Beliefs)


@compiled
def rebuild(
    rules: Rules, seen: Observation, reading: Reading, beliefs: Beliefs, game: Game
) -> bool:
    """Fill a game that is all zeros but for its random stream. False if none looks like this."""
    if not _set_table(rules, seen, game):
        return False
    _read_beliefs(rules, seen, reading, beliefs, game)
    if not (_deal_anyhow(beliefs, game) and _repair(beliefs, game)):
        return False
    for _ in range(WARM_UP):
        reshuffle(beliefs, game)
    return True


@compiled
def reshuffle(beliefs: Beliefs, game: Game) -> None:
    """Move to another deal, likelier ones more often. It needs memories before it is played."""
    for first in range(beliefs.loose):
        second = random_below(game, beliefs.loose)
        one, other = beliefs.holder[first], beliefs.holder[second]
        if one == other:
            continue
        given, got = beliefs.card[first], beliefs.card[second]
        before = beliefs.probs[one, given] * beliefs.probs[other, got]
        after = beliefs.probs[one, got] * beliefs.probs[other, given]
        is_likely = random_below(game, _GRAIN) * before < _GRAIN * after
        if is_likely and not _added_faults(beliefs, game, first, second):
            _swap(beliefs, game, first, second)


@compiled
def remember(rules: Rules, beliefs: Beliefs, game: Game) -> None:
    """Give seat 0 its own memory, once the others have been given a guess at theirs."""
    game.may_hold[0, PILE] = beliefs.may_hold[PILE]
    for seat in range(1, rules.players):
        game.may_hold[0, seat] = beliefs.may_hold[seat]
        game.at_least[0, seat] = beliefs.at_least[seat]
        game.at_most[0, seat] = beliefs.at_most[seat]


@compiled
def _set_table(rules: Rules, seen: Observation, game: Game) -> bool:
    game.phase = _first_flag(seen.phase, Phase.OVER.value)
    game.to_act = _first_flag(seen.to_act, rules.players)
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
    has_die = (game.phase == Phase.MOVE.value) <= game.die <= FACES
    return game.phase != NOBODY and game.to_act != NOBODY and has_die and has_target


@compiled
def _read_beliefs(
    rules: Rules, seen: Observation, reading: Reading, beliefs: Beliefs, game: Game
) -> None:
    unseen = game.open & ~game.cards[0]
    for holder in range(PILE + 1):
        beliefs.size[holder] = beliefs.may_hold[holder] = 0
        beliefs.at_least[holder] = beliefs.at_most[holder] = 0
    beliefs.size[PILE] = seen.pile_size
    beliefs.may_hold[PILE] = _cards(seen.may_be_in_pile) & unseen
    beliefs.at_most[PILE] = tally_of(unseen)
    for card in range(CARDS):
        beliefs.probs[PILE, card] = seen.may_be_in_pile[card]
    for seat in range(1, rules.players):
        beliefs.size[seat] = seen.hand_size[seat]
        beliefs.may_hold[seat] = _cards(seen.may_hold[seat - 1]) & unseen
        beliefs.at_least[seat] = _tally(seen.at_least[seat - 1])
        beliefs.at_most[seat] = _tally(seen.at_most[seat - 1])
        for card in range(CARDS):
            beliefs.probs[seat, card] = reading.probs[seat, card]
            beliefs.probs[PILE, card] = max(
                0.0, beliefs.probs[PILE, card] - reading.probs[seat, card]
            )


@compiled
def _deal_anyhow(beliefs: Beliefs, game: Game) -> bool:
    """Hands of the right sizes: each card that memory places, then the rest in order."""
    possible = loose = 0
    for holder in range(1, PILE + 1):
        loose |= possible & beliefs.may_hold[holder]
        possible |= beliefs.may_hold[holder]
    beliefs.loose = 0
    rest = loose
    for holder in range(1, PILE + 1):
        game.cards[holder] = beliefs.may_hold[holder] & ~loose
        while rest and count(game.cards[holder]) < beliefs.size[holder]:
            beliefs.card[beliefs.loose] = lowest(rest)
            beliefs.holder[beliefs.loose] = holder
            beliefs.loose += 1
            game.cards[holder] |= rest & -rest
            rest &= rest - 1
        if count(game.cards[holder]) != beliefs.size[holder]:
            return False
    return not rest and possible | game.cards[0] == game.open


@compiled
def _repair(beliefs: Beliefs, game: Game) -> bool:
    """Swap cards until the deal breaks nothing that the observer remembers."""
    faults = 0
    for holder in range(1, PILE + 1):
        faults += _faults(beliefs, holder, game.cards[holder])
    for _ in range(MAX_REPAIRS):
        if not faults or not beliefs.loose:
            break
        first, second = random_below(game, beliefs.loose), random_below(game, beliefs.loose)
        if beliefs.holder[first] != beliefs.holder[second]:
            added = _added_faults(beliefs, game, first, second)
            if added <= 0 or not random_below(game, SETBACK_ONE_IN):
                _swap(beliefs, game, first, second)
                faults += added
    return not faults


@compiled
def _faults(beliefs: Beliefs, holder: int, cards: int) -> int:
    tally = tally_of(cards)
    too_few = larger(tally, beliefs.at_least[holder]) - tally
    too_many = tally - smaller(tally, beliefs.at_most[holder])
    return count(cards & ~beliefs.may_hold[holder]) + total(too_few + too_many)


@compiled
def _added_faults(beliefs: Beliefs, game: Game, first: int, second: int) -> int:
    both = 1 << beliefs.card[first] | 1 << beliefs.card[second]
    added = 0
    for holder in (beliefs.holder[first], beliefs.holder[second]):
        cards = game.cards[holder]
        added += _faults(beliefs, holder, cards ^ both) - _faults(beliefs, holder, cards)
    return added


@compiled
def _swap(beliefs: Beliefs, game: Game, first: int, second: int) -> None:
    both = 1 << beliefs.card[first] | 1 << beliefs.card[second]
    game.cards[beliefs.holder[first]] ^= both
    game.cards[beliefs.holder[second]] ^= both
    beliefs.holder[first], beliefs.holder[second] = beliefs.holder[second], beliefs.holder[first]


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
