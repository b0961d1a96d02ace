"""A `Scorer` in the form that sb3-contrib's MaskablePPO trains."""

from typing import Any

import torch
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from tapisserie_training.architectures.actions.value_head import value_head
from tapisserie_training.config import Config
from tapisserie_training.network import Scorer
from tapisserie_training.sb3.judging import JudgingPolicy


class ScorerPolicy(JudgingPolicy):
    """A `Scorer` and a value head."""

    def __init__(self, *arguments: Any, config: Config, **keywords: Any) -> None:
        self._config = config
        super().__init__(*arguments, **keywords)

    def _build(self, lr_schedule: Schedule) -> None:
        width = self._config.width
        self.scorer = Scorer(self._config.options, width, self._config.compiled_features)
        self.critic = value_head(self.scorer.summary_size, width)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5)

    def _judge(self, obs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        logits, summary = self.scorer.judge(obs["observation"], obs["action_mask"])
        return logits, self.critic(summary)
