"""Where pawns went, from a game's events."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tapisserie_env.core.events import Event
from tapisserie_env.core.view import SeatView
from tapisserie_env.options import Options


class Walk(NamedTuple):
    """`die` is None for a leap, by the lion or the two dogs."""

    pawn: int
    start: int
    end: int
    die: int | None

    def path(self, options: Options) -> tuple[int, ...]:
        if self.die is None:
            return self.start, self.end
        return options.board.path(self.start, self.end, self.die, options.exact_roll)


def walks(options: Options, events: Sequence[Event]) -> Iterator[Walk | None]:
    """For each event, the walk that it made, if any."""
    positions, die = [options.board.start] * options.players, None
    for event in events:
        die = event.die or die
        if event.square is None:
            yield None
            continue
        pawn = event.seat if event.other is None else event.other
        start, positions[pawn] = positions[pawn], event.square
        yield Walk(pawn, start, event.square, die if event.kind == "move" else None)


def last_path(options: Options, events: Sequence[Event]) -> tuple[int, ...]:
    last = deque(filter(None, walks(options, events)), maxlen=1)
    return last[0].path(options) if last else ()


def path_to(view: SeatView, square: int) -> tuple[int, ...]:
    """The way that a pawn would take if the seat to act chose this square."""
    pawn = view.to_act if view.target is None else view.target
    die = view.die if view.phase == "move" else None
    return Walk(pawn, view.positions[pawn], square, die).path(view.options)
