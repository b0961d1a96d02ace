"""Makes the seats' chances of winning add up to 1, and changes none of a network's moves.

A network that also met weaker players in training cannot tell them from itself, so against itself
every seat is too hopeful. No game's result is needed to put that right.
"""

import torch
from torch import Tensor

from tapisserie_env import BatchEnv
from tapisserie_policies import Policy
from tapisserie_training.graph import GraphInput, GraphNetwork
from tapisserie_training.graph.network import OWN_STRENGTH
from tapisserie_training.mix.games import MixedEnv
from tapisserie_training.mix.shares import Mix

FIRST_SEED = 2**60  # apart from those that people type
EVERY = 40  # steps, from one sampled position of a game to the next
RIDGE = 3e-3  # which keeps the weights near those that were learned


def calibrate(
    network: GraphNetwork, player: Policy, mix: Mix, games: int = 128, steps: int = 1200
) -> None:
    """In place. `player` is its policy file, which plays so many games at each table of the mix."""
    tables = []
    for options, _ in mix.tables():
        env = MixedEnv(games, mix, **options.keywords())
        tables.append(_judged(network, player, env, steps))
    layer = network.of_table
    weights, bias = (torch.zeros_like(x[0], requires_grad=True) for x in (layer.weight, layer.bias))
    optimiser = torch.optim.LBFGS([weights, bias], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> float:
        optimiser.zero_grad()
        totals = [(odds + summary @ weights + bias).sigmoid().sum(1) for summary, odds in tables]
        error = (torch.cat(totals) - 1).square().mean() + RIDGE * weights.square().sum()
        torch.autograd.backward(error)
        return error.item()

    optimiser.step(loss)
    layer.weight.data[OWN_STRENGTH] += weights.data
    layer.bias.data[OWN_STRENGTH] += bias.data


@torch.no_grad()
def _judged(
    network: GraphNetwork, player: Policy, env: BatchEnv, steps: int
) -> tuple[Tensor, Tensor]:
    """By position and seat: the summary that `of_table` reads, and the log-odds of winning."""
    step, seats, summaries, odds = env.reset(seed=FIRST_SEED), env.options.players, [], []
    with network.of_table.register_forward_pre_hook(lambda _, given: summaries.append(given[0])):
        for number in range(steps):
            for seat in range(0 if number % EVERY else seats):
                seen = env.observe(seat)
                found = network.appraise(GraphInput(seen["observation"], seen["action_mask"]))
                odds.append(found.win_odds)
            step = env.step(player.act_batch(step.observation, step.action_mask))
    by_seat = (torch.stack(each).unflatten(0, (-1, seats)) for each in (summaries, odds))
    summary, log_odds = (each.transpose(1, 2).flatten(0, 1) for each in by_seat)
    return summary, log_odds
