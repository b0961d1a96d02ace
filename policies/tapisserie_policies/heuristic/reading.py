"""What a scripted player works out from an observation before it weighs any action."""

from typing import Annotated

import numpy as np

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.structs import Row, dtype_of, row_reader
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import SQUARE_BASE, Observation, OpenTable, OwnView
from tapisserie_env.kernel.state import HELD, MAX_SQUARES, NOBODY, SEATS, Kind
from tapisserie_policies.features.routes import GOAL_LANES, Reals

WISH_LANES = 12  # the episodes, in whole vectors
_FAINT_CLUE = 0.3  # memory allows the card, though the seat has drawn nothing since it lacked it
_SHOWN_SOME = 2.5  # the seat is known to hold more of the episode than we can name


class Reading:
    """Scratch space. Seats are relative, as in the observation: 0 is the player."""

    players: Annotated[int, np.int64]
    holder: Annotated[Row, np.int64, EPISODES]  # of each place card, or NOBODY
    laid: Annotated[Row, np.int64, SEATS]
    probs: Annotated[Reals, np.float32, SEATS, CARDS]  # that a seat holds a card
    count: Annotated[Reals, np.float32, SEATS, EPISODES]  # expected cards
    in_pile: Annotated[Reals, np.float32, EPISODES]
    threat: Annotated[Reals, np.float32, SEATS]
    wished_zooms: Annotated[Reals, np.float64, WISH_LANES]  # these three are of one opponent
    wished_places: Annotated[Reals, np.float64, WISH_LANES]
    wished_asks: Annotated[float, np.float64]
    has_landings: Annotated[bool, np.bool_]  # whether the fields below are of this reading
    hit_prob: Annotated[float, np.float32]  # of my likeliest ask
    kind_worth: Annotated[Reals, np.float32, len(Kind)]
    goals: Annotated[Reals, np.float32, GOAL_LANES]  # `landing` of each place, then of each zoom
    best_landing: Annotated[float, np.float32]
    best_next_landing: Annotated[float, np.float32]
    stance: Annotated[Reals, np.float32, MAX_SQUARES]  # for being near what controls the game
    landing: Annotated[Reals, np.float32, MAX_SQUARES]  # what each square would do for me now
    next_landing: Annotated[Reals, np.float32, MAX_SQUARES]  # the same, a roll later


READING = dtype_of(Reading)
reading_at = row_reader(Reading)


@compiled
def square_of(table: OpenTable, seat: int) -> int:
    """It may be off the board, since a caller may pass any bytes as an observation."""
    return (SQUARE_BASE * table.square[seat, 0] + table.square[seat, 1]) % MAX_SQUARES


@compiled
def read_table(seen: OwnView, reading: Reading) -> None:
    """What needs no memory: the table and my own hand."""
    players = 0
    for seat in range(SEATS):
        players += seen.seated[seat] != 0
    reading.players = players
    for episode in range(EPISODES):
        reading.holder[episode] = NOBODY
        mine = 0
        for index in range(EPISODE_SIZE):
            mine += seen.hand[EPISODE_SIZE * episode + index]
        reading.count[0, episode] = mine
    for seat in range(players):
        laid = 0
        for episode in range(EPISODES):
            laid += seen.laid[seat, episode]
        reading.laid[seat] = laid
        for episode in range(EPISODES):
            held = (seat + 1) * (seen.places[seat, episode] != 0) + NOBODY
            reading.holder[episode] = max(reading.holder[episode], held)


@compiled
def read_memory(seen: Observation, reading: Reading) -> None:
    """Beliefs on each card's holder: a seat weighs as many cards as it has received unseen."""
    opponents = reading.players - 1
    pile = np.float32(seen.pile_size)
    for card in range(CARDS):
        reading.probs[0, card] = np.float32(seen.may_be_in_pile[card]) * pile + np.float32(1e-9)
    for opponent in range(opponents):
        _weigh_holder(seen, reading, opponent)
    for card in range(CARDS):
        reading.probs[0, card] = np.float32(1) / reading.probs[0, card]
    for episode in range(EPISODES):
        reading.in_pile[episode] = EPISODE_SIZE * seen.open[episode] - reading.count[0, episode]
    for seat in range(1, opponents + 1):
        for card in range(CARDS):
            reading.probs[seat, card] *= reading.probs[0, card]
        for episode in range(EPISODES):
            expected: float | np.float32 = np.float32(0)
            for index in range(EPISODE_SIZE):
                expected += reading.probs[seat, EPISODE_SIZE * episode + index]
            reading.count[seat, episode] = expected
            reading.in_pile[episode] -= expected


@compiled
def _weigh_holder(seen: Observation, reading: Reading, opponent: int) -> None:
    """Write an opponent's weights, and add them to the sums that `probs[0]` holds meanwhile."""
    seat = opponent + 1
    hand = np.float32(seen.hand_size[seat])
    # Only a crow can have taken a card that was shown held.
    kept = np.float32(4 * (seen.hand_size[seat] + seen.pile_size))
    for card in range(CARDS):
        clue = np.float32(seen.clues[opponent, card])
        weight = (kept if clue == np.float32(HELD) else min(clue, hand)) + np.float32(_FAINT_CLUE)
        reading.probs[seat, card] = weight * np.float32(seen.may_hold[opponent, card])
    for episode in range(EPISODES):
        if seen.at_least[opponent, episode]:
            cards = range(EPISODE_SIZE * episode, EPISODE_SIZE * (episode + 1))
            named = 0
            for card in cards:
                named += seen.clues[opponent, card] == HELD
            if seen.at_least[opponent, episode] > named:
                for card in cards:
                    reading.probs[seat, card] *= np.float32(_SHOWN_SOME)
    for card in range(CARDS):
        reading.probs[0, card] += reading.probs[seat, card]
