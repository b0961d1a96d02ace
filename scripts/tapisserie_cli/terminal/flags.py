"""Flags that the terminal's commands share."""

import argparse
import math
from collections.abc import Iterator
from contextlib import contextmanager

from tapisserie_cli.hosting.phrases import RefusalError, refused_as
from tapisserie_cli.hosting.saves import find_save
from tapisserie_cli.terminal.console import Console
from tapisserie_cli.terminal.phrases import system_language
from tapisserie_env.deck import LANGUAGES
from tapisserie_env.records import Record, load_record, on_its_board
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_env.utils.files import user_path

LONGEST_PAUSE = 60.0


def add_language(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--language",
        type=str.lower,
        choices=LANGUAGES,
        help="English or French (default: that of the saved game, or else of your locale)",
    )


def add_saves(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--saves", type=user_path, metavar="FOLDER", help="where games are saved (default: yours)"
    )


def add_record(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "record",
        nargs="?",
        type=user_path,
        metavar="RECORD",
        help="a saved game, by its path or its name (default: the last one played)",
    )
    add_saves(parser)


def open_record(arguments: argparse.Namespace) -> tuple[Record, Console]:
    """The record that `add_record` names, and a console in its language."""
    path = find_save(arguments.record, arguments.saves)
    with refused_as("bad_save", name=printable(path.name)):
        record = on_its_board(load_record(path))
    return record, Console(settle_language(arguments, record.language))


def settle_language(arguments: argparse.Namespace, saved: str | None = None) -> str:
    """It is kept in `arguments`, so that an error is told in it too."""
    language: str = arguments.language or saved or system_language()
    arguments.language = language
    return language


@contextmanager
def errors_in_language(arguments: argparse.Namespace) -> Iterator[None]:
    """Tell a player's mistake in the player's language, and under it any detail in English."""
    try:
        with refused_as("bad_request"):
            yield
    except RefusalError as error:
        sentence = error.said(settle_language(arguments))
        detail = "" if error.detail in sentence else f"\n({error.detail})"
        raise InputError(sentence + detail) from None


def seconds(text: str) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 <= value <= LONGEST_PAUSE:
        raise argparse.ArgumentTypeError(f"give 0 to {LONGEST_PAUSE:.0f} seconds, not {text!r}")
    return value
