"""Where a move leads once the next roll is played, over all six faces of the die."""

import numpy as np

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Floats, Integers
from tapisserie_env.kernel.state import FACES, Phase
from tapisserie_policies.policy import Policy

POSITIONS = 17  # that the policy judges for one move on one deal, on average


def chances_after(actions: Integers, deals: Games, policy: Policy) -> Floats:
    """[action, deal]: seat 0's chance of winning. Each seat plays on what it sees.

    All actions meet the same deals and streams of chance, so most of that luck cancels.
    """
    games = deals.holding(np.tile(deals.data, (len(actions), 1)))
    games.play(games.rows, np.repeat(actions, len(deals)))
    _finish_rolls(games, policy)

    forks = games.holding(games.data.repeat(FACES, axis=0))
    faces, numbers = forks.rows % FACES, forks.rows // FACES % len(deals)
    forks.set_dice(1 + faces)
    _play(forks, forks.rows[~forks.over(forks.rows)], policy)
    _finish_rolls(forks, policy)
    forks.set_dice(1 + (faces + numbers) % FACES)  # so that the roll after is fair too
    chances = policy.win_chance_batch(*forks.observe(forks.rows, np.zeros_like(forks.rows)))
    means: Floats = chances.reshape(len(actions), len(deals), FACES).mean(axis=2)
    return means


def _finish_rolls(games: Games, policy: Policy) -> None:
    """Make the choices that follow a stop, such as an ask, until the die is rolled again."""
    while len(rows := games.rows[~np.isin(games.phases(games.rows), (Phase.MOVE, Phase.OVER))]):
        _play(games, rows, policy)


def _play(games: Games, rows: Integers, policy: Policy) -> None:
    if len(rows):
        seen = games.observe(rows, games.to_act(rows))
        games.play(rows, policy.act_batch(*seen, games.records["rng"][rows]))
