"""How the arena, the single-agent views and the front ends all drive a policy."""

import functools
import inspect
import math
import os
import warnings
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.compact.view import present
from tapisserie_env.core.games import Games, action_array
from tapisserie_env.core.journal import Journal
from tapisserie_env.envs.agents import can_act, decisions, is_agent
from tapisserie_env.envs.thread_pool import ThreadPool
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.state import Phase
from tapisserie_env.options import DEFAULT_SETTINGS, OBSERVATIONS, Options, Settings
from tapisserie_env.utils.errors import InputError, printable, quoted
from tapisserie_env.utils.plugins import plugin

Keys = NDArray[np.uint64]


NO_SCRIPT = -1
Moves = NDArray[np.int16]
NOT_NOTED: Moves = np.empty((0, 0), np.int16)
Autoplay = Callable[[Games, Integers, Bytes, Keys, NDArray[np.float64], Moves, ThreadPool], bool]
"""`(games, rows, scripts, keys, paid, moves, pool)`: plays on in the rows while a script is to act.

`scripts` [game, seat] has each script's number. A game's key grows by one with each decision, and
`paid` [game, seat] by its rewards. `moves`, unless NOT_NOTED, has a row for each of `rows`, which
gets as many actions as it has room for. It returns False if it stopped early.
"""


class Script(NamedTuple):
    """A policy that compiled code can play, with no call from Python for each move."""

    autoplay: Autoplay
    number: int


class RollPlayer(NamedTuple):
    """A policy whose logits for a move hold for most choices that follow, and after a crane."""

    logits: Callable[[Bytes, Bytes], Floats]  # of observations, for the actions that flags allow
    draw: Callable[[Floats, Bytes, Keys], Integers]  # from logits and masks


# By phase. The other two that follow a move, to rob and to place a pawn, reuse others' actions.
_SAME_LOGITS = np.isin(range(len(Phase)), [Phase.ASK, Phase.LION, Phase.DOG, Phase.SEND_WHO])


class OtherGameError(InputError):
    """A policy is tied to one kind of game, and this is another."""


class OtherBoardError(OtherGameError):
    """A policy is tied to one board, and the game has another."""


class PolicyAdapter:
    """Whatever a user passes as a policy, shown the kind of observation that it reads."""

    def __init__(
        self, policy: Any, options: Options, settings: Settings = DEFAULT_SETTINGS
    ) -> None:
        self.policy, self.options = _resolved(policy, options), options
        self.name = _name_of(self.policy)
        reads = getattr(self.policy, "memory", None)
        self.memory = reads if isinstance(reads, bool) else settings.memory
        self.settings = _with_view_of(self.policy, settings)
        self._batched = hasattr(self.policy, "act_batch")
        self.is_agent = is_agent(self.policy)
        method = getattr(self.policy, "act_batch" if self._batched else "act", None)
        parameters = _parameters(method) if method else ()
        self._takes_keys = self._batched and "keys" in parameters
        self.stateful = not self.is_agent and _keeps_state(self.policy, parameters)

    @property
    def script(self) -> Script | None:
        found: Script | None = self._shortcut("_as_script")
        return found

    @property
    def roll_player(self) -> RollPlayer | None:
        found: RollPlayer | None = self._shortcut("_as_roll_player")
        return found

    def first_states(self, shape: tuple[int, ...]) -> NDArray[Any]:
        """For so many seats. Arrays for `act_batch` are stacked; any other state is an object."""
        first = self.policy.initial_state()
        if self._batched and isinstance(first, np.ndarray):
            return np.broadcast_to(first, (*shape, *first.shape)).copy()
        states = (self.policy.initial_state() for _ in range(math.prod(shape)))
        return np.fromiter(states, object).reshape(shape)

    def act(self, seen: Bytes, masks: Bytes, keys: Keys, states: Any = None) -> tuple[Any, Any]:
        """The actions as the policy gave them, and the next states if it has any."""
        observations = present(seen, self.options, self.settings)
        if self._batched:
            keywords = {"keys": keys} if self._takes_keys else {}
            if not self.stateful:
                return self.policy.act_batch(observations, masks, **keywords), None
            answer = self.policy.act_batch(observations, masks, **keywords, state=states)
            actions, after = self._pair(answer)
            return actions, self._like(states, after)
        each = [
            {"observation": observation, "action_mask": mask}
            for observation, mask in zip(observations, masks, strict=True)
        ]
        if not self.stateful:
            return [self.policy.act(one) for one in each], None
        answers = (self.policy.act(one, state=own) for one, own in zip(each, states, strict=True))
        actions, after = zip(*map(self._pair, answers), strict=True)
        return actions, self._like(states, after)

    def blamed(self, error: InputError | str) -> InputError:
        return InputError(f"{self.name} cannot move: {error}")

    def _shortcut(self, method: str) -> Any:
        # From its class, so that a wrapper which hands on what it lacks is not passed over.
        return getattr(type(self.policy), method, lambda _: None)(self.policy)

    def _pair(self, answer: Any) -> tuple[Any, Any]:
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise self.blamed("given a state, it must return its choice and the next state")
        return answer

    def _like(self, states: NDArray[Any], after: Any) -> NDArray[Any]:
        found = np.asarray(after) if states.dtype != object else np.fromiter(after, object)
        if found.shape != states.shape or not np.can_cast(found.dtype, states.dtype, "same_kind"):
            raise self.blamed(
                f"it was given states of {states.dtype} and shape {states.shape}, and returned "
                f"{found.dtype} of shape {found.shape}"
            )
        return found


