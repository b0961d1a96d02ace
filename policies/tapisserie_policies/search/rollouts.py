"""Rollouts by a policy, which also judges where they lead."""

import numpy as np

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Floats, Integers
from tapisserie_policies.policy import Policy


def chances_after(actions: Integers, deals: Games, policy: Policy, depth: int) -> Floats:
    """[action, deal]: seat 0's chance once it has played, as the mean of its estimate at each step.

    All actions meet the same deals and streams of chance. Each seat plays on what it sees.
    """
    games = deals.holding(np.tile(deals.data, (len(actions), 1)))
    keys = games.records["rng"].copy()
    games.play(games.rows, np.repeat(actions, len(deals)))
    estimates = np.zeros((depth, len(games)), np.float32)
    for step in range(depth):
        if step and len(rows := np.flatnonzero(~games.over(games.rows))):
            seen = games.observe(rows, games.to_act(rows))
            games.play(rows, policy.act_batch(*seen, keys[rows] + np.uint64(step)))
        estimates[step] = policy.win_chance_batch(
            *games.observe(games.rows, np.zeros_like(games.rows))
        )
    chances: Floats = estimates.mean(axis=0).reshape(len(actions), -1)
    return chances
