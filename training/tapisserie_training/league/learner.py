"""PPO with action masks: the networks, their optimiser, and one iteration's updates."""

import copy
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from tapisserie_env.utils.errors import InputError
from tapisserie_training.config import Config
from tapisserie_training.config.league import ramp
from tapisserie_training.league.batches import TrainingBatch, join_batches
from tapisserie_training.network.actor import in_its_precision
from tapisserie_training.network.building import build_actor
from tapisserie_training.network.critic import Critic
from tapisserie_training.network.decisions import log_softmax
from tapisserie_training.network.interface import sharpen
from tapisserie_training.network.precision import reduced_precision
from tapisserie_training.pretrained import Pretrained
from tapisserie_training.run.checkpoints import Tensors, optimiser_tensors, restore_optimiser

MAX_GRADIENT_NORM = 1.0
CRITIC_EMA = 0.9  # at each update
VALUE_WEIGHT = 100.0  # lifts the critic's tiny errors above Adam's epsilon


class Learner:
    def __init__(
        self, config: Config, device: torch.device, network: nn.Module | None = None
    ) -> None:
        self.settings, self.device = config.league, device
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(config.seed)
            self.actor = build_actor(config, network).to(device).eval()
            self.critic = Critic(config.league.critic_width).to(device)
        self.actor_ema = self.frozen_copy()  # it is what we export
        # Advantages are small differences, which the jitter of the latest update would drown.
        self.critic_ema = copy.deepcopy(self.critic).requires_grad_(False)
        weights = [*self.actor.parameters(), *self.critic.parameters()]
        fused = device.type in ("cpu", "cuda")
        self.optimiser = torch.optim.Adam(weights, betas=(0.9, 0.99), eps=1e-7, fused=fused)

    def frozen_copy(self) -> nn.Module:
        return copy.deepcopy(self.actor).requires_grad_(False)

    def player(self) -> nn.Module:
        """The policy that we evaluate and ship: it explores less than the actor must."""
        return sharpen(copy.deepcopy(self.actor_ema), self.settings.inverse_temperature)

    def start_from(self, weights: Pretrained) -> None:
        for actor in (self.actor, self.actor_ema):
            weights.fill_actor(actor)
        for critic in (self.critic, self.critic_ema) if weights.critic else ():
            weights.fill_critic(critic)

    def learn(
        self,
        batches: Sequence[TrainingBatch],
        progress: float,
        cloning: bool,
        rng: np.random.Generator,
        critic_only: bool = False,
    ) -> dict[str, float]:
        """One pass over the batches, in minibatches. Returns the means of what it measured."""
        settings = self.settings
        self.optimiser.param_groups[0]["lr"] = ramp(settings.learning_rate, progress)
        measures: dict[str, list[float]] = defaultdict(list)
        order = rng.permutation(len(batches))
        self.actor.train()
        for chosen in np.array_split(order, min(settings.minibatches, len(batches))):
            batch = join_batches([batches[index].to(self.device) for index in chosen])
            with reduced_precision(self.device, settings.bfloat16):
                loss, measured = self._critic_loss(batch)
                if batch.decisions.size and not critic_only:
                    entropy_bonus = ramp(settings.entropy, progress)
                    policy_loss, more = self._policy_loss(batch, entropy_bonus, cloning)
                    loss, measured = loss + policy_loss, measured | more
            self._descend(loss)
            _update_ema(self.critic_ema, self.critic, CRITIC_EMA)
            for name, value in measured.items():
                measures[name].append(value.item())
        self.actor.eval()
        _update_ema(self.actor_ema, self.actor, settings.weight_ema)
        return {name: float(np.mean(values)) for name, values in measures.items()}

    def tensors(self) -> dict[str, Tensors]:
        parts = {name: network.state_dict() for name, network in self._networks().items()}
        return parts | {"optimiser": optimiser_tensors(self.optimiser)}

    def load_tensors(self, parts: dict[str, Tensors]) -> None:
        for name, network in self._networks().items():
            network.load_state_dict(parts[name])
        restore_optimiser(self.optimiser, parts.get("optimiser", {}))

    def _networks(self) -> dict[str, nn.Module]:
        """By the names that checkpoints store."""
        return {
            "actor": self.actor,
            "average": self.actor_ema,
            "critic": self.critic,
            "steady_critic": self.critic_ema,
        }

    def _descend(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise InputError("training has diverged: lower league.learning_rate")
        self.optimiser.zero_grad()
        loss.backward()
        for network in (self.actor, self.critic):
            torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        self.optimiser.step()

    def _critic_loss(self, batch: TrainingBatch) -> tuple[Tensor, dict[str, Tensor]]:
        values = self.critic(batch.positions)
        seated = batch.positions.seats[:, :, 0] > 0
        predicted = values.after_roll if self.settings.cancel_dice else values.before_roll
        returns = batch.returns[seated]
        error = (predicted[seated] - returns).square().mean()
        explained = 1 - error.detach() / (returns.var() + 1e-12)
        return VALUE_WEIGHT * error, {"value_error": error.sqrt(), "explained_variance": explained}

    def _policy_loss(
        self, batch: TrainingBatch, entropy_bonus: float, cloning: bool
    ) -> tuple[Tensor, dict[str, Tensor]]:
        decisions, rows = batch.decisions, batch.decisions.rows
        with in_its_precision(self.actor):
            log_probs = log_softmax(decisions.scores(self.actor).float(), rows, decisions.size)
        entropy = -(log_probs.exp() * log_probs).sum() / decisions.size
        was_taken = decisions.actions == batch.actions.index_select(0, rows)
        taken = log_probs.new_zeros(decisions.size).index_add(0, rows, log_probs * was_taken)
        if cloning:
            return -taken.mean(), {"entropy": entropy, "imitation_loss": -taken.mean()}

        clip, shift = self.settings.clip, taken - batch.log_probs
        ratio = shift.exp()
        clipped = ratio.clamp(1 - clip, 1 + clip)
        gain = torch.minimum(ratio * batch.advantages, clipped * batch.advantages).mean()
        measured = {
            "entropy": entropy,
            "kl": (ratio - 1 - shift).mean(),
            "clipped_share": (ratio != clipped).float().mean(),
        }
        return -gain - entropy_bonus * entropy, measured


@torch.no_grad()
def _update_ema(mean: nn.Module, now: nn.Module, kept: float) -> None:
    for old, new in zip(mean.parameters(), now.parameters(), strict=True):
        old.lerp_(new, 1 - kept)
    for stale, fresh in zip(mean.buffers(), now.buffers(), strict=True):  # such as batch statistics
        stale.copy_(fresh)
