"""A `GraphNetwork` in the form that sb3-contrib's MaskablePPO trains."""

from typing import Any

from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from tapisserie_env.utils.errors import InputError
from tapisserie_training.graph import GraphInput, GraphNetwork
from tapisserie_training.sb3.judging import JudgingPolicy


class GraphPolicy(JudgingPolicy):
    """For `MaskablePPO(GraphPolicy, env)`. `width` and `hops` go to its `network`."""

    def __init__(
        self,
        observation_space: Any,
        *arguments: Any,
        width: int = 32,
        hops: int = 3,
        **keywords: Any,
    ) -> None:
        space = observation_space
        seen: Any = space.get("observation") if isinstance(space, spaces.Dict) else None
        if not hasattr(seen, "board"):
            raise InputError('GraphPolicy needs the compact view: a task, or observation="compact"')
        self._board, self._memory, self._sizes = seen.board, seen.memory, (width, hops)
        super().__init__(space, *arguments, **keywords)

    def _build(self, lr_schedule: Schedule) -> None:
        self.network = GraphNetwork(*self._sizes, self._memory)
        keywords = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **keywords)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        width, hops = self._sizes
        return super()._get_constructor_parameters() | {"width": width, "hops": hops}

    def _judge(self, obs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        judged = self.network(GraphInput(obs["observation"], obs["action_mask"], self._board))
        return judged.logits, judged.value[:, None]
