"""The weights of `expert`. Their values at each table size are in data/expert.json."""

import functools
import json
from importlib import resources
from typing import Annotated, TypeAlias

import numpy as np

from tapisserie_env.jit.structs import Floats, dtype_of, row_reader
from tapisserie_env.kernel.state import SEATS

Weight: TypeAlias = Annotated[float, np.float32]


class Weights:
    """`mine` and `theirs` multiply the share of an episode that I, or a rival, hold."""

    # How much more an opponent matters.
    threat_per_episode_ahead: Weight
    threat_of_leader: Weight

    # What a square does now.
    lay: Weight
    place: Weight
    place_mine: Weight
    place_theirs: Weight
    place_to_ask: Weight  # by the share that opponents hold, and that I could ask for
    place_first: Weight  # when I hold no place card
    place_whole: Weight  # when it is all that a whole episode lacks
    place_needless: Weight  # when I can lay the episode without it
    exchange: Weight
    exchange_ask: Weight  # by the worth of my best ask
    exchange_more: Weight  # by the cards left to ask for
    draw: Weight
    draw_wanted: Weight  # by the probability of a card whose place card I hold
    draw_pile: Weight  # by the size of the pile
    crow: Weight
    crow_harm: Weight
    dog: Weight
    dog_harm: Weight
    two_dogs: Weight
    two_dogs_harm: Weight
    wolf: Weight
    lion: Weight

    # Where a square leaves me.
    next_turn: Weight  # by the mean worth of the best square after the next roll
    roll_again: Weight  # the same, when I roll at once
    extra_roll: Weight
    next_crane: Weight
    next_lion: Weight  # the share of the best square's worth that the lion brings
    near_goal: Weight
    near_lion: Weight
    near_dog: Weight
    near_dog_harm: Weight
    near_exchange: Weight

    # An ask, as a multiple of the probability that it hits.
    ask_mine: Weight
    ask_theirs: Weight
    ask_completes: Weight
    ask_in_pile: Weight

    # The dog's choice of episode.
    undo_theirs: Weight
    undo_whole: Weight
    undo_mine: Weight
    undo_exposed: Weight  # by the cards that the holder could take from me
    undo_my_reach: Weight
    undo_their_reach: Weight
    undo_only_place: Weight

    # The crow's and the two dogs' victim, and where to send them.
    rob_progress: Weight
    rob_wanted: Weight
    send_lion: Weight
    send_dog: Weight
    send_zoom: Weight
    send_place: Weight
    send_exchange: Weight
    send_draw: Weight


WEIGHTS = dtype_of(Weights)
weights_at = row_reader(Weights)


@functools.cache
def tuned_weights() -> Floats:
    """A row of weights for each number of players, from 0."""
    tuned = json.loads((resources.files("tapisserie_policies") / "data/expert.json").read_bytes())
    weights = np.zeros((SEATS + 1, len(WEIGHTS.names or ())), np.float32)
    weights[2:] = np.transpose([tuned[name] for name in WEIGHTS.names or ()])
    return weights
