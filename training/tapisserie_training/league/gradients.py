"""The gradients of the two networks on a minibatch of one process's experience."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import pad

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes, Floats
from tapisserie_env.utils.errors import InputError
from tapisserie_policies import Policy
from tapisserie_policies.feature_versions import View
from tapisserie_training.architectures.architecture import Architecture, Lesson, Loss
from tapisserie_training.architectures.critics import WIN, Critic
from tapisserie_training.architectures.decisions import Decisions, join
from tapisserie_training.architectures.interface import device_of, interface_of
from tapisserie_training.architectures.precision import reduced_precision
from tapisserie_training.config.league import LeagueSettings, ramp
from tapisserie_training.league import losses
from tapisserie_training.league.experience import Experience, share_of
from tapisserie_training.league.grounds import Ground, ground_of
from tapisserie_training.league.shard import REWARD

OBSERVED_ONE_IN = 8  # of the critic's positions, which also teach the actor its chance


class Sample(NamedTuple):
    """A minibatch's share of one group's `Targets`."""

    games: Games
    fixed_seats: NDArray[np.bool_]
    returns: Floats


class Gradient(NamedTuple):
    slopes: Sequence[Tensor]  # by each of the network's trained weights
    measured: dict[str, float]


Gradients = tuple[Gradient | None, Gradient | None]  # the actor's and the critic's


@dataclass(frozen=True)
class Objective:
    """What all processes minimise in one iteration."""

    architecture: Architecture
    actor: nn.Module
    critic: Critic
    settings: LeagueSettings
    views: Mapping[Ground, View]
    progress: float
    cloning: bool = False
    critic_only: bool = False
    guidance: float = 0.0
    teachers: Mapping[Ground, Policy] = field(default_factory=dict)  # while there is guidance

    def gradients(self, experience: Sequence[Experience], minibatch: int) -> Gradients:
        """None for a network that has nothing to learn from."""
        samples = self._samples(experience, minibatch)
        of_actor = None if self.critic_only else self._of_actor(experience, minibatch, samples)
        return of_actor, self._of_critic(samples) if samples else None

    def _samples(self, experience: Sequence[Experience], minibatch: int) -> list[Sample]:
        samples = []
        for options, targets in (pair for each in experience for pair in each.targets):
            data, *others = share_of([targets], minibatch, self.settings.minibatches)
            if len(data):
                samples.append(Sample(Games(0, options, REWARD).holding(data), *others))
        return samples

    def _of_critic(self, samples: Sequence[Sample]) -> Gradient:
        by_players, device, pairs = defaultdict(list), device_of(self.critic), []
        for games, fixed_seats, returns in samples:
            by_players[games.options.players].append(
                (*self.critic.read(games, fixed_seats), returns)
            )
        for parts in by_players.values():
            *positions, returns = share_of(parts, 0, 1)
            with reduced_precision(device, self.settings.bfloat16 and self.critic.bears_bfloat16):
                values = self.critic.judge(positions)
            predicted = values.after_roll if self.settings.cancel_dice else values.before_roll
            pairs.append(
                (predicted.flatten(0, 1), torch.from_numpy(returns).to(device).flatten(0, 1))
            )
        loss = losses.critic_loss(*map(torch.cat, zip(*pairs, strict=True)))
        return _gradient(self.critic, loss)

    def _of_actor(
        self, experience: Sequence[Experience], minibatch: int, samples: Sequence[Sample]
    ) -> Gradient | None:
        actor, device, interface = self.actor, device_of(self.actor), interface_of(self.actor)
        read, played, taught = [], [], []
        for ground, view in self.views.items():
            if its := [each.choices[ground] for each in experience if ground in each.choices]:
                observations, masks, *others = share_of(its, minibatch, self.settings.minibatches)
                read.append(interface.read(view, observations, masks))
                played.append(others)
                if self.teachers:
                    taught.append(self._taught(self.teachers[ground], observations, masks))
        decisions: Any = join(read).to(device)
        if not decisions.size:
            return None
        actions, log_probs, advantages, gains, weights, *truth = (
            torch.from_numpy(each).to(device) for each in share_of(played, 0, 1)
        )
        returns, spreads, holders, is_self_play = truth
        lesson = Lesson(
            decisions=decisions,
            drawn=(drawn := losses.candidates_of(decisions, actions)),
            gains=gains if actions.shape[1] > 1 and not self.cloning else None,
            weights=weights,
            returns=returns,
            spreads=spreads,
            holders=holders,
            is_self_play=is_self_play,
            cloning=self.cloning,
            onlookers=functools.partial(self._onlookers, samples),
        )
        with reduced_precision(device, self.settings.bfloat16 and self.architecture.bears_bfloat16):
            scores, side_tasks = self.architecture.study(actor, lesson)
        now, entropy = losses.log_probs_and_entropy(decisions, scores, weights)
        if self.cloning:
            loss = losses.cloning_loss(now[drawn[:, 0]], entropy)
        else:
            clip, bonus = self.settings.clip, ramp(self.settings.entropy, self.progress)
            advantages = advantages * weights[:, None]
            loss = losses.ppo_loss(now[drawn] - log_probs, advantages, entropy, clip, bonus)
        if taught:
            widest = max(part.shape[1] for part in taught)  # larger boards have more actions
            wanted = torch.cat([pad(part, (0, widest - part.shape[1])) for part in taught])
            guided = losses.guidance_loss(decisions, now, wanted.to(device), weights, self.guidance)
            loss = losses.total(loss, guided)
        gradient = _gradient(actor, losses.total(loss, *side_tasks))
        if minibatch == self.settings.minibatches - 1 and self.architecture.is_foreign:
            _note_batch_statistics(actor, decisions)
        return gradient

    def _taught(self, teacher: Policy, observations: Bytes, masks: Bytes) -> Tensor:
        found = teacher.probabilities_batch(observations, masks)
        found **= 1 / self.settings.teacher_temperature
        return torch.from_numpy(found / found.sum(axis=1, keepdims=True)).float()

    def _onlookers(self, samples: Sequence[Sample]) -> tuple[Decisions, Tensor] | None:
        """What any seat sees of a game of self-play, whether or not it is to act."""
        read, wins, interface = [], [], interface_of(self.actor)
        for games, fixed_seats, returns in samples:
            rows = np.flatnonzero(~fixed_seats.any(axis=1))[::OBSERVED_ONE_IN].copy()
            seats = np.arange(len(rows)) % games.options.players
            observations, masks = games.observe(rows, seats, interface.memory)
            view = self.views[ground_of(games.options)]
            read.append(interface.read(view, observations, 0 * masks))
            wins.append(returns[rows, seats, WIN])
        if not sum(map(len, wins)):
            return None
        device = device_of(self.actor)
        return join(read).to(device), torch.from_numpy(np.concatenate(wins)).to(device)


def trained(*networks: nn.Module) -> list[nn.Parameter]:
    return [each for network in networks for each in network.parameters() if each.requires_grad]


@torch.no_grad()
def _note_batch_statistics(actor: nn.Module, decisions: Decisions) -> None:
    """After an iteration's last gradient, so that they stay as they were when it played."""
    if any(True for _ in actor.buffers()):
        try:
            decisions.scores(actor.train())
        finally:
            actor.eval()


def _gradient(network: nn.Module, loss: Loss) -> Gradient:
    total, measured = loss
    if not total.isfinite():
        raise InputError("training has diverged: lower league.learning_rate")
    slopes = torch.autograd.grad(total, trained(network), materialize_grads=True)
    numbers = {name: value.item() for name, value in measured.items()}
    return Gradient([slope.to_dense() for slope in slopes], numbers)
