"""Writing what a seat may know. Every byte of the row is written, so it need not be clean."""

from numba import int8

from tapisserie_env.jit.decorators import inlined
from tapisserie_env.jit.intrinsics import copy_to_end, count, on_stack
from tapisserie_env.jit.structs import Bytes, dtype_of
from tapisserie_env.jit.vectors import copier, unpacker
from tapisserie_env.kernel.cards import CARDS, write_cards, write_episodes, write_tally
from tapisserie_env.kernel.log import KIND, NO_VALUE, OTHER, SEAT, VALUE, names_a_square, value_seen
from tapisserie_env.kernel.observation_layout import (
    SHOWN_RULES_AT,
    SQUARE_BASE,
    MemorylessObservation,
    Observation,
    memoryless_at,
    observation_at,
    open_table_at,
    own_view_at,
    state_at,
)
from tapisserie_env.kernel.queries import seat_after
from tapisserie_env.kernel.state import (
    LOG_LENGTH,
    MAX_SQUARES,
    NOBODY,
    OPPONENTS,
    PILE,
    PLAN_FIELDS,
    PLAN_HEAD,
    SEATS,
    SHOWN_RULES,
    Game,
    Phase,
    Rules,
)

_write_phases = unpacker(len(Phase), stride=1, mask=1)
_write_seats = unpacker(SEATS, stride=1, mask=1)
_SHOWN_RULES = SHOWN_RULES.itemsize
_copy_clues = copier(CARDS)
_LONGEST = max(dtype_of(each).itemsize for each in (Observation, MemorylessObservation))
seen_buffer = on_stack(int8, _LONGEST + PLAN_HEAD + PLAN_FIELDS * MAX_SQUARES)


@inlined
def observe(rules: Rules, game: Game, seat: int, memory: bool, out: Bytes, row: int) -> None:
    write_open_table(rules, game, seat, out, row)
    write_cards(game.cards[seat], own_view_at(out, row).hand, 0)
    if memory:
        _write_memory(rules, game, seat, observation_at(out, row))
    else:
        _write_events(rules, game, seat, memoryless_at(out, row))
    _write_plan(rules, game, out, row)


@inlined
def reveal(rules: Rules, game: Game, out: Bytes, row: int) -> None:
    """The full view, for a privileged critic."""
    write_open_table(rules, game, 0, out, row)
    state = state_at(out, row)
    for seat in range(SEATS):
        write_cards(game.cards[seat], state.hands[seat], 0)
    write_cards(game.cards[PILE], state.pile, 0)
    _write_plan(rules, game, out, row)


@inlined
def _write_plan(rules: Rules, game: Game, out: Bytes, row: int) -> None:
    if rules.plan_bytes:
        copy_to_end(game.plan, out[row], rules.plan_bytes)
    elif rules.own_plan_bytes:
        copy_to_end(rules.own_plan, out[row], rules.own_plan_bytes)


@inlined
def _absolute(rules: Rules, observer: int, relative: int) -> int:
    """Seats that the table lacks stay where they are, and hold zeros."""
    return seat_after(rules, observer, relative) if relative < rules.players else relative


@inlined
def _relative(rules: Rules, observer: int, seat: int) -> int:
    return NOBODY if seat == NOBODY else seat_after(rules, seat, rules.players - observer)


@inlined
def _one_seat(rules: Rules, observer: int, seat: int) -> int:
    """A set that holds the seat's relative place, and is empty for NOBODY."""
    return 1 << _relative(rules, observer, seat) + 1 >> 1


@inlined
def write_open_table(rules: Rules, game: Game, observer: int, rows: Bytes, row: int) -> None:
    for index in range(_SHOWN_RULES):
        rows[row, SHOWN_RULES_AT + index] = rules.shown[index]
    out = open_table_at(rows, row)
    _write_phases(1 << game.phase, out.phase, 0)
    out.die = game.die
    out.pile_size = count(game.cards[PILE])
    _write_seats((1 << rules.players) - 1, out.seated, 0)
    _write_seats(_one_seat(rules, observer, game.to_act), out.to_act, 0)
    _write_seats(_one_seat(rules, observer, game.target), out.target, 0)
    _write_seats(_one_seat(rules, observer, game.leader), out.leader, 0)
    write_episodes(game.open, out.open, 0)
    for relative in range(SEATS):
        seat = _absolute(rules, observer, relative)
        out.skips[relative] = game.skips[seat]
        out.hand_size[relative] = count(game.cards[seat])
        out.square[relative, 0] = game.square[seat] // SQUARE_BASE
        out.square[relative, 1] = game.square[seat] % SQUARE_BASE
        write_episodes(game.places[seat], out.places[relative], 0)
        write_episodes(game.taken[seat], out.taken[relative], 0)
        write_episodes(game.laid[seat], out.laid[relative], 0)


@inlined
def _write_memory(rules: Rules, game: Game, observer: int, out: Observation) -> None:
    write_cards(game.may_hold[observer, PILE], out.may_be_in_pile, 0)
    for opponent in range(OPPONENTS):
        seat = _absolute(rules, observer, opponent + 1)
        write_cards(game.may_hold[observer, seat], out.may_hold[opponent], 0)
        write_tally(game.at_least[observer, seat], out.at_least[opponent], 0)
        write_tally(game.at_most[observer, seat], out.at_most[opponent], 0)
        _copy_clues(game.clues[seat], out.clues[opponent])


@inlined
def _write_events(rules: Rules, game: Game, observer: int, out: MemorylessObservation) -> None:
    first = max(game.acted_at[observer], game.logged - LOG_LENGTH)
    out.events_lost = first > game.acted_at[observer]
    for index in range(LOG_LENGTH):
        out.event_kind[index] = out.event_seat[index] = out.event_other[index] = 0
        out.event_value[index] = out.event_square[index, 0] = out.event_square[index, 1] = 0
    for index in range(game.logged - first):
        event = game.log[(first + index) % LOG_LENGTH]
        value = value_seen(event[KIND], event[SEAT], event[OTHER], event[VALUE], observer)
        out.event_kind[index] = event[KIND]
        out.event_seat[index] = _relative(rules, observer, event[SEAT])
        out.event_other[index] = _relative(rules, observer, event[OTHER])
        if names_a_square(event[KIND]):
            out.event_square[index, 0] = value // SQUARE_BASE
            out.event_square[index, 1] = value % SQUARE_BASE
            value = NO_VALUE
        out.event_value[index] = value
