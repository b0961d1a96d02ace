"""Self-play PPO in one file, to fork. One network plays every seat, and learns from all of them.

python examples/selfplay_ppo.py [--minutes 14] [--players 2] [--seed 0] ...
"""

import argparse
import itertools
import time
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_policies.arena import evaluate
from tapisserie_policies.features_v1 import COLUMNS, Features, FeatureView
from tapisserie_training.export import export_policy

CRITIC_COLUMNS = [*COLUMNS["table"], *COLUMNS["seats"], "to_act"]


@dataclass
class Settings:
    minutes: float = 14  # of training; the export and the rating come after
    seed: int = 0
    players: int = 2
    games: int = 512  # played at once
    steps: int = 24  # decisions in each game between two rounds of updates
    minibatches: int = 6
    width: int = 64
    learning_rate: float = 1e-3  # this and the entropy bonus fall to a twentieth
    entropy: float = 0.1
    discount: float = 0.999  # at each decision of any seat, as are the next two
    time_cost: float = 1e-4  # without it, a seat that has all but lost gains by stalling
    gae_lambda: float = 0.85
    clip: float = 0.2
    kept_share: float = 0.5  # of the decisions: those with the largest advantages
    sharpness: float = 3  # multiplies the exported logits, since a player need not explore
    rated_games: int = 2000
    out: str = "selfplay_ppo.onnx"


def mlp(*sizes: int) -> nn.Sequential:
    layers = [nn.Linear(sizes[0], sizes[1])]
    for inputs, outputs in itertools.pairwise(sizes[1:]):
        layers += [nn.ReLU(), nn.Linear(inputs, outputs)]
    return nn.Sequential(*layers)


class Actor(nn.Module):
    """A score for each legal action, from its own features and the state of the game."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.context = mlp(len(COLUMNS["table"]) + 2 * len(COLUMNS["seats"]), 2 * width, width)
        self.move = nn.Linear(len(COLUMNS["moves"]), width)
        self.send = nn.Linear(len(COLUMNS["sends"]), width)
        self.interact = nn.Linear(len(COLUMNS["interactions"]), width)
        self.score = mlp(width, width // 2, 1)
        for layer in (self.move, self.send, self.interact, self.score[0]):
            nn.init.kaiming_normal_(layer.weight)
        nn.init.zeros_(self.score[-1].weight)

    def forward(self, seen: Features) -> Tensor:
        me, others = seen.seats[:, 0], seen.seats[:, 1:].sum(1)
        others = others / others[:, :1]  # their mean, since the first column is `seated`
        context = self.context(torch.cat([seen.table, me, others], dim=1))
        own = self.move(seen.moves), self.send(seen.sends), self.interact(seen.interactions)
        return self.score((torch.cat(own) + context.index_select(0, seen.rows)).relu())[:, 0]


class Critic(nn.Module):
    """A value for each seat. It is privileged: it reads what every seat knows of itself."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.seat = mlp(len(CRITIC_COLUMNS), width, width)
        self.value = mlp(2 * width, width, 1)
        # Random play almost never lays an episode, so values start from a guess at progress.
        worth = {"concentration": 0.06, "place_share": 0.02, "ready": 0.03}
        self.guess = torch.tensor([worth.get(name, 0.0) for name in CRITIC_COLUMNS])
        nn.init.zeros_(self.value[-1].weight)

    def forward(self, seats: Tensor) -> Tensor:
        alone = self.seat(seats).relu()
        others = (alone.sum(1, keepdim=True) - alone) / (seats.shape[1] - 1)
        return self.value(torch.cat([alone, others], dim=2))[:, :, 0] + seats @ self.guess


class Rollout(NamedTuple):
    """Each is [step, game, ...]. `rewards` has every seat, since a move can pay another one."""

    observations: Tensor
    masks: Tensor
    seats: Tensor  # what the critic reads
    movers: Tensor
    actions: Tensor
    log_probs: Tensor
    rewards: Tensor
    terminated: Tensor
    truncated: Tensor


def log_probs_of(actor: Actor, view: FeatureView, observations: Tensor, masks: Tensor) -> Tensor:
    """[decision, action]. Features follow from observations, so a rollout need not store them."""
    seen = Features(*map(torch.from_numpy, view(observations, masks)))
    logits = torch.full(masks.shape, -1e4).index_put((seen.rows, seen.actions), actor(seen))
    return logits.log_softmax(1)


def critic_input(env: BatchEnv, view: FeatureView) -> Tensor:
    by_seat = []
    for seat in range(env.options.players):
        own = env.observe(seat)
        seen = view(own["observation"], 0 * own["action_mask"])  # it needs no actions
        by_seat.append(np.column_stack([seen.table, seen.seats[:, 0], env.to_act == seat]))
    return torch.from_numpy(np.stack(by_seat, axis=1))


