"""A `GraphNetwork` in the form that sb3-contrib's MaskablePPO trains."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from tapisserie_env.utils.errors import InputError
from tapisserie_training.graph import GraphInput, GraphNetwork
from tapisserie_training.sb3.judging import JudgingPolicy

_OBEYED = ("width", "hops", "optimizer_class", "optimizer_kwargs")


class GraphPolicy(JudgingPolicy):
    """For `MaskablePPO(GraphPolicy, env)`. `width` and `hops` go to its `network`."""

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
        """Of any board or table, since the network is tied to none."""
        tensors = {
            key: torch.as_tensor(np.atleast_2d(array), device=self.device)
            for key, array in observation.items()
        }
        return tensors, np.ndim(observation["observation"]) == 2

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = GraphNetwork(*self._sizes, self._memory)
        keywords = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **keywords)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        width, hops = self._sizes
        return super()._get_constructor_parameters() | {"width": width, "hops": hops}

    def _judge(self, obs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        judged = self.network(GraphInput(obs["observation"], obs["action_mask"]))
        return judged.logits, judged.value[:, None]
