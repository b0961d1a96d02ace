"""The options of a game, and the settings that say how a view presents it.

An option is declared once, in `Options`. Its check, its flag, its key in files, its checkbox in
the browser and its field of the kernel's `Rules` all follow from that.
"""

import dataclasses
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_type_hints

import numpy as np

from tapisserie_env.board.generator import check_maze_size, maze_plan
from tapisserie_env.board.labyrinth import Board, load_board, parse_stored_board
from tapisserie_env.board.plans import plan_bytes, plan_of, recent_board_from
from tapisserie_env.deck import Deck, load_deck, parse_deck
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.state import SEATS
from tapisserie_env.tasks import with_task
from tapisserie_env.utils.arguments import flag, one_of, whole_number
from tapisserie_env.utils.errors import InputError, quoted, unknown_key
from tapisserie_env.utils.files import user_path
from tapisserie_env.utils.parsing import fold_keys

__all__ = ["Options", "make_options"]

PRINTED_HAND_SIZE = 7
MAX_TURNS = 10**9
EXTRA_ROLLS = 1000
SWITCH = (False, True)
FILE_OPTIONS = ("board", "deck")
MAZE_OPTIONS = ("mazes", "maze_size")
LATER_OPTIONS = ("max_extra_rolls", *MAZE_OPTIONS)
MAZE_SIZE = (9, 9)
MAX_MAZE_SEED = 2**63 - 1
REWARDS = ("win", "episodes", "zero_sum", "progress")
OBSERVATIONS = ("standard", "compact")


class Option(NamedTuple):
    """How one option is written. One with no `values` has a reader of its own."""

    default: Any
    summary: str
    values: range | tuple[Any, ...] = ()  # whole numbers, words or SWITCH
    kernel_name: str | None = None  # its field of `Rules`, if that has another name

    def checked(self, value: object, name: str) -> Any:
        if not self.values or (value is None and self.default is None):
            return value
        if isinstance(self.values, range):
            return whole_number(value, name, self.values[0], self.values[-1])
        return flag(value, name) if self.values == SWITCH else one_of(value, name, self.values)

    def to_kernel(self, value: Any) -> int:
        """A number is itself, None is 0, and a choice is its place among the values."""
        return self.values.index(value) if self.is_choice else int(value or 0)

    def from_kernel(self, number: int) -> Any:
        """The same backwards, for any number at all."""
        if self.is_choice:
            return self.values[min(abs(number), len(self.values) - 1)]
        return min(number, self.values[-1]) if number > 0 else None

    @property
    def is_choice(self) -> bool:
        return isinstance(self.values, tuple) and len(self.values) > 0


