"""A round robin of many policies, and ratings fitted to its results."""

import io
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.envs.policy_adapter import PolicyAdapter
from tapisserie_env.render.charts import label_of, new_figure
from tapisserie_env.utils.arguments import MAX_SEED
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_policies.arena import (
    Player,
    Result,
    Schedule,
    adapters,
    caveats,
    play_match,
    wilson_interval,
)
from tapisserie_policies.evaluation.rated_game import rated_game
from tapisserie_policies.evaluation.several_runs import field_of, name_of, refuse_twice

__all__ = ["Rating", "Tournament", "round_robin"]

ELO_PER_LOGIT = 400 / math.log(10)
PRIOR_WINS = 0.5  # and as many losses, so that a perfect score has a finite rating
RESAMPLES = 400
_FLOOR = 1e-3  # wins; a resample with none at all has no finite fit
MAX_POLICIES = 64


@dataclass(frozen=True)
class Rating:
    """Elo points, with a mean of 0 over the rated field, and their 95% interval."""

    name: str
    elo: float
    low: float
    high: float


@dataclass(frozen=True)
class Tournament:
    """Ratings from the best down, and each match by (policy, opponent)."""

    players: int
    ratings: tuple[Rating, ...]
    matches: dict[tuple[str, str], Result]

    @property
    def unrated(self) -> tuple[str, ...]:
        """The policies that no decided game links to the rated ones."""
        rated = {rating.name for rating in self.ratings}
        return tuple(name for name in _names_in(self.matches) if name not in rated)

    @property
    def names(self) -> tuple[str, ...]:
        """Every policy: from the best down, then the unrated."""
        return (*(rating.name for rating in self.ratings), *self.unrated)

    def win_rate(self, policy: str, opponent: str) -> float:
        """That of `policy` among copies of `opponent`."""
        if (policy, opponent) in self.matches:
            return self.matches[policy, opponent].win_rate
        reverse = self.matches[opponent, policy]  # two players meet only once
        return _losses(reverse) / reverse.games

    @property
    def cross_play(self) -> list[list[float | None]]:
        """The win rate of each of `names` among copies of each other one."""
        return [[None if a == b else self.win_rate(a, b) for b in self.names] for a in self.names]


def round_robin(policies: Mapping[str, Player] | Sequence[Player], **keywords: Any) -> Tournament:
    """Seat each policy among copies of each other one. `keywords` are those of `evaluate`.

    In a list, a folder of runs or of snapshots stands for each of them. Match k starts at
    `seed + k * games`: on shared seeds, one run of luck would count many times.
    """
    named = _named(field_of(policies) if type(policies) in (list, tuple) else policies)
    schedule = Schedule.taken_from(keywords)
    field = adapters([*named.values()], rated_game(named.values(), keywords))
    return play_round_robin(dict(zip(named, field, strict=True)), schedule)


def play_round_robin(field: Mapping[str, PolicyAdapter], schedule: Schedule) -> Tournament:
    players, games = next(iter(_named(field).values())).options.players, schedule.games
    matches = {}
    for number, (policy, opponent) in enumerate(pairings(list(field), players)):
        seed = (schedule.seed + number * games) % (MAX_SEED - games + 2)  # past the last comes 0
        try:
            result = play_match(field[policy], [field[opponent]], replace(schedule, seed=seed))
        except InputError as error:
            raise InputError(f"{printable(f'{policy} among {opponent}')}: {error}") from error
        matches[policy, opponent] = result
    return Tournament(players, rate(matches, players), matches)


def pairings(names: Sequence[str], players: int) -> list[tuple[str, str]]:
    """At a table of two, A among B is the same match as B among A."""
    return list((itertools.combinations if players == 2 else itertools.permutations)(names, 2))


def rate(matches: Mapping[tuple[str, str], Result], players: int) -> tuple[Rating, ...]:
    """Fit Luce's model, in which each seat wins in proportion to the strength of its policy.

    The matches must be on different seeds. Only policies that decided games link are rated.
    """
    counted = _counted(matches)
    decided = _largest_group({pair: matches[pair] for pair in matches if sum(counted[pair])})
    if not decided:
        return ()
    names = _names_in(decided)
    pairs = np.array([[names.index(name) for name in pair] for pair in decided])
    wins, losses = np.transpose([counted[pair] for pair in decided])
    # A policy's half win is shared among its matches, or a large field would be pulled together.
    # It shrinks with the games that count, or to leave fewer of them would lift a loser.
    counting = (wins + losses) / [result.games for result in decided.values()]
    prior = PRIOR_WINS / (len(names) - 1) * counting
    elo = _fit(pairs, wins + prior, losses / (players - 1) + prior)
    # The Bayesian bootstrap (Rubin, 1981): each game counts a random, exponential, number of times.
    weights = np.random.default_rng(0).gamma
    refits = [
        _fit(
            pairs,
            weights(wins + prior) + _FLOOR,
            weights(losses + prior * (players - 1)) / (players - 1) + _FLOOR,
        )
        for _ in range(RESAMPLES)
    ]
    low, high = np.quantile(refits, [0.025, 0.975], axis=0, method="weibull")
    rows = np.transpose([elo, np.minimum(low, elo), np.maximum(high, elo)]).tolist()
    ratings = (Rating(name, *row) for name, row in zip(names, rows, strict=True))
    return tuple(sorted(ratings, key=lambda rating: -rating.elo))


