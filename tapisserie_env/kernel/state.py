"""What the kernel works on: the `Rules` in force, and the `Game` in progress.

Seats that the table lacks keep zeros in every field. `cards.py` explains sets and tallies.
"""

from enum import IntEnum
from typing import Annotated

import numpy as np

from tapisserie_env.jit.structs import Grid, Row, dtype_of, row_reader
from tapisserie_env.kernel.cards import CARDS

SEATS = 6
OPPONENTS = SEATS - 1
PILE = SEATS  # where the pile stands in a field that has an entry per holder of cards
NOBODY = -1
FACES = 6
MAX_SQUARES = 256
SQUARE_WORDS = MAX_SQUARES // 64
LOG_LENGTH = 96
FREE_ROLLS = 10  # what each turn that passes takes off `Game.extra_rolls`
HELD = -1  # the clue of a card that the seat was last shown to hold

# A board's plan is its numbers of rows and columns, and then so many bytes for each square.
PLAN_HEAD, PLAN_FIELDS = 2, 4
ROWS_AT, COLUMNS_AT, KIND_AT, EPISODE_AT, EAST_AT, SOUTH_AT = range(PLAN_HEAD + PLAN_FIELDS)

# Rows of `Rules.square_sets`, after one row for each square and roll.
NO_LION = MAX_SQUARES * FACES
ANYWHERE = NO_LION + 1


class Kind(IntEnum):
    """What a square does to the pawn that stops on it."""

    START = 0
    PLACE = 1
    ZOOM = 2
    EXCHANGE = 3
    DRAW = 4
    CRANE = 5
    LION = 6
    CROW = 7
    WOLF = 8
    DOG = 9
    TWO_DOGS = 10


class Phase(IntEnum):
    """What the seat to act must choose."""

    MOVE = 0
    ASK = 1
    LION = 2
    CROW = 3
    DOG = 4
    SEND_WHO = 5
    SEND_WHERE = 6
    OVER = 7


class Happening(IntEnum):
    """The kinds of event in the log. Zero is an empty entry."""

    ROLL = 1
    MOVE = 2
    JUMP = 3
    PLACE = 4
    HIT = 5
    MISS = 6
    DRAW = 7
    CROW = 8
    LAY = 9
    CRANE = 10
    WOLF = 11
    SKIP = 12
    DOG = 13
    PICK = 14
    SEND = 15
    WIN = 16
    TRUNCATE = 17


class ShownRules:
    """The options that an observation shows, in its order. To add one changes the observation."""

    episodes_to_win: Annotated[int, np.int8]  # 0: none agreed
    exact_roll: Annotated[int, np.int8]
    draw_needs_place: Annotated[int, np.int8]
    crow_robs_self: Annotated[int, np.int8]


SHOWN_RULES = dtype_of(ShownRules)


class Rules(ShownRules):
    """The options and the board. A field with an option's name is given that option's value."""

    shown: Annotated[Row, np.int8, SHOWN_RULES.itemsize]  # the fields above again, to copy whole
    players: Annotated[int, np.int64]
    episodes: Annotated[int, np.int64]  # the set in play
    hand_size: Annotated[int, np.int64]
    max_turns: Annotated[int, np.int64]
    max_extra_rolls: Annotated[int, np.int64]
    step_reward: Annotated[float, np.float64]
    lay_reward: Annotated[float, np.float64]
    loss_reward: Annotated[float, np.float64]

    # Action ids come in four blocks: squares from 0, then asks, picks and dogs.
    first_ask: Annotated[int, np.int64]
    first_pick: Annotated[int, np.int64]
    first_dog: Annotated[int, np.int64]
    actions: Annotated[int, np.int64]

    plan_bytes: Annotated[int, np.int64]  # of `Game.plan`, or 0 if all play on the board below
    start: Annotated[int, np.int64]
    kind: Annotated[Row, np.int8, MAX_SQUARES]
    episode: Annotated[Row, np.int8, MAX_SQUARES]  # of a place or zoom square, else -1
    square_sets: Annotated[Grid, np.int64, ANYWHERE + 1, SQUARE_WORDS]  # a bit per square
    own_plan_bytes: Annotated[int, np.int64]  # 0 on the built-in board, which no observation shows
    own_plan: Annotated[Row, np.int8, PLAN_HEAD + MAX_SQUARES * PLAN_FIELDS]


class _OnAnyBoard:
    # Open on the table.
    phase: Annotated[int, np.int64]
    to_act: Annotated[int, np.int64]
    die: Annotated[int, np.int8]
    target: Annotated[int, np.int8]  # whom SEND_WHERE moves, else NOBODY
    leader: Annotated[int, np.int8]
    winner: Annotated[int, np.int8]
    turn: Annotated[int, np.int32]
    square: Annotated[Row, np.uint8, SEATS]
    skips: Annotated[Row, np.int8, SEATS]
    just_laid: Annotated[bool, np.bool_]  # by the last action
    open: Annotated[int, np.int64]  # episodes in play and not yet laid
    logged: Annotated[int, np.int64]  # events so far

    # Secret. The pile has no order: a draw picks any of its cards.
    rng: Annotated[np.uint64, np.uint64]
    cards: Annotated[Row, np.int64, SEATS + 1]

    # Open on the table: sets of episodes by seat.
    places: Annotated[Row, np.int64, SEATS]
    taken: Annotated[Row, np.int64, SEATS]
    laid: Annotated[Row, np.int64, SEATS]

    # What each observer (first axis) knows of each holder.
    may_hold: Annotated[Grid, np.int64, SEATS, SEATS + 1]
    at_least: Annotated[Grid, np.int64, SEATS, SEATS]
    at_most: Annotated[Grid, np.int64, SEATS, SEATS]
    # Known to all: cards received unseen since a seat was last shown to lack this one, or HELD.
    clues: Annotated[Grid, np.int8, SEATS, CARDS + 1]  # the spare byte keeps rows whole words

    # Known to all: how often seats have played again, less what the turns that passed took off.
    extra_rolls: Annotated[int, np.int64]

    # The latest events, in a ring: kind, seat, other seat or NOBODY, value. Values may be secret.
    acted_at: Annotated[Row, np.int64, SEATS]  # `logged` when each seat last acted
    log: Annotated[Grid, np.int8, LOG_LENGTH, 4]

    reach: Annotated[Row, np.int64, SQUARE_WORDS]  # on a maze: the squares that may be chosen now


class Game(_OnAnyBoard):
    """One game, whole: copy its bytes and it continues the same.

    Its row stops after `Rules.plan_bytes` of the plan, so only a game on a maze pays for one.
    """

    plan: Annotated[Row, np.int8, PLAN_HEAD + MAX_SQUARES * PLAN_FIELDS]


RULES = dtype_of(Rules)
GAME = dtype_of(_OnAnyBoard)  # a whole number of cache lines
rules_at = row_reader(Rules)
game_at = row_reader(Game)