@dataclass(frozen=True)
class Options:
    """The rules in force, checked and resolved. Build one with `make_options`.

    It has an attribute for each option of the rules. With `mazes`, each game has its own board, and
    `board` is just the first of the range.
    """

    players: Annotated[int, Option(4, "seats at the table, 2 to 6", range(2, SEATS + 1))]
    episodes: Annotated[
        tuple[int, ...],
        Option(EPISODES, "the first N episodes, or those listed: 0,3,5 ('3,' is episode 3 alone)"),
    ]
    episodes_to_win: Annotated[
        int | None, Option(None, "laying N episodes wins at once", range(1, EPISODES + 1))
    ]
    hand_size: Annotated[int, Option(None, "cards dealt to each: 7, or fewer from a short deck")]
    board: Annotated[Board, Option(None, "your own board")]
    deck: Annotated[Deck, Option(None, "your own card names")]
    exact_roll: Annotated[bool, Option(True, "walk the whole roll, and never stop short", SWITCH)]
    draw_needs_place: Annotated[bool, Option(False, "draw only with a place card in hand", SWITCH)]
    crow_victim: Annotated[
        str, Option("opponent", "whom the crow robs", ("opponent", "self"), "crow_robs_self")
    ]
    max_turns: Annotated[
        int, Option(5000, "stop with no winner after N turns", range(1, MAX_TURNS + 1))
    ]
    max_extra_rolls: Annotated[
        int,
        Option(
            EXTRA_ROLLS, "stop with no winner in a turn of N extra rolls", range(1, MAX_TURNS + 1)
        ),
    ] = EXTRA_ROLLS
    mazes: Annotated[
        tuple[int, int] | None, Option(None, "deal each game on a maze from these seeds: 0,999")
    ] = None
    maze_size: Annotated[tuple[int, int], Option(MAZE_SIZE, "their rows and columns")] = MAZE_SIZE

    @cached_property
    def own_plan(self) -> bytes:
        """For our own code: what ends each observation on a board of one's own, or nothing."""
        return b"" if self.mazes or self.board == load_board() else plan_of(self.board)

    @cached_property
    def plan_bytes(self) -> int:
        """For our own code: how much longer an observation is for showing its board."""
        return plan_bytes(self.board.size) if self.mazes else len(self.own_plan)

    def on(self, board: Board) -> "Options":
        """For our own code: the same rules on this one board."""
        return dataclasses.replace(self, board=board, mazes=None, maze_size=MAZE_SIZE)

    def keywords(self) -> dict[str, Any]:
        """Keywords that make these options again."""
        found = {name: getattr(self, name) for name in OPTIONS}
        return found | {"board": None} if self.mazes else found

    def to_json(self) -> dict[str, Any]:
        """The same keywords, ready for JSON. A built-in board or deck is None.

        An option that came after the first release is left out at its default, so that what was
        stored then is stored the same now.
        """
        written = {}
        for name, value in self.keywords().items():
            if name in FILE_OPTIONS:
                written[name] = value and written_out(name, value)
            elif name not in LATER_OPTIONS or value != OPTIONS[name].default:
                written[name] = list(value) if isinstance(value, tuple) else value
        return written


@dataclass(frozen=True)
class Settings:
    """What a view pays, shows and tolerates. None of it changes the game."""

    reward: str = "win"
    illegal_action: str = "raise"
    memory: bool = True
    dtype: str = "int8"
    observation: str = "standard"

    def to_json(self) -> dict[str, Any]:
        """As with the options, the newest is left out at its default."""
        written = dataclasses.asdict(self)
        if self.observation == DEFAULT_SETTINGS.observation:
            del written["observation"]
        return written


class UnknownOptionError(InputError, TypeError):
    """Also Python's own error for a wrong keyword, in its words: TorchRL probes envs for that."""


OPTIONS: dict[str, Option] = {
    name: hint.__metadata__[0]
    for name, hint in get_type_hints(Options, include_extras=True).items()
}
OPTION_NAMES = tuple(OPTIONS)
SETTING_NAMES = tuple(field.name for field in dataclasses.fields(Settings))
DEFAULT_SETTINGS = Settings()


def make_options(**given: Any) -> Options:
    """Check the options of the rules, and fill in the defaults."""
    _refuse_unknown(given, OPTION_NAMES)
    values = {
        name: option.checked(given.get(name, option.default), name)
        for name, option in OPTIONS.items()
    }
    values["episodes"] = episodes = _episodes(values["episodes"])
    values["hand_size"] = _hand_size(values["hand_size"], values["players"], len(episodes))
    values["mazes"] = mazes = _mazes(values["mazes"])
    values["maze_size"] = size = check_maze_size(*_pair(values["maze_size"], "maze_size"))
    if mazes and values["board"] is not None:
        raise InputError("a game has a board or mazes, not both")
    if mazes:
        values["board"] = recent_board_from(maze_plan(mazes[0], *size))
    elif size != MAZE_SIZE:
        raise InputError("maze_size needs mazes, the range of their seeds")
    return Options(**values | {name: read_piece(name, values[name]) for name in FILE_OPTIONS})


