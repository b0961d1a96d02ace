"""`architecture = "actions"`."""

from collections.abc import Mapping

from torch import Tensor, nn

from tapisserie_training.architectures.actions.critic import ActionCritic
from tapisserie_training.architectures.architecture import Architecture
from tapisserie_training.network import ActionScorer


class Actions(Architecture):
    name, bears_bfloat16 = "actions", True

    def actor(self, width: int) -> nn.Module:
        return ActionScorer(width)

    def critic(self, width: int, actor: nn.Module) -> ActionCritic:
        return ActionCritic(width)

    def owns(self, actor: nn.Module) -> bool:
        return type(actor) is ActionScorer

    def width_of(self, weights: Mapping[str, Tensor]) -> int | None:
        is_ours = weights.keys() >= {"rival.weight", "summary.bias", "heads.2.weigh.weight"}
        return len(weights["summary.bias"]) // 2 if is_ours else None
