"""A share of the league's games in progress, and who plays in each."""

import gzip
import io
import itertools
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from tapisserie_env.core.games import Games
from tapisserie_env.core.positions import restore, snapshot
from tapisserie_env.jit.structs import Integers
from tapisserie_env.kernel.state import SEATS
from tapisserie_training.config import Config
from tapisserie_training.config.league import LeagueSettings
from tapisserie_training.run.checkpoints import Tensors

# A player is the learner, a snapshot (by the iteration that froze it), or a fixed opponent.
LEARNER = -1
FIRST_FIXED = -2  # and down from there

# Training deals from the upper half of all seeds; evaluations use small ones.
FIRST_TRAINING_SEED = 2**63
MAX_POSITION_BYTES = 2**16


@dataclass
class Shard:
    """A group of games for each game setting. The learner has `seat`, and `opponent` the rest."""

    number: int
    groups: list[Games]
    seat: Integers
    opponent: Integers

    def spans(self) -> Iterator[tuple[Games, slice]]:
        start = 0
        for games in self.groups:
            yield games, slice(start, start + len(games))
            start += len(games)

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
        for games in self.groups:
            for row in range(len(games)):
                yield snapshot(games, row) | {"options": {}}

    def load_tensors(self, saved: Tensors) -> None:
        with gzip.GzipFile(fileobj=io.BytesIO(saved["positions"].numpy().tobytes())) as packed:
            lines = iter(lambda: packed.readline(MAX_POSITION_BYTES), b"")
            self._load(map(json.loads, lines), saved["seat"].tolist(), saved["opponent"].tolist())

    def load_json(self, saved: dict[str, Any]) -> None:
        """From the header of a checkpoint of format 1."""
        self._load(itertools.chain(*saved["positions"]), saved["seat"], saved["opponent"])

    def _load(self, positions: Iterable[Any], seats: list[int], opponents: list[int]) -> None:
        places = ((games, row) for games in self.groups for row in range(len(games)))
        for (games, row), position in zip(places, positions, strict=True):
            restore(games, row, position)
        self.seat[:], self.opponent[:] = seats, opponents


def new_shard(config: Config, number: int, iteration: int = 0) -> Shard:
    settings = config.league.at(iteration)
    rng = np.random.default_rng(
        [config.seed, number, 0, 0, iteration] if iteration else [config.seed, number]
    )
    groups = [
        Games(len(range(number, setting.games, settings.shards)), options)
        for setting, options in zip(settings.tables, config.game_options(iteration), strict=True)
    ]
    size = sum(map(len, groups))
    shard = Shard(number, groups, np.zeros(size, np.int64), np.zeros(size, np.int64))
    for games, span in shard.spans():
        games.seed(FIRST_TRAINING_SEED + int(rng.integers(2**62)))
        games.deal(games.rows)
        shard.match(span.start + games.rows, games.options.players, settings, None, rng)
    return shard
