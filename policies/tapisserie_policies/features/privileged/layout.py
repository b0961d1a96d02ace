"""The columns that the critic reads, in order. They describe the true state."""

from typing import Annotated, Any

import numpy as np

from tapisserie_env.jit.structs import dtype_of, row_reader
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_policies.features.layout import Real
from tapisserie_policies.features.v2.layout import Standing, Table

RANKED_PLACES = 6  # the holdings of a seat, from its best, whose places count as somewhere to go
HOLDINGS = (0, 0, 11, 8, 6, 6, 6)  # that are read of each seat, by the number of players


class TrueSeat(Standing):
    table: Annotated[Table, dtype_of(Table)]
    is_fixed: Real  # a fixed opponent plays it
    asks_now: Real
    jumps_now: Real
    best_hit: Real
    best_hit_now: Real
    ready_part: Real
    their_places: Real
    unread: Real  # its holdings beyond those that are read
    useful_draw: Real


class Holding:
    """What one seat has of one episode: a card, or the place."""

    cards: Annotated[Any, np.float32, EPISODE_SIZE]
    own_place: Real
    takeable: Real
    their_place: Real
    took_place: Real
    ready: Real

    in_pile: Real
    all_in_hands: Real
    surely_held: Real  # by others, and it knows whom to ask
    hits: Real  # the sum of its beliefs in the true holders
    decoys: Real  # cards in the pile that it may ask for in vain
    haul: Real
    sweep: Real  # the chance that it gathers the rest without a miss

    to_place: Real
    near_place: Real
    to_zoom: Real
    near_zoom: Real
    dog_to_place: Real
    place_to_lion: Real
    to_exchange: Real
    to_dog: Real
    to_act: Real

    # The rival holds the place card. Where that is not so, it has the most cards among the others.
    rival_share: Real
    rival_knows: Real  # the sum of its beliefs in this seat's cards
    rival_to_exchange: Real
    rival_plays_first: Real
    others_to_place: Real
    others_to_dog: Real


class Face:
    """Where one face of the die lets a seat's pawn stop."""

    place: Annotated[Any, np.float32, RANKED_PLACES]  # that it can take, by holding
    lay: Real
    lion: Real
    exchange: Real
    draw: Real
    crane: Real
    crow: Real
    dog: Real
    two_dogs: Real
    next_to_lion: Real
    next_to_dog: Real


true_seat_at, holding_at, face_at = row_reader(TrueSeat), row_reader(Holding), row_reader(Face)
