"""`architecture = "graph"`."""

from collections.abc import Collection, Mapping
from typing import Any

from torch import Tensor, nn

from tapisserie_training.architectures.architecture import Architecture, Lesson, Loss
from tapisserie_training.architectures.episode_critic import EpisodeCritic
from tapisserie_training.architectures.graph.losses import study
from tapisserie_training.architectures.graph.network import ValueNetwork
from tapisserie_training.architectures.interface import NamedOutputs, has_hooks
from tapisserie_training.config import Config
from tapisserie_training.graph import GraphInput


class OnTheGraph(Architecture):
    name = "graph"

    def actor(self, width: int) -> nn.Module:
        return ValueNetwork(width)

    def critic(self, width: int, actor: nn.Module) -> EpisodeCritic:
        return EpisodeCritic(width)

    def owns(self, actor: nn.Module) -> bool:
        return type(actor) is ValueNetwork and not has_hooks(actor)

    def width_of(self, weights: Mapping[str, Tensor]) -> int | None:
        is_ours = weights.keys() >= {"pair.weight", "plan_kinds.weight", "curves.weight"}
        return len(weights["pair.weight"]) if is_ours else None

    def study(self, actor: ValueNetwork, lesson: Lesson) -> tuple[Tensor, list[Loss]]:
        return study(actor, lesson)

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
        return {
            "logits": self.sharpness * found.logits(),
            "win_chance": found.curves.chances(found.best_score(seen.action_mask))[:, 0],
            "move_chances": found.curves.chances(found.scores),
        }
