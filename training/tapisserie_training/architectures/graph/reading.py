"""What the network is shown of a position: the view's own numbers, by episode and by seat.

It is not shown the phase, the die or its own pawn. So all the choices within one move share one
reading, and their values agree.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from tapisserie_env.board import Kind
from tapisserie_env.compact.coding import HALF_WAY
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_training.graph import GraphInput
from tapisserie_training.graph.nearness import STEPS, nearness

KINDS, _COUNTS = len(Kind), EPISODE_SIZE + 1
OF_A_PAIR = 4 + 2 * _COUNTS + 2 + 2 * STEPS
OF_AN_EPISODE = _COUNTS + 4 + 2 * STEPS
OF_A_SEAT = 9 + KINDS * STEPS
OF_THE_TABLE = 7
_FAINT, _CERTAIN, _TINY = 0.3, 200.0, 1e-6  # the weights of a card with no clue, and of one shown


class Shown(NamedTuple):
    pairs: Tensor  # [row, opponent, episode, number]
    episodes: Tensor  # [row, episode, number]
    seats: Tensor  # [row, seat, number]
    table: Tensor  # [row, number]
    counted: Tensor  # [row, opponent, episode, card]: a first guess at the chance that it has it
    wins: Tensor  # [row, episode]: 1 where to reach its zoom is to win the game
    labels: Tensor  # [row, square]: its kind, or a label of its own for an open place or zoom
    slots: Tensor  # [row, episode of the deck]: its place among those in play


def shown(seen: GraphInput) -> Shown:
    slots = (seen.in_play.cumsum(1).long() - 1).clamp(min=0)
    labels = _labels(seen, slots)
    near = nearness(seen, labels, KINDS + 2 * seen.open.shape[1]).sqrt()
    near_kinds = near[:, :, :KINDS].flatten(2)
    near_episodes = near[:, :, KINDS:].unflatten(2, (-1, 2)).flatten(3)
    counted, misfit = _counted(seen)
    holdings = torch.stack([seen.places, seen.taken], 3)

    moments = torch.stack([counted, counted * counted, seen.may_hold], 3).sum(4) / 2
    pairs = moments, counted.amax(3, keepdim=True), seen.at_least, seen.at_most, holdings[:, 1:]
    totals = torch.stack([seen.places.sum(1), counted.sum((1, 3)) / 2], 2)
    episodes = seen.count, holdings[:, 0], totals, near_episodes[:, 0]

    scores, still_open = seen.laid.sum(2), seen.open.sum(1)
    target = EPISODES - seen.episodes_to_win.cumsum(1)[:, :-1].sum(1)
    short, wins_next = _race(seen.leader, scores, still_open, target)
    turn_order = 1 / torch.ones_like(scores).cumsum(1)
    by_seat = seen.to_act, seen.leader, seen.skips, seen.hand_size, scores / 4, short / 4
    seats = torch.stack([*by_seat, wins_next, turn_order, misfit], 2)
    rules = seen.exact_roll, seen.draw_needs_place, seen.crow_robs_self, target / 8
    return Shown(
        torch.cat([*pairs, near_episodes[:, 1:]], 3),
        torch.cat(episodes, 2),
        torch.cat([seats, near_kinds], 2),
        torch.stack([*rules, seen.pile_size, still_open / 8, turn_order[:, -1]], 1),
        counted,
        seen.count[:, :, EPISODE_SIZE] * seen.taken[:, 0] * wins_next[:, :1],
        labels,
        slots,
    )


def _labels(seen: GraphInput, slots: Tensor) -> Tensor:
    # The squares of a closed episode do nothing, like the start.
    is_open = seen.in_play * seen.open.gather(1, slots) != 0
    shifts = pad(torch.where(is_open, KINDS - Kind.PLACE.value + 2 * slots, -KINDS), (1, 0))
    return (seen.kinds + shifts.gather(1, seen.episodes + 1)).clamp(min=Kind.START.value)


def _counted(seen: GraphInput) -> tuple[Tensor, Tensor]:
    """Each card, shared among its possible holders; by seat, how far that is from its hand."""
    weights = seen.may_hold * (_amount(seen.clues) + _FAINT + _CERTAIN * seen.shown_held)
    in_pile = seen.may_be_in_pile * _amount(seen.pile_size)[:, None, None]
    counted = weights / (weights.sum(1) + in_pile + _TINY)[:, None]
    misfit = (_amount(seen.hand_size[:, 1:]) + 1) / (counted.sum((2, 3)) + 1)
    return counted, pad(misfit.log(), (1, 0))


def _amount(squashed: Tensor) -> Tensor:
    return float(HALF_WAY) * squashed / (1 - squashed)


def _race(leader: Tensor, scores: Tensor, still_open: Tensor, target: Tensor) -> tuple[Tensor, ...]:
    """By seat: how many episodes it is short of rules 6 and 8, and whether its next one wins."""
    second = (scores * (1 - leader)).amax(1, keepdim=True)
    rival = torch.where(leader != 0, second, scores.amax(1, keepdim=True))
    short = torch.minimum(target[:, None] - scores, (rival + still_open[:, None] - scores) / 2)
    return short, ((short <= 1) & (scores >= rival)).to(scores.dtype)
