"""What every policy offers. A subclass writes `predict`, and gets the rest from it."""

from __future__ import annotations  # so that the manual can keep the names of aliases

import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tapisserie_env.compact.layout import layout_shown
from tapisserie_env.compact.view import checked_rows, compact_parts, standard_of, to_standard
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.queries import lead_wins
from tapisserie_env.kernel.state import Phase
from tapisserie_env.layout import as_bytes, fields
from tapisserie_env.options import Options, make_options
from tapisserie_env.utils.arguments import seed_number
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_policies.reading import check_board, check_rows, no_rows, with_own_board
from tapisserie_policies.sampling import NO_LEGAL_ACTION, Keys, draw_actions, softmax, tempered

Observation: TypeAlias = Mapping[str, Any]
State: TypeAlias = NDArray[Any]
_NO_STATE = np.zeros(0, np.float32)


class Prediction(NamedTuple):
    """What a policy makes of a batch. Each array has a row for each observation."""

    logits: NDArray[Any]  #: by action; those of illegal actions are not read
    state: State | None = None  #: what the seat is to be given at its next decision
    win_chance: NDArray[Any] | None = None  #: the seat's chance of winning
    move_chances: NDArray[Any] | None = None  #: by action: of winning, once it is played


class Policy(ABC):
    """The base class of players. A subclass writes `predict`.

    It samples from a softmax over the legal actions, with a random stream of its own. It keeps
    nothing of a game: what it must remember is a state, which the caller keeps. Its attribute
    `name` is what results call it.
    """

    memory: bool | None = True
    """Which observation it reads: that of `memory=True`, of `memory=False`, or either (None)."""

    observation = "standard"
    """The view that `predict` reads: this one or "compact". A caller may pass either."""

    _takes_either_view = False  # whether `predict` does, and so need not be given the compact one
    _plays_any_board = False  # or just that of its options, or their size of maze

    def __init__(
        self, name: str | None = None, options: Options | None = None, seed: int | None = 0
    ) -> None:
        self.name = type(self).__name__ if name is None else name
        self.options = options or make_options()
        self._rng = np.random.default_rng(None if seed is None else seed_number(seed))
        self._temperature = 1.0

    def __repr__(self) -> str:
        return f"<policy {self.name!r}>"

    def initial_state(self) -> State:
        """The state of one seat when a game begins. It is empty if the policy keeps none."""
        return _NO_STATE

    @abstractmethod
    def predict(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        """Judge a batch. A row's result must depend on that row alone."""

    @property
    def temperature(self) -> float:
        """Divides the logits. At 0 the policy plays its best action, or the first of several."""
        return self._temperature

    @temperature.setter
    def temperature(self, value: float) -> None:
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= value < 1e30:
            raise InputError(f"temperature must be a number from 0 up, not {quoted(value)}")
        self._temperature = float(value)

    @overload
    def act(self, observation: Observation) -> int: ...
    @overload
    def act(self, observation: Observation, state: State) -> tuple[int, State]: ...
    def act(self, observation: Observation, state: State | None = None) -> Any:
        """An action for what `env.last()` gives. With a state: the action and the next state."""
        actions, after = self._act(*_as_batch(observation, state), None)
        return int(actions[0]) if state is None else (int(actions[0]), after[0])

    @overload
    def act_batch(
        self, observations: ArrayLike, masks: ArrayLike, keys: ArrayLike | None = None
    ) -> Integers: ...
    @overload
    def act_batch(
        self,
        observations: ArrayLike,
        masks: ArrayLike,
        keys: ArrayLike | None = None,
        *,
        state: State,
    ) -> tuple[Integers, State]: ...
    def act_batch(
        self,
        observations: ArrayLike,
        masks: ArrayLike,
        keys: ArrayLike | None = None,
        *,
        state: State | None = None,
    ) -> Any:
        """An action for each row. With a state for each: the actions and the next states.

        `keys`, a 64-bit number for each row, replace the policy's own stream: a row's action then
        depends on nothing but that row.
        """
        actions, after = self._act(observations, masks, state, keys)
        return actions if state is None else (actions, after)

    def probabilities(
        self, observation: Observation, state: State | None = None
    ) -> NDArray[np.float64]:
        """Each action's probability, zero where it is illegal. The stream stays as it is."""
        found: NDArray[np.float64] = self.probabilities_batch(*_as_batch(observation, state))[0]
        return found

    def probabilities_batch(
        self, observations: ArrayLike, masks: ArrayLike, state: State | None = None
    ) -> NDArray[np.float64]:
        """`probabilities` for each row."""
        seen, legal = self._checked(observations, masks)
        return self._probabilities(self._predict(seen, legal, state, self._predict_to_play), legal)

    def advice(
        self, observation: Observation, state: State | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64] | None]:
        """`probabilities` and `move_chances` from one call. The second is None if it has none."""
        observations, masks, states = _as_batch(observation, state)
        seen, legal = self._checked(observations, masks)
        found = self._predict(seen, legal, states, self.predict)
        has_chances = found.move_chances is not None
        chances = self._move_chances(found, legal)[0] if has_chances else None
        return self._probabilities(found, legal)[0], chances

    def win_chance(self, observation: Observation, state: State | None = None) -> float:
        """The chance that the observing seat wins, where the policy estimates it."""
        return float(self.win_chance_batch(*_as_batch(observation, state))[0])

    def win_chance_batch(
        self, observations: ArrayLike, masks: ArrayLike, state: State | None = None
    ) -> NDArray[np.float64]:
        """`win_chance` for each row."""
        seen, legal = self._checked(observations, masks)
        chances = self._predict(seen, legal, state, self._predict_chances).win_chance
        if chances is None:
            raise InputError(f"{self.name} does not estimate its chance of winning")
        found = self._shaped(chances, (len(seen),), "win_chance").astype(np.float64)
        # No network has learned from a finished game.
        for row in fields(seen)["phase"][:, Phase.OVER].nonzero()[0] if len(seen) else ():
            found[row] = _has_won(fields(standard_of(seen[row])))
        return self._chances(found, "win_chance")

    def move_chances(
        self, observation: Observation, state: State | None = None
    ) -> NDArray[np.float64]:
        """For each action, the chance of winning once it is played: NaN where it is illegal."""
        found: NDArray[np.float64] = self.move_chances_batch(*_as_batch(observation, state))[0]
        return found

    def move_chances_batch(
        self, observations: ArrayLike, masks: ArrayLike, state: State | None = None
    ) -> NDArray[np.float64]:
        """`move_chances` for each row."""
        seen, legal = self._checked(observations, masks)
        return self._move_chances(self._predict(seen, legal, state, self._predict_chances), legal)

    def _probabilities(self, prediction: Prediction, legal: Bytes) -> NDArray[np.float64]:
        if not legal.any(axis=1).all():
            raise self._failure(no_legal_action=True)
        probabilities = softmax(self._logits(prediction.logits, legal), legal)
        if np.isnan(probabilities).any():
            raise self._failure(no_legal_action=False)
        return probabilities

    def _move_chances(self, prediction: Prediction, legal: Bytes) -> NDArray[np.float64]:
        if (given := prediction.move_chances) is None:
            raise InputError(f"{self.name} does not estimate each move's chance of winning")
        chances, given = (
            np.full(legal.shape, np.nan),
            self._shaped(given, legal.shape, "move_chances"),
        )
        chances[legal != 0] = self._chances(given[legal != 0], "move_chances")
        return chances

    def _chances(self, given: NDArray[Any], what: str) -> NDArray[np.float64]:
        chances: NDArray[np.float64] = given.astype(np.float64).clip(0, 1)
        if not (abs(given - chances) < 1e-6).all():  # onnxruntime's sigmoid can give 1.0000001
            raise InputError(f"{self.name} gave a {what} that is not from 0 to 1")
        return chances

    def _act(
        self, observations: ArrayLike, masks: ArrayLike, state: State | None, keys: ArrayLike | None
    ) -> tuple[Integers, Any]:
        seen, legal = self._checked(observations, masks)
        chance = self._keys(keys, len(seen))
        prediction = self._predict(seen, legal, state, self._predict_to_play)
        actions = self._draw(prediction.logits, legal, chance)
        if state is None or not self.initial_state().size:
            return actions, state
        return actions, self._shaped(prediction.state, np.shape(state), "a state")

    def _draw(self, logits: NDArray[Any], legal: Bytes, keys: Keys) -> Integers:
        actions, scratch = np.empty(len(legal), np.int64), np.empty(legal.shape[1], np.int64)
        failure = draw_actions(self._logits(logits, legal), legal, keys, scratch, actions)
        if failure < 0:
            raise self._failure(failure == NO_LEGAL_ACTION)
        return actions

    def _has_replaced_methods(self) -> bool:
        return any(map(callable, vars(self).values()))

    def _predict_to_play(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        """What is needed to choose a move, where a subclass can get that for less."""
        return self.predict(observations, masks, state)

    def _predict_chances(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        """The same for the chances."""
        return self.predict(observations, masks, state)

    def _predict(
        self, seen: Bytes, legal: Bytes, state: State | None, predict: Callable[..., Prediction]
    ) -> Prediction:
        first = self.initial_state()
        if first is _NO_STATE and state is None:
            given = np.empty((len(seen), 0), np.float32)
        else:
            given = self._checked_state(state, first, len(seen))
        if (
            seen.dtype == np.int8
            and len(seen)
            and self._reads_compact()
            and not self._takes_either_view
        ):
            groups, views = zip(*compact_parts(seen), strict=True)
            parts = (
                self._predict(view, legal[rows], given[rows], predict)
                for rows, view in zip(groups, views, strict=True)
            )
            return joined(groups, parts)
        prediction = predict(seen, legal, given)
        if not isinstance(prediction, Prediction):
            found = type(prediction).__name__
            raise InputError(f"{self.name}'s predict must return a Prediction, not {found}")
        return prediction

    def _checked_state(self, state: State | None, first: State, rows: int) -> State:
        """A copy, which `predict` may write in."""
        if not isinstance(first, np.ndarray):
            raise InputError(f"{self.name}'s initial_state must be an array, not {quoted(first)}")
        if state is None and first.size:
            raise InputError(
                f"{self.name} keeps a state: pass state=policy.initial_state() at a seat's first "
                "decision, and from then on the state that came back"
            )
        shape = (rows, *first.shape)
        given = np.empty(shape, first.dtype) if state is None else np.asarray(state)
        if given.shape != shape or not np.can_cast(given.dtype, first.dtype, "same_kind"):
            raise InputError(
                f"{self.name} expected {first.dtype} states of shape {shape}, "
                f"not {given.dtype} of shape {given.shape}"
            )
        return given.astype(first.dtype)

    def _logits(self, given: NDArray[Any], legal: Bytes) -> Floats:
        logits = self._shaped(given, legal.shape, "logits")
        if logits.dtype != np.float32 or not logits.flags.carray:
            logits = np.array(logits, np.float32, order="C")
        return logits if self._temperature == 1 else tempered(logits, legal, self._temperature)

    def _shaped(self, values: Any, shape: tuple[int, ...], what: str) -> NDArray[Any]:
        array = np.asarray(values)
        if array.shape != shape:
            found = "none" if values is None else array.shape
            raise InputError(f"{self.name} must give {what} of shape {shape}, not {found}")
        return array

    def _keys(self, keys: ArrayLike | None, rows: int) -> Keys:
        if keys is None:
            return np.asarray(self._rng.bit_generator.random_raw(rows), np.uint64)
        given = np.array(keys, np.uint64)
        if given.shape != (rows,):
            raise InputError(f"expected {rows} keys, one per observation, not shape {given.shape}")
        if (original := np.asarray(keys)).dtype.kind == "f" and (given != original).any():
            raise InputError("keys must be whole numbers of 64 bits, not fractions")
        return given

    def _checked(self, observations: ArrayLike, masks: ArrayLike) -> tuple[Any, Bytes]:
        """Compact rows if it is given them and reads them, or else standard ones; and the masks."""
        given, legal = np.asarray(observations), as_bytes(masks, "masks")
        if given.ndim == 2 and not len(given):  # with no header to tell the view by
            given = no_rows(self.memory)
        given = with_own_board(given, legal, self.options, self.name)
        layout = layout_shown(given) if given.ndim == 2 else None
        seen = to_standard(given, layout) if layout else as_bytes(given, "observations")
        check_rows(seen, legal, self.memory, self.name)
        if len(seen) and not self._plays_any_board:
            check_board(seen, self.options, self.name)
        if layout and self._reads_compact():
            return checked_rows(given, layout), legal
        if layout and self.memory is False:
            raise InputError(f"{self.name} reads events, which the compact view only sums up")
        return seen, legal

    def _reads_compact(self) -> bool:
        return isinstance(self.observation, str) and self.observation == "compact"

    def _failure(self, no_legal_action: bool) -> InputError:
        if no_legal_action:
            return InputError("the action mask is empty: this seat is not the one to act")
        return InputError(f"{self.name} gave logits that are not finite numbers")


def joined(groups: Sequence[Integers], parts: Iterable[Prediction]) -> Prediction:
    """From the predictions for some groups of rising rows, that for all the rows in their order."""
    if len(groups) == 1:
        return next(iter(parts))
    order = np.concatenate(groups).argsort()
    by_field = zip(*parts, strict=True)
    return Prediction._make(None if f[0] is None else np.concatenate(f)[order] for f in by_field)


def _has_won(seen: Any) -> bool:
    mine, *others = seen["laid"].sum(axis=1).tolist()
    lead_is_enough = lead_wins(mine, max(others), seen["open"].sum(), seen["episodes_to_win"])
    return bool(seen["leader"][0] and lead_is_enough)


def _as_batch(observation: Observation, state: State | None) -> tuple[Any, Any, State | None]:
    try:
        seen, mask = np.asarray(observation["observation"]), np.asarray(observation["action_mask"])
    except (KeyError, IndexError, TypeError):
        raise InputError("an observation is a dict with 'observation' and 'action_mask'") from None
    return seen[None], mask[None], None if state is None else np.asarray(state)[None]
