"""Measuring one policy among copies of another, on games that are fixed in advance."""

import functools
import hashlib
import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tapisserie_env.arguments import MAX_SEED, shown, whole_number
from tapisserie_env.games import Games
from tapisserie_env.kernel.structs import Integers
from tapisserie_env.options import Options, Settings, split_keywords
from tapisserie_policies.kernel.choice import Keys
from tapisserie_policies.loader import load_policy
from tapisserie_policies.policy import Policy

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
    low: float  # the ends of the 95% Wilson interval
    high: float
    truncated: int
    mean_turns: float
    seat_wins: tuple[int, ...]  # by absolute seat, whoever sat there


def evaluate(
    policy: Player,
    opponent: Player,
    *,
    games: int = 1000,
    seed: int = 0,
    batch_size: int | None = None,
    map_tasks: MapTasks | None = None,
    progress: Callable[[int], object] | None = None,
    **game_options: Any,
) -> Result:
    """Seat `policy` among copies of `opponent`. Game i has seed `seed + i` and seat `i % players`.

    `map_tasks(function, tasks)` may run the batches elsewhere. Neither it nor `batch_size` changes
    the result. `progress` is told how many more games have finished.
    """
    games = whole_number(games, "games", 1, MAX_GAMES)
    seed = whole_number(seed, "seed", 0, MAX_SEED - games + 1)
    if batch_size is None:
        batch_size = BATCH_SIZE if map_tasks is None else TASK_SIZE
    batch_size = whole_number(batch_size, "batch_size", 1, MAX_BATCH)
    options, settings = split_keywords(game_options)
    sides = (ready_to_play(policy, **game_options), ready_to_play(opponent, **game_options))
    play = functools.partial(_play, _Match(sides, options, settings, seed))
    batches = [range(games)[first : first + batch_size] for first in range(0, games, batch_size)]
    report = progress or _ignore
    if map_tasks is None:
        return _summary([play(batch, report) for batch in batches])
    tallies = []
    for tally in map_tasks(play, batches):
        tallies.append(tally)
        report(tally.games)
    return _summary(tallies)


def ready_to_play(player: Player, **game_options: Any) -> Any:
    """Load a name or a path; check that an object can play this game."""
    if isinstance(player, str | os.PathLike):
        return load_policy(player, **game_options)
    if isinstance(player, type) or not (hasattr(player, "act_batch") or hasattr(player, "act")):
        raise ValueError(
            f"a policy is a name, a path, or an object with act or act_batch, not {shown(player)}"
        )
    board = split_keywords(game_options)[0].board
    if isinstance(player, Policy) and player.options.board.fingerprint != board.fingerprint:
        raise ValueError(
            f"{player.name} was loaded for another board: give load_policy the game's options"
        )
    return player


def wilson_interval(wins: int, games: int) -> tuple[float, float]:
    """The 95% score interval, which stays honest at rates near 0 and 1."""
    centre = wins + Z_95**2 / 2
    spread = Z_95 * math.sqrt(wins * (games - wins) / games + Z_95**2 / 4)
    low, high = ((centre + side * spread) / (games + Z_95**2) for side in (-1, 1))
    return (low if wins else 0.0), (high if wins < games else 1.0)


@dataclass(frozen=True)
class _Match:
    sides: tuple[Any, Any]  # the policy, and its opponent
    options: Options
    settings: Settings
    seed: int


@dataclass(frozen=True)
class _Tally:
    games: int
    wins: int
    turns: int
    seat_wins: Integers


def _ignore(_finished: int) -> None:
    """Nobody is watching."""


def _play(match: _Match, numbers: range, report: Callable[[int], object] = _ignore) -> _Tally:
    """Play the games of these numbers, each to its end."""
    games = Games(len(numbers), match.options)
    games.seed(match.seed + numbers.start)
    games.deal(games.rows)
    own_seats = np.array(numbers) % match.options.players
    keys = np.array([_first_key(match.seed + number) for number in numbers], np.uint64)
    rows = games.rows
    while len(rows):
        is_own = games.to_act(rows) == own_seats[rows]
        for side, its_rows in zip(match.sides, (rows[is_own], rows[~is_own]), strict=True):
            if len(its_rows):
                _move(side, games, its_rows, keys[its_rows], match.settings)
        keys += np.uint64(1)
        over = games.over(rows)
        if over.any():
            report(int(over.sum()))
            rows = rows[~over]
    winners = games.winners(games.rows)
    return _Tally(
        games=len(games),
        wins=int((winners == own_seats).sum()),
        turns=int(games.turns(games.rows).sum()),
        seat_wins=np.bincount(winners[winners >= 0], minlength=match.options.players),
    )


def _first_key(game_seed: int) -> int:
    """Hashed, so that a policy's chance has nothing in common with the dice and the deal."""
    return int.from_bytes(hashlib.sha256(f"arena {game_seed}".encode()).digest()[:8])


def _move(side: Any, games: Games, rows: Integers, keys: Keys, settings: Settings) -> None:
    reads = getattr(side, "memory", None)
    memory = reads if isinstance(reads, bool) else settings.memory
    observations, masks = games.observe(rows, games.to_act(rows), memory)
    if isinstance(side, Policy):
        actions: Any = side.act_batch(observations, masks, keys)
    elif hasattr(side, "act_batch"):
        actions = side.act_batch(observations, masks)
    else:
        pairs = zip(observations, masks, strict=True)
        actions = [side.act({"observation": seen, "action_mask": mask}) for seen, mask in pairs]
    games.play(rows, games.checked(rows, actions, settings.illegal_action)[0])


def _summary(tallies: Sequence[_Tally]) -> Result:
    games, wins = sum(tally.games for tally in tallies), sum(tally.wins for tally in tallies)
    seat_wins = tuple(np.sum([tally.seat_wins for tally in tallies], axis=0).tolist())
    low, high = wilson_interval(wins, games)
    return Result(
        games=games,
        wins=wins,
        win_rate=wins / games,
        low=low,
        high=high,
        truncated=games - sum(seat_wins),
        mean_turns=sum(tally.turns for tally in tallies) / games,
        seat_wins=seat_wins,
    )
