"""What `GraphNetwork` is shown of a position: facts of each episode, rival and card.

They come from the observation and its board alone. Policy files read them, so they never change.
They leave out the phase, the die and the observer's pawn, which only `choices.py` reads. So all the
choices within one roll share one reading, and their values agree.
"""

from typing import NamedTuple

import numpy as np
from numba import int64

from tapisserie_env.jit.decorators import compiled, inlined
from tapisserie_env.jit.intrinsics import on_stack
from tapisserie_env.jit.structs import Floats, Integers
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import SQUARE_BASE, Observation
from tapisserie_env.kernel.queries import lead_wins
from tapisserie_env.kernel.state import HELD, SEATS
from tapisserie_policies.features.prospects import FIRST_KIND, HORIZONS, PROSPECTS, STEP, Planned

OF_AN_EPISODE, OF_A_PAIR, OF_A_RIVAL, OF_THE_TABLE = 17, 11, 20, 35
SITUATIONS = 1 + 3 * 4 * 3 * 2 * 3 * 4  # that a rival and a card can be in: see `_describe_cards`
_KINDS = 8  # of square, from the exchange to the two dogs
_FAINT, _CERTAIN = 0.3, 200.0  # the odds of a card with no clue, and of one that was shown
_seats_buffer = on_stack(int64, SEATS)


class Facts(NamedTuple):
    """Each has a first axis of rows. An episode that is laid, or not in the game, has zeros."""

    episode_facts: Floats  # [episode, fact]
    pair_facts: Floats  # [opponent, episode, fact]
    rival_facts: Floats  # [opponent, fact]
    table_facts: Floats  # [fact]
    is_open: Floats  # [1, episode]
    has_laid: Floats  # [seat, episode]
    card_odds: Floats  # [holder, card]: by counting. The holders are the pile, then the opponents
    card_situations: Integers  # [holder, card]: what is known of them, as a number
    card_counts: Floats  # [holder, 1]: how many cards it has


def blank_facts(rows: int, opponents: int) -> Facts:
    by_card = rows, 1 + opponents, CARDS
    return Facts(
        np.zeros((rows, EPISODES, OF_AN_EPISODE), np.float32),
        np.zeros((rows, opponents, EPISODES, OF_A_PAIR), np.float32),
        np.zeros((rows, opponents, OF_A_RIVAL), np.float32),
        np.zeros((rows, OF_THE_TABLE), np.float32),
        np.zeros((rows, 1, EPISODES), np.float32),
        np.zeros((rows, 1 + opponents, EPISODES), np.float32),
        np.zeros(by_card, np.float32),
        np.zeros(by_card, np.int64),
        np.zeros((rows, 1 + opponents, 1), np.float32),
    )


@compiled
def pawn_of(seen: Observation, seat: int, board: Planned) -> int:
    """On the board, whatever the numbers say."""
    square = SQUARE_BASE * seen.square[seat, 0] + seen.square[seat, 1]
    return min(max(square, 0), len(board.targets) - 1)


@compiled
def cards_held(seen: Observation, episode: int) -> int:
    held = 0
    for card in range(EPISODE_SIZE * episode, EPISODE_SIZE * (episode + 1)):
        held += seen.hand[card] != 0
    return held


@compiled
def is_on_table(seen: Observation, episode: int) -> bool:
    """Of its place card."""
    is_free = seen.open[episode] != 0
    for seat in range(SEATS):
        is_free &= seen.places[seat, episode] == 0
    return is_free


@compiled
def can_lay(seen: Observation, episode: int) -> bool:
    return cards_held(seen, episode) == EPISODE_SIZE and seen.taken[0, episode] != 0


