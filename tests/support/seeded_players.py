"""What trained policies and features make of fixed positions, as `seeded_release_2.json` has it.

The positions come from `expert`, whose moves are exact on any processor. The numbers are compared
within rounding.
"""

import numpy as np

from tapisserie_env import BatchEnv
from tapisserie_env.mazes import generate_board
from tapisserie_policies import load_policy
from tapisserie_policies.stored import features_v1, features_v2

GAMES = {
    "duel": {"players": 2},
    "six": {"players": 6, "episodes_to_win": 1, "exact_roll": False},
    "strict": {"players": 3, "episodes": 4, "draw_needs_place": True, "crow_victim": "self"},
    "maze": {"players": 4, "board": generate_board(3, 7, 8)},
}


def positions(options):
    batch, expert, seen = BatchEnv(4, **options), load_policy("expert", **options), []
    step = batch.reset(seed=11)
    for _ in range(240):
        seen.append((step.observation, step.action_mask))
        step = batch.step(expert.act_batch(step.observation, step.action_mask))
    return [np.concatenate(part) for part in zip(*seen[7::12], strict=True)]


def checksums(features):
    """Each number has a weight of its own, so that none can change or move unnoticed."""
    return [float(np.cos(np.arange(array.size)) @ array.ravel()) for array in features]


def answers(champion, levels):
    """The arguments are the names that stand for this release's players."""
    found = {}
    for game, options in GAMES.items():
        seen, policy = positions(options), load_policy(champion, **options)
        keys = np.arange(len(seen[0]))
        found[game] = {
            "moves": policy.act_batch(*seen, keys).tolist(),
            "best probability": policy.probabilities_batch(*seen).max(axis=1).tolist(),
            "win chance": policy.win_chance_batch(*seen).tolist(),
            "worst move's chance": np.nanmin(policy.move_chances_batch(*seen), axis=1).tolist(),
            "levels": [
                float(load_policy(level, **options).probabilities_batch(*seen).max(axis=1).mean())
                for level in levels
            ],
            "features_v1": checksums(features_v1.FeatureView(**options)(*seen)),
            "features_v2": checksums(features_v2.FeatureView(**options)(*seen)),
        }
    return found
