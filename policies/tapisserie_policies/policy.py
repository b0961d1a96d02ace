"""What every policy offers: an observation in, an action out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tapisserie_env.core.actions import Actions
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.layout import as_bytes, observation_layout
from tapisserie_env.options import Options
from tapisserie_env.utils.arguments import seed_number
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.sampling import NO_LEGAL_ACTION, Floats, Keys, draw_actions


class Policy(ABC):
    """A player. It samples from a softmax over the legal actions, with a stream of its own."""

    memory: bool | None = True
    """Which observation it reads: that of `memory=True`, of `memory=False`, or either (None)."""

    def __init__(self, name: str, options: Options, seed: int | None = 0) -> None:
        self.name = name
        self.options = options
        self._actions = Actions(options.board.size).size
        self._rng = np.random.default_rng(None if seed is None else seed_number(seed))

    def __repr__(self) -> str:
        return f"<policy {self.name!r}>"

    def act(self, observation: Mapping[str, Any]) -> int:
        """An action for one observation, as `env.last()` gives it."""
        return int(self.act_batch(*_as_batch(observation))[0])

    def act_batch(
        self, observations: ArrayLike, masks: ArrayLike, keys: ArrayLike | None = None
    ) -> Integers:
        """An action for each row.

        `keys`, a 64-bit number for each row, replace the policy's own stream: a row's action then
        depends on nothing but that row.
        """
        seen, legal = self._checked(observations, masks)
        chance = self._keys(keys, len(seen))
        actions = np.empty(len(seen), np.int64)
        scratch = np.empty(self._actions, np.int64)
        failure = draw_actions(self._logits(seen, legal, chance), legal, chance, scratch, actions)
        if failure < 0:
            raise self._failure(failure == NO_LEGAL_ACTION)
        return actions

    def probabilities(self, observation: Mapping[str, Any]) -> NDArray[np.float64]:
        """Each action's probability, zero where it is illegal. The stream stays as it is."""
        seen, legal = self._checked(*_as_batch(observation))
        if not legal.any():
            raise self._failure(no_legal_action=True)
        logits = self._logits(seen, legal, np.zeros(1, np.uint64))[0]
        logits = np.where(legal[0] != 0, logits, -np.inf).astype(np.float64)
        if not np.isfinite(logits.max()):
            raise self._failure(no_legal_action=False)
        weights: NDArray[np.float64] = np.exp(logits - logits.max())
        return weights / float(weights.sum())

    @abstractmethod
    def _logits(self, observations: Bytes, masks: Bytes, keys: Keys) -> Floats:
        """Contiguous float32 logits, shaped as `masks`. Those of illegal actions are not read."""

    def _keys(self, keys: ArrayLike | None, rows: int) -> Keys:
        if keys is None:
            return np.asarray(self._rng.bit_generator.random_raw(rows), np.uint64)
        given = np.array(keys, np.uint64)
        if given.shape != (rows,):
            raise InputError(f"expected {rows} keys, one per observation, not shape {given.shape}")
        if (original := np.asarray(keys)).dtype.kind == "f" and (given != original).any():
            raise InputError("keys must be whole numbers of 64 bits, not fractions")
        return given

    def _checked(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Bytes, Bytes]:
        seen, legal = as_bytes(observations, "observations"), as_bytes(masks, "masks")
        kinds = (True, False) if self.memory is None else (self.memory,)
        lengths = [observation_layout(memory).itemsize for memory in kinds]
        if seen.ndim != 2 or seen.shape[1] not in lengths:
            raise InputError(
                f"{self.name} reads rows of {lengths[0]} numbers, the observation of "
                f"memory={kinds[0]}, not an array of shape {seen.shape}"
            )
        if legal.shape != (len(seen), self._actions):
            raise InputError(
                f"{self.name} expected masks of shape {(len(seen), self._actions)}, not "
                f"{legal.shape}: on another board, give load_policy the game's options"
            )
        return seen, legal

    def _failure(self, no_legal_action: bool) -> InputError:
        if no_legal_action:
            return InputError("the action mask is empty: this seat is not the one to act")
        return InputError(f"{self.name} gave logits that are not finite numbers")


def _as_batch(observation: Mapping[str, Any]) -> tuple[Any, Any]:
    try:
        return np.asarray(observation["observation"])[None], np.asarray(observation["action_mask"])[
            None
        ]
    except (KeyError, IndexError, TypeError):
        raise InputError("an observation is a dict with 'observation' and 'action_mask'") from None
