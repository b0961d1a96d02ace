"""The game's options as command-line flags and as a TOML file, shared by every command."""

import argparse
import os
import re
from pathlib import Path
from typing import Any

from tapisserie_configs import find_config
from tapisserie_env.options import make_options
from tapisserie_env.utils.errors import InputError, printable, quoted
from tapisserie_env.utils.files import read_text, user_path
from tapisserie_env.utils.parsing import fold_keys, parse_versioned_toml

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


_NUMBER = {"type": int, "metavar": "N"}
_FILE = {"type": os.path.expanduser, "metavar": "FILE"}
_SWITCH = {"action": argparse.BooleanOptionalAction}
_FLAGS: dict[str, tuple[dict[str, Any], str]] = {
    "players": (_NUMBER, "seats at the table, 2 to 6"),
    "episodes": (
        {"type": _episodes, "metavar": "N|LIST"},
        "play the first N of the 11 episodes, or those listed: 0,3,5 ('3,' is episode 3 alone)",
    ),
    "episodes_to_win": (_NUMBER, "end the game as soon as someone has laid N episodes"),
    "hand_size": (_NUMBER, "cards dealt to each player (default: 7, fewer if the deck is short)"),
    "board": (_FILE, "your own board"),
    "deck": (_FILE, "your own card names"),
    "exact_roll": (_SWITCH, "walk the whole roll (the default), or be free to stop short"),
    "draw_needs_place": (_SWITCH, "draw only with a place card in hand (default: no)"),
    "crow_victim": (
        {"type": str.lower, "choices": ("opponent", "self")},
        "who loses a card to the crow (default: opponent)",
    ),
    "max_turns": (_NUMBER, "stop with no winner after N turns (default: 5000)"),
}


def add_game_flags(parser: argparse.ArgumentParser) -> None:
    """Add --game, and one flag for each option of the rules. A flag left out is None."""
    group = parser.add_argument_group("the game")
    group.add_argument(
        "--game",
        type=os.path.expanduser,
        metavar="PRESET_OR_TOML",
        help="read the options below from a preset (short, strict) or a file; flags win",
    )
    for option, (settings, summary) in _FLAGS.items():
        group.add_argument("--" + option.replace("_", "-"), help=summary, **settings)


def game_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the options that were given, as keywords for `make_options`, which checks them."""
    given = {option: getattr(arguments, option) for option in _FLAGS}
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
        make_options(**options | {"board": None, "deck": None})  # these two name their own files
    except InputError as error:
        return str(error)
    return None


def _read_game(path: Path) -> dict[str, Any]:
    source = printable(str(path))
    text = read_text(path, what="game", max_bytes=MAX_GAME_BYTES)
    document = parse_versioned_toml(text, newest=GAME_FORMAT, source=source)
    try:
        return _game_table(document, path.parent)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _game_table(document: dict[str, Any], folder: Path) -> dict[str, Any]:
    if stray := next((key for key in document if key in _FLAGS), None):
        raise InputError(f"{stray} belongs under a [game] line")
    document = fold_keys(document, ("format", "game"), what="key")
    if "game" not in document:
        raise InputError("it has no [game] table")
    options = fold_keys(document["game"], _FLAGS, what="game option")
    for option in ("board", "deck"):
        if option in options:
            options[option] = _beside(folder, options[option], option)
    if isinstance(options.get("crow_victim"), str):
        options["crow_victim"] = options["crow_victim"].strip().lower()
    return options


def _beside(folder: Path, written: object, option: str) -> str:
    if not isinstance(written, str) or not written:
        raise InputError(f"{option} must be a path in quotes, not {quoted(written)}")
    return str(folder / user_path(written))
