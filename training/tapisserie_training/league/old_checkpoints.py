"""The games of a checkpoint of format 1 or 2, for today's shards.

Those releases spread a table's games over `mazes.at_once` boards, and stored none of them: each
followed from the run's seed and the iteration.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from tapisserie_env.mazes import generate_board
from tapisserie_env.utils.errors import InputError
from tapisserie_training.config.league import LeagueSettings
from tapisserie_training.league.shard import SavedGame


def regrouped(
    shards: Sequence[Iterable[SavedGame]], settings: LeagueSettings, seed: int, iteration: int
) -> Sequence[Iterable[SavedGame]]:
    """`iteration` is the number of the last one that was played."""
    if not any(table.mazes for table in settings.tables):
        return shards
    by_table: list[list[SavedGame]] = [[] for _ in settings.tables]
    for number, games in enumerate(shards):
        places = _places(number, settings, seed, iteration)
        for (table, board), game in zip(places, games, strict=True):
            if not isinstance(game.position, dict):
                raise InputError("a game has no position")
            by_table[table].append(game._replace(position=game.position | board))
    return [
        [game for games in by_table for game in games[number :: len(shards)]]
        for number in range(len(shards))
    ]


def _places(
    shard: int, settings: LeagueSettings, seed: int, iteration: int
) -> Iterator[tuple[int, dict[str, Any]]]:
    """For each game of an old shard: its table, and what its position lacks."""
    for number, table in enumerate(settings.tables):
        slots = min(table.mazes.at_once, table.games) if table.mazes else 1
        for slot in range(slots):
            board = {}
            if mazes := table.mazes:
                era = (iteration + slot * mazes.iterations // slots) // mazes.iterations
                rng = np.random.default_rng([seed, number, slot, era, 3])
                drawn = int(rng.integers(mazes.seeds[0], mazes.seeds[1], endpoint=True))
                board["board"] = {"text": generate_board(drawn, mazes.rows, mazes.columns).text}
            for _ in range(slot, table.games, slots)[shard :: settings.shards]:
                yield number, board
