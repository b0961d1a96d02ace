"""Fixed sets of matches, so that results from different papers compare. None ever changes."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tapisserie_env.board import load_board
from tapisserie_env.envs.policy_adapter import OtherBoardError, OtherGameError, PolicyAdapter
from tapisserie_env.mazes import TEST_SEEDS, generate_board
from tapisserie_env.options import make_options
from tapisserie_env.utils.arguments import one_of
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.arena import (
    Z_95,
    MapTasks,
    Player,
    Result,
    Schedule,
    adapters,
    each_run,
    mean_result,
    summary,
    tallies,
)
from tapisserie_policies.evaluation.arena_batch import Tally
from tapisserie_policies.evaluation.game_results import GameResult
from tapisserie_policies.evaluation.several_runs import margin_over_runs, runs_of

__all__ = ["PROTOCOLS", "Cell", "Match", "Standing", "score", "standing"]


@dataclass(frozen=True)
class Match:
    """Full games under the default rules, on the built-in board or shared among test mazes."""

    opponent: str
    players: int
    games: int
    seed: int  #: of the first game
    mazes: int = 0  #: how many, from the first of TEST_SEEDS

    def _games(self) -> list[dict[str, Any]]:
        """The keywords of the game on each of its boards."""
        boards = [*map(generate_board, TEST_SEEDS[: self.mazes])] or [load_board()]
        return [{"players": self.players, "board": board} for board in boards]


@dataclass(frozen=True)
class Cell(Match):
    """Games on one test maze, of one length and under one set of rules."""

    maze: int = TEST_SEEDS[0]  #: its seed
    episodes: int = 11
    episodes_to_win: int | None = None
    exact_roll: bool = True
    draw_needs_place: bool = False
    crow_victim: str = "opponent"

    @property
    def rules(self) -> dict[str, Any]:
        """The options that differ from the default game's."""
        plain = vars(
            Cell(self.opponent, self.players, self.games, self.seed, self.mazes, self.maze)
        )
        return {name: value for name, value in vars(self).items() if value != plain[name]}

    def _games(self) -> list[dict[str, Any]]:
        return [{"players": self.players, "board": generate_board(self.maze), **self.rules}]


@dataclass(frozen=True)
class Standing:
    """A protocol's results in fair shares: a win rate times the number of players."""

    mean: float
    low: float  #: the lower end of its 95% interval
    high: float  #: its upper end
    worst: Match
    worst_share: float


_LENGTHS: tuple[dict[str, Any], ...] = ({}, {"episodes": 3}, {"episodes_to_win": 2})
_TABLES: tuple[tuple[int, dict[str, Any]], ...] = (
    (2, {}),
    (2, {"draw_needs_place": True, "crow_victim": "self"}),
    (2, {"exact_roll": False}),
    (4, {}),
)
# The cells, by number, in which `expert` among its own copies has a game truncated.
_EXPERT_STALLS = {
    *(6, 18, 30, 31, 32, 42, 43, 44, *range(48, 57), 66, 67, 68, 72, 75, 78, 79, 80),
    *(90, 91, 92, 96, 99, 102, 103, 104, 114, 115, 116),
}


def all_cells() -> Iterator[Cell]:
    crossed = itertools.product(TEST_SEEDS[:10], _TABLES, _LENGTHS)
    for number, (maze, (players, rules), length) in enumerate(crossed):
        yield Cell("expert", players, 200, 71_000_000 + 1000 * number, 1, maze, **rules, **length)


PROTOCOLS: dict[str, tuple[Match, ...]] = {
    "standard-1": (
        Match("novice", 2, 2000, 70_000_000),
        Match("expert", 2, 2000, 70_010_000),
        Match("expert", 4, 2000, 70_020_000),
        Match("expert", 6, 2000, 70_030_000),
        Match("champion-1", 2, 2000, 70_040_000),
        Match("champion-1", 4, 2000, 70_050_000),
        Match("expert", 2, 2000, 70_060_000, mazes=10),
        Match("expert", 4, 2000, 70_070_000, mazes=10),
    ),
    "standard-2": tuple(c for number, c in enumerate(all_cells()) if number not in _EXPERT_STALLS),
}
DEFAULT_PROTOCOL = "standard-1"


def score(
    policy: Player,
    protocol: str = DEFAULT_PROTOCOL,
    *,
    map_tasks: MapTasks | None = None,
    progress: Callable[[int], object] | None = None,
    on_game: Callable[[GameResult], object] | None = None,
    threads: int = 1,
    judge: Player = None,
) -> dict[Match, Result | None]:
    """The result of each match, or None where the policy is tied to another game.

    `policy` is what `evaluate` takes, or a function that makes one from a game's `Options`.
    """
    matches = PROTOCOLS[one_of(protocol, "protocol", list(PROTOCOLS))]
    watched = Schedule(
        map_tasks=map_tasks, progress=progress, on_game=on_game, threads=threads, judge=judge
    )
    results: dict[Match, Result | None] = dict.fromkeys(matches)
    runs, refusals = runs_of(policy), []
    for match in matches:
        try:
            tables = [_tables(run, match) for run in runs]
        except OtherGameError as error:
            if isinstance(error, OtherBoardError) and not match.mazes:
                raise
            refusals.append(error)
        else:
            results[match] = mean_result([_play(match, each, watched) for each in tables])
    if len(refusals) == len(matches):
        raise refusals[0]
    return results


def standing(results: Mapping[Match, Result | None], without_luck: bool = False) -> Standing:
    """The mean over the matches that `score` played, and the worst of them."""
    played = {match: each_run(result) for match, result in results.items() if result}
    figures: Any = [
        [run.without_luck if without_luck else run for run in runs] for runs in played.values()
    ]
    if None in figures[0]:
        raise InputError("these matches had no judge: give one to score")
    rates = np.array([[run.win_rate for run in runs] for runs in figures])
    players, games = np.array([(match.players, match.games) for match in played]).T
    shares, chances = players[:, None] * rates, rates.mean(axis=1)
    if without_luck:
        margins = np.mean([[run.margin for run in runs] for runs in figures], axis=1)
    else:
        margins = Z_95 * np.sqrt(chances * (1 - chances) / games)
    by_games = math.hypot(*players * margins) / len(played)
    mean = float(shares.mean())
    margin = math.hypot(by_games, margin_over_runs(shares.mean(axis=0).tolist()))
    worst = int(shares.mean(axis=1).argmin())
    return Standing(
        mean, mean - margin, mean + margin, [*played][worst], float(shares[worst].mean())
    )


def _play(match: Match, tables: list[list[PolicyAdapter]], watched: Schedule) -> Result:
    games, played = match.games // len(tables), list[Tally]()
    for number, (one, opponent) in enumerate(tables):
        schedule = replace(watched, games=games, seed=match.seed + number * games)
        played += tallies(one, [opponent], schedule)
    return summary(played)


def _tables(policy: Player, match: Match) -> list[list[PolicyAdapter]]:
    """The policy and its opponent, on each board of a match."""
    is_maker = callable(policy) and not (hasattr(policy, "act") or hasattr(policy, "act_batch"))
    return [
        adapters([policy(make_options(**game)) if is_maker else policy, match.opponent], game)
        for game in match._games()
    ]
