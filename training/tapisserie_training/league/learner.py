"""The league's networks, their optimiser, and one iteration's updates."""

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import numpy as np
import torch
from torch import nn

from tapisserie_training.architectures.building import architecture_of, build_actor
from tapisserie_training.architectures.interface import interface_of
from tapisserie_training.config import Config
from tapisserie_training.config.league import ramp
from tapisserie_training.league.gradients import Gradient, Gradients, trained
from tapisserie_training.league.optimisers import OPTIMISERS
from tapisserie_training.pretrained import Pretrained
from tapisserie_training.run.checkpoints import Tensors

MAX_GRADIENT_NORM = 1.0
CRITIC_EMA = 0.9  # at each update


class Learner:
    def __init__(
        self, config: Config, device: torch.device, network: nn.Module | None = None
    ) -> None:
        self.settings = config.league
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(config.seed)
            self.actor = build_actor(config, network).to(device).eval()
            self.architecture = architecture_of(self.actor, config.architecture)
            self.critic = self.architecture.critic(config.league.critic_width, self.actor).to(
                device
            )
        self.interface = interface_of(self.actor)
        self.actor_ema = self.frozen_copy()  # it is what we export
        # Advantages are small differences, which the jitter of the latest update would drown.
        self.critic_ema = copy.deepcopy(self.critic).requires_grad_(False)
        weights = [*self.actor.parameters(), *self.critic.parameters()]
        self.optimiser = OPTIMISERS[config.league.optimiser](weights)

    def frozen_copy(self) -> nn.Module:
        return copy.deepcopy(self.actor).requires_grad_(False)

    def player(self, untrained: Collection[str] = ()) -> nn.Module:
        """The policy that we evaluate and ship: it explores less than the actor must."""
        actor, sharpness = copy.deepcopy(self.actor_ema), self.settings.inverse_temperature
        player: nn.Module = self.architecture.player(actor, sharpness, untrained)
        return player

    def start_from(self, weights: Pretrained) -> None:
        for actor in (self.actor, self.actor_ema):
            weights.fill_actor(actor)
        if weights.critic and self.settings.critic_init is None:
            self.start_critic_from(weights)

    def start_critic_from(self, weights: Pretrained) -> None:
        for critic in (self.critic, self.critic_ema):
            weights.fill_critic(critic)

    def learn(
        self, gradients: Callable[[int], Sequence[Gradients]], progress: float
    ) -> dict[str, float]:
        """An update for each minibatch, from every process's gradients. Returns mean measures."""
        settings, measures = self.settings, defaultdict(list)
        for minibatch in range(settings.minibatches):
            self.optimiser.inner.zero_grad()
            by_network = zip(*gradients(minibatch), strict=True)
            for network, parts in zip((self.actor, self.critic), by_network, strict=True):
                if found := [part for part in parts if part is not None]:
                    _set_gradient(network, found)
                for name, value in (pair for part in found for pair in part.measured.items()):
                    measures[name].append(value)
            self.optimiser.step(ramp(settings.learning_rate, progress))
            _update_ema(self.critic_ema, self.critic, CRITIC_EMA)
        _update_ema(self.actor_ema, self.actor, settings.weight_ema)
        return {name: float(np.mean(values)) for name, values in measures.items()}

    def tensors(self) -> dict[str, Tensors]:
        parts = {name: network.state_dict() for name, network in self._networks().items()}
        return parts | {"optimiser": self.optimiser.tensors()}

    def constants(self) -> set[str]:
        """The names of the actor's tensors that no gradient moves."""
        tensors = self.actor.state_dict(keep_vars=True)
        return {name for name, each in tensors.items() if not each.requires_grad}

    def load_tensors(self, parts: dict[str, Tensors]) -> None:
        for name, network in self._networks().items():
            network.load_state_dict(parts.get(name, {}))
        self.optimiser.load_tensors(parts.get("optimiser", {}))

    def _networks(self) -> dict[str, nn.Module]:
        """By the names that checkpoints store."""
        return {
            "actor": self.actor,
            "average": self.actor_ema,
            "critic": self.critic,
            "steady_critic": self.critic_ema,
        }


def _set_gradient(network: nn.Module, found: Sequence[Gradient]) -> None:
    """The mean of those of the processes, clipped."""
    all_weights = trained(network)
    for weights, *slopes in zip(all_weights, *(each.slopes for each in found), strict=True):
        total = sum(slopes[1:], slopes[0])
        # Into a tensor of its own, with the weights' strides, which fused Adam needs.
        weights.grad = torch.div(total, len(slopes), out=torch.empty_like(weights))
    nn.utils.clip_grad_norm_(all_weights, MAX_GRADIENT_NORM)


@torch.no_grad()
def _update_ema(mean: nn.Module, now: nn.Module, kept: float) -> None:
    for old, new in zip(mean.parameters(), now.parameters(), strict=True):
        if new.requires_grad:
            old.lerp_(new, 1 - kept)
    for stale, fresh in zip(mean.buffers(), now.buffers(), strict=True):  # such as batch statistics
        stale.copy_(fresh)
