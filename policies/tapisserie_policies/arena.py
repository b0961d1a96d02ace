"""Measuring one policy among others, on games that are fixed in advance."""

import functools
import itertools
import math
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np

from tapisserie_env.envs.policy_adapter import PolicyAdapter
from tapisserie_env.envs.thread_pool import MAX_THREADS
from tapisserie_env.jit.structs import Integers
from tapisserie_env.options import split_keywords
from tapisserie_env.utils.arguments import MAX_SEED, whole_number
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.evaluation.arena_batch import (
    Batch,
    Table,
    Tally,
    ignore,
    play_elsewhere,
    play_here,
)
from tapisserie_policies.evaluation.game_results import GameResult, SeatResult
from tapisserie_policies.evaluation.luck import (
    Reals,
    WithoutLuck,
    check_judge,
    mean_without_luck,
    without_luck,
)
from tapisserie_policies.evaluation.rated_game import rated_game
from tapisserie_policies.evaluation.several_runs import margin_over_runs, runs_of, widened
from tapisserie_policies.loader import build_policy

__all__ = ["GameResult", "MeanResult", "Result", "SeatResult", "WithoutLuck", "evaluate"]

DEFAULT_GAMES = 1000
MAX_GAMES = 100_000_000
MAX_BATCH = 100_000
BATCH_SIZE = 1024
TASK_SIZE = 64  # smaller, so that a thousand games keep many workers busy
Z_95 = 1.959963984540054

Player: TypeAlias = Any
"""A name, a path, a `Policy`, or any object with `act_batch(observations, masks)` or `act`."""
MapTasks: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Result:
    """How one policy fared. A truncated game counts as played, and not won."""

    games: int
    wins: int
    win_rate: float
    low: float  #: the lower end of the 95% Wilson interval
    high: float  #: its upper end
    truncated: int  #: the games that were cut short
    mean_turns: float
    seat_wins: tuple[int, ...]  #: by absolute seat, whoever sat there
    replaced: int = 0  #: its unreadable or illegal moves, for which a random one was played
    opponents_replaced: int = 0
    game: str = ""  #: in words, such as "2 players, the built-in board, episodes=3"
    without_luck: WithoutLuck | None = None  #: if the match had a judge


@dataclass(frozen=True)
class MeanResult(Result):
    """How several runs of one method fared, each in the same games. The counts are totals.

    `low` and `high` bound the method's mean: they allow for the luck of training and of the games.
    """

    runs: tuple[Result, ...] = ()  #: the result of each run


@dataclass
class Schedule:
    """Which games a match plays, and where."""

    games: int = DEFAULT_GAMES
    seed: int = 0
    batch_size: int | None = None
    map_tasks: MapTasks | None = None
    progress: Callable[[int], object] | None = None
    on_game: Callable[[GameResult], object] | None = None
    threads: int = 1
    judge: Player = None

    @classmethod
    def taken_from(cls, keywords: dict[str, Any]) -> "Schedule":
        """Remove its keywords from those of a public call, which leaves the game's."""
        names = keywords.keys() & {field.name for field in fields(cls)}
        return cls(**{name: keywords.pop(name) for name in names})

    def __post_init__(self) -> None:
        self.games = whole_number(self.games, "games", 1, MAX_GAMES)
        self.seed = whole_number(self.seed, "seed", 0, MAX_SEED - self.games + 1)
        if self.batch_size is not None:
            self.batch_size = whole_number(self.batch_size, "batch_size", 1, MAX_BATCH)
        self.threads = whole_number(self.threads, "threads", 1, MAX_THREADS)
        if self.threads > 1 and self.map_tasks is not None:
            raise InputError("games are played by threads or by map_tasks, such as Ray's, not both")

    @property
    def games_at_once(self) -> int:
        if self.map_tasks is not None:
            return self.batch_size or TASK_SIZE
        rounds = math.ceil(self.games / (BATCH_SIZE * self.threads))  # of a batch for each thread
        return self.batch_size or math.ceil(self.games / (rounds * self.threads))


def evaluate(
    policy: Player,
    opponent: Player,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    batch_size: int | None = None,
    map_tasks: MapTasks | None = None,
    progress: Callable[[int], object] | None = None,
    on_game: Callable[[GameResult], object] | None = None,
    threads: int = 1,
    judge: Player = None,
    **game_options: Any,
) -> Result:
    """Seat `policy` among copies of `opponent`, and count its wins.

    Game i has the seed `seed + i`, and the policy has seat `i % players`. `opponent` may be a list
    with a player for each other seat, in order of play after `policy`. A list of policies, or a
    folder of runs, gives a `MeanResult`. With a `judge`, which is a policy that estimates its
    chance of winning, the result is also given without luck.

    `progress` is told how many more games have finished, and `on_game` gets each one, even if an
    error or Ctrl-C stops the rest. `map_tasks(function, tasks)` may run the batches elsewhere.
    Neither it, `threads` nor `batch_size` changes the result.
    """
    schedule = Schedule(games, seed, batch_size, map_tasks, progress, on_game, threads, judge)
    sides = runs_of(policy), listed(opponent)
    game = rated_game(itertools.chain(*sides), game_options)
    runs, others = (adapters(side, game) for side in sides)
    return mean_result([play_match(run, others, schedule) for run in runs])


def listed(opponent: Player) -> list[Player]:
    return list(opponent) if type(opponent) in (list, tuple) else [opponent]


