"""From an observation to tensors by field name, and to beliefs on who holds each card."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.layout import OBSERVATION
from tapisserie_policies.features.beliefs import FAINT_CLUE, TINY


class Beliefs(NamedTuple):
    """By holder: the five opponents, then the pile."""

    probs: Tensor  # [batch, holder, card]
    cards: Tensor  # [batch, holder, episode]: how many to expect


def split_fields(observation: Tensor) -> dict[str, Tensor]:
    """Float tensors [batch, *shape]; a single number has shape [batch, 1]."""
    shapes = {name: OBSERVATION[name].shape or (1,) for name in OBSERVATION.names or ()}
    parts = observation.split([math.prod(shape) for shape in shapes.values()], dim=1)
    return {
        name: part.float().unflatten(1, shape)
        for (name, shape), part in zip(shapes.items(), parts, strict=True)
    }


def believe(seen: dict[str, Tensor], episode_of: Tensor) -> Beliefs:
    """Weigh each holder by the cards it received unseen, then fit hand sizes and known counts.

    `episode_of` [card, episode] is 1 where the card belongs.
    """
    hands, pile = seen["hand_size"][:, 1:, None], seen["pile_size"][:, :, None]
    # A clue of -1 says that the card was shown held; only a crow can have taken it since.
    shown_held = (-seen["clues"]).relu() * (4 * (hands + pile))
    weight = (torch.minimum(seen["clues"], hands) + shown_held + FAINT_CLUE) * seen["may_hold"]
    weight = torch.cat([weight, seen["may_be_in_pile"][:, None] * pile], dim=1)
    holders = seen["may_hold"].sum(1, keepdim=True) + seen["may_be_in_pile"][:, None]
    probs = weight / (weight.sum(1, keepdim=True) + TINY)

    doubtful = (probs * (holders > 1)) @ episode_of
    certain = probs @ episode_of - doubtful
    unnamed = (torch.cat([hands, pile], dim=1) - certain.sum(2, keepdim=True)).relu()
    wanted = certain + doubtful * unnamed / (doubtful.sum(2, keepdim=True) + TINY)
    open_pile = torch.zeros_like(wanted[:, :1])
    wanted = torch.maximum(wanted, torch.cat([seen["at_least"], open_pile], dim=1))
    wanted = torch.minimum(wanted, torch.cat([seen["at_most"], open_pile + EPISODE_SIZE], dim=1))
    probs = probs * ((((wanted - certain).relu() + 0.01) / (doubtful + 0.01)) @ episode_of.T)
    probs = probs / (probs.sum(1, keepdim=True) + TINY)
    return Beliefs(probs, probs @ episode_of)
