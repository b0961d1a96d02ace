"""Fits a network's chance of winning to its games against itself, and changes none of its moves.

A network that also met weaker players in training cannot tell them from itself, so against itself
every seat is too hopeful.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from tapisserie_env import BatchEnv
from tapisserie_policies import Policy
from tapisserie_training.config import config_from
from tapisserie_training.graph import GraphInput, GraphNetwork
from tapisserie_training.graph.network import OWN_STRENGTH
from tapisserie_training.mix.games import MixedEnv
from tapisserie_training.tables import turn_limit

FIRST_SEED = 2**60  # apart from those that people type
# Mostly short games: people begin with those, and each gives few positions.
MIX = {
    "players": {2: 16, 3: 1, 4: 3, 6: 1},
    "board": {"built-in": 2, "maze": 1},
    "episodes": {11: 1, 6: 3, 4: 1},
    "episodes_to_win": {"none": 3, 1: 4, 2: 1},
}
SAMPLED = 0.02  # the share of positions
RIDGE = 1e-3  # a game's result is noisy, so the weights must stay near those that were learned


def calibrate(network: GraphNetwork, player: Policy, games: int = 20_000) -> None:
    """In place. `player` is its policy file."""
    config = config_from({"mix": MIX})
    parts: list[tuple[Tensor, ...]] = []
    for table, (options, share) in enumerate(config.drawn.tables()):
        game = options.keywords() | turn_limit(config, options.players)
        env = MixedEnv(math.ceil(games * share), config.drawn, autoreset=False, **game)
        env.reset(seed=FIRST_SEED + table * games)
        parts += _outcomes(network, player, env)
    summaries, odds, won = map(torch.cat, zip(*parts, strict=True))
    layer = network.of_table
    weights, bias = (torch.zeros_like(x[0], requires_grad=True) for x in (layer.weight, layer.bias))
    optimiser = torch.optim.LBFGS([weights, bias], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> float:
        optimiser.zero_grad()
        error = binary_cross_entropy_with_logits(odds + summaries @ weights + bias, won.float())
        torch.autograd.backward(error := error + RIDGE * weights.square().sum())
        return error.item()

    optimiser.step(loss)
    layer.weight.data[OWN_STRENGTH] += weights.data
    layer.bias.data[OWN_STRENGTH] += bias.data


@torch.no_grad()
def _outcomes(network: GraphNetwork, player: Policy, env: BatchEnv) -> Iterator[tuple[Tensor, ...]]:
    """For each seat at some positions: what `of_table` reads, the log-odds, and whether it won."""
    chance, players, judged, summaries = np.random.default_rng(0), env.options.players, [], []
    with network.of_table.register_forward_pre_hook(lambda _, given: summaries.append(given[0])):
        while len(going := np.flatnonzero(~env.over)):
            if len(some := going[chance.random(len(going)) < SAMPLED]):
                rows, seats = some.repeat(players), np.tile(range(players), len(some))
                observations, masks = env.observe(seats, games=rows).values()
                odds = network.appraise(GraphInput(observations, masks)).win_odds
                judged.append((rows, seats, odds))
            env.step(player.act_batch(*env.observe(games=going).values()), games=going)
    for (rows, seats, odds), summary in zip(judged, summaries, strict=True):
        winners = torch.from_numpy(env.winners[rows])
        columns = summary, odds, winners == torch.from_numpy(seats)
        yield tuple(column[winners >= 0] for column in columns)
