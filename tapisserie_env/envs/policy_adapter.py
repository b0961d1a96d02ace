"""How the arena, the single-agent views and the front ends all drive a policy."""

import inspect
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Integers
from tapisserie_env.options import DEFAULT_SETTINGS, Options, Settings
from tapisserie_env.utils.errors import InputError, printable, quoted
from tapisserie_env.utils.plugins import plugin


class PolicyAdapter:
    """Whatever a user passes as a policy, shown the kind of observation that it reads."""

    def __init__(
        self, policy: Any, options: Options, settings: Settings = DEFAULT_SETTINGS
    ) -> None:
        self.policy, self.options = _resolved(policy, options), options
        self.name = _name_of(self.policy)
        reads = getattr(self.policy, "memory", None)
        self._memory = reads if isinstance(reads, bool) else settings.memory
        self._settings = settings
        self._batched = hasattr(self.policy, "act_batch")
        self._takes_keys = self._batched and _has_keys(self.policy.act_batch)

    def choose(self, games: Games, rows: Integers, keys: NDArray[np.uint64]) -> Integers:
        """A legal action for the seat to act in each of these games."""
        seen, masks = games.observe(rows, games.to_act(rows), self._memory)
        observations = seen.astype(self._settings.dtype, copy=False)
        if self._takes_keys:
            actions = self.policy.act_batch(observations, masks, keys=keys)
        elif self._batched:
            actions = self.policy.act_batch(observations, masks)
        else:
            actions = [
                self.policy.act({"observation": observation, "action_mask": mask})
                for observation, mask in zip(observations, masks, strict=True)
            ]
        try:
            return games.checked(rows, actions, self._settings.illegal_action)[0]
        except InputError as error:
            raise InputError(f"{self.name} cannot move: {error}") from None

    def probabilities(self, games: Games, row: int) -> NDArray[np.float64]:
        """Each action's probability for the seat to act in one game."""
        seen = games.observe_one(row, games.to_act(games.rows)[row], self._memory)
        found: NDArray[np.float64] = self.policy.probabilities(seen)
        return found


class Lineup:
    """Who may sit in the other seats.

    A list with an entry for each other seat fills them in order of play after the learner.
    Any other list is a pool, from which each seat draws for each game.
    """

    def __init__(self, opponents: Any, options: Options, settings: Settings) -> None:
        given = list(opponents) if isinstance(opponents, list | tuple) else [opponents]
        if not given:
            raise InputError("opponents must name at least one policy")
        # A policy that is listed twice is loaded once, and moves in one batch.
        labels = [entry if isinstance(entry, str | os.PathLike) else id(entry) for entry in given]
        distinct = dict(zip(labels, given, strict=True))
        self.opponents = [PolicyAdapter(entry, options, settings) for entry in distinct.values()]
        self._listed = np.array([list(distinct).index(label) for label in labels])
        self._seats = options.players - 1

    def draw(self, chance: np.random.Generator) -> Integers:
        """For each seat after the learner's, its policy's place in `opponents`."""
        if len(self._listed) == self._seats:
            return self._listed
        return self._listed[chance.integers(len(self._listed), size=self._seats)]


def _resolved(policy: Any, options: Options) -> Any:
    """Load a name or a path; check that an object can play this game."""
    if isinstance(policy, str | os.PathLike):
        return plugin("load_policy")(policy, **options.keywords())
    if isinstance(policy, type) or not (hasattr(policy, "act") or hasattr(policy, "act_batch")):
        raise InputError(
            "a policy is a name, a path, or an object with an act method or an act_batch one, "
            f"not {quoted(policy)}"
        )
    made_for = getattr(policy, "options", None)
    if isinstance(made_for, Options) and made_for.board.fingerprint != options.board.fingerprint:
        raise InputError(
            f"{_name_of(policy)} was loaded for another board: give load_policy the game's options"
        )
    return policy


def _name_of(policy: Any) -> str:
    name = getattr(policy, "name", None)
    return printable(name) if isinstance(name, str) and name else type(policy).__name__


def _has_keys(act_batch: Callable[..., Any]) -> bool:
    try:
        return "keys" in inspect.signature(act_batch).parameters
    except ValueError:  # a compiled method may have no signature
        return False
