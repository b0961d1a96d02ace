"""Fits the evaluation of `search`: `python -m tapisserie_training.tools.fit_search OUT`.

It watches `expert` play itself, and solves for the weights whose estimate at each turn agrees
with what the next turns bring (least-squares temporal differences, Boyan, 2002).
"""

import argparse
import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes, Floats
from tapisserie_env.kernel.state import SEATS
from tapisserie_env.options import make_options
from tapisserie_env.utils.files import write_atomically
from tapisserie_policies.features.route_lookup import ROUTE_LOOKUPS
from tapisserie_policies.heuristic.policies import Expert
from tapisserie_policies.search.evaluation import FEATURES, describe_rows

GAMES = 1024
DISCOUNT = 0.99  # for a round of the table, as is the next
LAMBDA = 0.7
RIDGE = 20.0  # keeps the weights of rare features small
TEMPERATURE = 4.0


class _Explorer(Expert):
    """It often takes its second or third choice, as a search must judge those too."""

    def _judge(self, observations: Bytes, masks: Bytes) -> Floats:
        logits = super()._judge(observations, masks)
        return np.divide(logits, TEMPERATURE, out=logits, where=masks != 0)


def fit(players: int, turns: int, seed: int) -> NDArray[np.float64]:
    """Weights for one table size, from `turns` turns at each of GAMES tables."""
    rng = np.random.default_rng([seed, players])
    games = Games(GAMES, make_options(players=players))
    games.seed(int(rng.integers(2**63, 2**64 - GAMES, dtype=np.uint64)))
    games.deal(games.rows)
    player = _Explorer("explorer", games.options, int(rng.integers(2**63)))
    discount, decay = DISCOUNT ** (1 / players), (DISCOUNT * LAMBDA) ** (1 / players)
    matrix, vector = RIDGE * np.eye(FEATURES), np.zeros(FEATURES)
    traces = np.zeros((GAMES, FEATURES), np.float32)
    for _ in range(turns):
        features, leads = describe(games)
        traces = decay * traces + features
        _play_a_turn(games, player)
        next_features, next_leads = describe(games)
        over = games.over(games.rows)
        next_features[over] = 0
        matrix += traces.T @ (features - discount * next_features)
        vector += traces.T @ (next_leads - leads)
        traces[over] = 0
        games.deal(games.rows[over])
    return np.asarray(np.linalg.solve(matrix, vector), np.float64)


def describe(games: Games) -> tuple[Floats, Floats]:
    """The features of each game, and the lead of its seat 0."""
    features, leads = np.zeros((len(games), FEATURES), np.float32), np.zeros(len(games), np.float32)
    routes = ROUTE_LOOKUPS.of_board(games.options.board, games.options.exact_roll)
    describe_rows(games.rules_array, routes, games.data, games.rows, features, leads)
    return features, leads


def _play_a_turn(games: Games, player: Expert) -> None:
    rows, turns = games.rows, games.turns(games.rows)
    while len(rows):
        games.play(rows, player.act_batch(*games.observe(rows, games.to_act(rows))))
        rows = rows[(games.turns(rows) == turns[rows]) & ~games.over(rows)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the evaluation of search on expert's play.")
    parser.add_argument("out", type=Path, help="the JSON file to write, after each table size")
    parser.add_argument("--players", type=int, nargs="+", default=range(2, SEATS + 1))
    parser.add_argument("--turns", type=int, default=700, help=f"at each of {GAMES} tables")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    lines = []
    for players in arguments.players:
        weights = fit(players, arguments.turns, arguments.seed).round(4) + 0.0  # no "-0.0"
        lines.append(f'  "{players}": {json.dumps(weights.tolist())}')
        write_atomically(arguments.out, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
        print(f"fitted for {players} players", flush=True)


if __name__ == "__main__":
    main()
