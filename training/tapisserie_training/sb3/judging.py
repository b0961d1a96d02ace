"""What our policies for sb3-contrib's MaskablePPO share."""

from typing import Any

import torch
from sb3_contrib.common.maskable.distributions import MaskableCategorical
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from torch import Tensor

_FORBIDDEN = -1e9  # below an illegal action's logit: the caller's mask has the last word


class JudgingPolicy(MaskableMultiInputActorCriticPolicy):
    """It reads the mask in the observation too, so a call without `action_masks` plays legally."""

    # These two skip torch's Categorical, which is slower than the network over so many actions.
    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self._masked(obs, action_masks)
        actions = logits.argmax(1) if deterministic else _sample(logits)
        return actions, values, logits.log_softmax(1).gather(1, actions[:, None])[:, 0]

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self._masked(obs, action_masks)
        log_probs = logits.log_softmax(1)
        entropy = -(logits.softmax(1) * log_probs).sum(1)
        return values, log_probs.gather(1, actions[:, None])[:, 0], entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> Any:
        # torch's check that the probabilities sum to 1 fails now and then on rounding alone.
        choice = MaskableCategorical(logits=self._masked(obs, action_masks)[0], validate_args=False)
        self.action_dist.distribution = choice
        return self.action_dist

    def predict_values(self, obs: Any) -> Tensor:
        return self._judge(obs)[1]

    def _masked(self, obs: dict[str, Tensor], action_masks: Any) -> tuple[Tensor, Tensor]:
        logits, values = self._judge(obs)
        if action_masks is None:
            return logits, values
        allowed = torch.as_tensor(action_masks, device=logits.device).reshape(logits.shape)
        return logits.masked_fill(allowed == 0, _FORBIDDEN), values

    def _judge(self, obs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """The masked logits, and a column of values."""
        raise NotImplementedError


def _sample(logits: Tensor) -> Tensor:
    """One draw a row. The mark is above 0 and at most the total, so it misses every zero."""
    totals = logits.softmax(1).cumsum(1)
    mark = (1 - torch.rand_like(totals[:, :1])) * totals[:, -1:]
    return torch.searchsorted(totals, mark)[:, 0]
