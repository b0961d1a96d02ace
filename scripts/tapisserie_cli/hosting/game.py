"""One game in progress, for both front ends: who plays, who may look, and its save."""

import hashlib
import secrets
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tapisserie_cli.hosting.advisers import Adviser
from tapisserie_cli.hosting.saves import SaveFile
from tapisserie_cli.hosting.seats import DEFAULT_OPPONENT, shown_names
from tapisserie_env.core.events import Event
from tapisserie_env.core.view import SeatView
from tapisserie_env.options import Options
from tapisserie_env.records import RecordedGame, Seat, load_record, replay_game
from tapisserie_env.text import words
from tapisserie_env.utils.errors import InputError

TOP_MOVES = 3
SEED_BITS = 53  # the most that every JSON reader keeps exactly


class UnsavedMoveError(OSError):
    """A move that could not be saved, and so was taken back."""

    def __str__(self) -> str:
        return f"the move was not played, since it could not be saved: {super().__str__()}"


@dataclass(frozen=True)
class RankedMove:
    """An action, and the probability that a policy gives it."""

    action: int
    probability: float


@dataclass(frozen=True)
class PolicyMove:
    """What a policy played.

    `top` has its likeliest moves and the one that it drew. They would betray its hand, so it is
    empty if a person plays.
    """

    seat: int
    phase: str
    action: int
    top: tuple[RankedMove, ...]


class HostedGame:
    """Make one with `start` or `resume`. Every move is saved before it returns.

    `viewer` is the person whose hand may be on the screen, or None. A lone person always is.
    Where people share the screen, `next_person` names the one whom play is waiting for: call
    `look_away()`, ask for the screen to be passed, then call `hand_over()`.
    """

    def __init__(self, game: RecordedGame, hint_policy: str | None = None) -> None:
        record = game.record()
        self._game, self._seed = game, record.seed
        self._save: SaveFile
        self._events: dict[int | None, list[Event]] = {}  # by viewer, until the next move
        self.options = record.options
        self.seats = record.seats
        self.names = shown_names(self.seats)
        self.people = tuple(number for number, s in enumerate(self.seats) if s.policy is None)
        self.viewer = self.people[0] if len(self.people) == 1 else None
        self.hint_policy = hint_policy or DEFAULT_OPPONENT
        self._hinter: Adviser | None = None
        played_by = defaultdict(list)
        for number, seat in enumerate(self.seats):
            played_by[seat.policy].append(number)
        self._policies = {
            source: Adviser(source, record, seats) for source, seats in played_by.items() if source
        }

    @classmethod
    def start(
        cls,
        options: Options,
        seats: Sequence[Seat],
        *,
        seed: int | None = None,
        folder: Path | None = None,
        hint_policy: str | None = None,
    ) -> "HostedGame":
        """Deal a new game, and save it in a new file in `folder` (default: the user's)."""
        if len(seats) != options.players:
            raise InputError(f"{len(seats)} seats are named for {options.players} players")
        seed = secrets.randbits(SEED_BITS) if seed is None else seed
        hosted = cls(RecordedGame(options, seed, seats), hint_policy)
        hosted._save = SaveFile.create(hosted._game.record(), folder)
        return hosted

    @classmethod
    def resume(cls, path: Path, *, hint_policy: str | None = None) -> "HostedGame":
        """Go on with a saved game. People take the seats of a record that names none."""
        save = SaveFile(path)
        record = load_record(path)
        if not record.seats:
            people = tuple(Seat(name) for name in words.default_names(record.options.players))
            record = replace(record, seats=people)
        try:
            (game,) = deque(replay_game(record), maxlen=1)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        hosted = cls(game, hint_policy)
        hosted._save = save
        return hosted

    @property
    def path(self) -> Path:
        return self._save.path

    @property
    def moves(self) -> int:
        """How many moves were played. A front end can tell a stale request by it."""
        return len(self._game.actions)

    @property
    def over(self) -> bool:
        return self._game.over

    @property
    def to_act(self) -> int | None:
        return self._game.to_act

    @property
    def policy_to_act(self) -> bool:
        return self.to_act is not None and self.to_act not in self.people

    @property
    def next_person(self) -> int | None:
        """The person who is to act but does not have the screen yet."""
        return self.to_act if self.to_act in self.people and self.to_act != self.viewer else None

    def look_away(self) -> None:
        """Hide the hand on a shared screen."""
        if len(self.people) > 1:
            self.viewer = None

    def hand_over(self) -> None:
        """Give the screen to `next_person`."""
        if self.next_person is None:
            raise InputError("nobody is waiting for the screen")
        self.viewer = self.next_person

    def view(self) -> SeatView:
        """The game as `viewer` knows it."""
        return self._game.view(self.viewer)

    def watch(self, seat: int) -> SeatView:
        """The game as a policy knows it, at a table with no person."""
        if self.people:
            raise InputError("hands are secret while a person plays")
        return self._game.view(seat)

    def events(self) -> list[Event]:
        """All that `viewer` has seen happen."""
        if self.viewer not in self._events:
            self._events[self.viewer] = self._game.env.history(self.viewer)
        return list(self._events[self.viewer])

    def describe(self, action: int, language: str) -> str:
        """An action of the seat to act, in words."""
        actor, phase = self.to_act or 0, self._game.phase
        return words.action_text(action, actor, phase, self.options, self.names, language)

    def play(self, action: int) -> None:
        """Play for the person who has the screen. An illegal action changes nothing."""
        self._require_person()
        self._step(action)

    def play_policy(self) -> PolicyMove:
        """Let the policy that is to act make one move."""
        seat = self.to_act
        source = None if seat is None else self.seats[seat].policy
        if seat is None or source is None:
            raise InputError("no policy is to act")
        probabilities = self._policies[source].probabilities(self._game.actions)
        # A stream for each move: a resumed game goes on as it would have without the break.
        stream = np.random.default_rng(self._derived_seed(f"move {self.moves}"))
        action = int(stream.choice(len(probabilities), p=probabilities))
        top = _top(probabilities)
        if action not in (ranked.action for ranked in top):
            top += (RankedMove(action, float(probabilities[action])),)
        move = PolicyMove(seat, self._game.phase, action, () if self.people else top)
        self._step(action)
        return move

    def hint(self) -> tuple[RankedMove, ...]:
        """The top moves of `hint_policy`, from the observation of the person to act."""
        self._require_person()
        if self._hinter is None:
            self._hinter = Adviser(self.hint_policy, self._game.record(), self.people)
        return _top(self._hinter.probabilities(self._game.actions))

    def _require_person(self) -> None:
        if self.over:
            raise InputError("the game is already over")
        if self.to_act != self.viewer:
            raise InputError("it is not your turn")

    def _step(self, action: int) -> None:
        self._game.step(action)
        self._events.clear()
        try:
            self._save.write(self._game.record())
        except (OSError, InputError) as error:
            self._game.take_back()
            if isinstance(error, OSError):
                raise UnsavedMoveError(error.errno, error.strerror, error.filename) from error
            raise

    def _derived_seed(self, purpose: str) -> int:
        """Hashed, since the game's own seed would give away every hand."""
        return int.from_bytes(hashlib.sha256(f"{self._seed} {purpose}".encode()).digest()[:4])


def _top(probabilities: NDArray[np.float64]) -> tuple[RankedMove, ...]:
    best = np.argsort(-probabilities, kind="stable")[:TOP_MOVES]
    return tuple(RankedMove(int(a), float(probabilities[a])) for a in best if probabilities[a] > 0)
