"""A search of your own: try the likeliest moves on many possible deals, and play them all out.

python examples/rollout_player.py [GAMES]
"""

import sys

import numpy as np

from tapisserie_policies import determinize, load_policy
from tapisserie_policies.arena import evaluate

GAME = {"players": 2, "episodes": 1}
CANDIDATES = 4
DEALS = 64
HORIZON = 40  # turns; a game that lasts longer counts as not won


class RolloutPlayer:
    """Flat Monte Carlo: one step of policy improvement over `base`, which plays the rollouts."""

    def __init__(self, base):
        self.base = base

    def act(self, observation):
        legal = np.flatnonzero(observation["action_mask"])
        if len(legal) == 1:
            return legal[0]
        moves = legal[np.argsort(-self.base.probabilities(observation)[legal])[:CANDIDATES]]
        batch = determinize(observation, len(moves) * DEALS, max_turns=HORIZON)
        rows = np.arange(len(batch))
        batch.copy_games(rows % DEALS, rows)  # every move meets the same deals and dice

        wins = np.zeros(len(batch))
        actions = moves.repeat(DEALS)
        while True:
            step = batch.step(actions, games=rows)
            wins[rows] += step.rewards[:, 0]  # we are seat 0 of every game
            going = ~(step.terminated | step.truncated)
            if not going.any():
                return moves[wins.reshape(len(moves), DEALS).sum(axis=1).argmax()]
            rows = rows[going]
            actions = self.base.act_batch(step.observation[going], step.action_mask[going])


if __name__ == "__main__":
    games = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    result = evaluate(RolloutPlayer(load_policy("expert")), "expert", games=games, **GAME)
    print(f"wins {result.win_rate:.1%} ({result.low:.1%} to {result.high:.1%}) against expert")
    print(f"{result.truncated} of {games} games were truncated")
