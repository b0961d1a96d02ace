"""Whether one policy is better than another: both play the same games, which cancels some luck."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tapisserie_env.envs.policy_adapter import PolicyAdapter
from tapisserie_policies.arena import (
    Z_95,
    Player,
    Result,
    Schedule,
    adapters,
    listed,
    summary,
    tallies,
)

__all__ = ["Comparison", "compare"]


@dataclass(frozen=True)
class Comparison:
    """Two policies, each in turn in the same seats of the same games."""

    first: Result
    second: Result
    difference: float  # the first's win rate less the second's
    low: float  # the ends of its 95% interval
    high: float
    only_first: int  # games that the first won and the second did not
    only_second: int


def compare(
    first: Player, second: Player, opponent: Player = "expert", **keywords: Any
) -> Comparison:
    """Evaluate both among `opponent`, on the same seeds. `keywords` are those of `evaluate`."""
    schedule = Schedule.taken_from(keywords)
    one, other, *opponents = adapters([first, second, *listed(opponent)], keywords)
    return play_comparison(one, other, opponents, schedule)


def play_comparison(
    first: PolicyAdapter,
    second: PolicyAdapter,
    opponents: Sequence[PolicyAdapter],
    schedule: Schedule,
) -> Comparison:
    played = [list(tallies(policy, opponents, schedule)) for policy in (first, second)]
    one, other = (np.concatenate([tally.won for tally in each]) for each in played)
    only_first, only_second = int((one & ~other).sum()), int((other & ~one).sum())
    difference = (only_first - only_second) / schedule.games
    low, high = paired_interval(only_first, only_second, schedule.games)
    return Comparison(
        summary(played[0]), summary(played[1]), difference, low, high, only_first, only_second
    )


def paired_interval(only_first: int, only_second: int, games: int) -> tuple[float, float]:
    """Agresti and Min (2005): the Wald interval, with half a game added to each outcome."""
    count, lead = games + 2, only_first - only_second
    spread = Z_95 * math.sqrt(only_first + only_second + 1 - lead**2 / count)
    return max((lead - spread) / count, -1.0), min((lead + spread) / count, 1.0)
