"""What a script's run of release 0.3.0 did not save: its network's hops, and its sharpness."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tapisserie_env import BatchEnv
from tapisserie_env.options import make_options
from tapisserie_env.utils.errors import printable
from tapisserie_policies.policy_file import PolicyFile
from tapisserie_training.graph import GraphInput
from tapisserie_training.modules import Tensors
from tapisserie_training.stored.actors import earlier_actor
from tapisserie_training.stored.actors.hops import MAX_HOPS, HopNetwork


def hops_and_sharpness(file: Path, weights: Tensors, settings: dict[str, Any]) -> tuple[Any, float]:
    """From its settings if they say, or else those with which it plays as its policy file does."""
    hops, sharpness = settings.get("hops"), settings.get("sharpness", 1)
    weights = {key.removeprefix("network."): each for key, each in weights.items()}
    actor = earlier_actor(weights, 3)
    if settings.keys() >= {"hops", "sharpness"} or not isinstance(actor, HopNetwork) or actor.notes:
        return hops, sharpness
    actor.load_state_dict(weights)
    if file.is_file() and (found := _fitted(actor, PolicyFile(file, make_options()))):
        return found
    if hops is None:
        folder = printable(str(file.parent))
        warnings.warn(f"{folder} does not say how many hops it had, so it gets 3", stacklevel=2)
    return hops, sharpness


@torch.no_grad()
def _fitted(actor: HopNetwork, policy: PolicyFile) -> tuple[int, float] | None:
    step = BatchEnv(16, players=2, memory=actor.memory).reset(seed=0)
    chances = policy.probabilities_batch(step.observation, step.action_mask)
    (rows, actions), best = np.nonzero(chances > 1e-6), chances.argmax(1)
    gaps = np.log(chances[rows, actions] / chances.max(1)[rows])
    for actor.hops in range(MAX_HOPS + 1):
        logits = actor(GraphInput(step.observation, step.action_mask)).logits.numpy()
        ours = logits[rows, actions] - logits[rows, best[rows]]
        sharpness = float(ours @ gaps / max(ours @ ours, 1e-12))
        if sharpness > 0 and np.allclose(sharpness * ours, gaps, atol=1e-3):
            return actor.hops, round(sharpness, 3)
    return None
