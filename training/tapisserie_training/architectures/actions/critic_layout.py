"""The columns that the critic reads, in order. They describe the true state."""

from typing import Annotated, Any

import numpy as np

from tapisserie_env.jit.structs import dtype_of, row_reader
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.kernel.state import Phase
from tapisserie_policies.features.layout import Real


class TrueSeat:
    seated: Real

    # What it could get by asking, given what it knows.
    hits: Real
    best_hit: Real
    best_haul: Real
    hit_next_roll: Real
    hit_now: Real
    contested: Real
    near_hits: Real
    near_haul: Real

    # Its episodes: by whether the place card is free, its own or another's, and by its cards.
    episodes: Annotated[Any, np.float32, 3, EPISODE_SIZE]
    places: Real
    to_ask: Real
    can_ask: Real
    gatherable: Real
    ready: Real
    any_ready: Real
    near_zoom: Real
    to_zoom: Real
    to_place: Real
    to_places: Real
    rich_place: Real
    lion: Real
    dog: Real
    asking: Real
    drawing: Real
    harmful_dog: Real
    lion_to_place: Real
    lion_to_zoom: Real
    best_place: Real

    # The race.
    laid: Real
    margin: Real
    margin_per_episode: Real
    can_win: Real
    one_more_wins: Real
    leader: Real
    skips: Real
    target: Real
    hand_size: Real
    wait: Real
    equal_share: Real
    pile_size: Real
    pile_left: Real
    open_episodes: Real
    lateness: Real

    # Only for the seat to act.
    phase: Annotated[Any, np.float32, Phase.OVER.value]
    to_act: Real
    to_zoom_now: Real
    asking_now: Real
    to_place_now: Real
    lion_now: Real

    unused: Real  # stored critics have a weight for it
    is_fixed: Real  # a fixed opponent plays it


class Luck:
    """What the roll allows, less the mean over all rolls: each averages exactly zero."""

    lion: Real
    zoom: Real
    dog: Real
    place: Real
    rich_place: Real
    ask: Real
    draw: Real
    crane: Real
    idle: Real
    idle_draw: Real
    rich_ask: Real
    dog_and_place: Real
    lion_next: Real
    dog_next: Real
    crow: Real
    two_dogs: Real


TRUE_SEAT, LUCK = dtype_of(TrueSeat), dtype_of(Luck)
true_seat_at, luck_at = row_reader(TrueSeat), row_reader(Luck)
