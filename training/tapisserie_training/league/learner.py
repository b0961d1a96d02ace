"""Masked PPO on lessons: the networks, their optimiser, and one iteration's updates."""

import copy
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tapisserie_training.config import Config
from tapisserie_training.config.league import ramp
from tapisserie_training.league.batches import Lesson, join_lessons
from tapisserie_training.network import Scorer
from tapisserie_training.network.critic import Critic
from tapisserie_training.network.decisions import log_softmax
from tapisserie_training.network.precision import reduced_precision
from tapisserie_training.run.checkpoints import Tensors, optimiser_tensors, restore_optimiser

MAX_GRADIENT_NORM = 1.0
CRITIC_AVERAGE = 0.9  # at each update
VALUE_WEIGHT = 100.0  # lifts the critic's tiny errors above Adam's epsilon


class Learner:
    def __init__(self, config: Config, device: torch.device) -> None:
        self.settings, self.device = config.league, device
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(config.seed)
            self.actor = Scorer(config.options, config.width, config.compiled_features).to(device)
            self.critic = Critic(config.league.critic_width).to(device)
        self.average = self.frozen_copy()  # a running mean of the actor's weights
        # Advantages are small differences, which the jitter of the latest update would drown.
        self.steady_critic = copy.deepcopy(self.critic).requires_grad_(False)
        weights = [*self.actor.parameters(), *self.critic.parameters()]
        fused = device.type in ("cpu", "cuda")
        self.optimiser = torch.optim.Adam(weights, betas=(0.9, 0.99), eps=1e-7, fused=fused)

    def frozen_copy(self) -> Scorer:
        return copy.deepcopy(self.actor).requires_grad_(False)

    def player(self) -> Scorer:
        """The policy that we evaluate and ship: it explores less than the actor must."""
        return self.average.sharpened(self.settings.sharpness)

    def learn(
        self, lessons: Sequence[Lesson], progress: float, imitating: bool, rng: np.random.Generator
    ) -> dict[str, float]:
        """One pass over the lessons, in minibatches. Returns the means of what it measured."""
        settings = self.settings
        self.optimiser.param_groups[0]["lr"] = ramp(settings.learning_rate, progress)
        measures: dict[str, list[float]] = defaultdict(list)
        order = rng.permutation(len(lessons))
        for chosen in np.array_split(order, min(settings.minibatches, len(lessons))):
            lesson = join_lessons([lessons[index].to(self.device) for index in chosen])
            with reduced_precision(self.device, settings.bfloat16):
                loss, measured = self._critic_loss(lesson)
                if lesson.decisions.size:
                    entropy_bonus = ramp(settings.entropy, progress)
                    policy_loss, more = self._policy_loss(lesson, entropy_bonus, imitating)
                    loss, measured = loss + policy_loss, measured | more
            self._descend(loss)
            _blend(self.steady_critic, self.critic, CRITIC_AVERAGE)
            for name, value in measured.items():
                measures[name].append(value.item())
        _blend(self.average, self.actor, settings.average)
        return {name: float(np.mean(values)) for name, values in measures.items()}

    def tensors(self) -> dict[str, Tensors]:
        parts = {name: network.state_dict() for name, network in self._networks().items()}
        return parts | {"optimiser": optimiser_tensors(self.optimiser)}

    def load_tensors(self, parts: dict[str, Tensors]) -> None:
        for name, network in self._networks().items():
            network.load_state_dict(parts[name])
        restore_optimiser(self.optimiser, parts.get("optimiser", {}))

    def _networks(self) -> dict[str, torch.nn.Module]:
        return {
            name: getattr(self, name) for name in ("actor", "average", "critic", "steady_critic")
        }

    def _descend(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise ValueError("training has diverged: lower league.learning_rate")
        self.optimiser.zero_grad()
        loss.backward()
        for network in (self.actor, self.critic):
            torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        self.optimiser.step()

    def _critic_loss(self, lesson: Lesson) -> tuple[Tensor, dict[str, Tensor]]:
        values = self.critic(lesson.positions)
        seated = lesson.positions.seats[:, :, 0] > 0
        predicted = values.after_roll if self.settings.cancel_dice else values.before_roll
        returns = lesson.returns[seated]
        error = (predicted[seated] - returns).square().mean()
        explained = 1 - error.detach() / (returns.var() + 1e-12)
        return VALUE_WEIGHT * error, {"value_error": error.sqrt(), "explained_variance": explained}

    def _policy_loss(
        self, lesson: Lesson, entropy_bonus: float, imitating: bool
    ) -> tuple[Tensor, dict[str, Tensor]]:
        decisions, owners = lesson.decisions, lesson.decisions.owners()
        log_odds = log_softmax(self.actor.score(decisions), owners, decisions.size)
        entropy = -(log_odds.exp() * log_odds).sum() / decisions.size
        was_taken = decisions.actions() == lesson.actions.index_select(0, owners)
        taken = log_odds.new_zeros(decisions.size).index_add(0, owners, log_odds * was_taken)
        if imitating:
            return -taken.mean(), {"entropy": entropy, "imitation_loss": -taken.mean()}

        clip, shift = self.settings.clip, taken - lesson.log_odds
        ratio = shift.exp()
        clipped = ratio.clamp(1 - clip, 1 + clip)
        gain = torch.minimum(ratio * lesson.advantages, clipped * lesson.advantages).mean()
        measured = {
            "entropy": entropy,
            "kl": (ratio - 1 - shift).mean(),
            "clipped_share": (ratio != clipped).float().mean(),
        }
        return -gain - entropy_bonus * entropy, measured


@torch.no_grad()
def _blend(mean: torch.nn.Module, now: torch.nn.Module, kept: float) -> None:
    for old, new in zip(mean.parameters(), now.parameters(), strict=True):
        old.lerp_(new, 1 - kept)
