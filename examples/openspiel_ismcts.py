"""OpenSpiel's Information Set MCTS, rated in our arena. It needs the `openspiel` extra.

python examples/openspiel_ismcts.py [GAMES]
"""

import sys

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts

import tapisserie_env.openspiel  # noqa: F401 - registers the game
from tapisserie_policies.arena import evaluate

GAME = {"players": 2, "episodes": 1}
SIMULATIONS = 50
HORIZON = 8  # turns; random play takes very long to end a game


class InformationSetMCTS:
    def __init__(self):
        settings = GAME | {"max_turns": HORIZON, "rng_seed": 0}
        self.game = pyspiel.load_game("python_tapisserie", settings)
        chance = np.random.RandomState(0)
        rollouts = mcts.RandomRolloutEvaluator(random_state=chance)
        self.bot = ismcts.ISMCTSBot(self.game, rollouts, 1.0, SIMULATIONS, random_state=chance)
        # The bot's own sampler of hidden cards takes no seed.
        self.bot.set_resampler(lambda state, me: state.resample_from_infostate(me, chance.uniform))

    def act(self, observation):
        return self.bot.step(self.game.state_from(observation))


if __name__ == "__main__":
    games = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    result = evaluate(InformationSetMCTS(), "random", games=games, **GAME)
    print(f"wins {result.win_rate:.1%} ({result.low:.1%} to {result.high:.1%}) against random")
    print(f"{result.truncated} of {games} games were truncated")
