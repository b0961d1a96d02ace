"""`tapisserie saves`: list the saved games, or delete some."""

import argparse

from tapisserie_cli.hosting.saves import default_folder, save_named
from tapisserie_cli.terminal.console import Console
from tapisserie_cli.terminal.flags import (
    add_language,
    add_saves,
    errors_in_language,
    settle_language,
)
from tapisserie_cli.terminal.saves import list_saves


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "`play --resume`, `replay` and `review` take the names that it prints."
    parser.add_argument(
        "--delete", nargs="+", default=[], metavar="NAME", help="delete these games for good"
    )
    add_saves(parser)
    add_language(parser)


def run(arguments: argparse.Namespace) -> int:
    console, folder = Console(settle_language(arguments)), arguments.saves or default_folder()
    with errors_in_language(arguments):
        doomed = {save_named(name, folder) for name in arguments.delete}
    for path in doomed:
        path.unlink()
    if not list_saves(console, folder):
        console.write(console.say("screen.no_saves"))
    return 0
