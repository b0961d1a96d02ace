"""The positions on which release 0.3.0 played the moves in `moves_v3.json`."""

import json

import numpy as np

from support.paths import SAMPLES
from tapisserie_env import BatchEnv
from tapisserie_policies import load_policy

MOVES = json.loads((SAMPLES / "moves_v3.json").read_text())
SHORT = {"players": 2, "episodes": 3}


def positions(**game):
    batch, expert, seen = BatchEnv(4, **game), load_policy("expert"), []
    step = batch.reset(seed=11)
    for _ in range(120):
        seen.append((step.observation, step.action_mask))
        step = batch.step(expert.act_batch(step.observation, step.action_mask))
    return [np.concatenate(part) for part in zip(*seen[7::12], strict=True)]


def moves(policy, **game):
    seen = positions(**SHORT | game)
    return policy.act_batch(*seen, np.arange(len(seen[0]))).tolist()
