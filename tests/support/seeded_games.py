"""What fixed seeds give, by public names alone. `seeded_release_1.json` holds the answers."""

import hashlib

import gymnasium

from tapisserie_env import BatchEnv
from tapisserie_env.mazes import generate_board
from tapisserie_policies import load_policy

GAMES = {
    "default": {},
    "duel": {"players": 2, "episodes": 3, "reward": "episodes"},
    "six": {"players": 6, "episodes_to_win": 1, "exact_roll": False, "max_turns": 90},
    "strict": {"players": 3, "episodes": 4, "draw_needs_place": True, "crow_victim": "self"},
    "maze": {"players": 3, "episodes": 2, "board": generate_board(3, 7, 8)},
}


def batch_digest(name, **options):
    batch, policy, digest = BatchEnv(16, **options), load_policy(name, **options), hashlib.sha256()
    step = batch.reset(seed=7)
    for _ in range(400):
        actions = policy.act_batch(step.observation, step.action_mask)
        step = batch.step(actions)
        seen, state = step.observation[:, :1041], batch.state()[:, :656]  # less any board
        for array in (actions, seen, step.action_mask, step.rewards, state):
            digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def view_digest():
    opponents, digest = ["novice", "expert", "random"], hashlib.sha256()
    envs = gymnasium.make_vec("Tapisserie-v0", 4, opponents=opponents, episodes=1, memory=False)
    seen, _ = envs.reset(seed=3)
    for _ in range(150):
        seen, rewards, *_ = envs.step(seen["action_mask"].argmax(axis=1))
        digest.update(seen["observation"].astype("int8").tobytes() + rewards.tobytes())
    return digest.hexdigest()[:16]


def answers():
    found = {
        f"{name}, {game}": batch_digest(name, **options)
        for name in ("random", "novice", "expert")
        for game, options in GAMES.items()
    }
    return found | {"gymnasium": view_digest()}
