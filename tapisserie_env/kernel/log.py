"""The log of events, and what a seat may read of it."""

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.kernel.state import LOG_LENGTH, Game, Happening

KIND, SEAT, OTHER, VALUE = range(4)
NO_VALUE = -1


@compiled
def log(game: Game, kind: Happening, seat: int, other: int, value: int) -> None:
    """Note an event. Its value is a roll, square, card or episode, as its kind implies."""
    slot = game.logged % LOG_LENGTH
    game.log[slot, KIND] = kind.value
    game.log[slot, SEAT] = seat
    game.log[slot, OTHER] = other
    game.log[slot, VALUE] = value
    game.logged += 1


@compiled
def names_a_square(kind: int) -> bool:
    return kind in (Happening.MOVE.value, Happening.JUMP.value, Happening.SEND.value)


@compiled
def value_seen(kind: int, seat: int, other: int, value: int, observer: int) -> int:
    """An event's value as `observer` saw it. Python calls this too."""
    if kind == Happening.DRAW.value and observer != seat:
        return NO_VALUE
    if kind == Happening.CROW.value and observer != other:
        return NO_VALUE
    return value & 0xFF if names_a_square(kind) else value  # squares fill all eight bits
