"""From what the network wants, to a score for every action and the score to expect.

A square scores what stopping there does, plus its prospects under a blend of a few plans. The
blend depends on the stop: a place card, for one, is followed by a walk to an exchange. A square
that leads to a choice (an exchange, the lion, the crow, a dog) scores what that choice will.
Nothing here is learned.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from tapisserie_env.kernel.cards import CARDS
from tapisserie_env.kernel.state import OPPONENTS
from tapisserie_policies.features.choices import BARRED, Effect
from tapisserie_training.graph.inputs import GraphInput

PLANS = 3  # ways to weigh the prospects of the observer's own pawn
EFFECTS = 1 + max(Effect)
_NEGLIGIBLE = -70.0  # a score so far below the best counts as this, which keeps sums above zero
_AROUND_CHOICES = Effect.ASK.value, Effect.NOTHING - Effect.SEND  # the effects that lead to none
_AFTER_A_HIT = torch.zeros(PLANS, EFFECTS)  # what a sure hit adds to the blends
_AFTER_A_HIT[-1, Effect.ASK] = 1


class Wants(NamedTuple):
    """Each has a first axis of rows."""

    effects: Tensor  # [effect]: the worth of each `Effect`, less that of any choice that follows
    blends: Tensor  # [plan, effect]: how much each plan counts after such a stop
    asks: Tensor  # [opponent and card]
    hits: Tensor  # [opponent and card]: the chance that the ask gets its card
    crows: Tensor  # [opponent]
    dogs: Tensor  # [episode]
    # [channel, prospect]: weights. The channels are the plans, and then each opponent's.
    toward: Tensor


class Scores(NamedTuple):
    actions: Tensor  # [row, action], legal or not
    expected: Tensor  # [row, 1]: of where the pawns stand, and of the observer's move
    surprise: Tensor  # [row, 1]: how much of that is owed to the die just rolled


def scores_of(wants: Wants, seen: GraphInput) -> Scores:
    by_square = seen.spread(wants.toward)
    by_square = by_square - by_square.mean(2, keepdim=True)
    plans, standing = by_square[:, :PLANS], by_square[:, PLANS:]
    as_they_stand = standing.gather(2, seen.pawns)
    sends = standing - as_they_stand
    best_sends = sends.amax(2)

    ask_chances = _chances(wants.asks + seen.ask_bars.flatten(1))
    choices = [
        _total(ask_chances * wants.asks),
        _total(_chances(wants.crows + seen.crow_bars) * wants.crows),
        _total(_chances(wants.dogs + seen.dog_bars) * wants.dogs),
        _total(_chances(best_sends) * best_sends),
    ]
    effects = wants.effects + pad(torch.cat(choices, 1), _AROUND_CHOICES)
    hit = _total(ask_chances * wants.hits)[..., None]
    blends = wants.blends + hit * _AFTER_A_HIT.to(hit)
    by_effect = seen.effects[:, None].expand(-1, PLANS, -1)
    stops = effects.gather(1, seen.effects) + (blends.gather(2, by_effect) * plans).sum(1)
    jump = _total(_chances(stops + BARRED * seen.lions) * stops)
    moves = (stops + seen.lions * jump)[:, None]

    # A softmax over the ends of each roll, from one exponential for each square.
    weights = (moves - moves.amax(2, keepdim=True)).detach().clamp(min=_NEGLIGIBLE).exp()
    total, weight = (torch.cat([weights * moves, weights], 1) @ seen.rolls.transpose(1, 2)).split(
        1, 1
    )
    expected, surprise = (seen.stages * (total / weight)).sum(2).split(1, 1)
    squares = (seen.movers @ torch.cat([moves, sends], 1)).flatten(1)
    picks = best_sends + seen.is_robbing * (wants.crows - best_sends)
    by_opponent = _for_every_seat(wants.asks, CARDS), _for_every_seat(picks, 1)
    actions = torch.cat([squares, *by_opponent, wants.dogs], 1)
    return Scores(actions, expected + as_they_stand.sum(1), surprise)


def _for_every_seat(scores: Tensor, each: int) -> Tensor:
    """With zeros for absent opponents. Fixed sizes spare a policy file the sums on shapes."""
    return pad(scores, (0, each * (OPPONENTS - 1)))[:, : each * OPPONENTS]


def _chances(scores: Tensor) -> Tensor:
    """The policy over a choice."""
    return scores.detach().softmax(-1)


def _total(terms: Tensor) -> Tensor:
    return terms.sum(1, keepdim=True)
