"""One arena game: who sat where, what each seat did, and the moves that replay it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.games import Games
from tapisserie_env.envs.policy_adapter import Moves
from tapisserie_env.jit.decorators import entry
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.log import KIND, OTHER, SEAT
from tapisserie_env.kernel.play import play
from tapisserie_env.kernel.state import LOG_LENGTH, NOBODY, Happening, game_at, rules_at
from tapisserie_env.options import Options
from tapisserie_env.records import Record, RecordedGame, Seat

_PAGE, _BLANK = 64, -1  # the moves of each game that are noted at once


class SeatResult(NamedTuple):
    """What one seat did in a game."""

    policy: str
    asks: int
    hits: int
    draws: int
    lays: int
    dogs: int  #: place cards sent back to the table
    two_dogs: int  #: pawns sent elsewhere
    crows: int


_COUNTED = (  # the events behind each of those counts
    [Happening.HIT, Happening.MISS],
    *([Happening.HIT], [Happening.DRAW], [Happening.LAY]),
    *([Happening.DOG], [Happening.SEND], [Happening.CROW]),
)
ATTACKS = {
    "asks": [Happening.HIT, Happening.MISS],
    "crows": [Happening.CROW],
    "dogs": [Happening.DOG],
    "sends": [Happening.SEND],
}


@dataclass(frozen=True)
class GameResult:
    """One game of a match. `seat` is the measured policy's. A truncated game has no winner."""

    seed: int
    seat: int
    winner: int | None
    turns: int
    seats: tuple[SeatResult, ...]
    actions: tuple[int, ...] = field(repr=False)
    options: Options = field(repr=False)
    replaced: tuple[int, ...] = ()  #: by seat: its illegal moves, for which another was played
    luck: float | None = None  #: that of `seat`, if the match had a judge

    def row(self) -> dict[str, Any]:
        """The result as flat columns, for a CSV file or a data frame."""
        game = {"seed": self.seed, "seat": self.seat, "won": int(self.winner == self.seat)}
        by_seat = {
            f"{name}_{seat}": value
            for seat, result in enumerate(self.seats)
            for name, value in result._asdict().items()
        }
        hidden = {"truncated": int(self.winner is None), "replaced": sum(self.replaced)}
        judged = {} if self.luck is None else {"luck": self.luck}
        return game | {"winner": self.winner, "turns": self.turns} | by_seat | hidden | judged

    def record(self) -> Record:
        """The game as a record, which can be saved and replayed."""
        seats = [Seat(f"player_{seat}", each.policy) for seat, each in enumerate(self.seats)]
        game = RecordedGame(self.options, self.seed, seats)
        for action in self.actions:
            game.step(action)
        return game.record()


class Scoresheet:
    """Notes the moves of games as they are played, and later replays them to count events."""

    def __init__(self, games: Games) -> None:
        """The games are seeded, and not yet dealt."""
        self._games, self._seeded = games, games.select(games.rows)
        self._moves: list[tuple[NDArray[np.int32], NDArray[np.int16]]] = []

    def blank_page(self, rows: Integers) -> Moves:
        return np.full((len(rows), _PAGE), _BLANK, np.int16)

    def note(self, rows: Integers, moves: NDArray[Any]) -> None:
        """`moves` has a row for each game, which may end in blanks."""
        is_move = moves != _BLANK
        each = rows.astype(np.int32).repeat(is_move.sum(axis=1))
        self._moves.append((each, moves[is_move].astype(np.int16)))

    def results(
        self,
        ended: Integers,
        first_seed: int,
        seats: Integers,
        names: NDArray[Any],
        replaced: Integers,
    ) -> list[GameResult]:
        """Of the `ended` games. `names` and `replaced` are by game and seat."""
        games, (actions, starts, between) = self._games, self._replayed(ended)
        events = between.sum(axis=2)
        counts = np.stack([events[..., kinds].sum(axis=-1) for kinds in _COUNTED], axis=-1)
        winners, turns = games.winners(games.rows).tolist(), games.turns(games.rows).tolist()
        return [
            GameResult(
                seed=first_seed + row,
                seat=own,
                winner=None if winners[row] == NOBODY else winners[row],
                turns=turns[row],
                seats=tuple(
                    SeatResult(names[row, seat], *numbers)
                    for seat, numbers in enumerate(counts[row].tolist())
                ),
                actions=tuple(actions[starts[row] : starts[row + 1]].tolist()),
                options=games.options_of(row),
                replaced=tuple(replaced[row].tolist()),
            )
            for row, own in zip(ended.tolist(), seats[ended].tolist(), strict=True)
        ]

    def attacks(self, ended: Integers) -> Integers:
        """[kind, game, seat, other seat]. A crow that robs its own pawn attacks nobody."""
        players, between = self._games.options.players, self._replayed(ended)[2]
        on_others = between[:, :, :players] * ~np.eye(players, dtype=np.bool_)[..., None]
        return np.stack([on_others[..., kinds].sum(axis=-1) for kinds in ATTACKS.values()])

    def _replayed(self, ended: Integers) -> tuple[Moves, Integers, Integers]:
        """All moves, where each game's start, and events by [game, seat, other or nobody, kind]."""
        games, players = self._games, self._games.options.players
        rows, actions = map(np.concatenate, zip(*self._moves, strict=True))
        actions = actions[rows.argsort(kind="stable")]
        starts = np.r_[0, np.bincount(rows, minlength=len(games)).cumsum()]
        events = np.zeros((len(games), players, players + 1, len(Happening) + 1), np.int64)
        again = self._seeded.copy()
        again.deal(ended)
        _count_events(again.rules_array, again.data, ended, starts, actions, events)
        return actions, starts, events


@entry
def _count_events(
    rules_array: Bytes,
    games: Bytes,
    rows: Integers,
    starts: Integers,
    actions: Moves,
    events: Integers,
) -> None:
    """After each move, since a game's log keeps only its latest events."""
    for row in rows:
        game, counted = game_at(games, row), 0
        for action in actions[starts[row] : starts[row + 1]]:
            play(rules_at(rules_array, 0), game, np.int64(action).item())
            for number in range(counted, game.logged):
                event = game.log[number % LOG_LENGTH]
                events[row, event[SEAT], event[OTHER], event[KIND]] += 1
            counted = game.logged
