"""`tapisserie saves`: list the saved games, or delete some."""

import argparse

from tapisserie_cli.hosting.phrases import RefusalError
from tapisserie_cli.hosting.saves import default_folder, save_paths
from tapisserie_cli.terminal.console import Console
from tapisserie_cli.terminal.flags import (
    add_language,
    add_saves,
    errors_in_language,
    settle_language,
)
from tapisserie_cli.terminal.saves import list_saves
from tapisserie_env.utils.errors import printable, quoted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "`play --resume`, `replay` and `review` take the names that it prints."
    parser.add_argument(
        "--delete", nargs="+", default=[], metavar="NAME", help="delete these games for good"
    )
    add_saves(parser)
    add_language(parser)


def run(arguments: argparse.Namespace) -> int:
    console, folder = Console(settle_language(arguments)), arguments.saves or default_folder()
    paths = {path.name: path for path in save_paths(folder)}
    with errors_in_language(arguments):
        for name in set(arguments.delete) - paths.keys():
            raise RefusalError("not_listed", name=quoted(name), folder=printable(str(folder)))
    for name in set(arguments.delete):
        paths[name].unlink()
    if not list_saves(console, folder):
        console.write(console.say("screen.no_saves"))
    return 0
