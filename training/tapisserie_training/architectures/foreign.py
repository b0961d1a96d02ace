"""A Stable-Baselines3 model as a module that gives logits. That library need not be imported."""

from typing import Any

from gymnasium import spaces
from torch import Tensor, nn

from tapisserie_env.layout import MEMORYLESS_OBSERVATION
from tapisserie_env.utils.errors import InputError
from tapisserie_training.graph import GraphNetwork


def as_module(given: Any) -> Any:
    """Anything but such a model, or its policy, comes back as it is."""
    policy = given if isinstance(given, nn.Module) else getattr(given, "policy", given)
    if not any(kind.__module__.startswith("stable_baselines3.") for kind in type(policy).__mro__):
        return given
    if isinstance(getattr(policy, "network", None), GraphNetwork):
        return policy.network
    if not hasattr(policy, "mlp_extractor") or hasattr(policy, "lstm_actor"):
        if policy is given:  # a module of the user's own, which may well give logits
            return given
        raise InputError(
            f"{type(policy).__name__} is no plain actor and critic: wrap it in a module that "
            "returns logits"
        )
    return _ActorLogits(policy)


class _ActorLogits(nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy, space = policy, policy.observation_space
        self.keys = list(space) if isinstance(space, spaces.Dict) else None
        seen = space["observation"] if self.keys else space
        self.reads = "compact" if hasattr(seen, "board") else "standard"
        self.memory = getattr(seen, "memory", seen.shape != (MEMORYLESS_OBSERVATION.itemsize,))

    def forward(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        given = {"observation": observation, "action_mask": action_mask}
        seen = {key: given[key] for key in self.keys} if self.keys else observation
        features = self.policy.extract_features(seen)
        for_actor = features if self.policy.share_features_extractor else features[0]
        logits: Tensor = self.policy.action_net(self.policy.mlp_extractor.forward_actor(for_actor))
        return logits