def adapters(players: Sequence[Player], keywords: Mapping[str, Any]) -> list[PolicyAdapter]:
    """The players of a public call, under its keywords."""
    options, settings = split_keywords(keywords, to_rate=True)
    memory = settings.memory if "memory" in keywords else None

    def loaded(player: Player) -> Any:
        is_named = isinstance(player, str | os.PathLike)
        return build_policy(player, options, memory=memory) if is_named else player

    return [PolicyAdapter(loaded(player), options, settings) for player in players]


def play_match(
    policy: PolicyAdapter, opponents: Sequence[PolicyAdapter], schedule: Schedule
) -> Result:
    return summary(list(tallies(policy, opponents, schedule)))


def tallies(
    policy: PolicyAdapter, opponents: Sequence[PolicyAdapter], schedule: Schedule
) -> Iterator[Tally]:
    """`opponents` has one for all the other seats, or one for each."""
    seats = policy.options.players - 1
    if len(opponents) not in (1, seats):
        raise InputError(
            f"name one opponent, or one for each of the {seats} other seats, not {len(opponents)}"
        )
    places = np.arange(seats + 1)
    from_the_policy = (places - places[:, None]) % len(places)
    sides = policy, *opponents
    return played_batches(sides, from_the_policy.clip(max=len(opponents)), schedule)


def played_batches(
    sides: Sequence[PolicyAdapter],
    orders: Integers,
    schedule: Schedule,
    counts_attacks: bool = False,
) -> Iterator[Tally]:
    """Game i seats the sides as the row i of `orders` says, which go round."""
    games, size, judge = schedule.games, schedule.games_at_once, None
    if schedule.judge is not None:
        check_judge(judge := adapters([schedule.judge], sides[0].options.keywords())[0])
    table = Table(sides, orders, schedule.seed, judge, schedule.on_game is not None, counts_attacks)
    make = functools.partial(Batch, table)
    batches = [range(games)[first : first + size] for first in range(0, games, size)]
    report, on_game = schedule.progress or ignore, schedule.on_game or ignore
    if schedule.map_tasks is not None:
        return play_elsewhere(make, batches, schedule.map_tasks, report, on_game)
    may_stall = any(side.is_agent for side in sides)
    return play_here(make, batches, schedule.threads, may_stall, report, on_game)


def caveats(results: Collection[Result]) -> str:
    """What win rates alone would hide."""
    games, truncated = sum(r.games for r in results), sum(r.truncated for r in results)
    replaced = sum(r.replaced + r.opponents_replaced for r in results)
    return f"Truncated games in all: {truncated:,} of {games:,}. Moves replaced: {replaced:,}."


def wilson_interval(wins: float, games: int) -> tuple[float, float]:
    """The 95% score interval, which stays honest at rates near 0 and 1."""
    centre = wins + Z_95**2 / 2
    spread = Z_95 * math.sqrt(wins * (games - wins) / games + Z_95**2 / 4)
    low, high = ((centre + side * spread) / (games + Z_95**2) for side in (-1, 1))
    return (low if wins else 0.0), (high if wins < games else 1.0)


def summary(played: Sequence[Tally], side: int = 0) -> Result:
    winners, judge = np.concatenate([tally.winners for tally in played]), played[0].judge
    games, wins = len(winners), sum(int(tally.won(side).sum()) for tally in played)
    seat_wins = np.bincount(winners[winners >= 0], minlength=played[0].sitting.shape[1])
    replaced, (low, high) = (
        np.sum([t.replaced for t in played], axis=0),
        wilson_interval(wins, games),
    )
    return Result(
        games=games,
        wins=wins,
        win_rate=wins / games,
        low=low,
        high=high,
        truncated=games - int(seat_wins.sum()),
        mean_turns=sum(tally.turns for tally in played) / games,
        seat_wins=tuple(seat_wins.tolist()),
        replaced=int(replaced[side]),
        opponents_replaced=int(replaced.sum() - replaced[side]),
        game="; ".join(dict.fromkeys(tally.game for tally in played)),
        without_luck=without_luck(earned(played, side), judge) if judge else None,
    )


def earned(played: Sequence[Tally], side: int = 0) -> Reals:
    return np.concatenate([tally.earned(side) for tally in played])


def mean_result(runs: Sequence[Result]) -> Result:
    """One run's own result, or that of several."""
    if len(runs) == 1:
        return runs[0]
    counts = ("games", "wins", "truncated", "replaced", "opponents_replaced")
    totals: dict[str, Any] = {name: sum(getattr(run, name) for run in runs) for name in counts}
    win_rate, margin = (
        totals["wins"] / totals["games"],
        margin_over_runs([r.win_rate for r in runs]),
    )
    # The runs share their games, so more runs are not more games.
    by_games = wilson_interval(totals["wins"] / len(runs), runs[0].games)
    low, high = widened(win_rate, *by_games, margin)
    return MeanResult(
        win_rate=win_rate,
        low=max(low, 0.0),
        high=min(high, 1.0),
        mean_turns=sum(run.mean_turns for run in runs) / len(runs),
        seat_wins=tuple(np.sum([run.seat_wins for run in runs], axis=0).tolist()),
        game=runs[0].game,
        without_luck=mean_without_luck([run.without_luck for run in runs if run.without_luck]),
        runs=tuple(runs),
        **totals,
    )


def each_run(result: Result) -> tuple[Result, ...]:
    return result.runs if isinstance(result, MeanResult) else (result,)
