"""A share of the league's games in progress, and who plays in each."""

import gzip
import io
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from tapisserie_env import BatchEnv
from tapisserie_env.jit.structs import Integers
from tapisserie_env.kernel.state import SEATS
from tapisserie_env.options import Options
from tapisserie_training.config.league import LeagueSettings
from tapisserie_training.league.groups import GroupPlan
from tapisserie_training.run.checkpoints import Tensors

# A player is the learner, a snapshot (by the iteration that froze it), or a fixed opponent.
LEARNER = -1
FIRST_FIXED = -2  # and down from there

# Training deals from the upper half of all seeds; evaluations use small ones.
FIRST_TRAINING_SEED = 2**63
REWARD = "episodes"  # of the games; `Valuation` makes the league's own from it
MAX_POSITION_BYTES = 2**16


@dataclass
class Group:
    """Games under the same options, and where they stand among those of the shard."""

    plan: int  # its place among the league's plans
    table: int
    span: slice
    batch: BatchEnv


@dataclass
class Shard:
    """In each game the learner has `seat`, and `opponent` has the rest."""

    number: int
    groups: list[Group]
    seat: Integers
    opponent: Integers

    def table_spans(self) -> dict[int, slice]:
        spans: dict[int, slice] = {}
        for group in self.groups:
            spans[group.table] = slice(spans.get(group.table, group.span).start, group.span.stop)
        return spans

    def begin(self, group: Group, settings: LeagueSettings, rng: np.random.Generator) -> None:
        """Deal all of a group's games, and choose their opponents."""
        group.batch.reset(FIRST_TRAINING_SEED + int(rng.integers(2**62)))
        games = np.arange(group.span.start, group.span.stop)
        self.match(games, group.batch.options.players, settings, None, rng)

    def follow(
        self, plans: Sequence[GroupPlan], settings: LeagueSettings, rng: np.random.Generator
    ) -> None:
        """Drop the games on each maze that has given way, and deal as many on the next."""
        for group in self.groups:
            if (options := plans[group.plan].options) != group.batch.options:
                group.batch = _batch(len(group.batch), options)
                self.begin(group, settings, rng)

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

    def load_tensors(self, saved: Tensors) -> None:
        with gzip.GzipFile(fileobj=io.BytesIO(saved["positions"].numpy().tobytes())) as packed:
            lines = iter(lambda: packed.readline(MAX_POSITION_BYTES), b"")
            self._load(map(json.loads, lines), saved["seat"].tolist(), saved["opponent"].tolist())

    def load_json(self, saved: dict[str, Any]) -> None:
        """From the header of a checkpoint of format 1."""
        self._load(itertools.chain(*saved["positions"]), saved["seat"], saved["opponent"])

    def _load(self, positions: Iterable[Any], seats: list[int], opponents: list[int]) -> None:
        for (batch, game), position in zip(self._games(), positions, strict=True):
            batch.restore(game, position)
        self.seat[:], self.opponent[:] = seats, opponents

    def _games(self) -> Iterator[tuple[BatchEnv, int]]:
        return ((group.batch, game) for group in self.groups for game in range(len(group.batch)))


def new_shard(
    number: int, plans: Sequence[GroupPlan], settings: LeagueSettings, rng: np.random.Generator
) -> Shard:
    groups, size = [], 0
    for index, plan in enumerate(plans):
        if games := len(range(number, plan.games, settings.shards)):
            span, size = slice(size, size + games), size + games
            groups.append(Group(index, plan.table, span, _batch(games, plan.options)))
    shard = Shard(number, groups, np.zeros(size, np.int64), np.zeros(size, np.int64))
    for group in groups:
        shard.begin(group, settings, rng)
    return shard


def _batch(games: int, options: Options) -> BatchEnv:
    """It keeps a finished game, so that the critic can value one that was truncated."""
    return BatchEnv(games, autoreset=False, reward=REWARD, **options.keywords())
