"""The game's options as command-line flags and as a TOML file, shared by every command."""

import argparse
import re
from pathlib import Path
from typing import Any

from tapisserie_configs import find_config
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.options import (
    FILE_OPTIONS,
    MAZE_OPTIONS,
    OPTIONS,
    SWITCH,
    Option,
    read_game_section,
    split_keywords,
)
from tapisserie_env.tasks import task_name, with_task
from tapisserie_env.utils.errors import InputError, printable, quoted
from tapisserie_env.utils.files import read_text
from tapisserie_env.utils.parsing import fold_keys, parse_toml, parse_versioned_toml

GAME_FORMAT = 1
MAX_GAME_BYTES = 64 * 1024


def _episodes(text: str) -> int | list[int]:
    """Read "4" as a count, and "0,3,5" or "3," as a list."""
    words = re.findall(r"[^\s,;\[\]]+", text)
    if not words or not all(re.fullmatch(r"[0-9]{1,9}", word) for word in words):
        raise argparse.ArgumentTypeError(
            f"give a count, such as 4, or episode numbers, such as 0,3,5, not {quoted(text)}"
        )
    return int(text) if text.strip() == words[0] else [int(word) for word in words]


def _pair(text: str) -> list[int]:
    """Read "0,999", "0-999" or "9x9"."""
    found = re.fullmatch(
        r"[\s(\[]*(\d{1,30})\s*(?:[,;:x× -]|\.\.)\s*(\d{1,30})[\s)\]]*", text.lower()
    )
    if found is None:
        raise argparse.ArgumentTypeError(f"give two numbers, such as 0,999, not {quoted(text)}")
    return [int(number) for number in found.groups()]


def _flag_settings(name: str, option: Option) -> dict[str, Any]:
    if name == "episodes":
        return {"type": _episodes, "metavar": "N|LIST"}
    if name in MAZE_OPTIONS:
        return {"type": _pair, "metavar": "N,N"}
    if name in FILE_OPTIONS:
        return {"metavar": "FILE"}
    if option.values == SWITCH:
        return {"action": argparse.BooleanOptionalAction}
    if option.is_choice:
        return {"type": str.lower, "choices": option.values}
    return {"type": int, "metavar": "N"}


def add_game_flags(parser: argparse.ArgumentParser, mazes: str = "test") -> None:
    """Add --game, --task, and one flag for each option of the rules. A flag left out is None."""
    group = parser.add_argument_group("the game")
    group.add_argument(
        "--game",
        metavar="PRESET_OR_TOML",
        help="read the options below from a preset (short, strict) or a file; flags win",
    )
    group.add_argument(
        "--task",
        metavar="NAME",
        help=f"a named task: mini, duel, four, memory, or mazes, which are the {mazes} mazes",
    )
    for name, option in OPTIONS.items():
        default = "" if option.default is None else f" (default: {str(option.default).lower()})"
        flag = "--" + name.replace("_", "-")
        group.add_argument(flag, help=option.summary + default, **_flag_settings(name, option))


def game_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags and the file that were given, as the keywords of a Python call."""
    given = _from_file_and_flags(arguments)
    task = arguments.task or given.pop("task", None)
    return given if task is None else given | {"task": task_name(task)}


def table_options(keywords: dict[str, Any]) -> dict[str, Any]:
    """Just the options among them, with a task's spelled out, for a table that may change some."""
    if "task" not in keywords:
        return keywords
    spelled = with_task(keywords, to_rate=True)
    # A table would offer a short game unless it is told the number of episodes.
    return {"episodes": EPISODES} | {name: spelled[name] for name in OPTIONS if name in spelled}


def _from_file_and_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {option: getattr(arguments, option) for option in OPTIONS}
    flags = {option: value for option, value in given.items() if value is not None}
    if arguments.game is None:
        return flags
    path = find_config(arguments.game)
    from_file = _read_game(path)
    # The page and --seats may choose the players later, and two can hold the largest hands.
    fault = _fault({"players": 2} | from_file | flags)
    if fault and fault == _fault({"players": 2} | from_file):
        raise InputError(f"{printable(str(path))}: {fault}")
    return from_file | flags


def _fault(options: dict[str, Any]) -> str | None:
    try:
        split_keywords(options | dict.fromkeys(FILE_OPTIONS))  # those name their own files
    except InputError as error:
        return str(error)
    return None


def _read_game(path: Path) -> dict[str, Any]:
    source = printable(str(path))
    text = read_text(path, what="game", max_bytes=MAX_GAME_BYTES)
    if "decisions" in parse_toml(text, source=source):
        raise InputError(f"{source} has the settings of a run, and is no game: give it to train")
    document = parse_versioned_toml(text, newest=GAME_FORMAT, source=source)
    try:
        if stray := next((key for key in document if key in (*OPTIONS, "task")), None):
            raise InputError(f"{stray} belongs under a [game] line")
        sections = fold_keys(document, ("format", "game"), what="key")
        if "game" not in sections:
            raise InputError("it has no [game] table")
        return read_game_section(sections["game"], path.parent)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
