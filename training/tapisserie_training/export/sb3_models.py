"""A Stable-Baselines3 model as a module that gives logits. That library need not be imported."""

from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from tapisserie_env.compact.view import standard_of
from tapisserie_env.layout import MEMORYLESS_OBSERVATION, plan_width
from tapisserie_env.utils.errors import InputError

_ALTERED = (
    "this model was trained on observations that a wrapper had normalised or altered, which its "
    "file would not do: give the model its VecNormalize with set_env, and make any other change "
    "in a features extractor"
)


def as_module(given: Any) -> Any:
    """Anything but such a model, or its policy, comes back as it is."""
    policy = given if isinstance(given, nn.Module) else getattr(given, "policy", given)
    if not any(kind.__module__.startswith("stable_baselines3.") for kind in type(policy).__mro__):
        return given
    if getattr(getattr(policy, "network", None), "reads", None) == "graph":
        if policy is not given:
            _check_unaltered(given)
        return policy.network
    if not hasattr(policy, "mlp_extractor") or hasattr(policy, "lstm_actor"):
        if policy is given:  # a module of the user's own, which may well give logits
            return given
        raise InputError(
            f"{type(policy).__name__} is no plain actor and critic: wrap it in a module that "
            "returns logits"
        )
    if policy is given:
        raise InputError("pass the model, since its policy cannot say if its input was normalised")
    _check_unaltered(given)
    return _ActorLogits(policy, given.get_vec_normalize_env())


def _check_unaltered(model: Any) -> None:
    """By anything but a `VecNormalize` that it still has."""
    env, normaliser = model.get_env(), model.get_vec_normalize_env()
    is_whole = isinstance(model.observation_space, spaces.Dict) and len(model.observation_space) > 1
    if env is not None and is_whole and any(env.env_is_wrapped(gymnasium.ObservationWrapper)):
        raise InputError(_ALTERED)
    if normaliser is None:
        last = model._last_obs
        if last is None and model._last_original_obs is not None:  # loaded beside a plain env
            raise InputError(_ALTERED)
    else:
        last = getattr(normaliser, "old_obs", None)
    try:
        if last is not None:
            standard_of(last["observation"] if isinstance(last, dict) else last)
    except InputError:
        raise InputError(_ALTERED) from None


class _ActorLogits(nn.Module):
    def __init__(self, policy: Any, normaliser: Any) -> None:
        super().__init__()
        self.policy, self.normaliser, space = policy, normaliser, policy.observation_space
        self.keys = list(space) if isinstance(space, spaces.Dict) else None
        seen = space["observation"] if self.keys else space
        self.reads = "compact" if hasattr(seen, "memory") else "standard"
        plain_length = seen.shape[0] - plan_width(seen.shape[0])
        self.memory = getattr(seen, "memory", plain_length != MEMORYLESS_OBSERVATION.itemsize)

    def forward(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        given = {"observation": observation, "action_mask": action_mask}
        seen = {key: self._normalised(key, given[key]) for key in self.keys or ["observation"]}
        features = self.policy.extract_features(seen if self.keys else seen["observation"])
        for_actor = features if self.policy.share_features_extractor else features[0]
        logits: Tensor = self.policy.action_net(self.policy.mlp_extractor.forward_actor(for_actor))
        return logits

    def _normalised(self, key: str, values: Tensor) -> Tensor:
        """By the statistics as they are now, since training moves them."""
        normaliser = self.normaliser
        if normaliser is None or not normaliser.norm_obs:
            return values
        if (moments := normaliser.obs_rms.get(key) if self.keys else normaliser.obs_rms) is None:
            return values
        mean, spread = (
            torch.tensor(each, dtype=torch.float64, device=values.device)
            for each in (moments.mean, np.sqrt(moments.var + normaliser.epsilon))
        )
        limit = float(normaliser.clip_obs)
        return ((values.double() - mean) / spread).clamp(-limit, limit).float()


class SB3Progress:
    """What a run keeps of such a model beside its weights: its optimiser and its normaliser."""

    def __init__(self, model: Any, decisions: int) -> None:
        self._optimiser, self._normaliser = model.policy.optimizer, model.get_vec_normalize_env()
        model.num_timesteps = decisions or model.num_timesteps

    def state_dict(self) -> dict[str, Any]:
        moments = {name: vars(each) for name, each in self._moments().items()}
        return {"optimiser": self._optimiser.state_dict(), "moments": moments}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self._optimiser.load_state_dict(saved["optimiser"])
        if saved["moments"].keys() != self._moments().keys():
            raise InputError("a resume must have the VecNormalize that the run began with")
        for name, each in self._moments().items():
            vars(each).update(saved["moments"][name])

    def _moments(self) -> dict[str, Any]:
        if self._normaliser is None:
            return {}
        seen = getattr(self._normaliser, "obs_rms", {})
        by_key = seen if isinstance(seen, dict) else {"observation": seen}
        return by_key | {"returns": self._normaliser.ret_rms}
