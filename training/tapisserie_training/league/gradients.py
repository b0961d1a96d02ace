"""The gradients of the two networks on a minibatch of one process's experience."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tapisserie_env.board import Board
from tapisserie_env.jit.structs import Floats
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.features_v1 import FeatureView
from tapisserie_training.config.league import LeagueSettings, ramp
from tapisserie_training.league import losses
from tapisserie_training.league.experience import Experience, share_of
from tapisserie_training.network.actor import ActionScorer
from tapisserie_training.network.critic import Positions
from tapisserie_training.network.decisions import join
from tapisserie_training.network.interface import device_of, interface_of
from tapisserie_training.network.precision import reduced_precision


class Gradient(NamedTuple):
    flat: Floats  # by all the network's trained weights, end to end
    measured: dict[str, float]


Gradients = tuple[Gradient | None, Gradient | None]  # the actor's and the critic's


@dataclass(frozen=True)
class Objective:
    """What all processes minimise in one iteration."""

    actor: nn.Module
    critic: nn.Module
    settings: LeagueSettings
    views: Mapping[Board, FeatureView]
    progress: float
    cloning: bool = False
    critic_only: bool = False

    def gradients(self, experience: Sequence[Experience], minibatch: int) -> Gradients:
        """None for a network that has nothing to learn from."""
        of_actor = None if self.critic_only else self._of_actor(experience, minibatch)
        return of_actor, self._of_critic(experience, minibatch)

    def _of_critic(self, experience: Sequence[Experience], minibatch: int) -> Gradient | None:
        settings, device = self.settings, device_of(self.critic)
        arrays = share_of([each.targets for each in experience], minibatch, settings.minibatches)
        seats, luck, returns = (torch.from_numpy(array).to(device) for array in arrays)
        if not len(seats):
            return None
        with reduced_precision(device, settings.bfloat16):
            values = self.critic(Positions(seats, luck))
        loss = losses.critic_loss(values, seats[:, :, 0], returns, settings.cancel_dice)
        return _gradient(self.critic, loss)

    def _of_actor(self, experience: Sequence[Experience], minibatch: int) -> Gradient | None:
        settings, device, interface = self.settings, device_of(self.actor), interface_of(self.actor)
        read, played = [], []
        for board, view in self.views.items():
            if its := [each.choices[board] for each in experience if board in each.choices]:
                observations, masks, *others = share_of(its, minibatch, settings.minibatches)
                read.append(interface.read(view, observations, masks))
                played.append(others)
        decisions = join(read).to(device)
        if not decisions.size:
            return None
        arrays = map(np.concatenate, zip(*played, strict=True))
        actions, log_probs, advantages = (torch.from_numpy(each).to(device) for each in arrays)
        with reduced_precision(device, settings.bfloat16 and type(self.actor) is ActionScorer):
            scores = decisions.scores(self.actor.train())
        self.actor.eval()
        taken, entropy = losses.taken_and_entropy(decisions, scores, actions)
        if self.cloning:
            return _gradient(self.actor, losses.cloning_loss(taken, entropy))
        bonus = ramp(settings.entropy, self.progress)
        loss = losses.ppo_loss(taken - log_probs, advantages, entropy, settings.clip, bonus)
        return _gradient(self.actor, loss)


def trained(*networks: nn.Module) -> list[nn.Parameter]:
    return [each for network in networks for each in network.parameters() if each.requires_grad]


def by_weight(flat: Floats, weights: Sequence[Tensor]) -> list[tuple[Tensor, Tensor]]:
    """Each of the weights, with its part of a vector that has them end to end."""
    parts = torch.from_numpy(flat).to(weights[0].device).split([each.numel() for each in weights])
    return [(each, part.view(each.shape)) for each, part in zip(weights, parts, strict=True)]


def flattened(tensors: Iterable[Tensor]) -> Floats:
    """As an array, which crosses to another process far more quickly than a tensor."""
    return torch.cat([each.detach().flatten() for each in tensors]).cpu().numpy()


def _gradient(network: nn.Module, loss: losses.Loss) -> Gradient:
    total, measured = loss
    if not total.isfinite():
        raise InputError("training has diverged: lower league.learning_rate")
    flat = flattened(torch.autograd.grad(total, trained(network), materialize_grads=True))
    return Gradient(flat, {name: value.item() for name, value in measured.items()})