@torch.no_grad()
def collect(env: BatchEnv, view: FeatureView, actor: Actor, steps: int) -> Rollout:
    played = []
    for _ in range(steps):
        observations, masks = map(torch.from_numpy, env.observe().values())
        before = observations, masks, critic_input(env, view), torch.from_numpy(env.to_act)
        log_probs = log_probs_of(actor, view, observations, masks)
        totals = log_probs.softmax(1).cumsum(1)  # far quicker than torch.multinomial
        actions = torch.searchsorted(totals, (1 - torch.rand(len(env), 1)) * totals[:, -1:])
        step = env.step(actions[:, 0])
        after = step.rewards.astype(np.float32), step.terminated, step.truncated
        chosen = actions[:, 0], log_probs.gather(1, actions)[:, 0]
        played.append((*before, *chosen, *map(torch.from_numpy, after)))
    return Rollout(*map(torch.stack, zip(*played, strict=True)))


def gae(rollout: Rollout, values: Tensor, settings: Settings) -> Tensor:
    """Every seat's advantage at every step. `values` has one step more than the rollout."""
    going, cut = ~rollout.terminated[:, :, None], rollout.truncated[:, :, None]
    rewards = rollout.rewards - settings.time_cost
    errors = rewards + settings.discount * values[1:] * going - values[:-1]
    advantages, later = torch.empty_like(errors), 0
    for t in reversed(range(len(errors))):
        later = errors[t] + settings.discount * settings.gae_lambda * later * going[t]
        advantages[t] = later = later * ~cut[t]  # a time limit is no ending: the value stands
    return advantages


def train(settings: Settings) -> Actor:
    torch.manual_seed(settings.seed)
    env = BatchEnv(settings.games, players=settings.players, reward="episodes", max_turns=2000)
    env.reset(seed=2**63 + settings.seed * settings.games)  # far from the seeds of any rating
    view, actor, critic = FeatureView(), Actor(settings.width), Critic(settings.width)
    optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], betas=(0.9, 0.99))
    started, iteration = time.monotonic(), 0

    while (progress := (time.monotonic() - started) / (60 * settings.minutes)) < 1:
        decay = 1 - 0.95 * progress
        optimiser.param_groups[0]["lr"] = settings.learning_rate * decay
        rollout = collect(env, view, actor, settings.steps)
        with torch.no_grad():
            values = torch.stack([*map(critic, [*rollout.seats, critic_input(env, view)])])
        by_seat = gae(rollout, values, settings)
        returns = (values[:-1] + by_seat).flatten(0, 1)
        advantages = by_seat.gather(2, rollout.movers[:, :, None]).flatten()
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        batch = Rollout(*(part.flatten(0, 1) for part in rollout))

        kept = advantages.abs().topk(int(settings.kept_share * len(advantages))).indices
        for_actor = kept[torch.randperm(len(kept))].tensor_split(settings.minibatches)
        for_critic = torch.randperm(len(returns)).tensor_split(settings.minibatches)
        for rows, critic_rows in zip(for_actor, for_critic, strict=True):
            log_probs = log_probs_of(actor, view, batch.observations[rows], batch.masks[rows])
            taken = log_probs.gather(1, batch.actions[rows, None])[:, 0]
            ratio, advantage = (taken - batch.log_probs[rows]).exp(), advantages[rows]
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            gain = torch.minimum(ratio * advantage, clipped * advantage).mean()
            entropy = -(log_probs.softmax(1) * log_probs).sum(1).mean()
            error = (critic(batch.seats[critic_rows]) - returns[critic_rows]).square().mean()

            optimiser.zero_grad()
            (100 * error - gain - settings.entropy * decay * entropy).backward()
            for network in (actor, critic):
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()

        iteration += 1
        if iteration % 50 == 0:
            print(
                f"{progress:4.0%}  {iteration * len(returns):11,} decisions  entropy {entropy:.2f}"
                f"  value error {error.sqrt():.3f}  games won {batch.terminated.sum()}",
                flush=True,
            )
    return actor


def main() -> None:
    parser = argparse.ArgumentParser(description="Self-play PPO")
    for name, kind in Settings.__annotations__.items():
        parser.add_argument("--" + name.replace("_", "-"), type=kind)
    settings = parser.parse_args(namespace=Settings())
    torch.set_num_threads(1)

    actor = train(settings)
    actor.score[-1].weight.data *= settings.sharpness
    path = export_policy(actor, settings.out, record=asdict(settings))
    result = evaluate(path, "expert", players=settings.players, games=settings.rated_games)
    print(f"{path} wins {result.win_rate:.1%} ({result.low:.1%} to {result.high:.1%}) of ", end="")
    print(f"{result.games:,} games against expert; {result.truncated:,} were truncated")


if __name__ == "__main__":
    main()
