"""The compact view without memory: what each seat has shown since the observer last acted."""

from typing import Annotated

import numpy as np

from tapisserie_env.compact.amounts import squashed
from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.structs import Bytes, Floats, Row
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import SQUARE_BASE, memoryless_at
from tapisserie_env.kernel.state import LOG_LENGTH, Happening


class EventColumns:
    """Where each field starts, and what the fields cover."""

    events_lost: Annotated[int, np.int64]
    asked_for: Annotated[int, np.int64]
    shown_held: Annotated[int, np.int64]
    shown_lacking: Annotated[int, np.int64]
    stopped: Annotated[int, np.int64]
    draws: Annotated[int, np.int64]
    robbed: Annotated[int, np.int64]
    players: Annotated[int, np.int64]
    slots: Annotated[Row, np.int64, EPISODES]  # by episode: its place among those in play, or -1


@compiled
def write_events(at: EventColumns, standard: Bytes, row: int, out: Floats) -> None:
    """Into fields of zeros. An event that names no seat, card or square of the game is left out."""
    seen, players = memoryless_at(standard, row), at.players
    cards, squares = (at.shown_held - at.asked_for) // players, (at.draws - at.stopped) // players
    out[at.events_lost] = seen.events_lost
    for index in range(LOG_LENGTH):
        kind, card = seen.event_kind[index], seen.event_value[index]
        seat, other = seen.event_seat[index], seen.event_other[index]
        if not (kind and 0 <= seat < players and other < players):
            break
        if kind in (Happening.MOVE.value, Happening.JUMP.value):
            square = SQUARE_BASE * seen.event_square[index, 0] + seen.event_square[index, 1]
            if 0 <= square < squares:
                out[at.stopped + seat * squares + square] = 1
        elif kind == Happening.DRAW.value:
            out[at.draws + seat] += 1
        elif kind == Happening.CROW.value and other >= 0:
            out[at.robbed + other] += 1
        elif kind in (Happening.HIT.value, Happening.MISS.value) and other >= 0:
            slot = at.slots[card // EPISODE_SIZE] if 0 <= card < CARDS else -1
            place, hit = EPISODE_SIZE * slot + card % EPISODE_SIZE, kind == Happening.HIT.value
            asker, asked = seat * cards + place, other * cards + place
            if slot >= 0:
                out[at.asked_for + asker] = 1
                out[at.shown_held + asker], out[at.shown_lacking + asker] = hit, not hit
                out[at.shown_held + asked], out[at.shown_lacking + asked] = 0, 1
    for seat in range(players):
        out[at.draws + seat] = squashed(out[at.draws + seat])
        out[at.robbed + seat] = squashed(out[at.robbed + seat])
