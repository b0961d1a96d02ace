"""The columns of `features_v2`, in order."""

from enum import IntEnum
from typing import Annotated, Any

import numpy as np

from tapisserie_env.jit.structs import dtype_of, row_reader
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.state import Kind, Phase
from tapisserie_policies.stored.columns import Real

# A target is what a square stands for on any board: a place, a zoom, or one of the other kinds.
FIRST_ZOOM, FIRST_KIND = EPISODES, 2 * EPISODES
IDLE = FIRST_KIND + len(Kind) - Kind.EXCHANGE.value  # the start, or a square that would do nothing
SENT = IDLE + 1  # any square that an opponent is sent to
TARGETS = SENT + 1


class Sequel(IntEnum):
    """What a move leads to, and so what the pawn will want next."""

    WAIT = 0
    PLACE = 1
    ASK = 2
    DRAW = 3
    AGAIN = 4
    DOG = 5
    SEND = 6


class Reach:
    """How easily a pawn gets from a square to each kind."""

    exchange: Real
    draw: Real
    crane: Real
    crow: Real
    two_dogs: Real
    lion: Real
    dog: Real
    near_lion: Real
    near_dog: Real


class Standing:
    """Where a seat is in the race. All of it lies open on the table."""

    seated: Real
    laid: Real
    margin: Real
    margin_per_episode: Real
    leader: Real
    can_win: Real
    closeness: Real
    one_more_wins: Real
    one_more_loses: Real
    rival_closeness: Real
    to_act: Real
    is_next: Real
    wait: Real
    skips: Real
    target: Real
    hand_size: Real
    crow_risk: Real
    places: Real
    reach: Annotated[Reach, dtype_of(Reach)]


class Table:
    """What holds for every seat."""

    phase: Annotated[Any, np.float32, Phase.OVER.value]
    equal_share: Real
    is_duel: Real
    pile_size: Real
    pile_left: Real
    open_episodes: Real
    lateness: Real
    has_finish_line: Real
    may_stop_short: Real
    draw_needs_place: Real
    crow_robs_self: Real
    mean_lion: Real
    mean_dog: Real
    mean_exchange: Real


class Seat(Standing):
    """With sums over the episodes: exact for my own seat, and expected for the others."""

    place_share: Real
    place_nearly_whole: Real
    to_ask: Real
    ready: Real
    ready_part: Real
    near_zoom: Real
    concentration: Real
    takeable: Real
    to_place: Real
    exposed: Real
    exposed_nearly_whole: Real
    known_part: Real
    overlap: Real


class Episode:
    """One set of five cards, from my side. All zeros once it is laid."""

    open: Real
    cards: Annotated[Any, np.float32, EPISODE_SIZE]
    my_place: Real
    their_place: Real
    takeable: Real
    i_took_place: Real
    ready: Real

    with_opponents: Real
    in_pile: Real
    surely_in_pile: Real
    surely_held: Real
    hits: Real
    best_hit: Real
    haul: Real
    sweep: Real
    holders: Real

    to_place: Real
    near_place: Real
    to_zoom: Real
    near_zoom: Real
    opponent_to_place: Real
    dog_to_place: Real
    place_to_lion: Real
    place_to_dog: Real
    place_to_exchange: Real
    place_to_zoom: Real
    zoom_to_lion: Real

    holder_share: Real
    holder_at_least: Real
    holder_to_exchange: Real
    holder_margin: Real
    holder_wait: Real

    rival_share: Real
    rival_at_least: Real
    rival_at_most: Real
    rival_whole: Real
    rival_took_place: Real
    rival_holds_place: Real
    rival_to_place: Real
    rival_near_place: Real
    rival_to_zoom: Real
    rival_near_zoom: Real
    rival_margin: Real
    rival_wait: Real


class Move:
    """A square for a pawn: mine, or after the two dogs an opponent's."""

    bias: Real
    to_own_zoom: Real
    to_any_place: Real
    reach: Annotated[Reach, dtype_of(Reach)]


class MoveLinks:
    """Whole numbers that tie a move to the other arrays."""

    target: Annotated[int, np.int64]
    sequel: Annotated[int, np.int64]
    wins: Annotated[int, np.int64]  # 2 at once, 1 by way of the lion, else 0


class Interaction:
    """An ask, the dog's place card, or whom the crow or the two dogs go for."""

    is_ask: Real
    is_dog: Real
    is_crow: Real
    is_two_dogs: Real
    hit: Real
    sure_hit: Real
    hit_less_best: Real
    in_pile: Real
    holders: Real
    clue: Real
    was_shown: Real
    their_share: Real
    their_at_least: Real
    their_room: Real
    their_whole: Real
    they_took_place: Real
    they_to_place: Real
    they_near_zoom: Real


class InteractionLinks:
    episode: Annotated[int, np.int64]  # 0 for a pick, which names none
    seat: Annotated[int, np.int64]


table_at, seat_at, episode_at = row_reader(Table), row_reader(Seat), row_reader(Episode)
move_at, move_links_at = row_reader(Move), row_reader(MoveLinks)
interaction_at, interaction_links_at = row_reader(Interaction), row_reader(InteractionLinks)
