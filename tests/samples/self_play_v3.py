"""Self-play PPO in one file, to fork. One network plays every seat, with no teacher.

python examples/self_play.py [--task mazes] [--decisions 15_000_000] [--seed 0] [--out FOLDER] ...
"""

import argparse
import time
from dataclasses import asdict, dataclass
from typing import NamedTuple

import torch
from pytorch_optimizer import SOAP
from torch import Tensor

from tapisserie_env import BatchEnv
from tapisserie_training.experiment import Experiment
from tapisserie_training.graph import GraphInput, GraphNetwork


@dataclass
class Settings:
    task: str = "mazes"
    decisions: int = 15_000_000  # the budget, over all seats
    seed: int = 0
    width: int = 32
    hops: int = 3  # rolls that the network looks ahead on the board
    games: int = 256  # played at once
    steps: int = 48  # decisions in each game between two rounds of updates
    minibatch: int = 512
    learning_rate: float = 4e-3  # this and the entropy bonus fall to a twentieth
    entropy: float = 0.06
    discount: float = 0.995  # at each of a seat's own decisions, as is the next
    gae_lambda: float = 0.9
    clip: float = 0.2
    value_weight: float = 1.0
    kept_share: float = 0.3  # about this share of the decisions is learned from
    sharpness: float = 3.0  # multiplies a rated or exported network's logits: it need not explore
    ratings: int = 10  # points on the learning curve, each of 200 games among `expert`


class Rollout(NamedTuple):
    """Each is [step, game, ...]. `rewards` has every seat, since a move can pay another one."""

    observations: Tensor
    masks: Tensor
    movers: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    luck: Tensor
    rewards: Tensor
    terminated: Tensor
    truncated: Tensor


@torch.inference_mode()
def collect(env: BatchEnv, network: GraphNetwork, steps: int, old: Rollout | None) -> Rollout:
    """It writes over the `old` one, since fresh memory is slow."""
    rollout = old
    (observations, masks), movers = env.observe().values(), env.to_act
    for t in range(steps):
        logits, values, luck = network(GraphInput(observations, masks, env.options.board))
        chances = logits.softmax(1)
        totals = chances.cumsum(1)  # far quicker than torch.multinomial
        actions = torch.searchsorted(totals, (1 - torch.rand(len(env), 1)) * totals[:, -1:])
        log_probs = chances.gather(1, actions)[:, 0].log()
        step = env.step(actions[:, 0])
        outcome = step.rewards.astype("float32"), step.terminated, step.truncated
        parts = observations, masks, movers, actions, log_probs, values, luck, *outcome
        tensors = [torch.as_tensor(part) for part in parts]
        rollout = rollout or Rollout(*(part.new_empty(steps, *part.shape) for part in tensors))
        for stored, part in zip(rollout, tensors, strict=True):
            stored[t] = part
        observations, masks, movers = step.observation, step.action_mask, step.to_act
    return rollout


def lead(by_seat: Tensor) -> Tensor:
    """Each seat's number less the mean of the others', so that hindering a rival pays too."""
    return by_seat - (by_seat.sum(-1, keepdim=True) - by_seat) / (by_seat.shape[-1] - 1)


def advantages_of(rollout: Rollout, settings: Settings) -> tuple[Tensor, Tensor]:
    """GAE along each seat's own decisions, and which have one: a seat's last has no sequel yet."""
    advantages, is_known = torch.zeros_like(rollout.values), torch.zeros_like(rollout.truncated)
    ahead = torch.zeros_like(rollout.rewards[0])  # [game, seat]: the return from here on
    has_sequel = torch.zeros_like(ahead, dtype=torch.bool)
    for t in reversed(range(len(advantages))):
        won, cut = rollout.terminated[t, :, None], rollout.truncated[t, :, None]
        ahead, has_sequel = ahead * ~won + lead(rollout.rewards[t]), (has_sequel | won) & ~cut
        moves = rollout.movers[t, :, None] == torch.arange(ahead.shape[1])
        is_known[t] = has_sequel[moves]
        advantages[t] = (ahead[moves] - rollout.values[t]) * is_known[t]
        ahead[moves] = settings.discount * (rollout.values[t] + settings.gae_lambda * advantages[t])
        # Luck is nothing on average, so taking it off earlier decisions removes only noise.
        ahead -= settings.discount * lead(moves * rollout.luck[t, :, None])
        has_sequel |= moves
    return advantages.flatten(), is_known.flatten()


