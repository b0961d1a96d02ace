"""`architecture = "episodes"`."""

from collections.abc import Collection, Mapping
from typing import Any

from torch import Tensor, nn

from tapisserie_training.architectures.architecture import Architecture, Lesson, Loss, chance_loss
from tapisserie_training.architectures.episode_critic import EpisodeCritic
from tapisserie_training.architectures.episodes.actor import EpisodeScorer, Outlook, taking_wins
from tapisserie_training.architectures.episodes.forecaster import Forecaster
from tapisserie_training.architectures.interface import has_hooks

GAIN_WEIGHT = 100.0


class Episodes(Architecture):
    name, bears_bfloat16 = "episodes", True

    def actor(self, width: int) -> nn.Module:
        return EpisodeScorer(width)

    def critic(self, width: int, actor: nn.Module) -> EpisodeCritic:
        return EpisodeCritic(width)

    def owns(self, actor: nn.Module) -> bool:
        return type(actor) is EpisodeScorer and not has_hooks(actor)

    def width_of(self, weights: Mapping[str, Tensor]) -> int | None:
        is_ours = weights.keys() >= {"rival.weight", "summary.bias", "moves.of_kinds.weight"}
        return len(weights["summary.bias"]) // 2 if is_ours else None

    def study(self, actor: EpisodeScorer, lesson: Lesson) -> tuple[Tensor, list[Loss]]:
        (((features,), _),) = lesson.decisions.calls()
        reading, losses = actor.read(features), []
        scores = actor.score(features, reading)
        if lesson.gains is not None:
            outlook = actor.outlook(features, reading)
            losses.append(_gain_loss(outlook, scores[lesson.drawn], lesson.gains))
        if onlookers := lesson.onlookers():
            (((seen,), _),) = onlookers[0].calls()
            log_odds = actor.outlook(seen, actor.read(seen)).log_odds
            losses.append(chance_loss(log_odds, onlookers[1]))
        return scores if lesson.cloning else taking_wins(scores, features), losses

    def player(self, actor: Any, inverse_temperature: float, untrained: Collection[str]) -> Any:
        return Forecaster(actor, inverse_temperature, untrained)


def _gain_loss(outlook: Outlook, scores: Tensor, gains: Tensor) -> Loss:
    """How well scores [decision, draw] tell each action's gain in chance over the first's."""
    log_odds = outlook.log_odds.detach()[:, None]
    shortfall = scores.detach().amax(1, keepdim=True) - scores
    chances = (log_odds - outlook.slope[:, None] * shortfall).sigmoid()
    error = (chances - chances[:, :1] - gains).square().mean()
    return GAIN_WEIGHT * error, {"move_chance_error": error.sqrt()}
