"""What the command line lets the page choose from. The page itself never names a file."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from tapisserie_cli.hosting.ladder import LENGTHS
from tapisserie_cli.hosting.phrases import RefusalError, say
from tapisserie_cli.hosting.seats import ALIASES, PERSON, make_seats, policy_labels, policy_source
from tapisserie_cli.web.guard import checked, complaint
from tapisserie_env.options import (
    FILE_OPTIONS,
    MAZE_OPTIONS,
    OPTIONS,
    Options,
    make_options,
    read_piece,
)
from tapisserie_env.records import MAX_NAME, Seat
from tapisserie_env.text import words
from tapisserie_env.utils.errors import InputError, unknown_key
from tapisserie_policies.levels import LEVELS

PAGE_OPTIONS = tuple(
    name for name in OPTIONS if name not in ("players", *FILE_OPTIONS, *MAZE_OPTIONS)
)
SHORT_DUEL = {"players": 2, **LENGTHS["short"]}


@dataclass(frozen=True)
class Offer:
    """`game` holds the game flags that were given; `policies` are extra names or files."""

    game: Mapping[str, Any] = field(default_factory=dict)
    policies: Sequence[str] = ()
    task: str | None = None

    def __post_init__(self) -> None:
        _ = self.fingerprint  # a wrong flag stops the command, not the first game

    def options(self) -> Options:
        return make_options(**(SHORT_DUEL | dict(self.game)))

    @cached_property
    def fingerprint(self) -> str:
        """It tells an open page that the server came back with other flags."""
        facts = self.options().to_json(), sorted(self.game), list(self.policies), self.task
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]

    def form(self, language: str) -> dict[str, Any]:
        """The set-up form's choices, and the values that it starts with."""
        game, faults = SHORT_DUEL | dict(self.game), {}
        for name in self._files():
            try:
                game[name] = self._piece(name)
            except RefusalError as error:  # it was edited since: the rest of the page still serves
                game[name], faults[name] = None, complaint(error, language)
        options = make_options(**game)
        values = {name: getattr(options, name) for name in PAGE_OPTIONS}
        labels = policy_labels(map(policy_source, self.policies), language)
        return {
            "offer": self.fingerprint,
            "task": self.task and say("label.task", language, task=self.task),
            "players": options.players,
            "options": values | {"hand_size": self.game.get("hand_size")},
            "switches": _switches(language),
            "short_game": LENGTHS["short"]["episodes"],
            "lengths": LENGTHS,
            "length_is_given": any(name in self.game for name in PAGE_OPTIONS),
            "places": [options.deck.place(e, language) for e in range(len(options.deck.wordings))],
            "levels": list(ALIASES),
            "ladder": list(LEVELS),
            "policies": dict(zip(self._extras(), labels, strict=True)),
            "files": self._files(),
            "faults": faults,
            "board_size": [options.board.rows, options.board.columns],
            "champion_fits": True,  # on any board; a client may still read it
            "longest_name": MAX_NAME,
        }

    def read(self, body: object, language: str) -> tuple[Options, tuple[Seat, ...]]:
        """The game that a filled form asks for."""
        form = checked(body, seats=list, options=dict, files=list)
        for name in form["options"].keys() - set(PAGE_OPTIONS):
            raise unknown_key(name, PAGE_OPTIONS, what="option")
        if any(name not in self._files() for name in form["files"]):
            raise InputError("only a board or a deck named on the command line can be used")
        files = {name: self._piece(name) for name in form["files"]}
        mazes = {name: self.game[name] for name in MAZE_OPTIONS if name in self.game}
        options = make_options(players=len(form["seats"]), **form["options"], **files, **mazes)
        return options, make_seats([self._player(s) for s in form["seats"]], language)

    def policy(self, player: str) -> str:
        """What a seat stores for one of the form's policies."""
        return policy_source(self._named(player, people={}))

    def _files(self) -> list[str]:
        return [name for name in FILE_OPTIONS if name in self.game]

    def _piece(self, name: str) -> Any:
        """The board or the deck as its file is now. The page is not told the file's folder."""
        given = self.game[name]
        try:
            return read_piece(name, given)
        except InputError as error:
            file = Path(str(given)).name
            raise RefusalError(
                "bad_file", str(error).replace(str(given), file), name=file
            ) from None

    def _extras(self) -> dict[str, str]:
        return {f"extra-{number}": policy for number, policy in enumerate(self.policies)}

    def _player(self, value: object) -> str:
        seat = checked(value, player=str, name=str)
        return self._named(seat["player"], {PERSON: f"{PERSON}:{seat['name']}"})

    def _named(self, player: str, people: Mapping[str, str]) -> str:
        players = {**people, **ALIASES, **{level: level for level in LEVELS}, **self._extras()}
        if player not in players:
            raise unknown_key(player, players, what="player")
        return players[player]


def _switches(language: str) -> list[dict[str, Any]]:
    """A checkbox for each option with two values. It is off at the default."""
    return [
        {
            "name": name,
            "label": words.say(f"option.{name}", language),
            "off": option.default,
            "on": next(value for value in option.values if value != option.default),
        }
        for name, option in OPTIONS.items()
        if option.is_choice and len(option.values) == 2
    ]