def update(
    network: GraphNetwork,
    optimiser: torch.optim.Optimizer,
    env: BatchEnv,
    rollout: Rollout,
    settings: Settings,
    decay: float,
) -> dict[str, float]:
    advantages, is_known = advantages_of(rollout, settings)
    batch = Rollout(*(part.flatten(0, 1) for part in rollout))
    returns, spread = batch.values + advantages, advantages[is_known].std() + 1e-8
    # Surprises teach most, so they are drawn more often, and weighted less to stay unbiased.
    surprise = (advantages.abs() / spread + 0.2) * is_known
    chances = (settings.kept_share * surprise / surprise.mean()).clamp(max=1)
    kept = (torch.rand(len(chances)) < chances).nonzero()[:, 0]

    measures = []
    for rows in kept[torch.randperm(len(kept))].tensor_split(len(kept) // settings.minibatch or 1):
        seen = GraphInput(*(part.index_select(0, rows) for part in batch[:2]), env.options.board)
        logits, values, _ = network(seen)
        log_probs, advantage = logits.log_softmax(1), advantages[rows] / spread
        shift = log_probs.gather(1, batch.actions[rows])[:, 0] - batch.log_probs[rows]
        clipped = shift.exp().clamp(1 - settings.clip, 1 + settings.clip)
        gain = torch.minimum(shift.exp() * advantage, clipped * advantage)
        entropy = -(logits.softmax(1) * log_probs).sum(1)
        error = ((values - returns[rows]) / spread).square()
        loss = settings.value_weight * error - gain - settings.entropy * decay * entropy
        weights = 1 / chances[rows] / (1 / chances[rows]).sum()

        optimiser.zero_grad()
        (weights @ loss).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        measures.append(torch.stack([entropy, shift.exp() - 1 - shift]).detach() @ weights)
    entropy, kl = torch.stack(measures).mean(0).tolist()
    return {"entropy": entropy, "kl": kl, "value_error": float(spread)}


def train(settings: Settings, out: str, resume: bool = False) -> Experiment:
    torch.manual_seed(settings.seed)
    game = {"task": settings.task, "max_turns": 1000}
    env = BatchEnv(settings.games, **game)
    has_memory = env.observation_space["observation"].memory
    network = GraphNetwork(settings.width, settings.hops, has_memory)
    run = Experiment(out, network, asdict(settings), resume=resume, **game)
    env.reset(seed=2**63 + 2**40 * settings.seed + run.decisions)  # far from any rating's games
    # Adam along the principal axes of each layer's gradients (Vyas et al., 2024).
    optimiser = SOAP(network.parameters(), betas=(0.9, 0.99), weight_decay=0)

    size, first, rollout = settings.games * settings.steps, run.decisions, None
    while run.decisions < settings.decisions:
        started, done = time.monotonic(), run.decisions + size
        decay = 1 - 0.95 * run.decisions / settings.decisions
        warm_up = min(1, (done - first) / (4 * size))
        optimiser.param_groups[0]["lr"] = settings.learning_rate * decay * warm_up
        rollout = collect(env, network, settings.steps, rollout)
        measures = update(network, optimiser, env, rollout, settings, decay)
        measures["decisions_per_second"] = size / (time.monotonic() - started)
        if done * settings.ratings % settings.decisions < size * settings.ratings:
            wins = measures["evaluation/win_rate"] = run.win_rate(sharpness=settings.sharpness)
            print(f"{done:11,} decisions: wins {wins:.0%} among expert", flush=True)
        run.log(done, measures)
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description="Self-play PPO")
    for name, default in asdict(Settings()).items():
        parser.add_argument("--" + name.replace("_", "-"), type=type(default), default=default)
    parser.add_argument("--out", default="runs/self_play", help="a new folder for the run")
    parser.add_argument("--resume", action="store_true", help="go on from its last checkpoint")
    given = vars(parser.parse_args())
    out, resume = given.pop("out"), given.pop("resume")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # tiny probabilities are slow otherwise

    settings = Settings(**given)
    print("Wrote", train(settings, out, resume).finish(settings.sharpness))


if __name__ == "__main__":
    main()
