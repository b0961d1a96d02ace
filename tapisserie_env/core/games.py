"""Games under the same options, as rows of an array: the base of every view.

This is the unchecked layer. Rows and seats are trusted, and `play` takes only actions that
`checked` returned.
"""

import functools
import math
import secrets
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tapisserie_env.board import Kind
from tapisserie_env.board.cache import cached_by_board, hold_boards
from tapisserie_env.board.generator import maze_plan
from tapisserie_env.board.plans import recent_board_from
from tapisserie_env.compact.view import present
from tapisserie_env.core.actions import Actions
from tapisserie_env.core.bit_sets import episode_set
from tapisserie_env.jit.structs import CACHE_LINE, Bytes, Integers, aligned_rows
from tapisserie_env.kernel import entries
from tapisserie_env.kernel.cards import CARDS
from tapisserie_env.kernel.chance import scramble
from tapisserie_env.kernel.log import KIND, VALUE
from tapisserie_env.kernel.state import (
    ANYWHERE,
    GAME,
    LOG_LENGTH,
    NO_LION,
    PILE,
    RULES,
    SHOWN_RULES,
    Happening,
    Phase,
)
from tapisserie_env.layout import PHASES, STATE, observation_length
from tapisserie_env.options import DEFAULT_SETTINGS, OPTIONS, Options, Settings
from tapisserie_env.utils.errors import InputError, quoted

LAY_REWARD = 0.1
STEP_REWARD = 1 / 32  # a power of two, so that sums are exact
_OVER, _CRANE = Phase.OVER.value, Happening.CRANE.value
_MAZE_SALT = np.uint64(int.from_bytes(b"labyrint"))


