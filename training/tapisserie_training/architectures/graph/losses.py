"""What the network learns beside PPO: that its scores are chances, and where the cards are."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.state import Phase
from tapisserie_training.architectures.architecture import Lesson, Loss, chance_loss
from tapisserie_training.architectures.critics import WIN
from tapisserie_training.architectures.graph.network import Appraisal, ValueNetwork
from tapisserie_training.architectures.graph_decisions import GraphDecisions
from tapisserie_training.graph import GraphInput

WIN_WEIGHT = 10.0
GAIN_WEIGHT = 0.15  # on errors in spreads of the advantage
BELIEF_WEIGHT = 2.0
_TINY = 1e-4


class _Found(NamedTuple):
    """By row."""

    gain: Tensor
    chances: Tensor  # [draw]
    waiting: Tensor  # the log-odds of winning, if another seat is to act
    surprise: Tensor


def study(actor: ValueNetwork, lesson: Lesson) -> tuple[Tensor, list[Loss]]:
    own, onlookers = lesson.decisions, lesson.onlookers()
    assert isinstance(own, GraphDecisions)
    # Onlookers have no candidates, so they can share the calls.
    both = own.followed_by(onlookers[0]) if onlookers else own
    actions, holders = (
        pad(each, (0, 0, 0, both.size - own.size))
        for each in (own.actions[lesson.drawn], lesson.holders)
    )
    scores, by_part = [], []
    for seen, places, _ in both.parts:
        made = actor.appraise(seen)
        curves, truth = made.curves, holders[places]
        chances = curves.chances(answered(seen, made, actions[places], truth))
        waiting = curves.log_odds(made.waiting)[:, 0]
        scores.append(made.scores)
        by_part.append(_Found(curves.gain[:, 0], chances, waiting, _surprise(made.beliefs, truth)))
    found = _Found._make(map(both.of_rows, zip(*by_part, strict=True)))

    belief_loss = (lesson.weights * found.surprise[: own.size]).mean()
    losses = [(BELIEF_WEIGHT * belief_loss, {"belief_loss": belief_loss})]
    losses += _of_moves(found.chances[: own.size], lesson)
    if onlookers:
        losses.append(chance_loss(found.waiting[own.size :], onlookers[1]))
    return both.of_candidates(scores) * found.gain.index_select(0, own.rows), losses


def answered(seen: GraphInput, found: Appraisal, actions: Tensor, holders: Tensor) -> Tensor:
    """[row, draw]: the score of each action, once it is known whether an ask hit."""
    chosen = found.scores.gather(1, actions)
    ask = (actions - seen.kinds.shape[1]).clamp(0, found.beliefs.shape[1] * CARDS - 1)
    hit = holders.gather(1, ask % CARDS) == 1 + ask // CARDS
    belief = found.beliefs.detach().flatten(1).gather(1, ask).clamp(min=_TINY)
    is_ask = seen.phase[:, Phase.ASK.value, None] != 0
    return torch.where(is_ask, found.here + hit * (chosen - found.here) / belief, chosen)


def _of_moves(chances: Tensor, lesson: Lesson) -> list[Loss]:
    """Against the played move's λ-return, and what lookahead found that the others gain over it."""
    weights = lesson.weights * lesson.is_self_play
    loss = WIN_WEIGHT * (weights * (chances[:, 0] - lesson.returns[:, WIN]).square()).mean()
    if lesson.gains is None:
        return [(loss, {})]
    errors = (chances - chances[:, :1] - lesson.gains)[:, 1:].square().mean(1)
    loss = loss + GAIN_WEIGHT * (weights * errors / lesson.spreads.square()).mean()
    return [(loss, {"move_chance_error": errors.mean().sqrt()})]


def _surprise(beliefs: Tensor, holders: Tensor) -> Tensor:
    """By row: the log loss on where the cards are, for each episode of the deck."""
    seats = torch.arange(1, 1 + beliefs.shape[1], device=holders.device)
    is_held = (holders[:, None] == seats[:, None]).unflatten(2, (EPISODES, EPISODE_SIZE))
    return -(torch.where(is_held, beliefs, 1 - beliefs) + _TINY).log().sum((1, 2, 3)) / EPISODES
