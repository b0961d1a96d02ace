"""A round robin of many policies, and ratings fitted to its results."""

import io
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.files import printable
from tapisserie_env.options import split_keywords
from tapisserie_policies.arena import Player, Result, evaluate, ready_to_play

ELO_PER_LOG_ODDS = 400 / math.log(10)
PRIOR_WINS = 0.5  # for each side of a match, so that a perfect score has a finite rating
RESAMPLES = 200
MAX_POLICIES = 64
_ARENA_SETTINGS = ("games", "seed", "batch_size", "map_tasks", "progress")


@dataclass(frozen=True)
class Rating:
    """Elo points, with a mean of 0 over the field, and their 95% bootstrap interval."""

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

    def win_rate(self, policy: str, opponent: str) -> float:
        if (policy, opponent) in self.matches:
            return self.matches[policy, opponent].win_rate
        reverse = self.matches[opponent, policy]  # two players meet only once
        return _losses(reverse) / reverse.games


def round_robin(policies: Mapping[str, Player] | Sequence[Player], **keywords: Any) -> Tournament:
    """Seat each policy among copies of each other one. `keywords` are those of `evaluate`."""
    game_options = {key: keywords[key] for key in keywords if key not in _ARENA_SETTINGS}
    players = split_keywords(game_options)[0].players
    field = {name: ready_to_play(given, **game_options) for name, given in _named(policies).items()}
    matches = {
        (policy, opponent): evaluate(field[policy], field[opponent], **keywords)
        for policy, opponent in pairings(list(field), players)
    }
    return Tournament(players, rate(matches, players), matches)


def pairings(names: Sequence[str], players: int) -> list[tuple[str, str]]:
    """At a table of two, A among B is the same match as B among A."""
    return list((itertools.combinations if players == 2 else itertools.permutations)(names, 2))


def rate(matches: Mapping[tuple[str, str], Result], players: int) -> tuple[Rating, ...]:
    """Fit Luce's model, in which each seat wins in proportion to the strength of its policy."""
    names = list(dict.fromkeys(name for pair in matches for name in pair))
    pairs = np.array([[names.index(name) for name in pair] for pair in matches])
    wins = np.array([result.wins for result in matches.values()])
    losses = np.array([_losses(result) for result in matches.values()])
    elo = _fit(pairs, wins, losses, players)
    odds = (wins + PRIOR_WINS) / (wins + losses + 2 * PRIOR_WINS)
    redrawn = np.random.default_rng(0).binomial(wins + losses, odds, (RESAMPLES, len(wins)))
    refits = [_fit(pairs, won, wins + losses - won, players) for won in redrawn]
    low, high = np.quantile(refits, [0.025, 0.975], axis=0)
    rows = np.transpose([elo, np.minimum(low, elo), np.maximum(high, elo)]).tolist()
    ratings = (Rating(name, *row) for name, row in zip(names, rows, strict=True))
    return tuple(sorted(ratings, key=lambda rating: -rating.elo))


def plot(tournament: Tournament, file_format: str = "png") -> bytes:
    """A picture of the ratings beside the win rates, as "png", "svg" or "pdf"."""
    from matplotlib.figure import Figure  # without pyplot, so without a display

    count = len(tournament.ratings)
    figure = Figure(figsize=(7 + 0.6 * count, 1.8 + 0.45 * count), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    _draw_ratings(left, tournament.ratings)
    _draw_win_rates(right, tournament)
    picture = io.BytesIO()
    figure.savefig(picture, format=file_format, dpi=150)
    return picture.getvalue()


def _named(policies: Mapping[str, Player] | Sequence[Player]) -> Mapping[str, Player]:
    if isinstance(policies, str) or not 2 <= len(policies) <= MAX_POLICIES:
        raise ValueError(f"a round robin takes a list or a dict of 2 to {MAX_POLICIES} policies")
    if isinstance(policies, Mapping):
        return policies
    names = [
        str(getattr(given, "name", given) if hasattr(given, "act") else given) for given in policies
    ]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f"{printable(twice)} is in the round robin twice")
    return dict(zip(names, policies, strict=True))


def _losses(result: Result) -> int:
    return result.games - result.wins - result.truncated


def _fit(pairs: NDArray[Any], wins: NDArray[Any], losses: NDArray[Any], players: int) -> Any:
    import choix

    # One seat against one: the opponent's wins are shared among the seats that it filled.
    beats = np.zeros((pairs.max() + 1,) * 2)
    np.add.at(beats, (pairs[:, 0], pairs[:, 1]), wins + PRIOR_WINS)
    np.add.at(beats, (pairs[:, 1], pairs[:, 0]), losses / (players - 1) + PRIOR_WINS)
    return ELO_PER_LOG_ODDS * choix.ilsr_pairwise_dense(beats, max_iter=100_000, tol=1e-6)


def _label(rating: Rating) -> str:
    name = printable(rating.name)
    return name if len(name) <= 32 else "…" + name[-31:]


def _draw_ratings(axes: Any, ratings: Sequence[Rating]) -> None:
    rows = range(len(ratings))
    axes.hlines(rows, [rating.low for rating in ratings], [rating.high for rating in ratings])
    axes.plot([rating.elo for rating in ratings], rows, "o")
    labels = [f"{row + 1}. {_label(rating)}" for row, rating in enumerate(ratings)]
    axes.set_yticks(rows, labels, parse_math=False, usetex=False)
    axes.set_title("Elo rating, with its 95% interval")
    axes.grid(axis="x", alpha=0.3)


def _draw_win_rates(axes: Any, tournament: Tournament) -> None:
    names = [rating.name for rating in tournament.ratings]
    rates = np.full((len(names), len(names)), np.nan)
    for row, column in itertools.permutations(range(len(names)), 2):
        rates[row, column] = won = tournament.win_rate(names[row], names[column])
        ink = "white" if won > 0.6 else "black"
        axes.text(column, row, f"{won:.0%}", ha="center", va="center", color=ink)
    axes.imshow(rates, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(range(len(names)), [str(rank + 1) for rank in range(len(names))])
    axes.set_xlabel("opponent")
    axes.set_title(f"Win rate at a table of {tournament.players}")