class Games:
    """`size` games under the same options. They hold no game until `seed` and `deal`."""

    def __init__(self, size: int, options: Options, reward: str = "win") -> None:
        self.options = options
        self.reward = reward
        self.actions = Actions(options.board.size)
        self.rules_array = build_rules_array(options, reward)
        self.rows = np.arange(size, dtype=np.int64)
        self.labels: dict[int, str] = {}  # what messages call a game, where its row says nothing
        self._lengths = [observation_length(options, memory) for memory in (False, True)]
        self._maze_bytes = options.plan_bytes if options.mazes else 0
        if options.plan_bytes:
            hold_boards(self, size if options.mazes else 1)
        lines = math.ceil((GAME.itemsize + self._maze_bytes) / CACHE_LINE)
        self._hold(aligned_rows(size, lines * CACHE_LINE))

    def _hold(self, data: Bytes) -> None:
        self.data = data
        self.records = records = np.ndarray(len(data), GAME, data, 0, data.strides[:1])
        # Finding a field by name costs more than reading a few rows of it.
        self._phase, self._to_act = records["phase"], records["to_act"]
        self._winner = records["winner"]

    def __len__(self) -> int:
        return len(self.rows)

    def __reduce__(self) -> tuple[Any, ...]:
        # `records` must stay a view of `data`, which a plain copy of both would break.
        return Games, (len(self), self.options, self.reward), self.data

    def __setstate__(self, data: Bytes) -> None:
        self.data[:] = data

    def copy(self) -> Self:
        """The quickest copy, for a few games: its rows may straddle cache lines."""
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__.copy()
        twin._hold(self.data.copy())
        return twin

    def holding(self, data: Bytes) -> "Games":
        """Other games under the same options, whose rows stay where they are."""
        others = Games.__new__(Games)
        others.__dict__ = self.__dict__ | {"rows": np.arange(len(data)), "labels": {}}
        others._hold(data)
        return others

    def alone(self, row: int) -> "Games":
        """One of the games, which stays where it is."""
        return self.holding(self.data[row : row + 1])

    def select(self, rows: Integers) -> "Games":
        """A copy of some of the games."""
        chosen = Games(len(rows), self.options, self.reward)
        chosen.data[:] = self.data[rows]
        return chosen

    def seed(self, first: int | None, rows: Integers | None = None) -> None:
        """Give the rows the seeds `first`, `first + 1`, and so on. None takes a secret one."""
        rows = self.rows if rows is None else rows
        start = np.uint64(secrets.randbits(64) if first is None else first)
        entries.seed_rows(self.data, rows, start + np.arange(len(rows), dtype=np.uint64))

    def deal(self, rows: Integers) -> None:
        if self.options.mazes is None:
            entries.deal_rows(self.rules_array, self.data, rows)
            return
        # It takes nothing from the stream, so the deal and the dice are those of any board.
        lots: Any = scramble(self.records["rng"][rows] ^ _MAZE_SALT)
        (first, last), size = self.options.mazes, self.options.maze_size
        count = last - first + 1
        plans = b"".join(maze_plan(first + lot % count, *size) for lot in lots.tolist())
        entries.deal_rows(self.rules_array, self.data, rows)
        self.put_on_mazes(rows, plans)

    @property
    def plans(self) -> Bytes:
        """Each game's maze. It has no columns if they share a board."""
        return self.data[:, GAME.itemsize : GAME.itemsize + self._maze_bytes]

    def put_on_mazes(self, rows: Integers, plans: bytes) -> None:
        """One plan for all the rows, or one for each, end to end."""
        self.plans[rows] = np.frombuffer(plans, np.int8).reshape(-1, self.options.plan_bytes)
        entries.find_reach_rows(self.rules_array, self.data, rows)

    def set_dice(self, faces: Integers) -> None:
        """In each game where the die has just been rolled, as if it had shown that face."""
        rows = np.flatnonzero(self._phase == Phase.MOVE)
        last_events = (self.records["logged"][rows] - 1) % LOG_LENGTH
        self.records["die"][rows] = self.records["log"][rows, last_events, VALUE] = faces[rows]
        if self.options.mazes:
            entries.find_reach_rows(self.rules_array, self.data, rows)

    def options_of(self, row: int) -> Options:
        """With that game's own board."""
        if self.options.mazes is None:
            return self.options
        return self.options.on(recent_board_from(self.plans[row].tobytes()))

    def to_act(self, rows: Integers) -> Integers:
        seats: Integers = self._to_act[rows]
        return seats

    def phases(self, rows: Integers) -> Integers:
        found: Integers = self._phase[rows]
        return found

    def over(self, rows: Integers) -> NDArray[np.bool_]:
        ended: NDArray[np.bool_] = self._phase[rows] == _OVER
        return ended

    def rolled_after_crane(self, rows: Integers) -> NDArray[np.bool_]:
        """Whether the last action stopped on a crane, and so changed only the pawn and the die."""
        before_roll = (self.records["logged"][rows] - 2) % LOG_LENGTH
        found: NDArray[np.bool_] = self.records["log"][rows, before_roll, KIND] == _CRANE
        return found & ~self.over(rows)

    def is_over(self, row: int) -> bool:
        return bool(self._phase.item(row) == _OVER)

    def winners(self, rows: Integers) -> Integers:
        """The seat that won each game, or -1."""
        return np.asarray(self._winner[rows], np.int64)

    def turns(self, rows: Integers) -> Integers:
        return self.records["turn"][rows].astype(np.int64)

    def observe(
        self,
        rows: Integers,
        seats: Integers,
        memory: bool = True,
        out: tuple[Bytes, Bytes] | None = None,
    ) -> tuple[Bytes, Bytes]:
        """Observations and masks: what `seats[i]` may know of game `rows[i]`."""
        observations, masks = out or (
            np.empty((len(rows), self._lengths[memory]), np.int8),
            np.empty((len(rows), self.actions.size), np.int8),
        )
        entries.observe_rows(self.rules_array, self.data, rows, seats, memory, observations, masks)
        return observations, masks

    def masks(self, rows: Integers) -> Bytes:
        """Of the seats to act."""
        out = np.empty((0, 0), np.int8), np.empty((len(rows), self.actions.size), np.int8)
        return self.observe(rows, self.to_act(rows), out=out)[1]

    def observe_one(
        self, row: int, seat: int, memory: bool = True, settings: Settings = DEFAULT_SETTINGS
    ) -> dict[str, NDArray[Any]]:
        observations, masks = self.observe(self.rows[row : row + 1], np.array([seat]), memory)
        seen = present(observations[0], self.options, settings)
        return {"observation": seen, "action_mask": masks[0]}

    def state(self, rows: Integers) -> Bytes:
        states = np.empty((len(rows), STATE.itemsize + self.options.plan_bytes), np.int8)
        entries.reveal_rows(self.rules_array, self.data, rows, states)
        return states

    def holders(self, rows: Integers, seats: Integers) -> Bytes:
        """[row, card]: who truly has it, counted from `seats[i]`; or the pile, 6, or nobody, -1."""
        players, sets = self.options.players, self.records["cards"][rows]
        flags = np.unpackbits(sets[:, :, None].view(np.uint8), axis=2, bitorder="little")
        codes = np.full(sets.shape, PILE + 1, np.uint8)
        codes[:, :players] = 1 + (np.arange(players) - seats[:, None]) % players
        found: Bytes = np.einsum("rh,rhc->rc", codes, flags)[:, :CARDS].view(np.int8) - 1
        return found

    def outcomes(self, row: int, seat: int) -> tuple[int, ...]:
        """For each square, the `Outcome` that stopping there would have for this seat."""
        found = np.empty(self.actions.squares, np.int8)
        entries.foresee_squares(self.rules_array, self.data, row, seat, found)
        return tuple(found.tolist())

    def sample(self, rows: Integers) -> Integers:
        """A uniformly random legal action in each unfinished game, fixed by that game's seed."""
        actions = np.empty(len(rows), np.int64)
        entries.sample_rows(self.rules_array, self.data, rows, actions)
        return actions

    def checked(
        self, rows: Integers, actions: ArrayLike, illegal_action: str = "raise"
    ) -> tuple[Integers, NDArray[np.bool_]]:
        """Legal actions for unfinished games, and which of the given ones were replaced."""
        given = action_array(actions, len(rows))
        wrong = np.empty(len(rows), np.bool_)
        if not entries.check_rows(self.rules_array, self.data, rows, given, wrong):
            return given, wrong
        if illegal_action == "raise":
            first = int(wrong.argmax())
            raise self.refusal(int(rows[first]), int(given[first]))
        return np.where(wrong, self.sample(rows), given), wrong

    def play(self, rows: Integers, actions: Integers) -> NDArray[np.float64]:
        """Play legal actions, and return the rewards by game and seat."""
        rewards = np.empty((len(rows), self.options.players), np.float64)
        entries.play_rows(self.rules_array, self.data, rows, actions, rewards)
        return rewards

    def refusal(self, row: int, action: int) -> InputError:
        record = self.records[row]
        label = self.labels.get(row, f"game {row}" if len(self) > 1 else None)
        where = f" in {label}" if label else ""
        if 0 <= action < self.actions.size:
            named = self.actions.decode(action)._asdict().items()
            meaning = ", ".join(f"{name} {value}" for name, value in named if value is not None)
        else:
            meaning = f"actions run from 0 to {self.actions.size - 1}"
        return InputError(
            f"illegal action {quoted(action)} ({meaning}) for player_{record['to_act']} in phase "
            f"{PHASES[record['phase']]!r}{where}: choose one that the action mask allows"
        )


