"""From what each choice adds, to the score of every action.

A move after which the seat chooses again scores just what its best next choice will.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from tapisserie_env.board import Kind
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.kernel.state import OPPONENTS, Phase
from tapisserie_training.graph import GraphInput
from tapisserie_training.stored.actors.values_cranes import with_cranes_bounded
from tapisserie_training.stored.actors.values_reading import Shown

WINNING = 1e4  # the score of a move that wins the game


class Choices(NamedTuple):
    """All but `stops` add to the square that the pawn is on. The best of them is never negative."""

    stops: Tensor  # [row, square]: the score of stopping there, before any choice
    asks: Tensor  # [row, opponent, episode, card]: the chance of a hit, times what it gains
    askings: Tensor  # [row, episode, square]: the share of that which it gains from there
    crows: Tensor  # [row, opponent]
    dogs: Tensor  # [row, opponent, episode]
    sends: Tensor  # [row, opponent, square]


def scores_of(choices: Choices, seen: GraphInput, given: Shown) -> Tensor:
    """By action, legal or not."""
    # What the rules do not allow adds nothing, and so is never the best.
    asks = choices.asks * seen.places[:, :1, :, None]
    crows = choices.crows * seen.hand_size[:, 1:].sign() * (1 - seen.crow_robs_self[:, None])
    dogs, sent = (choices.dogs * seen.places[:, 1:]).sum(1), choices.sends.amax(2)

    best_crow, best_dog, best_send = (each.amax(1, keepdim=True) for each in (crows, dogs, sent))
    by_kind = pad(best_crow, (Kind.CROW.value, 1)), best_dog, best_send
    wins = pad(WINNING * given.wins[..., None], (1, 0)).flatten(1)
    best_ask = (asks.amax((1, 3))[..., None] * choices.askings).amax(1)
    landings = choices.stops + torch.cat([*by_kind, wins], 1).gather(1, given.labels)
    landings = torch.where(given.labels == Kind.EXCHANGE.value, landings + best_ask, landings)
    landings = with_cranes_bounded(landings, seen)
    is_lion = given.labels == Kind.LION.value
    jump = torch.where(is_lion, -WINNING, landings).amax(1, keepdim=True)
    landings = torch.where(is_lion, jump.clamp(max=WINNING / 2), landings)  # a win at once first

    pawn, phase = seen.square[:, :1].transpose(1, 2), seen.phase != 0
    here = (choices.stops[:, None] @ pawn)[:, 0]
    sends = here + (seen.target[:, None, 1:] @ choices.sends)[:, 0]
    squares = torch.where(phase[:, Phase.SEND_WHERE.value, None], sends, landings)
    asks = asks * (choices.askings @ pawn)[:, None]
    slots = given.slots[:, None, :, None].expand(-1, asks.shape[1], -1, EPISODE_SIZE)
    by_card = asks.gather(2, slots).flatten(2)
    picks = torch.where(phase[:, Phase.CROW.value, None], crows, sent)
    absent = OPPONENTS - picks.shape[1]
    others = pad(by_card, (0, 0, 0, absent)).flatten(1), pad(picks, (0, absent))
    others_added = torch.cat([*others, dogs.gather(1, given.slots)], 1) + here
    return torch.cat([squares, others_added], 1)