class SeatedPolicy:
    """A policy at so many games, with its state in each seat of each."""

    def __init__(self, adapter: PolicyAdapter, games: int) -> None:
        self.adapter = adapter
        shape = games, adapter.options.players
        self.states = adapter.first_states(shape) if adapter.stateful else None
        self.replaced = np.zeros(shape, np.int64)  # how many of its moves `choose` has replaced

    def begin(self, rows: Integers) -> None:
        """Forget these games, which start anew."""
        self.replaced[rows] = 0
        if self.states is not None:
            self.states[rows] = self.adapter.first_states((len(rows), self.states.shape[1]))

    def act(
        self, seen: Bytes, masks: Bytes, rows: Integers, seats: Integers, keys: Keys
    ) -> Integers:
        """An action for each of these seats, which may yet be illegal."""
        if self.states is None:
            actions = self.adapter.act(seen, masks, keys)[0]
        else:
            actions, after = self.adapter.act(seen, masks, keys, self.states[rows, seats])
            self.states[rows, seats] = after
        try:
            return action_array(actions, len(rows))
        except InputError as error:
            raise self.adapter.blamed(error) from None

    def choose(
        self, games: Games, rows: Integers, keys: Keys, journal: Journal | None = None
    ) -> Integers:
        """A legal action for the seat to act in each of these games. An agent needs the journal."""
        seats = games.to_act(rows)
        if self.adapter.is_agent:
            assert journal is not None
            actions = self._ask_agent(journal, rows, seats)
        else:
            actions = self.act(*games.observe(rows, seats, self.adapter.memory), rows, seats, keys)
        try:
            legal, replaced = games.checked(rows, actions, self.adapter.settings.illegal_action)
        except InputError as error:
            raise self.adapter.blamed(error) from None
        if legal is not actions:
            self.replaced[rows, seats] += replaced
        return legal

    def moves(
        self, games: Games, rows: Integers, keys: Keys, journal: Journal | None
    ) -> Iterator[tuple[Integers, Integers]]:
        """Rows and their actions, which the caller plays before it takes the next.

        Each game gets one decision, or as many as one call of the policy decides. `keys` are by
        game, and each grows by one with each decision.
        """
        if (player := self.adapter.roll_player) is None:
            yield rows, self.choose(games, rows, _next_keys(keys, rows), journal)
            return
        seen, masks = games.observe(rows, games.to_act(rows))
        logits = player.logits(seen, np.ones_like(masks))
        while True:
            yield rows, player.draw(logits, masks, _next_keys(keys, rows))
            is_same = _SAME_LOGITS.take(games.phases(rows)) | games.rolled_after_crane(rows)
            if not len(going_on := is_same.nonzero()[0]):
                return
            rows, logits = rows.take(going_on), logits.take(going_on, 0)
            masks = games.masks(rows)

    def _ask_agent(self, journal: Journal, rows: Integers, seats: Integers) -> Integers:
        """Where it answers None, a random move is played and counted."""
        try:
            answers = decisions(self.adapter.policy, journal, rows, self.adapter.memory)
            self.replaced[rows, seats] += [answer is None for answer in answers]
            pairs = zip(answers, journal.games.sample(rows).tolist(), strict=True)
            return action_array([lot if own is None else own for own, lot in pairs], len(rows))
        except InputError as error:
            raise self.adapter.blamed(error) from None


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


