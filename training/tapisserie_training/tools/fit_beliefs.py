"""Fits the model of `beliefs`: `python -m tapisserie_training.tools.fit_beliefs OUT`.

A small network corrects what `expert` believes. Rounds of scaling then make each card have one
holder, and each holder its number of cards (Sinkhorn, 1964).
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from tapisserie_env.jit.structs import Bytes
from tapisserie_env.kernel.state import PILE
from tapisserie_env.mazes import TRAINING_SEEDS
from tapisserie_env.options import make_options
from tapisserie_env.utils.files import write_atomically
from tapisserie_policies.arena import Schedule
from tapisserie_policies.inference.evidence import Evidence, evidence_of
from tapisserie_policies.inference.scoring import Positions, positions
from tapisserie_training.export.tracing import traced, with_weights

PLAYERS = ("expert", "expert", "champion-2")
TABLES = (2, 2, 3, 4, 4, 6)
WIDTH, ROUNDS, MINIBATCH = 32, 4, 64
FIRST_SEED = 2**63


class BeliefNetwork(nn.Module):
    def __init__(self, example: Evidence) -> None:
        super().__init__()
        by_episode = example.episodes.shape[-1] + example.walks.shape[-1]
        self.episode = nn.Sequential(nn.Linear(by_episode, WIDTH), nn.ReLU())
        self.context = nn.Linear(2 * WIDTH, WIDTH // 2)
        self.card = nn.Linear(example.cards.shape[-1], WIDTH // 2, bias=False)
        self.correction = nn.Linear(WIDTH // 2, 1, bias=False)

    def forward(self, *arrays: Tensor) -> Tensor:
        """[row, holder, episode, card], from the arrays of an `Evidence`."""
        prior, sizes, cards, episodes, walks = arrays
        read = self.episode(torch.cat([episodes, walks], 3))
        # A pawn is near its goal only compared with the other episodes.
        shares = prior.sum(3, keepdim=True) / (sizes[..., None, None] + 1)
        usual = (read * shares).sum(2, keepdim=True).expand_as(read)
        hidden = (
            self.context(torch.cat([read, usual], 3))[:, :, :, None] + self.card(cards)
        ).relu()
        weights = prior * self.correction(hidden)[..., 0].clamp(-8, 8).exp()
        for _ in range(ROUNDS):
            weights = _shared_out(weights)
            weights = weights * (sizes / (weights.sum((2, 3)) + 1e-3))[..., None, None]
        return _shared_out(weights)


def _shared_out(weights: Tensor) -> Tensor:
    """Each card among its holders, unless it has none."""
    totals = weights.sum(1, keepdim=True)
    return weights / torch.where(totals > 0, totals, 1)


def watched(games: int) -> list[tuple[Bytes, Bytes]]:
    """Observations and holders, by kind of game: each table on the built-in board and on mazes."""
    found, seed = [], FIRST_SEED
    for players in TABLES:
        for mazes in (None, TRAINING_SEEDS[:200]):
            options, parts = (
                make_options(players=players, mazes=mazes, max_turns=600),
                list[Positions](),
            )
            for player in PLAYERS:
                parts += positions(player, options, Schedule(games, seed := seed + games))
            _, observations, holders = map(np.concatenate, zip(*parts, strict=True))
            found.append((observations, holders))
    return found


def fit(kinds: list[tuple[Bytes, Bytes]], updates: int) -> BeliefNetwork:
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), BeliefNetwork(evidence_of(kinds[0][0][:1]))
    optimiser = torch.optim.Adam(network.parameters(), 1e-2)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.01, updates)
    for update in range(updates):
        observations, holders = kinds[update % len(kinds)]
        rows = rng.integers(len(holders), size=MINIBATCH)
        said = network(*map(torch.from_numpy, evidence_of(observations[rows]))).flatten(2)
        truth = holders[rows, None] == np.array([*range(1, said.shape[1]), PILE])[:, None]
        optimiser.zero_grad()
        (-(said[torch.from_numpy(truth)] + 1e-6).log().mean()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True)
        optimiser.step()
        schedule.step()
    return network


def model_bytes(network: BeliefNetwork, observations: Bytes) -> bytes:
    arrays = evidence_of(observations[:3])._asdict()
    inputs = {name: torch.from_numpy(array) for name, array in arrays.items()}
    with torch.no_grad():
        axes = dict.fromkeys(inputs, range(2))
        return with_weights(
            traced(network.eval(), inputs, ["beliefs"], open_axes=axes), network, {}
        )


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the model of beliefs.")
    parser.add_argument("out", type=Path, help="the ONNX file to write")
    parser.add_argument("--games", type=int, default=150, help="of each player, table and board")
    parser.add_argument("--updates", type=int, default=6000)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    kinds = watched(arguments.games)
    write_atomically(arguments.out, model_bytes(fit(kinds, arguments.updates), kinds[-1][0]))


if __name__ == "__main__":
    main()