def split_keywords(given: Mapping[str, Any], to_rate: bool = False) -> tuple[Options, Settings]:
    """Check the keywords of any door, a task among them. Only these two objects travel inward."""
    _refuse_unknown(given, (*OPTION_NAMES, *SETTING_NAMES, "task"))
    given = with_task(given, to_rate)
    chosen = dataclasses.asdict(DEFAULT_SETTINGS) | given
    observation = one_of(chosen["observation"], "observation", OBSERVATIONS)
    settings = Settings(
        reward=one_of(chosen["reward"], "reward", REWARDS),
        illegal_action=one_of(chosen["illegal_action"], "illegal_action", ("raise", "random")),
        memory=flag(chosen["memory"], "memory"),
        dtype=_dtype(given, observation),
        observation=observation,
    )
    return make_options(**{key: given[key] for key in OPTIONS if key in given}), settings


def read_game_section(section: object, folder: Path) -> dict[str, Any]:
    """The `[game]` of any file as keywords, with its board and deck found from `folder`."""
    keywords = fold_keys(section, (*OPTIONS, "task"), what="game option")
    for name in keywords.keys() & FILE_OPTIONS:
        written = keywords[name]
        if written and isinstance(written, str):
            keywords[name] = str(folder / user_path(written))
        elif not isinstance(written, dict | Board | Deck):
            raise InputError(f"{name} must be a path in quotes, not {quoted(written)}")
    return keywords


def read_piece(name: str, value: object) -> Any:
    """The board or the deck that the option of this name stands for."""
    kind, load, parse = _PIECES[name]
    if isinstance(value, kind):
        return value
    if value is None or isinstance(value, str | os.PathLike):
        return load(value)
    if isinstance(value, dict) and list(value) == ["text"] and isinstance(value["text"], str):
        return parse(value["text"])
    raise InputError(f'{name} must be the path of a file or {{"text": ...}}, not {quoted(value)}')


def written_out(name: str, piece: Board | Deck) -> dict[str, str] | None:
    """A board or a deck in a form that needs no file, or None for the built-in one."""
    return None if piece == read_piece(name, None) else {"text": piece.text}


_PIECES: dict[str, Any] = {
    "board": (Board, load_board, parse_stored_board),
    "deck": (Deck, load_deck, parse_deck),
}


def _refuse_unknown(given: Mapping[str, Any], known: tuple[str, ...]) -> None:
    for key in given:
        if key not in known:
            nearest = unknown_key(key, known, what="option")
            raise UnknownOptionError(f"{nearest} (unexpected keyword argument {quoted(key)})")


def _dtype(given: Mapping[str, Any], observation: str) -> str:
    choices = ("float32",) if observation == "compact" else ("int8", "float32")
    value = given.get("dtype", choices[0])
    name = np.dtype(value).name if isinstance(value, type | np.dtype) else value
    return one_of(name, "dtype" if choices[1:] else "the compact view's dtype", choices)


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


def _mazes(value: object) -> tuple[int, int] | None:
    if value is None:
        return None
    if isinstance(value, range) and value.step == 1:
        value = value.start, value.stop - 1
    first, last = (
        whole_number(seed, "each seed of mazes", 0, MAX_MAZE_SEED) for seed in _pair(value, "mazes")
    )
    if first > last:
        raise InputError(f"mazes is the first seed, then the last: {first} to {last} is empty")
    return first, last


def _pair(value: Any, name: str) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(value, list | tuple) or len(value) != 2:
        example = "(first, last)" if name == "mazes" else "(rows, columns)"
        raise InputError(f"{name} must be two numbers, {example}, not {quoted(value)}")
    return value


def _hand_size(value: object, players: int, episodes: int) -> int:
    cards = EPISODE_SIZE * episodes
    if value is None:
        return min(PRINTED_HAND_SIZE, cards // players)
    name = f"hand_size, with {cards} cards for {players} players,"
    return whole_number(value, name, 0, cards // players)
