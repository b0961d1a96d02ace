"""Fixed sets of matches, so that results from different papers compare. None ever changes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tapisserie_env.board import load_board
from tapisserie_env.envs.policy_adapter import OtherBoardError, PolicyAdapter
from tapisserie_env.mazes import TEST_SEEDS, generate_board
from tapisserie_env.options import make_options
from tapisserie_env.utils.arguments import one_of
from tapisserie_policies.arena import MapTasks, Player, Result, Schedule, adapters, summary, tallies
from tapisserie_policies.arena_batch import Tally
from tapisserie_policies.game_results import GameResult

__all__ = ["PROTOCOLS", "Match", "score"]


@dataclass(frozen=True)
class Match:
    """Full games under the default rules, on the built-in board or shared among test mazes."""

    opponent: str
    players: int
    games: int
    seed: int  # of the first game
    mazes: int = 0  # how many, from the first of TEST_SEEDS


PROTOCOLS = {
    "standard-1": (
        Match("novice", 2, 2000, 70_000_000),
        Match("expert", 2, 2000, 70_010_000),
        Match("expert", 4, 2000, 70_020_000),
        Match("expert", 6, 2000, 70_030_000),
        Match("champion-1", 2, 2000, 70_040_000),
        Match("champion-1", 4, 2000, 70_050_000),
        Match("expert", 2, 2000, 70_060_000, mazes=10),
        Match("expert", 4, 2000, 70_070_000, mazes=10),
    )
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
) -> dict[Match, Result | None]:
    """The result of each match, or None where the policy is tied to another board.

    `policy` is what `evaluate` takes, or a function that makes one from a game's `Options`.
    """
    matches = PROTOCOLS[one_of(protocol, "protocol", list(PROTOCOLS))]
    watched = Schedule(map_tasks=map_tasks, progress=progress, on_game=on_game, threads=threads)
    results: dict[Match, Result | None] = dict.fromkeys(matches)
    for match in matches:
        try:
            tables = _tables(policy, match)
        except OtherBoardError:
            if not match.mazes:
                raise
            continue
        games, played = match.games // len(tables), list[Tally]()
        for number, (one, opponent) in enumerate(tables):
            schedule = replace(watched, games=games, seed=match.seed + number * games)
            played += tallies(one, [opponent], schedule)
        results[match] = summary(played)
    return results


def _tables(policy: Player, match: Match) -> list[list[PolicyAdapter]]:
    """The policy and its opponent, on each board of a match."""
    is_maker = callable(policy) and not (hasattr(policy, "act") or hasattr(policy, "act_batch"))
    tables = []
    for board in [*map(generate_board, TEST_SEEDS[: match.mazes])] or [load_board()]:
        game: dict[str, Any] = {"players": match.players, "board": board}
        made = policy(make_options(**game)) if is_maker else policy
        tables.append(adapters([made, match.opponent], game))
    return tables