def _counted(matches: Mapping[tuple[str, str], Result]) -> dict[tuple[str, str], tuple[int, int]]:
    """Wins and losses. A policy that stalls loses the truncated games, and otherwise nobody does.

    It stalls if, in all its other matches, clearly more are truncated than in one of its rival's.
    """
    truncation = defaultdict[str, list[tuple[str, tuple[float, float]]]](list)
    for (one, other), result in matches.items():
        interval = wilson_interval(result.truncated, result.games)
        truncation[one].append((other, interval))
        truncation[other].append((one, interval))

    def least(name: str, rival: str) -> Any:
        return np.min([each for met, each in truncation[name] if met != rival] or [(0, 1)], axis=0)

    counted = {}
    for (one, other), result in matches.items():
        (low, high), (their_low, their_high) = least(one, other), least(other, one)
        counted[one, other] = (
            result.wins + result.truncated * int(their_low > high),
            _losses(result) + result.truncated * int(low > their_high),
        )
    return counted


def plot(tournament: Tournament, file_format: str = "png") -> bytes:
    """A picture of the ratings beside the win rates, as "png", "svg" or "pdf"."""
    count = len(tournament.names)
    figure = new_figure(7 + 0.6 * count, 1.8 + 0.45 * count)
    left, right = figure.subplots(1, 2, sharey=True)
    _draw_ratings(left, tournament)
    _draw_win_rates(right, tournament)
    figure.supxlabel(caveats(tournament.matches.values()), fontsize="medium")
    picture = io.BytesIO()
    figure.savefig(picture, format=file_format, dpi=150)
    return picture.getvalue()


def _names_in(pairs: Iterable[tuple[str, str]]) -> list[str]:
    return list(dict.fromkeys(name for pair in pairs for name in pair))


def _largest_group(matches: Mapping[tuple[str, str], Result]) -> dict[tuple[str, str], Result]:
    """The matches of the most policies that are linked by them. Two groups share no scale."""
    groups = {name: {name} for name in _names_in(matches)}
    for policy, opponent in matches:
        joined = groups[policy] | groups[opponent]
        groups |= dict.fromkeys(joined, joined)
    largest = max(groups.values(), key=len, default=set())
    return {pair: result for pair, result in matches.items() if pair[0] in largest}


def _named(policies: Mapping[str, Player] | Sequence[Player]) -> Mapping[str, Player]:
    if isinstance(policies, str) or not 2 <= len(policies) <= MAX_POLICIES:
        raise InputError(f"a round robin takes a list or a dict of 2 to {MAX_POLICIES} policies")
    if isinstance(policies, Mapping):
        return policies
    names = [*map(name_of, policies)]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"{printable(twice)} is in the round robin twice")
    refuse_twice(policies, "in the round robin")
    return dict(zip(names, policies, strict=True))


def _losses(result: Result) -> int:
    return result.games - result.wins - result.truncated


def _fit(pairs: NDArray[Any], wins: NDArray[Any], losses: NDArray[Any]) -> Any:
    """One seat against one: `losses` are the opponent's wins, shared among the seats it filled."""
    import choix

    beats = np.zeros((pairs.max() + 1,) * 2)
    np.add.at(beats, (pairs[:, 0], pairs[:, 1]), wins)
    np.add.at(beats, (pairs[:, 1], pairs[:, 0]), losses)
    return ELO_PER_LOGIT * choix.ilsr_pairwise_dense(beats, max_iter=100_000, tol=1e-6)


def _draw_ratings(axes: Any, tournament: Tournament) -> None:
    ratings, rows = tournament.ratings, range(len(tournament.ratings))
    axes.hlines(rows, [rating.low for rating in ratings], [rating.high for rating in ratings])
    axes.plot([rating.elo for rating in ratings], rows, "o")
    labels = [f"{row + 1}. {label_of(name)}" for row, name in enumerate(tournament.names)]
    axes.set_yticks(range(len(labels)), labels, parse_math=False, usetex=False)
    axes.set_title("Elo rating, with its 95% interval")
    axes.grid(axis="x", alpha=0.3)


def _draw_win_rates(axes: Any, tournament: Tournament) -> None:
    names = tournament.names
    rates = np.array(tournament.cross_play, float)
    for row, column in itertools.permutations(range(len(names)), 2):
        won = rates[row, column]
        ink = "white" if won > 0.6 else "black"
        axes.text(column, row, f"{won:.0%}", ha="center", va="center", color=ink)
    axes.imshow(rates, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(names)), [str(rank + 1) for rank in range(len(names))])
    axes.set_xlabel("opponent")
    axes.set_title(f"Win rate at a table of {tournament.players}")