def action_array(actions: ArrayLike, size: int) -> Integers:
    """`size` whole numbers, in the one form of array that the kernel is compiled for."""
    given = np.asarray(actions)
    if given.shape != (size,) or given.dtype.kind not in "iu":
        raise InputError(
            f"expected {size} whole-number actions, one per game, "
            f"not {given.dtype} of shape {given.shape}"
        )
    return given if given.dtype == np.int64 and given.flags.carray else given.astype(np.int64)


@cached_by_board(64)
def build_rules_array(options: Options, reward: str = "win") -> Bytes:
    """The options as the kernel reads them, with every walk worked out."""
    board, actions = options.board, Actions(options.board.size)
    array = aligned_rows(1, RULES.itemsize)
    rules = array.view(RULES)[0, 0]
    for name, option in OPTIONS.items():
        field, value = option.kernel_name or name, getattr(options, name)
        if field in (RULES.names or ()):
            rules[field] = episode_set(value) if name == "episodes" else option.to_kernel(value)
    rules["shown"] = [rules[field] for field in SHOWN_RULES.names or ()]
    rules["step_reward"] = STEP_REWARD if reward == "progress" else 0
    rules["lay_reward"] = LAY_REWARD if reward == "episodes" else 0
    rules["loss_reward"] = -1 / (options.players - 1) if reward == "zero_sum" else 0
    rules["first_ask"] = actions.ask(0, 0)
    rules["first_pick"] = actions.pick(0)
    rules["first_dog"] = actions.dog(0)
    rules["actions"] = actions.size
    rules["start"] = board.start
    if options.mazes:
        rules["plan_bytes"] = options.plan_bytes
    else:
        rules["own_plan_bytes"] = options.plan_bytes
        rules["own_plan"][: options.plan_bytes] = np.frombuffer(options.own_plan, np.int8)
        rules["kind"][: board.size], rules["episode"][: board.size] = board.kinds, board.episodes
        sets = rules["square_sets"].view(np.uint8)[:, : (board.size + 7) // 8]
        pack = functools.partial(np.packbits, axis=-1, bitorder="little")
        walks = board.all_walk_ends(options.exact_roll).reshape(-1, board.size)
        sets[: len(walks)] = pack(walks)
        sets[NO_LION] = pack(rules["kind"][: board.size] != Kind.LION)
        sets[ANYWHERE] = pack(np.ones(board.size, np.bool_))
    return array
