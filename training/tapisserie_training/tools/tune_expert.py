"""Tunes the weights of `expert` by self-play.

Every seat of every game plays the present weights plus its own noise, and the weights move
towards the noise that won (parameter-exploring policy gradients, Sehnke et al., 2010).
"""

import argparse
import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Floats
from tapisserie_env.kernel.state import SEATS
from tapisserie_env.options import make_options
from tapisserie_env.utils.files import write_atomically
from tapisserie_policies.heuristic.policies import weighted_logits
from tapisserie_policies.heuristic.weights import WEIGHTS, tuned_weights
from tapisserie_policies.sampling import draw_actions

GAMES = 256
NOISE = 0.2
FIRST_RATE = 0.06
MOMENTUM = 0.7
MAX_TURNS = 2000


def tune(weights: Floats, players: int, rounds: int, seed: int) -> Floats:
    """Better weights for one table size, after `rounds` of GAMES games."""
    rng = np.random.default_rng([seed, players])
    games = Games(GAMES, make_options(players=players, max_turns=MAX_TURNS), reward="episodes")
    games.seed(int(rng.integers(2**63, 2**64 - GAMES, dtype=np.uint64)))
    best, velocity = weights.astype(np.float64), np.zeros(len(weights))
    for done in range(rounds):
        noise = rng.standard_normal((GAMES, players, len(weights)))
        scale = NOISE * np.maximum(np.abs(best), 0.5)
        returns = _returns(games, (best + scale * noise).astype(np.float32), rng)
        advantages = returns - returns.mean(axis=1, keepdims=True)
        # In standard errors, so that a weight that makes no difference drifts slowly.
        slope = np.einsum("gs,gsw->w", advantages, noise) / max(
            float(np.linalg.norm(advantages)), 1e-9
        )
        velocity = MOMENTUM * velocity + (1 - MOMENTUM) * slope
        best += FIRST_RATE * (1 - done / rounds) * velocity * scale / NOISE
    return best.astype(np.float32)


def _returns(games: Games, weights: Floats, rng: np.random.Generator) -> NDArray[np.float64]:
    """Play every game out, with `weights[game, seat]`."""
    players = games.options.players
    by_row = weights.reshape(-1, weights.shape[-1])
    returns, scratch = np.zeros((len(games), players)), np.empty(games.actions.size, np.int64)
    rows = games.rows
    games.deal(rows)
    while len(rows):
        seats = games.to_act(rows)
        observations, masks = games.observe(rows, seats)
        logits = weighted_logits(by_row, rows * players + seats, observations, masks)
        keys, actions = rng.integers(2**63, size=len(rows), dtype=np.uint64), np.empty_like(rows)
        draw_actions(logits, masks, keys, scratch, actions)
        returns[rows] += games.play(rows, actions)
        rows = rows[~games.over(rows)]
    return returns


def main() -> None:
    parser = argparse.ArgumentParser(description="Tune expert, starting from its present weights.")
    parser.add_argument("out", type=Path, help="the JSON file to write, after each table size")
    parser.add_argument("--players", type=int, nargs="+", default=range(2, SEATS + 1))
    parser.add_argument("--rounds", type=int, default=100, help=f"of {GAMES} games, at each size")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    weights = tuned_weights().copy()
    for players in arguments.players:
        weights[players] = tune(weights[players], players, arguments.rounds, arguments.seed)
        columns = zip(
            WEIGHTS.names or (), weights[2:].T.astype(float).round(3).tolist(), strict=True
        )
        lines = ",\n".join(f'  "{name}": {json.dumps(values)}' for name, values in columns)
        write_atomically(arguments.out, f"{{\n{lines}\n}}\n".encode())
        print(f"tuned for {players} players", flush=True)


if __name__ == "__main__":
    main()
