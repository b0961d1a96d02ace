"""Digests of seeded play. As a script, prints those of a worker of each kind, as JSON."""

import hashlib
import json
import multiprocessing
import random
from functools import cache

from support.positions import is_over, play_randomly, started
from tapisserie_env import BatchEnv


def env_digest(env):
    digest, rng = hashlib.sha256(), random.Random(0)
    for _ in range(150):
        if is_over(env):
            env.reset()
        play_randomly(env, rng, 1)
        observation, *rest = env.last()
        digest.update(b"".join(map(bytes, observation.values())) + repr(rest).encode())
    digest.update(env.history_text(1).encode() + json.dumps(env.snapshot()).encode())
    return digest.hexdigest()


def batch_digest(batch):
    digest = hashlib.sha256()
    for _ in range(20):
        step = batch.step(batch.sample_actions())
        digest.update(step.to_act.tobytes() + step.observation[::97].tobytes())
    return digest.hexdigest()


@cache
def threaded_batch():
    """One for the process, so that a forked worker inherits a batch whose threads are gone."""
    return BatchEnv(2048, threads=2, max_turns=10)


def digests():
    threaded_batch().reset(seed=5)
    return [env_digest(started(5, episodes={7, 2, 9})), batch_digest(threaded_batch())]


if __name__ == "__main__":
    results = {"parent": digests()}
    for method in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context(method).Pool(1) as pool:
            results[method] = pool.apply_async(digests).get(timeout=90)
    print(json.dumps(results))
