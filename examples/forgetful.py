"""What memory is worth: a policy whose memory is wiped at every move, among copies that keep it.

python examples/forgetful.py champion --players 4 --games 1000
"""

import argparse

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tapisserie_env import fields
from tapisserie_policies import Policy, load_policy
from tapisserie_policies.arena import evaluate


def wipe_memory(observations: NDArray[np.int8]) -> NDArray[np.int8]:
    """What the seats would remember had they just sat down."""
    wiped = observations.copy()
    seen = fields(wiped)
    unseen = np.repeat(seen["open"], 5, axis=1) & (1 - seen["hand"])
    hands = seen["hand_size"][:, 1:, None]
    seen["may_hold"] = unseen[:, None] * (hands > 0)
    seen["may_be_in_pile"] = unseen * (seen["pile_size"][:, None] > 0)
    seen["at_least"] = 0
    seen["at_most"] = np.minimum(unseen.reshape(-1, 1, 11, 5).sum(axis=3), hands)
    seen["clues"] = np.repeat(seen["open"], 5, axis=1)[:, None] * hands
    return wiped


class Forgetful:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy

    def act_batch(self, observations: NDArray[np.int8], masks: ArrayLike) -> NDArray[np.int64]:
        return self.policy.act_batch(wipe_memory(observations), masks)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="What is a policy's memory worth?")
    parser.add_argument("policy")
    for flag, default in (("--players", 4), ("--games", 1000), ("--seed", 0)):
        parser.add_argument(flag, type=int, default=default)
    settings = vars(parser.parse_args())
    name = settings.pop("policy")
    result = evaluate(Forgetful(load_policy(name)), name, **settings)
    print(f"{result.wins} of {result.games} won ({result.low:.1%} to {result.high:.1%})")
    print(f"{result.truncated} were truncated")
