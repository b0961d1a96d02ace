"""Whether one policy is better than another: both play the same games, which cancels some luck."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.envs.policy_adapter import PolicyAdapter
from tapisserie_policies.arena import (
    Z_95,
    Player,
    Result,
    Schedule,
    adapters,
    each_run,
    earned,
    listed,
    mean_result,
    summary,
    tallies,
)
from tapisserie_policies.evaluation.arena_batch import Tally
from tapisserie_policies.evaluation.luck import without_luck
from tapisserie_policies.evaluation.rated_game import rated_game
from tapisserie_policies.evaluation.several_runs import margin_over_runs, runs_of, widened

__all__ = ["Comparison", "Difference", "compare"]


@dataclass(frozen=True)
class Difference:
    """The difference of two win rates, with its 95% interval."""

    difference: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    """Two policies, each in turn in the same seats of the same games."""

    first: Result
    second: Result
    difference: float  #: the first's win rate less the second's
    low: float  #: the lower end of its 95% interval
    high: float  #: its upper end
    only_first: int  #: games that the first won and the second did not; over runs, a mean
    only_second: int
    without_luck: Difference | None = None  #: if the matches had a judge


def compare(
    first: Player, second: Player, opponent: Player = "expert", **keywords: Any
) -> Comparison:
    """Evaluate both among `opponent`, on the same seeds. `keywords` are those of `evaluate`.

    Where either is several runs, the interval also allows for the luck of training.
    """
    schedule = Schedule.taken_from(keywords)
    sides = runs_of(first), runs_of(second), listed(opponent)
    game = rated_game(itertools.chain(*sides), keywords)
    ones, others, opponents = (adapters(side, game) for side in sides)
    return play_comparison(ones, others, opponents, schedule)


def play_comparison(
    first: Sequence[PolicyAdapter],
    second: Sequence[PolicyAdapter],
    opponents: Sequence[PolicyAdapter],
    schedule: Schedule,
) -> Comparison:
    played = [[list(tallies(run, opponents, schedule)) for run in runs] for runs in (first, second)]
    one, other = (mean_result([*map(summary, runs)]) for runs in played)
    # By game, the share of the runs that won it.
    wins, other_wins = (np.mean([*map(_won, runs)], axis=0) for runs in played)
    only_first, only_second = float(wins @ (1 - other_wins)), float(other_wins @ (1 - wins))
    difference = (only_first - only_second) / schedule.games
    low, high = paired_interval(only_first, only_second, schedule.games)
    rates = ([run.win_rate for run in each_run(result)] for result in (one, other))
    if len(first) + len(second) > 2:
        low, high = widened(difference, low, high, margin_over_runs(*rates))
    counts = round(only_first), round(only_second)
    judged = None if schedule.judge is None else _without_luck(*played)
    return Comparison(one, other, difference, max(low, -1.0), min(high, 1.0), *counts, judged)


def _won(run: Sequence[Tally]) -> NDArray[np.bool_]:
    return np.concatenate([tally.won() for tally in run])


def _without_luck(*played: Sequence[Sequence[Tally]]) -> Difference:
    first, second = (np.array([*map(earned, runs)]) for runs in played)  # [run, game]
    paired = without_luck(first.mean(axis=0) - second.mean(axis=0), "")
    margin = margin_over_runs(first.mean(axis=1).tolist(), second.mean(axis=1).tolist())
    return Difference(paired.win_rate, *widened(paired.win_rate, paired.low, paired.high, margin))


def paired_interval(only_first: float, only_second: float, games: int) -> tuple[float, float]:
    """Agresti and Min (2005): the Wald interval, with half a game added to each outcome."""
    count, lead = games + 2, only_first - only_second
    spread = Z_95 * math.sqrt(only_first + only_second + 1 - lead**2 / count)
    return max((lead - spread) / count, -1.0), min((lead + spread) / count, 1.0)
