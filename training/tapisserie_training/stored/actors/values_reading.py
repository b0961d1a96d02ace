"""What the network is shown of a position: the view's own numbers, by episode and by seat.

It is not shown the phase, the die or its own pawn. So all the choices within one move share one
reading, and their values agree.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from tapisserie_env.board import Kind
from tapisserie_env.compact.amounts import HALF_WAY
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_training.graph import GraphInput
from tapisserie_training.stored.actors.nearness import STEPS, nearness

KINDS, _COUNTS = len(Kind), EPISODE_SIZE + 1
LANDMARKS = Kind.EXCHANGE, Kind.LION, Kind.DOG  # it is shown what lies near them
_SOURCES, _RUNGS = 1 + len(LANDMARKS), 5
OF_A_PAIR = 4 + 2 * _COUNTS + 2 + 2 * STEPS
OF_AN_EPISODE = _COUNTS + 4 + _SOURCES * 2 * STEPS
OF_A_SEAT = 8 + 3 * _RUNGS + KINDS * STEPS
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
    near_kinds, near_landmarks, near_rivals = _near(seen, labels)
    counted, misfit = _counted(seen)
    holdings = torch.stack([seen.places, seen.taken], 3)

    squared = counted * counted
    by_card = torch.cat([counted, squared, squared * squared, seen.may_hold], 3)
    moments = by_card @ torch.eye(4).repeat_interleave(EPISODE_SIZE, 0).to(counted) / 2
    pairs = moments, seen.at_least, seen.at_most, holdings[:, 1:], near_rivals
    totals = holdings[..., :1].sum(1), moments[..., :1].sum(1)
    episodes = seen.count, holdings[:, 0], *totals, near_landmarks

    scores, still_open = seen.laid.sum(2), seen.open.sum(1)
    target = EPISODES - seen.episodes_to_win.cumsum(1)[:, :-1].sum(1)
    race, wins_next = _race(seen.leader, scores, still_open, target)
    turn_order = 1 / torch.ones_like(scores).cumsum(1)
    by_seat = seen.to_act, seen.leader, seen.skips, seen.hand_size, scores / 4
    seats = torch.stack([*by_seat, wins_next, turn_order, misfit], 2)
    rules = seen.exact_roll, seen.draw_needs_place, seen.crow_robs_self, target / 8
    return Shown(
        torch.cat(pairs, 3),
        torch.cat(episodes, 2),
        torch.cat([seats, race, near_kinds], 2),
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


def _near(seen: GraphInput, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """By seat, the kinds near it; by episode, how near it is to the landmarks, and to each rival.

    A square at random is the first landmark, and stands for the observer's own pawn.
    """
    landmarks = seen.kinds[:, None] == seen.kinds.new_tensor(LANDMARKS)[:, None]
    starts = pad(landmarks.to(seen.square.dtype), (0, 0, 0, 1), value=1.0)
    sources = torch.cat([starts, seen.square[:, 1:]], 1)
    near = nearness(seen, sources, labels, KINDS + 2 * seen.open.shape[1]).sqrt()
    by_episode = near[:, :, KINDS:].unflatten(2, (-1, 2)).flatten(3)
    of_landmarks = by_episode[:, :_SOURCES].transpose(1, 2).flatten(2)
    return near[:, _SOURCES - 1 :, :KINDS].flatten(2), of_landmarks, by_episode[:, _SOURCES:]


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
    """By seat: its lead, what it is short of rules 6 and 8, and the lead that it could reach.

    Each is given as the rungs that it passes. With them comes whether its next episode wins.
    """
    second = (scores * (1 - leader)).amax(1, keepdim=True)
    rival = torch.where(leader != 0, second, scores.amax(1, keepdim=True))
    lead, left = scores - rival, still_open[:, None]
    halves_short = torch.minimum(2 * (target[:, None] - scores), left - lead)
    with_ties = lead + leader
    counts = torch.stack([with_ties + 3, halves_short - 1, with_ties + left], 2)
    rungs = (counts[..., None] - torch.arange(_RUNGS).to(counts)).clamp(0, 1).flatten(2)
    return rungs, ((halves_short <= 2) & (lead >= 0)).to(scores.dtype)
