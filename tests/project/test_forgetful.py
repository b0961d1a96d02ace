"""The example that measures memory wipes exactly what a seat has learned."""

import runpy

from support.paths import ROOT
from tapisserie_env import tapisserie_v0
from tapisserie_policies import load_policy

EXAMPLE = runpy.run_path(str(ROOT / "examples" / "forgetful.py"))


def test_a_wiped_observation_is_that_of_a_position_without_memory():
    env, policy = tapisserie_v0.env(), load_policy("novice")
    env.reset(seed=0)
    for _ in range(60):
        env.step(policy.act(env.last()[0]))
    remembered = env.last()[0]["observation"]
    env.restore(env.snapshot() | {"memory": None})
    fresh = env.last()[0]["observation"]
    assert (remembered != fresh).any()
    assert (EXAMPLE["wipe_memory"](remembered[None])[0] == fresh).all()
