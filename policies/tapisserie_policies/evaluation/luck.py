"""How chance fell for each seat, as GNU Backgammon and AIVAT (Burch et al., 2018) measure it.

Luck is a judge's value of what chance gave, less its mean over what chance could have given. So it
is zero on average whoever plays, and however poor the judge.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.games import Games
from tapisserie_env.envs.policy_adapter import PolicyAdapter, SeatedPolicy
from tapisserie_env.jit.structs import Integers
from tapisserie_env.kernel.state import FACES, Phase
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.evaluation.several_runs import margin_over_runs

Reals = NDArray[np.float64]


@dataclass(frozen=True)
class WithoutLuck:
    """A win rate less the luck. It is unbiased, and so may fall outside 0 to 1 in a few games."""

    win_rate: float
    low: float  #: the lower end of its 95% interval
    high: float  #: its upper end
    judge: str  #: its version, or its path

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2


def without_luck(outcomes: Reals, judge: str) -> WithoutLuck:
    """From each game's result less its luck, with Student's interval."""
    from scipy.stats import t

    mean, games, margin = float(outcomes.mean()), len(outcomes), 1.0
    if games > 1:
        margin = float(t.ppf(0.975, games - 1) * outcomes.std(ddof=1)) / math.sqrt(games)
    return WithoutLuck(mean, mean - margin, mean + margin, judge)


def mean_without_luck(runs: Sequence[WithoutLuck]) -> WithoutLuck | None:
    """Of runs that played the same games, and so are no more games. None if there are none."""
    if not runs:
        return None
    rates, by_games = [run.win_rate for run in runs], fmean(run.margin for run in runs)
    mean, margin = fmean(rates), math.hypot(by_games, margin_over_runs(rates))
    return WithoutLuck(mean, mean - margin, mean + margin, runs[0].judge)


def check_judge(judge: PolicyAdapter) -> None:
    """Before any game is played."""
    if not hasattr(judge.policy, "win_chance_batch"):
        raise InputError(f"a judge estimates chances of winning, and {judge.name} does not")
    games = Games(1, judge.options)
    games.seed(0)
    games.deal(games.rows)
    Luck(judge, games).note(games.rows)


class Luck:
    """That of the dice in some games. Call `note` before each decision is played."""

    def __init__(self, judge: PolicyAdapter, games: Games) -> None:
        self._judge, self._games = SeatedPolicy(judge, len(games)), games
        self.by_seat = np.zeros((len(games), games.options.players))
        self._chances = np.ones_like(self.by_seat) / games.options.players  # when each last rolled

    def note(self, rows: Integers) -> None:
        games = self._games
        if len(rolled := rows[games.phases(rows) == Phase.MOVE]):
            by_face = self._by_face(rolled)
            usual = by_face.mean(axis=1)
            self._credit(
                rolled, by_face[range(len(rolled)), games.records["die"][rolled] - 1] - usual
            )
            self._chances[rolled, games.to_act(rolled)] = usual
        if self._judge.states is not None:  # it keeps one for every seat
            self._judge.choose(games, rows, np.zeros(len(rows), np.uint64))

    def _by_face(self, rows: Integers) -> Reals:
        """[game, face]: the chance of the seat that rolled, as it would see that face."""
        judge, each = self._judge, rows.repeat(FACES)
        forks = self._games.holding(self._games.data[each])
        forks.set_dice(1 + forks.rows % FACES)
        seats = forks.to_act(forks.rows)
        given: Any = forks.observe(forks.rows, seats, judge.adapter.memory)
        given += () if judge.states is None else (judge.states[each, seats],)
        found: Reals = judge.adapter.policy.win_chance_batch(*given)
        return found.reshape(-1, FACES)

    def _credit(self, rows: Integers, luck: Reals) -> None:
        """One seat's good luck is lost by the others, in proportion to their chances before it."""
        movers = np.arange(len(rows)), self._games.to_act(rows)
        shares = self._chances[rows].clip(1e-6)
        shares[movers] = 0
        shares /= -shares.sum(axis=1, keepdims=True)
        shares[movers] = 1
        self.by_seat[rows] += luck[:, None] * shares
