"""Our workloads: random legal play in the default game, with an observation and mask each time."""

import itertools
import random
from typing import Any

import numpy as np

from tapisserie_cli.bench.timing import Workload
from tapisserie_env import BatchEnv, tapisserie_v0
from tapisserie_policies import load_policy

CHUNK = 2000
VECTOR_SIZE = 256
DECISIONS_A_CALL = 32_768
OPENING_STEPS = 300


def aec(env: Any) -> Workload:
    """`last` and `step` on any PettingZoo environment with masks."""
    chance = random.Random(0).random
    env.reset(seed=0)

    def work() -> int:
        decisions = 0
        for _ in range(CHUNK):
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.reset()
                continue
            legal = observation["action_mask"].view(np.bool_).nonzero()[0]
            env.step(legal.item(int(chance() * len(legal))))
            decisions += 1
        return decisions

    return work


def batch(size: int, threads: int = 1, reuse: bool = False) -> Workload:
    """Sampling and stepping. `reuse` passes `out=`."""
    env = BatchEnv(size, threads=threads)
    step = env.reset(seed=0)
    steps = max(1, DECISIONS_A_CALL // size)

    def work() -> int:
        nonlocal step
        for _ in range(steps):
            step = env.step(env.sample_actions(), out=step if reuse else None)
        return steps * size

    # Fresh games all draw cards, which costs more: every size is timed past that opening.
    for _ in range(OPENING_STEPS // steps):
        work()
    return work


def plain_copy(size: int) -> Workload:
    """Only writing as many bytes as a step's observations and masks: the limit for any kernel."""
    step = BatchEnv(size).reset(seed=0)
    pairs = [(array.copy(), array) for array in (step.observation, step.action_mask)]

    def work() -> int:
        for target, source in pairs * 32:
            np.copyto(target, source)
        return 32 * size

    return work


def vector(batched: bool) -> Workload:
    """A random learner among `expert`, through Stable-Baselines3. Counts the learner's steps."""
    import gymnasium
    from stable_baselines3.common.vec_env import DummyVecEnv

    from tapisserie_training.vec_env import TapisserieVecEnv

    def single() -> Any:
        return gymnasium.make("Tapisserie-v0", opponents="expert").unwrapped

    env = TapisserieVecEnv(VECTOR_SIZE) if batched else DummyVecEnv([single] * VECTOR_SIZE)
    env.seed(0)
    seen: Any = env.reset()
    learner = load_policy("random")

    def work() -> int:
        nonlocal seen
        seen = env.step(learner.act_batch(seen["observation"], seen["action_mask"]))[0]
        return VECTOR_SIZE

    return work


def moves(name: str) -> Workload:
    """One move at a time, as a front end asks for them, on the real choices of a game."""
    policy, env, choices = load_policy(name), tapisserie_v0.env(), []
    env.reset(seed=0)
    while not any((last := env.last())[2:4]):
        if last[0]["action_mask"].sum() > 1:
            choices.append(last[0])
        env.step(policy.act(last[0]))
    endless = itertools.cycle(choices)
    return lambda: len([policy.act(choice) for choice in itertools.islice(endless, 20)])
