"""Each legal move with its chance of winning, from what its seat knows."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cache

import numpy as np

from tapisserie_cli.hosting.advisers import Adviser
from tapisserie_cli.hosting.phrases import RefusalError
from tapisserie_env.records import Record

JUDGE = "champion"


@dataclass(frozen=True)
class Advice:
    """A move, how often the coach's policy plays it, and the chance of winning after it."""

    action: int
    probability: float
    chance: float


class Coach:
    """Its policy ranks the moves. Where that policy knows no chances, the champion gives them."""

    def __init__(self, source: str, start: Record, seats: Container[int]) -> None:
        self._ranker = Adviser(source, start, seats)
        self._judge = cache(lambda: Adviser(JUDGE, start, seats))

    def advise(self, moves: list[int]) -> tuple[Advice, ...]:
        """For the seat that is to act after these moves. The best comes first."""
        probabilities, chances = self._ranker.advice(moves)
        if self._ranker.was_replaced:
            raise RefusalError("no_hint")
        if chances is None:
            chances = self._judge().advice(moves)[1]
            assert chances is not None
        legal = np.flatnonzero(~np.isnan(chances)).tolist()
        ranked = sorted(legal, key=lambda action: (-probabilities[action], -chances[action]))
        return tuple(Advice(a, float(probabilities[a]), float(chances[a])) for a in ranked)