def _next_keys(keys: Keys, rows: Integers) -> Keys:
    taken = keys.take(rows)
    keys[rows] = taken + np.uint64(1)
    return taken


def _resolved(policy: Any, options: Options) -> Any:
    """Load a name or a path; check that an object can play this game."""
    if isinstance(policy, str | os.PathLike):
        return plugin("load_policy")(policy, **options.keywords())
    if isinstance(policy, type) or not (can_act(policy) or is_agent(policy)):
        raise InputError(
            "a policy is a name, a path, or an object with an act method, or act_batch or decide, "
            f"not {quoted(policy)}"
        )
    made_for = getattr(policy, "options", None)
    if isinstance(made_for, Options) and not _fits(made_for, options, policy):
        raise OtherBoardError(
            f"{_name_of(policy)} is tied to one board, and with mazes each game has its own"
            if options.mazes and not made_for.mazes
            else f"{_name_of(policy)} was loaded for another board: "
            "give load_policy the game's options"
        )
    return policy


def _with_view_of(policy: Any, settings: Settings) -> Settings:
    """A policy that names the view that it reads gets that one, and any other the game's."""
    view = getattr(policy, "observation", None)
    if not isinstance(view, str) or view not in OBSERVATIONS:
        return settings
    return replace(settings, observation=view, dtype="float32" if view == "compact" else "int8")


def _fits(made_for: Options, game: Options, policy: Any) -> bool:
    if getattr(policy, "_plays_any_board", False):
        # It could not tell the built-in board's rows from ones that were stored on its own.
        is_alike = made_for.board.size == game.board.size
        return not (made_for.own_plan and not game.plan_bytes and is_alike)
    if made_for.mazes:
        return game.plan_bytes > 0 and game.board.fills(made_for.maze_size)
    return not game.mazes and made_for.board == game.board


def scripts_among(adapters: Sequence[PolicyAdapter]) -> tuple[Autoplay | None, Bytes]:
    """What plays them, and each one's number. A last NO_SCRIPT serves the index NOBODY."""
    return _numbered(*[adapter.script for adapter in adapters], None)


@functools.lru_cache(maxsize=64)
def _numbered(*scripts: Script | None) -> tuple[Autoplay | None, Bytes]:
    numbers = np.array([script.number if script else NO_SCRIPT for script in scripts], np.int8)
    return next((script.autoplay for script in scripts if script), None), numbers


def _name_of(policy: Any) -> str:
    name = getattr(policy, "name", None)
    return printable(name) if isinstance(name, str) and name else type(policy).__name__


def _parameters(method: Callable[..., Any]) -> Container[str]:
    try:
        return inspect.signature(method).parameters
    except (ValueError, TypeError):  # a compiled method may have no signature
        return ()


def _keeps_state(policy: Any, parameters: Container[str]) -> bool:
    if not callable(getattr(policy, "initial_state", None)):
        return False
    if "state" not in parameters:
        warnings.warn(
            f"{_name_of(policy)} has an initial_state but acts without a state argument, so all "
            "games and seats share what it remembers",
            stacklevel=2,
        )
        return False
    first = policy.initial_state()
    return not (hasattr(policy, "predict") and isinstance(first, np.ndarray) and not first.size)
