"""The columns of `features_v1`, in order. All are float32."""

from typing import Annotated, Any

import numpy as np

from tapisserie_env.jit.structs import dtype_of, row_reader
from tapisserie_env.kernel.state import SEATS, Kind, Phase
from tapisserie_policies.stored.columns import Real


class Reach:
    """How easily a pawn gets from a square to each kind, beside the board's mean."""

    exchange: Real
    draw: Real
    crane: Real
    crow: Real
    two_dogs: Real
    lion: Real
    dog: Real
    near_lion: Real
    near_dog: Real


class Prospects:
    """What the kinds of square that act alike everywhere would do for me."""

    hit: Real
    useful_hit: Real
    to_ask: Real
    can_draw: Real
    useful_draw: Real
    any_dog: Real
    harmful_dog: Real
    useful_dog: Real
    can_lay: Real
    good_place: Real
    rich_place: Real
    crow: Real


class Goals:
    """The places and zooms that a pawn could go on to, weighed by how much it wants them."""

    any_place: Real
    good_place: Real
    nearly_whole_place: Real
    rich_place: Real
    whole_place: Real
    blocked_place: Real
    near_good_place: Real
    ready_zoom: Real
    hopeful_zoom: Real
    near_ready_zoom: Real


class Table:
    """What holds for the whole decision."""

    phase: Annotated[Any, np.float32, Phase.OVER.value]
    seated: Annotated[Any, np.float32, SEATS - 2]
    equal_share: Real
    pile_size: Real
    pile_left: Real
    open_episodes: Real
    episodes_left: Real
    crow_robs_self: Real
    draw_needs_place: Real
    prospects: Annotated[Prospects, dtype_of(Prospects)]


class Seat:
    """Exact for my own seat, and expected for the others."""

    seated: Real
    places: Real
    place_share: Real
    place_nearly_whole: Real
    to_ask: Real
    ready: Real
    whole_untaken: Real
    concentration: Real
    takeable: Real
    exposed: Real
    exposed_nearly_whole: Real
    to_place: Real
    near_zoom: Real
    laid: Real
    behind_best: Real
    ahead_of_me: Real
    can_catch_up: Real
    leader: Real
    skips: Real
    hand_size: Real
    order: Real
    is_next: Real
    reach: Annotated[Reach, dtype_of(Reach)]


class Episode:
    """One set of five cards, from my side."""

    my_share: Real
    my_share_cubed: Real
    i_hold_some: Real
    i_hold_all: Real
    my_place: Real
    i_took_place: Real
    takeable: Real
    ready: Real
    with_opponents: Real
    in_pile: Real
    sure_hits: Real
    largest_share: Real
    holders: Real
    opponent_ready: Real
    with_place_holder: Real
    with_leaders: Real
    opponent_to_place: Real
    to_place: Real


class Move:
    """A square for my own pawn."""

    kind: Annotated[Any, np.float32, len(Kind) - 1]
    reach: Annotated[Reach, dtype_of(Reach)]
    here: Annotated[Prospects, dtype_of(Prospects)]
    next: Annotated[Prospects, dtype_of(Prospects)]
    goals: Annotated[Goals, dtype_of(Goals)]
    episode: Annotated[Episode, dtype_of(Episode)]


class Send:
    """A square for an opponent's pawn."""

    reach: Annotated[Reach, dtype_of(Reach)]
    goals: Annotated[Goals, dtype_of(Goals)]
    seat: Annotated[Seat, dtype_of(Seat)]


class Interaction:
    """An ask, the dog's place card, or whom the crow or the two dogs go for."""

    is_ask: Real
    is_dog: Real
    is_crow: Real
    is_two_dogs: Real
    hit: Real
    hit_squared: Real
    in_pile: Real
    their_share: Real
    their_whole: Real
    they_took_place: Real
    episode: Annotated[Episode, dtype_of(Episode)]
    seat: Annotated[Seat, dtype_of(Seat)]


table_at, seat_at, episode_at = row_reader(Table), row_reader(Seat), row_reader(Episode)
move_at, send_at, interaction_at = row_reader(Move), row_reader(Send), row_reader(Interaction)
goals_at = row_reader(Goals)
