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
from tapisserie_training.export.tracing import traced_quickly, with_weights

PLAYERS = ("expert", "expert", "champion-2")
TABLES = (2, 2, 3, 4, 4, 6)
WIDTH, ROUNDS, MINIBATCH = 32, 4, 64
FIRST_SEED = 2**63


class BeliefNetwork(nn.Module):
    def __init__(self, example: Evidence) -> None:
        super().__init__()
        self.episode = nn.Linear(len(example.episodes), WIDTH)
        self.context = nn.Linear(WIDTH, WIDTH // 2)
        self.usual = nn.Linear(WIDTH, WIDTH // 2, bias=False)
        self.card = nn.Linear(len(example.cards), WIDTH // 2, bias=False)
        self.correction = nn.Linear(WIDTH // 2, 1, bias=False)

    def forward(self, prior: Tensor, sizes: Tensor, cards: Tensor, episodes: Tensor) -> Tensor:
        """[holder, episode, card, row], from the arrays of an `Evidence`."""
        read = _down(self.episode, episodes).relu()
        # A pawn is near its goal only compared with the other episodes.
        shares = prior.sum(2) / (sizes[:, None] + 1)
        usual = _down(self.usual, (read * shares).sum(2, keepdim=True))
        context = _down(self.context, read) + usual
        hidden = (context[:, :, :, None] + _down(self.card, cards)).relu()
        weights = prior * _down(self.correction, hidden)[0].clamp(-8, 8).exp()
        for _ in range(ROUNDS):
            weights = _shared_out(weights)
            weights = weights * (sizes / (weights.sum((1, 2)) + 1e-3))[:, None, None]
        return _shared_out(weights)


def _down(layer: nn.Linear, numbers: Tensor) -> Tensor:
    """The layer along the first axis."""
    flat, weight, bias = numbers.flatten(1), layer.weight, layer.bias
    found = weight @ flat if bias is None else torch.addmm(bias[:, None], weight, flat)
    return found.reshape(layer.out_features, *numbers.shape[1:])


def _shared_out(weights: Tensor) -> Tensor:
    """Each card among its holders, unless it has none."""
    return weights / weights.sum(0, keepdim=True).clamp(min=1e-30)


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
        said = network(*map(torch.from_numpy, evidence_of(observations[rows]))).flatten(1, 2)
        truth = np.array([*range(1, len(said)), PILE])[:, None, None] == holders[rows].T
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
        axes = {"prior": (0, 3), "sizes": (0, 1), "cards": (1, 4), "episodes": (1, 3)}
        trace = traced_quickly(network.eval(), inputs, ["beliefs"], open_axes=axes)
        return with_weights(trace, network, {})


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
