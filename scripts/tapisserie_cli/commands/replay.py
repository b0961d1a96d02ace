"""`tapisserie replay`: step through a saved game, or write it as a GIF."""

import argparse
import sys
from collections import deque

from tapisserie_cli.hosting.review import check_seat
from tapisserie_cli.terminal.console import Console
from tapisserie_cli.terminal.flags import (
    add_language,
    add_record,
    errors_in_language,
    open_record,
    seconds,
)
from tapisserie_cli.terminal.viewer import Viewer
from tapisserie_env.records import Record, replay
from tapisserie_env.utils.errors import printable
from tapisserie_env.utils.files import user_path

SHORTEST_FRAME_MS = 20  # browsers slow anything shorter down


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Without a keyboard, or into a pipe, it prints the whole game as text."
    add_record(parser)
    parser.add_argument("--gif", type=user_path, metavar="PATH", help="write an animated GIF")
    parser.add_argument(
        "--seat", type=int, metavar="N", help="show this seat's hand, from 0 (default: nobody's)"
    )
    parser.add_argument(
        "--pause",
        type=seconds,
        default=0.5,
        metavar="SECONDS",
        help="how long the GIF shows each move (default: %(default)s)",
    )
    add_language(parser)


def run(arguments: argparse.Namespace) -> int:
    with errors_in_language(arguments):
        record, console = open_record(arguments)
        if arguments.seat is not None:
            check_seat(record, arguments.seat)
        if arguments.gif is not None:
            _write_gif(record, arguments, console)
        elif console.has_keyboard and sys.stdout.isatty():
            Viewer(record, console, arguments.seat).step_through()
        else:
            Viewer(record, console, arguments.seat).tell()
    return 0


def _write_gif(record: Record, arguments: argparse.Namespace, console: Console) -> None:
    from rich.progress import track

    from tapisserie_cli.gif import write_gif
    from tapisserie_cli.storyboard import storyboard

    deque(replay(record), maxlen=0)  # an edited record fails now, not after minutes of drawing
    frames = track(
        storyboard(record, arguments.seat, console.language),
        "GIF",
        len(record.actions) + 1,
        transient=True,
        disable=not console.is_screen,
    )
    count = write_gif(frames, arguments.gif, max(round(arguments.pause * 1000), SHORTEST_FRAME_MS))
    console.write(console.say("screen.gif", path=printable(str(arguments.gif)), frames=count))
