"""Which events of a log are moves, so that a log can show the numbers that a review names."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

from tapisserie_env.core.events import Event

BLOWS = ("hit", "crow", "dog", "send")
_MOVES = (*BLOWS, "move", "jump", "miss", "pick")  # each move logs exactly one of these


def is_move(event: Event) -> bool:
    return event.kind in _MOVES and event.other != event.seat  # the crow as a trap is none


def moves_played(events: Iterable[Event]) -> Iterator[int]:
    """For each event, how many moves there were up to and including it."""
    return accumulate(int(is_move(event)) for event in events)
