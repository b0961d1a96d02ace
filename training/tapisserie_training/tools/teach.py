"""PPO that also draws a network's duels toward two teachers: its own start, and `champion-3`.

The mean of their scores plays better than either. This is kickstarting (Schmitt et al., 2018).
"""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import kl_div

from tapisserie_env.utils.errors import InputError
from tapisserie_policies import Policy, load_policy
from tapisserie_training import ppo
from tapisserie_training.actor_critic import ActorCritic
from tapisserie_training.config import Config
from tapisserie_training.experiment import Experiment
from tapisserie_training.graph import Appraisal
from tapisserie_training.graph.network import ILLEGAL
from tapisserie_training.tables import Tables

ELDER = "champion-3"
ELDERS_SCALE = 21.0  # its logits are about so many times as large as a learner's
TAUGHT_SHARE = 1 / 3  # of decisions, since the elder is slow


def learn(config: Config, model: ActorCritic, tables: Tables, run: Experiment) -> None:
    if config.init is None:
        raise InputError("this run teaches trained weights: name them with init")
    scales = {config.init: config.sharpness, ELDER: ELDERS_SCALE}
    teachers = {load_policy(name, players=2): scale for name, scale in scales.items()}
    ppo.learn(config, model, tables, run, partial(disagreement, teachers))


def disagreement(teachers: dict[Policy, float], found: Appraisal, batch: ppo.Minibatch) -> Tensor:
    """For each decision, an estimate of the KL divergence from the teachers' blend."""
    played, losses = batch.played, torch.zeros(len(batch.weights))
    rows = played.masks.any(1) & (torch.rand(len(losses)) < TAUGHT_SHARE)
    if batch.table.games.options.players > 2 or not rows.any():  # ours is the stronger there
        return losses
    observations, masks = played.observations[rows].numpy(), played.masks[rows].numpy()
    no_state = np.zeros((len(masks), 0), np.float32)
    scores = [
        each.predict(observations, masks, no_state).logits / teachers[each] for each in teachers
    ]
    blend = torch.from_numpy(np.where(masks, np.mean(scores, 0), ILLEGAL)).softmax(1)
    losses[rows] = kl_div(found.logits[rows].log_softmax(1), blend, reduction="none").sum(1)
    return losses / TAUGHT_SHARE