@inlined
def describe(seen: Observation, board: Planned, facts: Facts, row: int) -> tuple[bool, int]:
    """Into blank facts.

    Returns whether one more lay would win, and the most cards that a rival is known to have drawn.
    """
    players, scores, still_open = facts.has_laid.shape[1], _seats_buffer(), 0
    for seat in range(players):
        scores[seat] = 0
        for episode in range(EPISODES):
            scores[seat] += seen.laid[seat, episode]
            facts.has_laid[row, seat, episode] = seen.laid[seat, episode]
    for episode in range(EPISODES):
        still_open += seen.open[episode] != 0
        facts.is_open[row, 0, episode] = seen.open[episode]
    needed = _lays_to_win(seen, scores, players, still_open, 0)
    ending, wait, places = 1 / (1 + still_open), 0, 0

    for episode in range(EPISODES):
        if seen.open[episode]:
            _describe_episode(seen, board, episode, needed == 1, facts.episode_facts[row, episode])
            places += seen.places[0, episode]
            for card in range(EPISODE_SIZE * episode, EPISODE_SIZE * (episode + 1)):
                facts.card_odds[row, 0, card] = seen.may_be_in_pile[card] * seen.pile_size
    never, most_drawn = _seats_buffer(), 0
    for seat in range(1, players):
        never[seat] = _describe_rival(seen, board, seat, facts, row)
        most_drawn = max(most_drawn, never[seat])
        rival, lead = facts.rival_facts[row, seat - 1], scores[seat] - scores[0]
        theirs = _lays_to_win(seen, scores, players, still_open, seat)
        rival[0], rival[1], rival[2], rival[3] = lead / 2, lead * ending, 1 / theirs, theirs == 1
        wait += seen.to_act[seat] * (players - seat)
    for card in range(CARDS):
        if seen.hand[card]:
            # No view says what the others know of this hand. But an ask shows that they lack it.
            is_known = True
            for seat in range(1, players):
                is_known &= seen.clues[seat - 1, card] < never[seat]
            facts.episode_facts[row, card // EPISODE_SIZE, 0] += is_known / 2

    table, pile = facts.table_facts[row], max(seen.pile_size, 0)
    facts.card_counts[row, 0, 0] = pile
    table[0], table[1], table[2] = pile / 20, pile > 0, 1 / (1 + pile)
    table[3], table[4], table[5] = seen.hand_size[0] / 15, places / 4, scores[0] / 4
    table[6], table[7], table[8], table[9] = seen.leader[0], seen.skips[0], 1 / needed, needed == 1
    table[10], table[11], table[12] = still_open / 6, ending, 1 / (players - 1)
    table[13], table[14] = wait / (players - 1), seen.episodes_to_win > 0
    table[15], table[16], table[17] = (
        1 - seen.exact_roll,
        seen.draw_needs_place,
        seen.crow_robs_self,
    )
    table[18] = 1 - 81 / len(board.targets)
    for kind in range(_KINDS):
        for horizon in range(2):
            usual = board.usual[HORIZONS * (FIRST_KIND + kind) + horizon]
            table[19 + 2 * kind + horizon] = 2 * STEP * usual - 1
    return needed == 1, most_drawn


@compiled
def _lays_to_win(
    seen: Observation, scores: Integers, players: int, still_open: int, seat: int
) -> int:
    """How many more episodes a seat must lay, if nobody else lays any."""
    best = 0
    for other in range(players):
        best = max(best, scores[other] * (other != seat))
    for lays in range(1, still_open + 1):
        lead = scores[seat] + lays
        if lead > best and lead_wins(lead, best, still_open - lays, seen.episodes_to_win):
            return lays
    return 100  # it cannot


@inlined
def _describe_episode(
    seen: Observation, board: Planned, episode: int, is_last: bool, facts: Floats
) -> None:
    held, is_free, is_ready = (
        cards_held(seen, episode),
        is_on_table(seen, episode),
        can_lay(seen, episode),
    )
    facts[1 + held] = 1
    facts[7], facts[8], facts[9] = seen.places[0, episode], seen.taken[0, episode], is_free
    facts[10], facts[11], facts[12] = is_free and held > 0, is_ready, is_ready and is_last
    place, zoom = 2 * HORIZONS * episode, 2 * HORIZONS * episode + HORIZONS
    facts[13], facts[14] = _centred(board.usual[place + 1]), _centred(board.usual[zoom + 1])
    facts[15], facts[16] = STEP * board.onward[2 * episode], _centred(board.onward[2 * episode + 1])


@compiled
def _centred(prospect: int) -> float:
    """Of the horizon of any turn, whose prospects vary little."""
    return float(4 * STEP * prospect - 2)


@inlined
def _describe_rival(seen: Observation, board: Planned, seat: int, facts: Facts, row: int) -> int:
    """Returns the clue of a card that it was never shown to lack."""
    rival = facts.rival_facts[row, seat - 1]
    nearby = board.prospects[PROSPECTS * pawn_of(seen, seat, board) :]
    oldest = shown = places = 0
    for card in range(CARDS):
        oldest = max(oldest, seen.clues[seat - 1, card])
        shown += (seen.clues[seat - 1, card] == HELD) & (seen.may_hold[seat - 1, card] != 0)
    size, opponents = seen.hand_size[seat], facts.rival_facts.shape[1]
    facts.card_counts[row, seat, 0] = max(size, 0)
    for episode in range(EPISODES):
        if seen.open[episode]:
            places += seen.places[seat, episode]
            pair, first = facts.pair_facts[row, seat - 1, episode], 2 * HORIZONS * episode
            held = _describe_cards(seen, seat, episode, oldest, size - shown, facts, row)
            least, most = seen.at_least[seat - 1, episode], seen.at_most[seat - 1, episode]
            pair[0], pair[1] = seen.places[seat, episode], seen.taken[seat, episode]
            pair[2], pair[3], pair[4], pair[5] = held / 3, least / 3, most / 5, held == 4
            pair[6] = least == EPISODE_SIZE
            pair[7], pair[8] = STEP * nearby[first], _centred(nearby[first + 1]) / 2
            pair[9] = STEP * nearby[first + HORIZONS]
            pair[10] = _centred(nearby[first + HORIZONS + 1]) / 2
    rival[4], rival[5], rival[6], rival[7] = size / 15, size > 0, shown / 10, places / 4
    rival[8], rival[9] = seen.leader[seat], seen.skips[seat]
    rival[10], rival[11] = 1 / seat, 1 / (1 + opponents - seat)
    for kind in range(_KINDS):
        rival[12 + kind] = STEP * nearby[HORIZONS * (FIRST_KIND + kind)]
    return oldest


@inlined
def _describe_cards(
    seen: Observation, seat: int, episode: int, oldest: int, unseen: int, facts: Facts, row: int
) -> int:
    """A rival's cards of one episode. Returns how many it was last shown to hold."""
    cards, held, lacked = range(EPISODE_SIZE * episode, EPISODE_SIZE * (episode + 1)), 0, 0
    for card in cards:
        clue = seen.clues[seat - 1, card]
        held += (clue == HELD) & (seen.may_hold[seat - 1, card] != 0)
        lacked += (clue != HELD) & (clue < oldest)
    # Whoever holds the place card asks for what it lacks, and so hints at what it holds.
    stake = (seen.taken[seat, episode] != 0) + (seen.places[seat, episode] != 0)
    has_more = seen.at_least[seat - 1, episode] > held
    common = ((stake * 4 + min(lacked, 3)) * 3 + min(held, 2)) * 2 + has_more
    for card in cards:
        if seen.may_hold[seat - 1, card]:
            clue = seen.clues[seat - 1, card]
            chances = max(min(clue, unseen), 0)
            facts.card_odds[row, seat, card] = _CERTAIN if clue == HELD else chances + _FAINT
            standing = 0 if clue == HELD else 1 + (clue < oldest)
            situation = (common * 3 + standing) * 4 + (chances > 0) + (chances > 2) + (chances > 5)
            facts.card_situations[row, seat, card] = 1 + situation
    return held
