"""The layout of observations and of the state. Every field is int8.

Seats are relative: 0 is the observer, and 1 + j is opponent j. Empty seats are zeros.
"""

from typing import Annotated

import numpy as np

from tapisserie_env.jit.structs import Grid, Row, dtype_of, row_reader
from tapisserie_env.kernel.cards import CARDS, EPISODES
from tapisserie_env.kernel.state import LOG_LENGTH, OPPONENTS, SEATS, Phase, ShownRules

SQUARE_BASE = 16  # a square is two digits, as 255 does not fit an int8


class _Turn:
    phase: Annotated[Row, np.int8, len(Phase)]
    die: Annotated[int, np.int8]
    pile_size: Annotated[int, np.int8]


SHOWN_RULES_AT = dtype_of(_Turn).itemsize


class OpenTable(ShownRules, _Turn):
    """What lies open on the table. The fields of the last base come first."""

    seated: Annotated[Row, np.int8, SEATS]
    to_act: Annotated[Row, np.int8, SEATS]
    target: Annotated[Row, np.int8, SEATS]
    leader: Annotated[Row, np.int8, SEATS]
    skips: Annotated[Row, np.int8, SEATS]
    hand_size: Annotated[Row, np.int8, SEATS]
    square: Annotated[Grid, np.int8, SEATS, 2]
    open: Annotated[Row, np.int8, EPISODES]
    places: Annotated[Grid, np.int8, SEATS, EPISODES]
    taken: Annotated[Grid, np.int8, SEATS, EPISODES]
    laid: Annotated[Grid, np.int8, SEATS, EPISODES]


class OwnView(OpenTable):
    """What a seat sees now: the start of both kinds of observation."""

    hand: Annotated[Row, np.int8, CARDS]


class Observation(OwnView):
    """The default observation."""

    may_hold: Annotated[Grid, np.int8, OPPONENTS, CARDS]
    may_be_in_pile: Annotated[Row, np.int8, CARDS]
    at_least: Annotated[Grid, np.int8, OPPONENTS, EPISODES]
    at_most: Annotated[Grid, np.int8, OPPONENTS, EPISODES]
    clues: Annotated[Grid, np.int8, OPPONENTS, CARDS]


class MemorylessObservation(OwnView):
    """The observation of `memory=False`: events since the seat last acted, oldest first."""

    events_lost: Annotated[int, np.int8]
    event_kind: Annotated[Row, np.int8, LOG_LENGTH]
    event_seat: Annotated[Row, np.int8, LOG_LENGTH]
    event_other: Annotated[Row, np.int8, LOG_LENGTH]
    event_value: Annotated[Row, np.int8, LOG_LENGTH]
    event_square: Annotated[Grid, np.int8, LOG_LENGTH, 2]


class State(OpenTable):
    """The state: the table as seat 0 sees it, with every card face up."""

    hands: Annotated[Grid, np.int8, SEATS, CARDS]
    pile: Annotated[Row, np.int8, CARDS]


open_table_at = row_reader(OpenTable)
own_view_at = row_reader(OwnView)
observation_at = row_reader(Observation)
memoryless_at = row_reader(MemorylessObservation)
state_at = row_reader(State)
