"""One game in progress, for both front ends: who plays, who may look, and its save."""

import hashlib
import secrets
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tapisserie_cli.hosting.advisers import Adviser
from tapisserie_cli.hosting.coach import JUDGE, Advice, Coach
from tapisserie_cli.hosting.explanations import TOP_MOVES, in_teaching_order
from tapisserie_cli.hosting.numbering import BLOWS, is_move
from tapisserie_cli.hosting.phrases import RefusalError, refused_as, say
from tapisserie_cli.hosting.review import Review
from tapisserie_cli.hosting.saves import SaveFile
from tapisserie_cli.hosting.seats import seats_of, shown_names
from tapisserie_env.core.events import Event
from tapisserie_env.core.view import SeatView
from tapisserie_env.options import Options
from tapisserie_env.records import (
    Record,
    RecordedGame,
    Seat,
    load_record,
    on_its_board,
    replay_game,
)
from tapisserie_env.utils.errors import InputError, printable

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

    def __init__(self, game: RecordedGame, record: Record, hint_policy: str | None) -> None:
        self._game, self._seed = game, record.seed
        self.language, self.take_backs = record.language, record.take_backs
        self._save: SaveFile
        self._events: dict[int | None, list[Event]] = {}  # by viewer, until the next move
        self.options, self.task = record.options, record.task
        self.seats = record.seats
        self.names = shown_names(self.seats)
        self.people = tuple(number for number, s in enumerate(self.seats) if s.policy is None)
        self.viewer = self.people[0] if len(self.people) == 1 else None
        self.hint_policy = hint_policy or JUDGE
        self._coach: Coach | None = None
        self._reviews: dict[int, Review] = {}
        self._replaced = Counter[int]()  # by seat, since a person last chose
        self._policies: dict[str, Adviser] = {}  # by source; a finished game needs none

    @classmethod
    def start(
        cls,
        options: Options,
        seats: Sequence[Seat],
        *,
        seed: int | None = None,
        folder: Path | None = None,
        hint_policy: str | None = None,
        language: str | None = None,
        task: str | None = None,
    ) -> "HostedGame":
        """Deal a new game, and save it in a new file in `folder` (default: the user's)."""
        if len(seats) != options.players:
            raise InputError(f"{len(seats)} seats are named for {options.players} players")
        seed = secrets.randbits(SEED_BITS) if seed is None else seed
        game = RecordedGame(on_its_board(Record(options, seed)).options, seed, seats)
        hosted = cls(game, replace(game.record(), language=language, task=task), hint_policy)
        hosted._load_policies()
        hosted._save = SaveFile.create(hosted.record(), folder)
        return hosted

    @classmethod
    def resume(
        cls, path: Path, *, hint_policy: str | None = None, substitute: str | None = None
    ) -> "HostedGame":
        """Go on with a saved game. People take the seats of a record that names none.

        The policy `substitute` takes, for good, the seats of those that cannot be loaded.
        """
        save = SaveFile(path)
        with refused_as("bad_save", name=printable(path.name)):
            record = on_its_board(load_record(path))
            record = replace(record, seats=seats_of(record))
            try:
                (game,) = deque(replay_game(record), maxlen=1)
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
        hosted = cls(game, record, hint_policy)
        hosted._save = save
        if not hosted.over:
            hosted._fill_seats(substitute)
        return hosted

    @property
    def path(self) -> Path:
        return self._save.path

    @property
    def changed_elsewhere(self) -> bool:
        """Whether another program has played in the save, or deleted it."""
        return self._save.changed_elsewhere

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

    @property
    def winner(self) -> int | None:
        return self._game.view(None).winner

    @property
    def can_take_back(self) -> bool:
        return len(self.people) == 1 and self.people[0] in self._game.choosers

    @property
    def last_choice(self) -> int:
        """The number of the move that a take-back would undo, from 1."""
        return self.moves - self._moves_since_choice(self.people[0])

    def record(self) -> Record:
        """It holds the seed, and so every secret."""
        played = replace(self._game.record(), seats=self.seats)
        return replace(played, language=self.language, take_backs=self.take_backs, task=self.task)

    def speak(self, language: str) -> None:
        """Note the language in which the game will resume."""
        if language != self.language:
            self._save.write(replace(self.record(), language=language))
            self.language = language

    def look_away(self) -> None:
        """Hide the hand on a shared screen."""
        if len(self.people) > 1:
            self.viewer = None

    def hand_over(self) -> None:
        """Give the screen to `next_person`."""
        if self.next_person is None:
            raise RefusalError("nobody_waits")
        self.viewer = self.next_person

    def view(self) -> SeatView:
        """The game as `viewer` knows it."""
        return self._game.view(self.viewer)

    def watch(self, seat: int) -> SeatView:
        """The game as a policy knows it, at a table with no person."""
        if self.people:
            raise InputError("hands are secret while a person plays")
        return self._game.view(seat)

    def weigh(self) -> tuple[RankedMove, ...]:
        """The likeliest moves of the policy that is to act, at a table with no person."""
        if self.people:
            raise InputError("a policy's probabilities are secret while a person plays")
        _, policy = self._policy_to_act()
        # An agent may be slow, or fail, so a mere look at the table does not call it.
        return () if policy.is_agent else _top(policy.probabilities(self._game.actions))

    def events(self) -> list[Event]:
        """All that `viewer` has seen happen."""
        if self.viewer not in self._events:
            self._events[self.viewer] = self._game.env.history(self.viewer)
        return list(self._events[self.viewer])

    def blows(self) -> list[Event]:
        """What others have done to `viewer` since that person last had a choice."""
        if self.viewer is None:
            return []
        moves = filter(is_move, reversed(self.events()))
        since = [*islice(moves, self._moves_since_choice(self.viewer))][::-1]
        return [event for event in since if event.other == self.viewer and event.kind in BLOWS]

    def task_label(self, language: str) -> str:
        return say("label.task", language, task=self.task) if self.task else ""

    def replacements(self, language: str) -> list[str]:
        """Who was moved at random since a person last chose, or with no person in the last move."""
        counts = self._replaced.items()
        return [say("label.replaced", language, name=self.names[s], count=n) for s, n in counts]

    def play(self, action: int) -> None:
        """Play for the person who has the screen. An illegal action changes nothing."""
        self._require_person()
        if action not in self._game.legal:
            raise RefusalError("illegal", action=action)
        is_a_choice = len(self._game.legal) > 1
        self._step(action)
        if is_a_choice:
            self._replaced.clear()

    def take_back(self) -> None:
        """Go back to the last choice of a lone person. The save counts how often."""
        if not self.can_take_back:
            raise RefusalError("no_take_back" if len(self.people) == 1 else "shared_take_back")
        self._load_policies()
        moves, record = self.last_choice - 1, self.record()
        self._save.write(
            replace(
                record,
                actions=record.actions[:moves],
                checks=record.checks[: moves + 1],
                finished=False,
                take_backs=self.take_backs + 1,
            )
        )
        self.take_backs += 1
        self._game.rewind(moves)
        self._reviews.clear()
        self._replaced.clear()
        self._events.clear()

    def play_policy(self) -> PolicyMove:
        """Let the policy that is to act make one move."""
        seat, policy = self._policy_to_act()
        probabilities = policy.probabilities(self._game.actions)
        # A stream for each move: a resumed game goes on as it would have without the break.
        stream = np.random.default_rng(self._derived_seed(f"move {self.moves}"))
        action = int(stream.choice(len(probabilities), p=probabilities))
        top = _top(probabilities)
        if action not in (ranked.action for ranked in top):
            top += (RankedMove(action, float(probabilities[action])),)
        move = PolicyMove(seat, self._game.phase, action, () if self.people else top)
        self._step(action)
        if not self.people:
            self._replaced.clear()
        if policy.was_replaced:
            self._replaced[seat] += 1
        return move

    def hint(self) -> tuple[Advice, ...]:
        """Every legal move, the best first, from the observation of the person to act."""
        self._require_person()
        if self._coach is None:
            self._coach = Coach(self.hint_policy, self.record(), self.people)
        return in_teaching_order(self._coach.advise(self._game.actions), self.view())

    def review(self, seat: int) -> Review:
        """It shows what that seat held, so it waits for the end."""
        if not self.over:
            raise RefusalError("unfinished")
        if seat not in self._reviews:
            self._reviews[seat] = Review(self.record(), seat)
        return self._reviews[seat]

    def _load_policies(self) -> None:
        for seat in self.seats:
            self._load(seat.policy)

    def _load(self, source: str | None) -> None:
        if source and source not in self._policies:
            played = [number for number, seat in enumerate(self.seats) if seat.policy == source]
            self._policies[source] = Adviser(source, self.record(), played)

    def _fill_seats(self, substitute: str | None) -> None:
        absent = set()
        for seat in self.seats:
            try:
                self._load(seat.policy)
            except RefusalError as error:
                if substitute is None:
                    raise RefusalError("absent_policy", error.detail, **error.blanks) from None
                absent.add(seat.policy)
        if absent:
            self.seats = tuple(
                Seat(seat.name, substitute) if seat.policy in absent else seat
                for seat in self.seats
            )
            self._policies.clear()  # the substitute may play another seat already
            self._load_policies()
            self._save.write(self.record())
        elif substitute is not None:
            raise RefusalError("resumed_seats")

    def _policy_to_act(self) -> tuple[int, Adviser]:
        seat = self.to_act
        source = None if seat is None else self.seats[seat].policy
        if seat is None or source is None:
            raise RefusalError("no_policy")
        return seat, self._policies[source]

    def _require_person(self) -> None:
        if self.over:
            raise RefusalError("over")
        if self.next_person is not None:
            raise RefusalError("hand_over", name=self.names[self.next_person])
        if self.to_act != self.viewer:
            raise RefusalError("not_your_turn")

    def _moves_since_choice(self, seat: int) -> int:
        later = takewhile(lambda chooser: chooser != seat, reversed(self._game.choosers))
        return sum(1 for _ in later)

    def _step(self, action: int) -> None:
        self._game.step(action)
        self._events.clear()
        try:
            self._save.write(self.record())
        except (OSError, InputError) as error:
            self._game.rewind(self.moves - 1)
            if isinstance(error, OSError):
                raise UnsavedMoveError(error.errno, error.strerror, error.filename) from error
            raise

    def _derived_seed(self, purpose: str) -> int:
        """Hashed, since the game's own seed would give away every hand."""
        return int.from_bytes(hashlib.sha256(f"{self._seed} {purpose}".encode()).digest()[:4])


def _top(probabilities: NDArray[np.float64]) -> tuple[RankedMove, ...]:
    best = np.argsort(-probabilities, kind="stable")[:TOP_MOVES]
    return tuple(RankedMove(int(a), float(probabilities[a])) for a in best if probabilities[a] > 0)
