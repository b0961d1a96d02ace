"""A share of the league's games in progress, and who plays in each."""

import gzip
import io
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from tapisserie_env import BatchEnv
from tapisserie_env.jit.structs import Integers
from tapisserie_env.kernel.state import SEATS
from tapisserie_env.options import Options
from tapisserie_training.config.league import LeagueSettings
from tapisserie_training.league.varied_mazes import vary
from tapisserie_training.run.checkpoints import Tensors

# A player is the learner, a snapshot (by the iteration that froze it), or a fixed opponent.
LEARNER = -1
FIRST_FIXED = -2  # and down from there

# Training deals from the upper half of all seeds; evaluations use small ones.
FIRST_TRAINING_SEED = 2**63
REWARD = "episodes"  # of the games; `Valuation` makes the league's own from it
MAX_POSITION_BYTES = 2**16


class SavedGame(NamedTuple):
    position: Any
    seat: int
    opponent: int


@dataclass
class Group:
    """A shard's games at one table, and where they stand among all its games."""

    table: int  # its place in `league.tables`
    span: slice
    batch: BatchEnv
    varied: float = 0.0  # the share of its mazes that are redrawn

    def deal(self, rows: Integers, rng: np.random.Generator) -> None:
        self.batch.deal(rows)
        vary(self.batch.raw_games(), rows, self.varied, rng)


@dataclass
class Shard:
    """In each game the learner has `seat`, and `opponent` has the rest."""

    number: int
    groups: list[Group]
    seat: Integers
    opponent: Integers

    def fixed_seats(self) -> NDArray[np.bool_]:
        """[game, seat]: who is neither the learner nor a snapshot."""
        others: NDArray[np.bool_] = np.arange(SEATS) != self.seat[:, None]
        return others & (self.opponent <= FIRST_FIXED)[:, None]

    def match(
        self,
        games: Integers,
        players: int,
        settings: LeagueSettings,
        featured: int | None,
        rng: np.random.Generator,
    ) -> None:
        """Choose the opponents of games that are just starting; they stay to the end."""
        lots = rng.random(len(games))
        fixed = FIRST_FIXED - rng.integers(len(settings.fixed_opponents), size=len(games))
        opponents = np.where(lots < settings.fixed_opponent_share, fixed, LEARNER)
        if featured is not None:
            opponents[lots >= 1 - settings.pool_share] = featured
        self.opponent[games] = opponents
        self.seat[games] = rng.integers(players, size=len(games))

    def tensors(self) -> Tensors:
        """The games as positions, which later releases read whatever becomes of the kernel."""
        packed = io.BytesIO()
        with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1, mtime=0) as lines:
            for position in self.positions():
                lines.write(json.dumps(position, separators=(",", ":")).encode() + b"\n")
        arrays = np.frombuffer(packed.getbuffer(), np.uint8), self.seat, self.opponent
        return dict(zip(("positions", "seat", "opponent"), map(torch.tensor, arrays), strict=True))

    def positions(self) -> Iterator[dict[str, Any]]:
        for batch, game in self._games():
            yield batch.snapshot(game) | {"options": {}}

    def load(self, saved: Iterable[SavedGame]) -> None:
        for index, ((batch, game), each) in enumerate(zip(self._games(), saved, strict=True)):
            batch.restore(game, each.position)
            self.seat[index], self.opponent[index] = each.seat, each.opponent

    def _games(self) -> Iterator[tuple[BatchEnv, int]]:
        return ((group.batch, game) for group in self.groups for game in range(len(group.batch)))


def games_in_tensors(saved: Tensors) -> Iterator[SavedGame]:
    with gzip.GzipFile(fileobj=io.BytesIO(saved["positions"].numpy().tobytes())) as packed:
        positions = map(json.loads, iter(lambda: packed.readline(MAX_POSITION_BYTES), b""))
        games = zip(positions, saved["seat"].tolist(), saved["opponent"].tolist(), strict=True)
        yield from map(SavedGame._make, games)


def games_in_json(saved: dict[str, Any]) -> Iterator[SavedGame]:
    """From the header of a checkpoint of format 1."""
    positions = itertools.chain(*saved["positions"])
    return map(SavedGame._make, zip(positions, saved["seat"], saved["opponent"], strict=True))


def new_shard(
    number: int, tables: Sequence[Options], settings: LeagueSettings, rng: np.random.Generator
) -> Shard:
    """With all its games dealt, and their opponents chosen."""
    groups, size = [], 0
    for table, (options, games) in enumerate(zip(tables, settings.games_of(number), strict=True)):
        if games:
            # It keeps a finished game, so that the critic can value one that was truncated.
            batch = BatchEnv(games, autoreset=False, reward=REWARD, **options.keywords())
            mazes = settings.tables[table].mazes
            groups.append(
                Group(table, slice(size, size + games), batch, mazes.varied if mazes else 0)
            )
            size += games
    shard = Shard(number, groups, np.zeros(size, np.int64), np.zeros(size, np.int64))
    for group in groups:
        group.batch.reset(FIRST_TRAINING_SEED + int(rng.integers(2**62)))
        vary(group.batch.raw_games(), group.batch.raw_games().rows, group.varied, rng)
        shard.match(np.r_[group.span], group.batch.options.players, settings, None, rng)
    return shard
