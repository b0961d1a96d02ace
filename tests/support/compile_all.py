"""Fills the compile caches, so that the tests' workers do not each compile the same code.

`test.sh` runs the three parts at once. What they miss is compiled when a test needs it.
"""

import importlib
import sys

import gymnasium

from tapisserie_env import BatchEnv, tapisserie_v0
from tapisserie_env.compact.view import standard_of
from tapisserie_env.core.games import Games
from tapisserie_env.options import make_options
from tapisserie_policies import beliefs, determinize, load_policy
from tapisserie_policies.arena import evaluate


def environments():
    env = tapisserie_v0.env(illegal_action="random")
    env.reset(seed=0)
    env.step(371)
    env.restore(env.snapshot())
    env.view(0), env.state()
    batch = BatchEnv(2, mazes=(0, 0))
    batch.reset(seed=0)
    batch.step(batch.sample_actions())
    evaluate("champion-1", "novice", games=1, max_turns=2, on_game=id)
    for name in ("champion-2", "champion"):
        load_policy(name).act(env.last()[0])
    for task in ("mazes", "memory"):
        standard_of(BatchEnv(2, task=task).reset(seed=0).observation)
    solo = gymnasium.make("Tapisserie-Mini-v0", opponents="random")
    solo.reset(seed=0)
    solo.step(0)


def searches():
    games = Games(1, make_options())
    games.seed(0)
    games.deal(games.rows)
    for name in ("search", "expert"):
        load_policy(name).act(games.observe_one(0, 0))
    seen = games.observe_one(0, 0)
    for hunch in (None, beliefs(seen["observation"])):
        determinize(seen, 1, beliefs=hunch)
    evaluate("expert", "novice", games=1, max_turns=2)


def libraries():
    """Python's own bytecode, for the largest."""
    for name in ("torch._dynamo", "torch.onnx", "onnxscript", "sb3_contrib", "pytorch_optimizer"):
        importlib.import_module(name)


if __name__ == "__main__":
    {part.__name__: part for part in (environments, searches, libraries)}[sys.argv[1]]()
