"""Recurrent self-play PPO with masks, in one file, to fork. An LSTM learns what to remember.

python examples/recurrent.py [--decisions 2_000_000] [--seed 0] [--out FOLDER] ...

It is self_play.py with a state for each game and seat, and with whole sequences in a minibatch.
"""

import argparse
import time
from dataclasses import asdict, dataclass
from typing import NamedTuple

import torch
from pytorch_optimizer import SOAP
from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_training.experiment import Experiment
from tapisserie_training.graph import GraphInput, GraphNetwork, Judgement

GAME = {"task": "memory", "max_turns": 1000}
SEATS, EPISODES, CARDS = 2, 11, 5
State = tuple[Tensor, Tensor]


@dataclass
class Settings:
    """self_play.py explains those that it shares."""

    decisions: int = 2_000_000
    seed: int = 0
    notes: int = 4  # numbers that the LSTM keeps for each card
    games: int = 256
    steps: int = 48  # a gradient flows back through at most so many decisions
    minibatches: int = 7
    learning_rate: float = 4e-3
    entropy: float = 0.06
    discount: float = 0.995
    gae_lambda: float = 0.9
    clip: float = 0.2
    kept_share: float = 0.3  # of the decisions have a loss; the LSTM reads them all
    sharpness: float = 3.0


def news_of(seen: GraphInput) -> Tensor:
    """[row, episode, card, 8]: what touched each card since my last decision, and the table."""
    shown = seen.asked_for[:, 1], seen.shown_held[:, 1], seen.shown_lacking[:, 1]
    rival = seen.draws[:, 1], seen.robbed[:, 1], seen.pile_size
    around = seen.taken[:, 1, :, None], *(each.sqrt()[:, None, None] for each in rival)
    return torch.stack(torch.broadcast_tensors(seen.hand, *shown, *around), 3)


class Remembering(nn.Module):
    """One LSTM keeps notes on every card, and the graph network reads them beside the view."""

    reads, memory = "graph", False

    def __init__(self, notes: int) -> None:
        super().__init__()
        self.lstm, self.player = nn.LSTMCell(8, notes), GraphNetwork(memory=False, notes=notes)
        # At first a note is rewritten only when its card is in the news, or it would soon fill up.
        with torch.no_grad():
            writing, keeping, content, _ = self.lstm.weight_ih.view(4, notes, -1)[:, :, :4]
            writing.fill_(6), keeping.fill_(-6), nn.init.orthogonal_(content, 3)
            self.lstm.bias_hh.view(4, notes).copy_(torch.tensor([[-4], [4], [0], [2]]))

    def initial_state(self) -> State:
        blank = torch.zeros(EPISODES, CARDS, self.lstm.hidden_size)
        return blank, blank

    def remember(self, news: Tensor, state: State) -> State:
        notes, cells = self.lstm(news.flatten(0, 2), tuple(part.flatten(0, 2) for part in state))
        return notes.reshape(state[0].shape), cells.reshape(state[1].shape)

    def forward(self, seen: GraphInput, state: State) -> tuple[Judgement, State]:
        episodes = seen.hand.shape[1]  # a short game leaves the last rows of the state blank
        news = nn.functional.pad(news_of(seen), (0, 0, 0, 0, 0, EPISODES - episodes))
        state = self.remember(news, state)
        return self.player(seen, state[0].index_select(1, torch.arange(episodes))), state


class Rollout(NamedTuple):
    """Each is [step, game, ...]."""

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


def states_of(states: Tensor, movers: Tensor) -> State:
    """`states` is [game, seat, part, episode, card, note]."""
    return states[torch.arange(len(movers)), movers].unbind(1)


def carried(states: Tensor, movers: Tensor, after: State, ended: Tensor) -> Tensor:
    """The movers' states move on, and every seat of a game that ended forgets."""
    states = states.index_put((torch.arange(len(movers)), movers), torch.stack(after, 1))
    return states.index_fill(0, ended.nonzero()[:, 0], 0) if ended.any() else states


@torch.no_grad()
def collect(env: BatchEnv, network: Remembering, states: Tensor, steps: int) -> tuple:
    """The rollout, and the states that it leaves."""
    rows = []
    for _ in range(steps):
        observations, masks, movers = map(torch.as_tensor, (*env.observe().values(), env.to_act))
        judged, after = network(GraphInput(observations, masks), states_of(states, movers))
        chances = judged.logits.softmax(1)
        totals = chances.cumsum(1)
        actions = torch.searchsorted(totals, (1 - torch.rand(len(env), 1)) * totals[:, -1:])
        step = env.step(actions[:, 0])
        won, cut = map(torch.as_tensor, (step.terminated, step.truncated))
        states = carried(states, movers, after, won | cut)
        chosen = actions, chances.gather(1, actions)[:, 0].log(), judged.value, judged.luck
        rewards = torch.as_tensor(step.rewards).float()
        rows.append((observations, masks, movers, *chosen, rewards, won, cut))
    return Rollout(*map(torch.stack, zip(*rows, strict=True))), states


