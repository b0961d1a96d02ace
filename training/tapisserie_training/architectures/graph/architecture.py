"""`architecture = "graph"`."""

from collections.abc import Collection, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_training.architectures.architecture import Architecture, Lesson, Loss
from tapisserie_training.architectures.critics import RETURN, WIN
from tapisserie_training.architectures.graph.critic import (
    Appraised,
    ValueCritic,
    best_score,
    outcome_of,
)
from tapisserie_training.architectures.graph.network import ValueNetwork
from tapisserie_training.architectures.graph_decisions import GraphDecisions
from tapisserie_training.architectures.interface import NamedOutputs, has_hooks
from tapisserie_training.config import Config
from tapisserie_training.graph import GraphInput

RETURN_WEIGHT = 1.0  # on errors in spreads of the advantage
WIN_WEIGHT = 0.3
BELIEF_WEIGHT = 3.0
_TINY = 1e-4


class OnTheGraph(Architecture):
    name = "graph"
    unread_settings = (
        *("critic_width", "critic_warmup", "critic_sees_fixed"),
        *("lookahead", "critic_trust", "cancel_dice"),
    )

    def actor(self, width: int) -> nn.Module:
        return ValueNetwork(width)

    def critic(self, width: int, actor: nn.Module) -> ValueCritic:
        return ValueCritic(actor)

    def owns(self, actor: nn.Module) -> bool:
        return type(actor) is ValueNetwork and not has_hooks(actor)

    def width_of(self, weights: Mapping[str, Tensor]) -> int | None:
        is_ours = weights.keys() >= {"pair.weight", "plan_kinds.weight", "curves.weight"}
        return len(weights["pair.weight"]) if is_ours else None

    def study(self, actor: ValueNetwork, lesson: Lesson) -> tuple[Tensor, list[Loss]]:
        decisions = lesson.decisions
        assert isinstance(decisions, GraphDecisions)
        appraised, actions = Appraised(actor, decisions), decisions.actions[lesson.drawn[:, 0]]
        values, surprises = [], []
        for (seen, places, _), found in zip(decisions.parts, appraised.found, strict=True):
            holders = lesson.holders[places]
            _, answered = outcome_of(seen, found, actions[places], holders)
            values.append(found.curves.values(answered)[:, 0])
            surprises.append(_surprise(found.beliefs, holders))
        errors, weights = appraised.in_order(values) - lesson.returns, lesson.weights
        in_self_play = weights * lesson.is_self_play
        scaled = (errors / lesson.spreads[:, None]).square()
        belief_loss = (weights * appraised.in_order(surprises)).mean()
        loss = RETURN_WEIGHT * (weights * scaled[:, RETURN]).mean() + BELIEF_WEIGHT * belief_loss
        loss = loss + WIN_WEIGHT * (in_self_play * scaled[:, WIN]).mean()
        measured = {
            "value_error": _root_mean_square(errors[:, RETURN], weights),
            "win_chance_error": _root_mean_square(errors[:, WIN], in_self_play),
            "belief_loss": belief_loss,
        }
        return appraised.logits, [(loss, measured)]

    def player(self, actor: Any, inverse_temperature: float, untrained: Collection[str]) -> Any:
        return _Player(actor, inverse_temperature, untrained)

    def untrained_chances(self, config: Config, iterations: int) -> Collection[str]:
        return () if config.league.plays_itself(iterations) else ("win_chance", "move_chances")


class _Player(NamedOutputs):
    reads = "graph"

    def __init__(self, actor: ValueNetwork, sharpness: float, untrained: Collection[str]) -> None:
        outputs = "logits", "win_chance", "move_chances"
        super().__init__([name for name in outputs if name not in untrained])
        self.actor, self.sharpness = actor, sharpness

    def forward(self, seen: GraphInput) -> dict[str, Tensor]:
        found = self.actor.appraise(seen)
        chances = found.curves.chances(torch.cat([best_score(seen, found), found.scores], 1))
        return {
            "logits": self.sharpness * found.logits(),
            "win_chance": chances[:, 0],
            "move_chances": chances[:, 1:],
        }


def _surprise(beliefs: Tensor, holders: Tensor) -> Tensor:
    """By row: the log loss on where the cards are, for each episode of the deck."""
    seats = torch.arange(1, 1 + beliefs.shape[1], device=holders.device)
    is_held = (holders[:, None] == seats[:, None]).unflatten(2, (EPISODES, EPISODE_SIZE))
    return -(torch.where(is_held, beliefs, 1 - beliefs) + _TINY).log().sum((1, 2, 3)) / EPISODES


def _root_mean_square(errors: Tensor, weights: Tensor) -> Tensor:
    return (weights @ errors.detach().square() / weights.sum().clamp(min=_TINY)).sqrt()
