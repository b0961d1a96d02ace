"""The features of the open table: how each seat stands in the race."""

from typing import Annotated, Any

import numpy as np

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.intrinsics import prefetch
from tapisserie_env.jit.structs import CACHE_LINE, Bytes, Row, dtype_of, row_reader
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.observation_layout import OpenTable
from tapisserie_env.kernel.state import SEATS, Phase
from tapisserie_policies.features.routes import pawn_square
from tapisserie_policies.stored.v2.layout import Standing, Table
from tapisserie_policies.stored.v2.squares import (
    LION,
    SQUARE,
    overview_at,
    prefetch_square,
    square_at,
)

NEVER = 99  # lays that a seat needs when it cannot win
_FIELDS: Any = SQUARE.fields
_TO_KINDS = _FIELDS["to"][1] + 4 * LION  # a byte among the chances of reaching each kind


class Race:
    """Counts that several columns need. Seats are those of the table that they came from."""

    players: Annotated[int, np.int64]
    left: Annotated[int, np.int64]  # open episodes
    laid: Annotated[Row, np.int64, SEATS]
    rival_laid: Annotated[Row, np.int64, SEATS]  # the most of any other seat
    needed: Annotated[Row, np.int64, SEATS]  # the fewest lays that win
    wait: Annotated[Row, np.int64, SEATS]  # seats that play before it does
    square: Annotated[Row, np.int64, SEATS]


RACE = dtype_of(Race)
race_at = row_reader(Race)


@compiled
def count_race(squares: Bytes, seen: OpenTable, race: Race) -> None:
    race.players, race.left, mover = 1, 0, 0
    for seat in range(1, SEATS):
        race.players += seen.seated[seat] != 0
    for episode in range(EPISODES):
        race.left += seen.open[episode]
    for seat in range(race.players):
        race.square[seat], race.laid[seat] = pawn_square(seen, seat, len(squares) - 1), 0
        mover = seat if seen.to_act[seat] else mover
        for episode in range(EPISODES):
            race.laid[seat] += seen.laid[seat, episode]
    for seat in range(race.players):
        laid, rival = race.laid[seat], 0
        for other in range(race.players):
            rival = max(rival, race.laid[other] * (other != seat))
        needed = (rival + race.left - laid + 1) // 2  # until nobody can pass it (rule 6)
        if seen.episodes_to_win > 0:
            needed = min(needed, seen.episodes_to_win - laid)
        needed = max(needed, 1 if seen.leader[seat] else rival - laid + 1, 1)
        race.rival_laid[seat], race.needed[seat] = rival, needed if needed <= race.left else NEVER
        race.wait[seat] = seat - mover + race.players * (seat < mover)


@compiled
def prefetch_squares(squares: Bytes, race: Race) -> None:
    """Those that any position's features read: the pawns' and the places'."""
    for seat in range(race.players):
        prefetch_square(squares, race.square[seat])
    board = overview_at(squares, len(squares) - 1)
    for episode in range(EPISODES):
        prefetch(squares, board.place[episode], _TO_KINDS)
        prefetch(squares, board.place[episode], _TO_KINDS - CACHE_LINE)
        prefetch(squares, board.zoom[episode], _TO_KINDS)


@compiled
def margin_of(seen: OpenTable, race: Race, seat: int) -> float:
    """Its lead in episodes. A tie goes to whoever got there first."""
    has_leader = race.laid[seat] + race.rival_laid[seat] > 0
    return race.laid[seat] - race.rival_laid[seat] + (seen.leader[seat] - 0.5) * has_leader


@compiled
def write_table(squares: Bytes, seen: OpenTable, race: Race, out: Table) -> None:
    for phase in range(Phase.OVER.value):
        out.phase[phase] = seen.phase[phase]
    out.phase[0] += seen.phase[Phase.OVER.value]  # a truncated game is valued as if it went on
    out.equal_share, out.is_duel = 2 / race.players, race.players == 2
    out.pile_size, out.pile_left = seen.pile_size / 20, min(seen.pile_size, 3) / 3
    out.open_episodes, out.lateness = race.left / EPISODES, 2 / (max(race.left, 0) + 1)
    out.has_finish_line, out.may_stop_short = seen.episodes_to_win > 0, not seen.exact_roll
    out.draw_needs_place, out.crow_robs_self = seen.draw_needs_place, seen.crow_robs_self
    board = overview_at(squares, len(squares) - 1)
    out.mean_lion, out.mean_dog = 3 * board.mean_lion, 3 * board.mean_dog
    out.mean_exchange = board.mean_exchange


@compiled
def write_standing(squares: Bytes, seen: OpenTable, race: Race, seat: int, out: Standing) -> None:
    needed, margin, rival_needs, places = race.needed[seat], margin_of(seen, race, seat), NEVER, 0
    ends_it = False  # its next lay leaves too few episodes for anyone to pass the leader
    for other in range(race.players):
        if other != seat:
            rival_needs = min(rival_needs, race.needed[other])
            best_chaser = max(race.rival_laid[other], race.laid[seat] + 1)
            ends_it |= seen.leader[other] != 0 and best_chaser + race.left - 1 <= race.laid[other]
    for episode in range(EPISODES):
        places += seen.places[seat, episode]
    out.seated, out.laid, out.leader = 1, race.laid[seat] / 3, seen.leader[seat]
    out.margin, out.margin_per_episode = margin / 2, 2 * margin / (max(race.left, 0) + 1)
    out.can_win, out.closeness, out.rival_closeness = needed < NEVER, 2 / needed, 2 / rival_needs
    out.one_more_wins, out.one_more_loses = needed == 1, ends_it
    out.to_act, out.is_next = race.wait[seat] == 0, race.wait[seat] == 1
    out.wait, out.skips = race.wait[seat] / race.players, seen.skips[seat]
    out.target, out.places = seen.target[seat], places / 2
    out.hand_size, out.crow_risk = seen.hand_size[seat] / 12, 5 / max(seen.hand_size[seat], 5)
    out.reach = square_at(squares, race.square[seat]).move.reach