def advantages_of(rollout: Rollout, settings: Settings) -> tuple[Tensor, Tensor]:
    """GAE on the lead over the rival, along each seat's own decisions; and which have one."""
    advantages, is_known = torch.zeros_like(rollout.values), torch.zeros_like(rollout.truncated)
    moves = rollout.movers[:, :, None] == torch.arange(SEATS)
    leads = rollout.rewards - rollout.rewards.flip(2)
    luck = torch.where(moves, 1, -1) * rollout.luck[:, :, None]
    ahead, has_sequel = torch.zeros_like(leads[0]), torch.zeros_like(moves[0])
    for t, mover in reversed(list(enumerate(moves))):
        won, cut = rollout.terminated[t, :, None], rollout.truncated[t, :, None]
        ahead, has_sequel = ahead * ~won + leads[t], (has_sequel | won) & ~cut
        is_known[t] = has_sequel[mover]
        advantages[t] = (ahead[mover] - rollout.values[t]) * is_known[t]
        ahead[mover] = settings.discount * (rollout.values[t] + settings.gae_lambda * advantages[t])
        ahead, has_sequel = ahead - settings.discount * luck[t], has_sequel | mover
    return advantages, is_known


def notes_along(network: Remembering, played: Rollout, states: Tensor) -> Tensor:
    """[step, game, episode, card, note], worked out again under the present weights."""
    seen = GraphInput(played.observations.flatten(0, 1), played.masks.flatten(0, 1))
    news, notes = news_of(seen).unflatten(0, played.movers.shape), []
    for t, movers in enumerate(played.movers):
        after = network.remember(news[t], states_of(states, movers))
        states = carried(states, movers, after, played.terminated[t] | played.truncated[t])
        notes.append(after[0])
    return torch.stack(notes)


def update(
    network: Remembering,
    optimiser: torch.optim.Optimizer,
    rollout: Rollout,
    first_states: Tensor,
    settings: Settings,
    decay: float,
) -> dict[str, float]:
    advantages, is_known = advantages_of(rollout, settings)
    spread, entropies = advantages[is_known].std() + 1e-8, []
    surprise = (advantages.abs() / spread + 0.2) * is_known
    chances = (settings.kept_share * surprise / surprise.mean()).clamp(max=1)
    for games in torch.randperm(settings.games).tensor_split(settings.minibatches):
        played = Rollout(*(part.index_select(1, games) for part in rollout))
        kept = torch.rand(played.values.shape) < chances[:, games]
        notes = notes_along(network, played, first_states[games])[kept]
        seen = GraphInput(played.observations[kept], played.masks[kept])
        logits, values, _ = network.player(seen, notes)

        log_probs, advantage = logits.log_softmax(1), advantages[:, games][kept] / spread
        ratio = (log_probs.gather(1, played.actions[kept])[:, 0] - played.log_probs[kept]).exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        gain = torch.minimum(ratio * advantage, clipped * advantage)
        error = ((values - played.values[kept]) / spread - advantage).square()
        entropy = -(logits.softmax(1) * log_probs).sum(1)
        weights = nn.functional.normalize(1 / chances[:, games][kept], p=1, dim=0)

        optimiser.zero_grad()
        (weights @ (error - gain - settings.entropy * decay * entropy)).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        entropies.append(float(weights @ entropy.detach()))
    return {"entropy": sum(entropies) / len(entropies), "value_error": float(spread)}


def train(settings: Settings, out: str, resume: bool = False) -> Experiment:
    torch.manual_seed(settings.seed)
    env, network = BatchEnv(settings.games, **GAME), Remembering(settings.notes)
    run = Experiment(out, network, asdict(settings), resume=resume, **GAME)
    env.reset(seed=2**63 + 2**40 * settings.seed + run.decisions)
    states = torch.stack(network.initial_state()).repeat(settings.games, SEATS, 1, 1, 1, 1)
    optimiser = SOAP(network.parameters(), betas=(0.9, 0.99), weight_decay=0)

    size = settings.games * settings.steps
    for number, done in enumerate(range(run.decisions, settings.decisions, size), start=1):
        started, decay = time.monotonic(), 1 - 0.95 * done / settings.decisions
        optimiser.param_groups[0]["lr"] = settings.learning_rate * decay * min(1, number / 4)
        rollout, later = collect(env, network, states, settings.steps)
        measures, states = update(network, optimiser, rollout, states, settings, decay), later
        measures["decisions_per_second"] = size / (time.monotonic() - started)
        run.log(done + size, measures)
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description="Recurrent self-play PPO")
    parser.add_argument("--out", default="runs/recurrent", help="a new folder for the run")
    parser.add_argument("--resume", action="store_true", help="go on from its last checkpoint")
    for name, default in asdict(Settings()).items():
        parser.add_argument("--" + name.replace("_", "-"), type=type(default), default=default)
    given = parser.parse_args()
    settings = Settings(*(getattr(given, name) for name in asdict(Settings())))
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    print("Wrote", train(settings, given.out, given.resume).finish(settings.sharpness))


if __name__ == "__main__":
    main()
