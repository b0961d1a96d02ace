"""Whom the learner meets: itself, its snapshots, and any policies."""

import copy
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_env.envs.policy_adapter import PolicyAdapter, SeatedPolicy
from tapisserie_env.envs.time_step import TimeStep
from tapisserie_env.jit.structs import Integers
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_training.config import SELF, SNAPSHOTS
from tapisserie_training.modules import NetworkPolicy, fill, weights_of

__all__ = ["Opponents"]

LATEST_SNAPSHOTS = 8  # that are still met
LATEST_GAMES = 200  # that a win rate covers
Matchmaker = Callable[[dict[str, float | None]], Mapping[str, float]]
"""From the win rate against each that may be met, or None, to how often each is to be met."""


class Opponents:
    """Each game has the learner in every seat, or in one seat among copies of one opponent."""

    def __init__(
        self,
        shares: Mapping[str, float],
        env: BatchEnv,
        learner: NetworkPolicy,
        matchmaker: Matchmaker | None = None,
    ) -> None:
        self._shares, self._env, self._learner = dict(shares), env, learner
        self._matchmaker = matchmaker
        self._seated = {name: self._seat(name) for name in shares if name not in (SELF, SNAPSHOTS)}
        self._snapshots: dict[str, nn.Module] = {}
        self._results = defaultdict[str, deque[float]](lambda: deque(maxlen=LATEST_GAMES))
        self._met = np.full(len(env), SELF, object)  # by game
        self._seats = np.zeros(len(env), np.int64)  # the learner's
        self._turns = env.turns
        self._draw(np.arange(len(env)))

    def with_their_moves(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Where an opponent is to act, its move. With the actions comes which are the learner's."""
        games, moves, self._turns = self._env.raw_games(), actions.numpy().copy(), self._env.turns
        is_ours = (self._met == SELF) | (self._env.to_act == self._seats)
        for name in dict.fromkeys(self._met[~is_ours]):
            rows = np.flatnonzero(~is_ours & (self._met == name))
            keys = torch.randint(2**63 - 1, rows.shape).numpy().view(np.uint64)
            moves[rows] = self._seated[name].choose(games, rows, keys)
        return torch.from_numpy(moves), torch.from_numpy(is_ours)

    def note(self, step: TimeStep) -> None:
        """Count the games that ended, and seat their next ones."""
        ended = np.flatnonzero(step.terminated | step.truncated)
        for row in ended.tolist():
            self._results["turns"].append(int(self._turns[row]))
            self._results["truncated"].append(int(step.truncated[row]))
            if self._met[row] != SELF:
                has_won = step.terminated[row] and step.rewards[row].argmax() == self._seats[row]
                self._results[f"win_rate/{self._met[row]}"].append(int(has_won))
        if len(ended):
            self._draw(ended)

    def measures(self) -> dict[str, float]:
        """The length of the latest games, the share that was truncated, and the win rates."""
        return {name: sum(results) / len(results) for name, results in self._results.items()}

    def add_snapshot(self, network: nn.Module, file: Path) -> None:
        """Let the learner meet this copy of its network, if it meets snapshots at all."""
        if SNAPSHOTS in self._shares:
            self._meet(f"snapshot-{file.stem}", weights_of(network))

    def state_dict(self) -> dict[str, Any]:
        return {
            "met": self._met.tolist(),
            "seats": self._seats,
            "results": {name: list(results) for name, results in self._results.items()},
            "snapshots": {name: weights_of(each) for name, each in self._snapshots.items()},
            "states": {
                n: each.states for n, each in self._seated.items() if each.states is not None
            },
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self._met, self._seats = np.array(saved["met"], object), saved["seats"]
        for name, results in saved["results"].items():
            self._results[name] += results
        for name, weights in saved["snapshots"].items():
            self._meet(name, weights)
        for name in saved["states"].keys() & self._seated:
            self._seated[name].states = saved["states"][name]
        self._met[[name not in self._seated for name in self._met]] = SELF  # one that was dropped

    def _seat(self, policy: Any) -> SeatedPolicy:
        return SeatedPolicy(PolicyAdapter(policy, self._env.options), len(self._env))

    def _meet(self, name: str, weights: dict[str, Tensor]) -> None:
        self._snapshots[name] = frozen = copy.deepcopy(self._learner.network)
        fill(frozen, weights, name)
        self._seated[name] = self._seat(
            NetworkPolicy(frozen, self._env.options, self._learner.memory)
        )
        for old in [*self._snapshots][:-LATEST_SNAPSHOTS]:
            if old not in self._met:
                del self._snapshots[old], self._seated[old]
                self._results.pop(f"win_rate/{old}", None)

    def _draw(self, rows: Integers) -> None:
        shares = self._present_shares()
        drawn = torch.tensor([*shares.values()], dtype=torch.float64).multinomial(len(rows), True)
        self._met[rows] = np.array([*shares], object)[drawn.numpy()]
        self._seats[rows] = torch.randint(self._env.options.players, rows.shape).numpy()
        for seated in self._seated.values():
            seated.begin(rows)

    def _present_shares(self) -> Mapping[str, float]:
        shares = {SELF: 0.0} | self._shares
        latest = [*self._snapshots][-LATEST_SNAPSHOTS:] or [SELF]  # until there is one
        for name in latest if SNAPSHOTS in shares else ():
            shares[name] = shares.get(name, 0) + shares[SNAPSHOTS] / len(latest)
        shares.pop(SNAPSHOTS, None)
        if self._matchmaker is None:
            return shares
        rates = self.measures()
        chosen = self._matchmaker({name: rates.get(f"win_rate/{name}") for name in shares})
        if not (
            isinstance(chosen, Mapping)
            and chosen.keys() <= shares.keys()
            and all(
                isinstance(share, Real) and 0 <= float(share) < np.inf for share in chosen.values()
            )
            and any(chosen.values())
        ):
            raise InputError(
                f"a matchmaker must give shares, not all 0, to some of {', '.join(shares)}, "
                f"not {quoted(chosen)}"
            )
        return chosen
