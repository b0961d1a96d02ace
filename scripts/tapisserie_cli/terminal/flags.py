"""Flags that `play` and `replay` share."""

import argparse
import math

from tapisserie_cli.terminal.phrases import system_language
from tapisserie_env.deck import LANGUAGES

LONGEST_PAUSE = 60.0


def add_language(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--language",
        type=str.lower,
        choices=LANGUAGES,
        default=system_language(),
        help="English or French (default: from your locale)",
    )


def seconds(text: str) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 <= value <= LONGEST_PAUSE:
        raise argparse.ArgumentTypeError(f"give 0 to {LONGEST_PAUSE:.0f} seconds, not {text!r}")
    return value
