"""A policy beside a hosted game, as a player or for hints."""

from collections.abc import Container

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.games import Games
from tapisserie_env.envs.policy_adapter import PolicyAdapter, SeatedPolicy
from tapisserie_env.records import Record
from tapisserie_policies.loader import build_policy

_ANY_KEY = np.zeros(1, np.uint64)  # its moves in the replay are not played


class Adviser:
    """It judges the decisions of some seats, each with a state of its own.

    States follow from a replay of the moves so far. So a save need not hold them, a move that was
    taken back leaves no trace, and hints may begin at any time.
    """

    def __init__(self, source: str, start: Record, seats: Container[int]) -> None:
        self._adapter = PolicyAdapter(build_policy(source, start.options), start.options)
        self._seated, self._seats = SeatedPolicy(self._adapter, 1), seats
        self._replay, self._replayed = Games(1, start.options), 0
        self._replay.seed(start.seed)
        self._replay.deal(self._replay.rows)

    def probabilities(self, moves: list[int]) -> NDArray[np.float64]:
        """Of each action, for the seat that is to act after these moves."""
        games, rows = self._replay, self._replay.rows
        for action in moves[self._replayed :]:
            if self._adapter.stateful and games.to_act(rows)[0] in self._seats:
                self._seated.choose(games, rows, _ANY_KEY)
            games.play(rows, np.array([action]))
            self._replayed += 1
        seat, states = games.to_act(rows)[0], self._seated.states
        seen = games.observe_one(0, seat, self._adapter.memory)
        found: NDArray[np.float64] = self._adapter.policy.probabilities(
            seen, None if states is None else states[0, seat]
        )
        return found
