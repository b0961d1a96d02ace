"""Your own torch network, taught to imitate `novice` from the observation of `memory=False`.

Usage: python examples/own_network.py [UPDATES]
"""

import sys

import torch
from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_env.board import Board, Kind
from tapisserie_env.layout import MEMORYLESS_OBSERVATION
from tapisserie_policies import load_policy
from tapisserie_training.export import export_policy


def field(observation: Tensor, name: str) -> Tensor:
    form, start = MEMORYLESS_OBSERVATION.fields[name]
    return observation[:, start : start + form.itemsize].unflatten(1, form.shape).float()


class Network(nn.Module):
    """Scores a square by its kind and by how I stand in its episode. It asks and picks at random.

    Any module will do that takes the two int8 arrays and gives a logit for each action.
    """

    def __init__(self, board: Board, width: int = 32) -> None:
        super().__init__()
        self.register_buffer("kinds", torch.tensor(board.kinds))
        self.register_buffer("episodes", torch.tensor(board.episodes) + 1)  # 0: it has none
        self.kind = nn.Embedding(len(Kind), width)
        self.standing = nn.Linear(3, width)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(width, 1))

    def forward(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        cards = field(observation, "hand").unflatten(1, (11, 5)).sum(2)
        places = field(observation, "places")
        standing = torch.stack([cards.clamp(max=1), cards // 5, places.sum(1)], dim=2)
        by_square = nn.functional.pad(standing, (0, 0, 1, 0))[:, self.episodes]
        scores = self.score(self.kind(self.kinds) + self.standing(by_square))[:, :, 0]
        logits = nn.functional.pad(scores, (0, action_mask.shape[1] - len(self.kinds)))
        return logits.masked_fill(action_mask == 0, -1e8)


def imitate(network: Network, env: BatchEnv, updates: int) -> None:
    teacher = load_policy("novice", memory=False)
    optimiser = torch.optim.Adam(network.parameters(), lr=1e-2)
    now = env.reset(seed=0)
    for update in range(updates):
        actions = teacher.act_batch(now.observation, now.action_mask)
        logits = network(torch.from_numpy(now.observation), torch.from_numpy(now.action_mask))
        loss = nn.functional.cross_entropy(logits, torch.from_numpy(actions))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        now = env.step(actions)
        if update % 500 == 0:
            print(f"update {update}: loss {loss.item():.2f}")


if __name__ == "__main__":
    torch.manual_seed(0)
    updates = int(sys.argv[1]) if sys.argv[1:] else 2000
    env = BatchEnv(128, players=2, memory=False)
    network = Network(env.options.board)
    imitate(network, env, updates)
    record = {"imitates": "novice", "updates": updates}
    print("Wrote", export_policy(network, "own_network.onnx", memory=False, record=record))
