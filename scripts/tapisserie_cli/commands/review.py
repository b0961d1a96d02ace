"""`tapisserie review`: the chance of winning over a saved game, and the moves that cost most."""

import argparse
from contextlib import suppress

from tapisserie_cli.terminal.coaching import show_review
from tapisserie_cli.terminal.console import Leave
from tapisserie_cli.terminal.flags import add_language, add_record, errors_in_language, open_record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Each move is judged on what its player knew then."
    add_record(parser)
    parser.add_argument(
        "--seat", type=int, metavar="N", help="whose moves, from 0 (default: each person's)"
    )
    add_language(parser)


def run(arguments: argparse.Namespace) -> int:
    with errors_in_language(arguments), suppress(Leave):
        record, console = open_record(arguments)
        show_review(console, record, arguments.seat)
    return 0
