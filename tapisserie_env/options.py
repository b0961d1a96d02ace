"""The options of a game, and the settings that say how a view presents it."""

import dataclasses
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from tapisserie_env.board.labyrinth import Board, load_board, parse_stored_board
from tapisserie_env.deck import Deck, load_deck, parse_deck
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.state import SEATS
from tapisserie_env.utils.arguments import flag, one_of, whole_number
from tapisserie_env.utils.errors import InputError, quoted, unknown_key

PRINTED_HAND_SIZE = 7
MAX_TURNS = 10**9

Piece = TypeVar("Piece", Board, Deck)


class UnknownOptionError(InputError, TypeError):
    """Also Python's own error for a wrong keyword, in its words: TorchRL probes envs for that."""


@dataclass(frozen=True)
class Options:
    """The rules in force, checked and resolved. Build one with `make_options`."""

    players: int
    episodes: tuple[int, ...]
    episodes_to_win: int | None
    hand_size: int
    board: Board
    deck: Deck
    exact_roll: bool
    draw_needs_place: bool
    crow_victim: str
    max_turns: int

    def keywords(self) -> dict[str, Any]:
        """Keywords that make these options again."""
        return {name: getattr(self, name) for name in OPTION_NAMES}

    def to_json(self) -> dict[str, Any]:
        """The same keywords, ready for JSON. A built-in board or deck is None."""
        return self.keywords() | {
            "episodes": list(self.episodes),
            "board": None if self.board == load_board() else {"text": self.board.text},
            "deck": None if self.deck == load_deck() else {"text": self.deck.text},
        }


@dataclass(frozen=True)
class Settings:
    """What a view pays, shows and tolerates. None of it changes the game."""

    reward: str = "win"
    illegal_action: str = "raise"
    memory: bool = True
    dtype: str = "int8"


OPTION_NAMES = tuple(field.name for field in dataclasses.fields(Options))
SETTING_NAMES = tuple(field.name for field in dataclasses.fields(Settings))


def make_options(**given: Any) -> Options:
    """Check the options of the rules, and fill in the defaults."""
    _refuse_unknown(given, OPTION_NAMES)
    players = whole_number(given.get("players", 4), "players", 2, SEATS)
    episodes = _episodes(given.get("episodes", EPISODES))
    to_win = given.get("episodes_to_win")
    return Options(
        players=players,
        episodes=episodes,
        episodes_to_win=(
            None if to_win is None else whole_number(to_win, "episodes_to_win", 1, EPISODES)
        ),
        hand_size=_hand_size(given.get("hand_size"), players, EPISODE_SIZE * len(episodes)),
        board=_piece(given.get("board"), "board", Board, load_board, parse_stored_board),
        deck=_piece(given.get("deck"), "deck", Deck, load_deck, parse_deck),
        exact_roll=flag(given.get("exact_roll", True), "exact_roll"),
        draw_needs_place=flag(given.get("draw_needs_place", False), "draw_needs_place"),
        crow_victim=one_of(
            given.get("crow_victim", "opponent"), "crow_victim", ("opponent", "self")
        ),
        max_turns=whole_number(given.get("max_turns", 5000), "max_turns", 1, MAX_TURNS),
    )


def split_keywords(given: Mapping[str, Any]) -> tuple[Options, Settings]:
    """Check the keywords that every view takes."""
    _refuse_unknown(given, OPTION_NAMES + SETTING_NAMES)
    chosen = dataclasses.asdict(Settings()) | dict(given)
    settings = Settings(
        reward=one_of(chosen["reward"], "reward", ("win", "episodes", "zero_sum")),
        illegal_action=one_of(chosen["illegal_action"], "illegal_action", ("raise", "random")),
        memory=flag(chosen["memory"], "memory"),
        dtype=_dtype(chosen["dtype"]),
    )
    return make_options(**{key: given[key] for key in OPTION_NAMES if key in given}), settings


def _refuse_unknown(given: Mapping[str, Any], known: tuple[str, ...]) -> None:
    for key in given:
        if key not in known:
            nearest = unknown_key(key, known, what="option")
            raise UnknownOptionError(f"{nearest} (unexpected keyword argument {quoted(key)})")


def _dtype(value: object) -> str:
    name = np.dtype(value).name if isinstance(value, type | np.dtype) else value
    return one_of(name, "dtype", ("int8", "float32"))


def _episodes(value: object) -> tuple[int, ...]:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple | range | set | frozenset):
        return tuple(range(whole_number(value, "episodes (a count, or a list)", 1, EPISODES)))
    if not 1 <= len(value) <= EPISODES:
        raise InputError(f"episodes must list 1 to {EPISODES} episodes, not {len(value)}")
    numbers = sorted(whole_number(item, "each of episodes", 0, EPISODES - 1) for item in value)
    if len(set(numbers)) < len(numbers):
        raise InputError(f"episodes names an episode twice: {numbers}")
    return tuple(numbers)


def _hand_size(value: object, players: int, cards: int) -> int:
    if value is None:
        return min(PRINTED_HAND_SIZE, cards // players)
    name = f"hand_size, with {cards} cards for {players} players,"
    return whole_number(value, name, 0, cards // players)


def _piece(
    value: object,
    name: str,
    kind: type[Piece],
    load: Callable[[Any], Piece],
    parse: Callable[[str], Piece],
) -> Piece:
    if isinstance(value, kind):
        return value
    if value is None or isinstance(value, str | os.PathLike):
        return load(value)
    if isinstance(value, dict) and list(value) == ["text"] and isinstance(value["text"], str):
        return parse(value["text"])
    raise InputError(f'{name} must be the path of a file or {{"text": ...}}, not {quoted(value)}')
