"""A `GraphNetwork` in the form that sb3-contrib's MaskablePPO trains."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableCategorical
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from tapisserie_env.utils.errors import InputError
from tapisserie_training.graph import GraphInput, GraphNetwork

__all__ = ["GraphPolicy"]

_FORBIDDEN = -1e9  # below an illegal action's logit: the caller's mask has the last word
_OBEYED = ("width", "hops", "optimizer_class", "optimizer_kwargs")


class GraphPolicy(MaskableMultiInputActorCriticPolicy):
    """For `MaskablePPO(GraphPolicy, env)`. `width` and `hops` go to its `network`.

    It reads the mask in the observation too, so a call without `action_masks` plays legally.
    """

    _network_class: Any = GraphNetwork

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Schedule,
        *,
        width: int = 32,
        hops: int = 3,
        **keywords: Any,
    ) -> None:
        space = observation_space
        seen: Any = space.get("observation") if isinstance(space, spaces.Dict) else None
        if not hasattr(seen, "memory"):
            raise InputError('GraphPolicy needs the compact view: a task, or observation="compact"')
        is_saved = lr_schedule is self._dummy_schedule  # and then comes with every keyword
        for name in () if is_saved else keywords.keys() - _OBEYED:
            raise InputError(
                f"GraphPolicy has no use for {name}: its keywords are {', '.join(_OBEYED)}"
            )
        self._memory, self._sizes = seen.memory, (width, hops)
        super().__init__(space, action_space, lr_schedule, **keywords)

    def obs_to_tensor(self, observation: Any) -> tuple[dict[str, Tensor], bool]:
        """For our own code: SB3's check of shapes would refuse other boards and tables."""
        tensors = {
            key: torch.as_tensor(np.atleast_2d(array), device=self.device)
            for key, array in observation.items()
        }
        return tensors, np.ndim(observation["observation"]) == 2

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = self._network_class(*self._sizes, self._memory)
        keywords = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **keywords)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        width, hops = self._sizes
        return super()._get_constructor_parameters() | {"width": width, "hops": hops}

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
        return self._masked(obs, None)[1]

    def _masked(self, obs: dict[str, Tensor], action_masks: Any) -> tuple[Tensor, Tensor]:
        logits, value, _ = self.network(GraphInput(obs["observation"], obs["action_mask"]))
        values = value[:, None]
        if action_masks is None:
            return logits, values
        allowed = torch.as_tensor(action_masks, device=logits.device).reshape(logits.shape)
        return logits.masked_fill(allowed == 0, _FORBIDDEN), values


def _sample(logits: Tensor) -> Tensor:
    """One draw a row. The mark is above 0 and at most the total, so it misses every zero."""
    totals = logits.softmax(1).cumsum(1)
    mark = (1 - torch.rand_like(totals[:, :1])) * totals[:, -1:]
    return torch.searchsorted(totals, mark)[:, 0]
