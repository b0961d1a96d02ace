"""The `memory` of a position: what each seat knows, and the latest events."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tapisserie_env.core.bit_sets import bit_set, card_list, count_list, tally
from tapisserie_env.core.events import VALUE_NAME, logged_since
from tapisserie_env.core.games import Games
from tapisserie_env.core.position_lists import number_list, ranged_list, sized_list
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES, tally_of
from tapisserie_env.kernel.log import NO_VALUE, names_a_square
from tapisserie_env.kernel.memory import MAX_CLUE
from tapisserie_env.kernel.state import FACES, HELD, LOG_LENGTH, NOBODY, PILE, Happening
from tapisserie_env.utils.arguments import one_of, whole_number
from tapisserie_env.utils.errors import InputError, quoted

_KEYS = ("may_hold", "at_least", "at_most", "clues", "logged", "acted_at", "events")
_KINDS = [kind.name.lower() for kind in Happening]
_MAX_LOGGED = 2**60


def write_memory(games: Games, row: int) -> dict[str, Any]:
    game, seats = games.records[row], range(games.options.players)
    latest = logged_since(games, max(0, int(game["logged"]) - LOG_LENGTH), row)
    return {
        "may_hold": [
            [card_list(game["may_hold"][observer, holder]) for holder in (*seats, PILE)]
            for observer in seats
        ],
        **{
            name: [[count_list(game[name][observer, seat]) for seat in seats] for observer in seats]
            for name in ("at_least", "at_most")
        },
        "clues": game["clues"][: len(seats), :CARDS].tolist(),
        "logged": int(game["logged"]),
        "acted_at": game["acted_at"][: len(seats)].tolist(),
        "events": [
            [
                Happening(kind).name.lower(),
                seat,
                other,
                value % 256 if names_a_square(kind) else value,
            ]
            for kind, seat, other, value in latest
        ],
    }


def read_memory(draft: Games, memory: object) -> None:
    """Fill the memory of a one-game draft whose cards are in place. It must be true of them."""
    if not isinstance(memory, Mapping) or set(memory) != set(_KEYS):
        raise InputError(f"memory must be left out, or have the keys {', '.join(_KEYS)}")
    game, players = draft.records[0], draft.options.players
    for name in ("may_hold", "at_least", "at_most", "clues"):
        sized_list(memory[name], f"memory.{name}", players)
    for observer in range(players):
        _read_holders(game, observer, memory["may_hold"][observer], players)
        _read_counts(game, observer, memory, players)
        clues = ranged_list(memory["clues"][observer], "memory.clues", CARDS, HELD, MAX_CLUE)
        game["clues"][observer, :CARDS] = clues
    _read_log(draft, memory)


def _untrue(observer: int, what: str) -> InputError:
    return InputError(
        f"the memory of seat {observer} disagrees with the cards on {what}; "
        "leave memory out of a position whose cards were changed"
    )


def _read_holders(game: Any, observer: int, written: object, players: int) -> None:
    own = int(game["cards"][observer])
    lists = sized_list(written, f"memory.may_hold[{observer}]", players + 1)
    for holder, listed in zip((*range(players), PILE), lists, strict=True):
        possible = bit_set(number_list(listed, f"memory.may_hold[{observer}]", CARDS))
        allowed = own if holder == observer else int(game["open"]) & ~own
        if wrong := card_list(int(game["cards"][holder]) & ~possible | possible & ~allowed):
            raise _untrue(observer, f"card {wrong[0]}")
        game["may_hold"][observer, holder] = possible


def _read_counts(game: Any, observer: int, memory: Mapping[str, Any], players: int) -> None:
    for seat in range(players):
        lows, highs = (
            ranged_list(
                sized_list(memory[name][observer], f"memory.{name}[{observer}]", players)[seat],
                f"memory.{name}[{observer}][{seat}]",
                EPISODES,
                0,
                EPISODE_SIZE,
            )
            for name in ("at_least", "at_most")
        )
        for episode, count in enumerate(count_list(tally_of(int(game["cards"][seat])))):
            if not lows[episode] <= count <= highs[episode]:
                raise _untrue(observer, f"seat {seat}'s count in episode {episode}")
        game["at_least"][observer, seat] = tally(lows)
        game["at_most"][observer, seat] = tally(highs)


def _read_log(draft: Games, memory: Mapping[str, Any]) -> None:
    game, players = draft.records[0], draft.options.players
    logged = game["logged"] = whole_number(memory["logged"], "memory.logged", 0, _MAX_LOGGED)
    game["acted_at"][:players] = ranged_list(
        memory["acted_at"], "memory.acted_at", players, 0, logged
    )
    limits = {
        "die": (1, FACES),
        "square": (0, draft.options.board.size - 1),
        "card": (0, CARDS - 1),
        "episode": (0, EPISODES - 1),
        "nothing": (NO_VALUE, NO_VALUE),
    }
    events = sized_list(memory["events"], "memory.events", min(logged, LOG_LENGTH))
    for number, event in enumerate(events, start=logged - len(events)):
        word, seat, other, value = sized_list(event, "each of memory.events", 4)
        kind = Happening[one_of(word, "an event's kind", _KINDS).upper()]
        entry = (
            kind,
            whole_number(seat, f"the seat of event {quoted(word)}", 0, players - 1),
            whole_number(other, f"the other seat of event {quoted(word)}", NOBODY, players - 1),
            whole_number(
                value,
                f"the value of event {quoted(word)}",
                *limits[VALUE_NAME.get(kind, "nothing")],
            ),
        )
        game["log"][number % LOG_LENGTH] = np.array(entry).astype(np.int8)
