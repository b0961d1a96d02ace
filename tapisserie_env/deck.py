"""The words on the cards. They are shown to people and change nothing in play."""

import os
import re
import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.utils.errors import InputError, is_control, printable, quoted, unknown_key
from tapisserie_env.utils.files import plain_lines, read_text
from tapisserie_env.utils.parsing import fold_keys, parse_versioned_toml

__all__ = ["LANGUAGES", "Deck", "load_deck", "parse_deck"]

LANGUAGES = ("en", "fr")
DECK_FORMAT = 1
MAX_DECK_BYTES = 256 * 1024
MAX_LENGTHS = {"place": 24, "title": 60, "cards": 40, "anecdote": 600}  # in characters


class Wording(NamedTuple):
    """One episode in one language."""

    place: str
    title: str
    cards: tuple[str, ...]
    anecdote: str


@dataclass(frozen=True, repr=False)
class Deck:
    """The names and stories of 11 episodes of 5 cards. Get one from `load_deck` or `parse_deck`."""

    wordings: tuple[tuple[Wording, ...], ...]  # by episode, then in the order of LANGUAGES

    def place(self, episode: int, language: str = "en") -> str:
        """The name on the episode's place card."""
        return self._wording(episode, language).place

    def title(self, episode: int, language: str = "en") -> str:
        """What happens in the episode, in a few words."""
        return self._wording(episode, language).title

    def anecdote(self, episode: int, language: str = "en") -> str:
        """The story on the episode's zoom card; empty if the deck gives none."""
        return self._wording(episode, language).anecdote

    def card(self, card: int, language: str = "en") -> str:
        """The name of a card; card `5 * e + i` is card `i` of episode `e`."""
        if not 0 <= card < EPISODES * EPISODE_SIZE:
            raise InputError(f"card must be 0 to {EPISODES * EPISODE_SIZE - 1}, not {card}")
        episode, index = divmod(card, EPISODE_SIZE)
        return self._wording(episode, language).cards[index]

    @cached_property
    def text(self) -> str:
        """The deck as a clean file, which `parse_deck` reads back to an equal deck."""
        import json  # With no control characters, a JSON string or list is valid TOML.

        lines = [f"format = {DECK_FORMAT}"]
        for wordings in self.wordings:
            lines += ["", "[[episode]]"]
            lines += [
                f"{language}.{field} = {json.dumps(value, ensure_ascii=False)}"
                for language, wording in zip(LANGUAGES, wordings, strict=True)
                for field, value in wording._asdict().items()
            ]
        return "\n".join([*lines, ""])

    def __repr__(self) -> str:
        return f"<Deck from {self.place(0)} to {self.place(EPISODES - 1)}>"

    def _wording(self, episode: int, language: str) -> Wording:
        if language not in LANGUAGES:
            raise unknown_key(language, LANGUAGES, what="language")
        if not 0 <= episode < EPISODES:
            raise InputError(f"episode must be 0 to {EPISODES - 1}, not {episode}")
        return self.wordings[episode][LANGUAGES.index(language)]


def parse_deck(text: str, source: str = "<deck>") -> Deck:
    """Read a deck from TOML. An InputError gives the source, the episode and the cause."""
    source = printable(source)
    if len(text) > MAX_DECK_BYTES:
        raise InputError(f"{source} is too large: the limit is {MAX_DECK_BYTES:,} bytes")
    document = parse_versioned_toml(text, newest=DECK_FORMAT, source=source)
    try:
        episodes = _episode_sections(document)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    wordings = []
    for episode, section in enumerate(episodes):
        try:
            wordings.append(_read_episode(section))
        except InputError as error:
            raise InputError(f"{source}, {_locate(episode, text)}: {error}") from None
    return Deck(tuple(wordings))


def load_deck(path: str | os.PathLike[str] | None = None) -> Deck:
    """Read a deck file, or with no path the built-in deck."""
    if path is None:
        return _built_in_deck()
    return parse_deck(read_text(path, what="deck", max_bytes=MAX_DECK_BYTES), os.fspath(path))


@cache
def _built_in_deck() -> Deck:
    return load_deck(Path(__file__).parent / "data" / "deck.toml")


def _episode_sections(document: dict[str, Any]) -> list[Any]:
    episodes = fold_keys(document, ("format", "episode"), what="key").get("episode", [])
    count = len(episodes) if isinstance(episodes, list) else 0
    if count != EPISODES:
        raise InputError(f"a deck has {EPISODES} [[episode]] tables, and this one has {count}")
    return list(episodes)


def _locate(episode: int, text: str) -> str:
    """Name an episode, with the line of its header: tomllib keeps no line numbers."""
    headers = [
        number
        for number, line in enumerate(plain_lines(text).split("\n"), 1)
        if re.match(r"(?i)\s*\[\[\s*episode\s*\]\]", line)
    ]
    if len(headers) != EPISODES:
        return f"episode {episode}"
    return f"line {headers[episode]}, episode {episode}"


def _read_episode(section: object) -> tuple[Wording, ...]:
    given = {
        language: _read_fields(fields, language)
        for language, fields in fold_keys(section, LANGUAGES, what="language").items()
    }
    in_any_language = {field: value for each in given.values() for field, value in each.items()}
    for field in ("place", "cards"):
        if field not in in_any_language:
            raise InputError(f"it has no {field}: give en.{field} or fr.{field}")
    merged = [in_any_language | given.get(language, {}) for language in LANGUAGES]
    return tuple(Wording(**{"title": each["place"], "anecdote": ""} | each) for each in merged)


def _read_fields(section: object, language: str) -> dict[str, Any]:
    """What one language gives for an episode. An empty field counts as left out."""
    fields: dict[str, Any] = {}
    for field, value in fold_keys(section, MAX_LENGTHS, what=f"{language} field").items():
        read = _read_cards if field == "cards" else _read_words
        if words := read(value, f"{language}.{field}", MAX_LENGTHS[field]):
            fields[field] = words
    return fields


def _read_cards(value: object, key: str, limit: int) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise InputError(f"{key} must be a list of names in brackets, not {quoted(value)}")
    if len(value) not in (0, EPISODE_SIZE):
        raise InputError(f"{key} must have {EPISODE_SIZE} names, not {len(value)}")
    names = tuple(_read_words(name, key, limit) for name in value)
    if not any(names):
        return ()
    if not all(names):
        raise InputError(f"{key} has an empty name")
    for index, name in enumerate(names):
        if name.casefold() in map(str.casefold, names[:index]):
            raise InputError(f"{key} has {quoted(name)} twice")
    return names


def _read_words(value: object, key: str, limit: int) -> str:
    if not isinstance(value, str):
        raise InputError(f"{key} must be text in quotes, not {quoted(value)}")
    if key.endswith("anecdote"):  # The one field that is long enough to be wrapped over lines.
        value = value.replace("\n", " ").replace("\t", " ")
    # No-break spaces stay as they are: French puts one before "!".
    words = unicodedata.normalize("NFC", " ".join(filter(None, value.split(" "))))
    if not words.isprintable() and (control := next(filter(is_control, words), None)):
        raise InputError(f"{key} holds the control character U+{ord(control):04X}: remove it")
    words = words.strip()
    if len(words) > limit:
        raise InputError(
            f"{key}: {quoted(words)} has {len(words)} characters; the limit is {limit}"
        )
    return words
