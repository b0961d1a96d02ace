"""A GRU that learns what to remember, beside the same network without a state.

Both read the observation of `memory=False`, and imitate `expert`, which is given the memory.

python examples/gru_memory.py [UPDATES [GAMES]]
"""

import sys

import torch
from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_env.board import load_board
from tapisserie_env.layout import MEMORYLESS_OBSERVATION
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_training.export import export_policy

GAMES, STEPS = 64, 24  # a gradient flows back through so many decisions
CARDS, EPISODES, STATE, WIDTH = 55, 11, 8, 32
HIT, MISS, DRAW, CROW = 5, 6, 7, 8  # kinds of event


def field(observation: Tensor, name: str) -> Tensor:
    form, start = MEMORYLESS_OBSERVATION.fields[name]
    return observation[:, start : start + form.itemsize].unflatten(1, form.shape or (1,)).float()


def news_by_card(observation: Tensor) -> Tensor:
    """[game, card, 7]: what has happened to each card since my last decision."""
    kind, theirs = field(observation, "event_kind"), field(observation, "event_seat") > 0
    card = field(observation, "event_value").long().clamp(0, CARDS - 1)
    hand = field(observation, "hand")
    lost_to_crow = (kind == CROW) & (field(observation, "event_other") == 0)
    named = ((kind == HIT) & theirs, kind == MISS, lost_to_crow)
    unnamed = ((kind == DRAW) & theirs, (kind == CROW) & ~theirs)
    news = [torch.zeros_like(hand).scatter_add(1, card, events.float()) for events in named]
    news += [events.float().sum(1, keepdim=True).expand_as(hand) for events in unnamed]
    return torch.stack([hand, *news, field(observation, "pile_size").expand_as(hand) / 40], dim=2)


class Recurrent(nn.Module):
    """For two players. Each card has a small state, and one GRU serves them all."""

    memory = False

    def __init__(self) -> None:
        super().__init__()
        board = load_board()
        self.register_buffer("episode_of_square", torch.tensor(board.episodes) + 1)  # 0: none
        self.register_buffer("kind_of_square", torch.tensor(board.kinds))
        self.gru = nn.GRUCell(7, STATE)
        self.card = nn.Linear(STATE + 1, WIDTH)
        self.episode = nn.Linear(WIDTH + 7, WIDTH)
        self.context = nn.Linear(WIDTH + 8, WIDTH)
        self.square, self.kind = nn.Embedding(board.size, WIDTH), nn.Embedding(11, WIDTH)
        self.move, self.ask, self.dog = (nn.Linear(WIDTH, 1) for _ in range(3))
        nn.init.zeros_(self.square.weight)

    def initial_state(self) -> Tensor:
        return torch.zeros(CARDS, STATE)

    def forward(self, observation: Tensor, action_mask: Tensor, state: Tensor) -> tuple:
        news = news_by_card(observation)
        state = self.gru(news.flatten(0, 1), state.flatten(0, 1)).unflatten(0, (-1, CARDS))
        cards = self.card(torch.cat([state, news[:, :, :1]], dim=2)).unflatten(1, (EPISODES, 5))
        mine = field(observation, "hand").unflatten(1, (EPISODES, 5)).sum(2)[:, None]
        open_table = [field(observation, name)[:, :2] for name in ("places", "taken")]
        standing = torch.cat([mine / 5, mine.clamp(max=1), (mine - 4).relu(), *open_table], dim=1)
        episodes = self.episode(torch.cat([cards.relu().mean(2), standing.mT], dim=2))
        episodes = episodes * field(observation, "open")[:, :, None]
        pooled = episodes.relu().sum(1) / 4
        context = self.context(torch.cat([pooled, field(observation, "phase")], dim=1))

        squares = nn.functional.pad(episodes, (0, 0, 1, 0))[:, self.episode_of_square]
        squares = squares + context[:, None] + self.square.weight + self.kind(self.kind_of_square)
        moves = self.move(squares.relu()).flatten(1)
        asks = self.ask((cards + episodes[:, :, None]).relu()).flatten(1)
        dogs = self.dog(episodes.relu()).flatten(1)
        unused = nn.functional.pad(asks, (0, 4 * CARDS + 5))  # other opponents, and forced picks
        logits = 4 * torch.cat([moves, unused, dogs], dim=1)
        return logits.masked_fill(action_mask == 0, -1e4), state


class Forgetful(Recurrent):
    def forward(self, observation: Tensor, action_mask: Tensor, state: Tensor) -> tuple:
        return super().forward(observation, action_mask, torch.zeros_like(state))


def imitate(kind: type[Recurrent], updates: int) -> Recurrent:
    torch.manual_seed(0)
    network, teacher = kind(), load_policy("expert")
    optimiser = torch.optim.Adam(network.parameters(), lr=1e-2)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.05, updates)
    env, games = BatchEnv(GAMES, players=2, memory=False), torch.arange(GAMES)
    step = env.reset(seed=2**63)  # far from the seeds of the rating
    states = torch.zeros(GAMES, 2, CARDS, STATE)  # each seat has its own
    for update in range(updates):
        loss, states = 0, states.detach()
        for _ in range(STEPS):
            seats = games, torch.from_numpy(step.to_act)
            seen = map(torch.from_numpy, (step.observation, step.action_mask))
            logits, after = network(*seen, states[seats])
            actions = teacher.act_batch(*env.observe(memory=True).values())
            loss += nn.functional.cross_entropy(logits, torch.from_numpy(actions)) / STEPS
            step = env.step(actions)
            goes_on = torch.from_numpy(~(step.terminated | step.truncated))
            states = states.index_put(seats, after) * goes_on[:, None, None, None]
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        if update % 200 == 0:
            print(f"{kind.__name__}, update {update}: loss {loss.item():.2f}", flush=True)
    return network


if __name__ == "__main__":
    torch.set_num_threads(1)
    updates, games = (*map(int, sys.argv[1:]), *(1500, 2000)[len(sys.argv) - 1 :])
    gru = export_policy(imitate(Recurrent, updates), "gru_memory.onnx")
    forgetful = export_policy(imitate(Forgetful, updates), "gru_forgetful.onnx")
    result = evaluate(gru, forgetful, players=2, games=games, max_turns=2000)
    print(
        f"wins {result.win_rate:.1%} ({result.low:.1%} to {result.high:.1%}) against itself", end=""
    )
    print(f" without a state; {result.truncated} of {games:,} games were truncated")
