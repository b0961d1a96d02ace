"""`tapisserie replay`: step through a saved game, or write it as a GIF."""

import argparse
import sys
from collections import deque

from tapisserie_cli.terminal.console import Console
from tapisserie_cli.terminal.flags import add_language, seconds
from tapisserie_cli.terminal.viewer import Viewer
from tapisserie_env.records import Record, load_record, replay
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_env.utils.files import user_path

SHORTEST_FRAME_MS = 20  # browsers slow anything shorter down


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Without a keyboard, or into a pipe, it prints the whole game as text."
    parser.add_argument("record", type=user_path, metavar="RECORD", help="a saved game")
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
    record, console = load_record(arguments.record), Console(arguments.language)
    if arguments.seat is not None and not 0 <= arguments.seat < record.options.players:
        last = record.options.players - 1
        raise InputError(f"this game has seats 0 to {last}, not {arguments.seat}")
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
    from tapisserie_env.render.picture import render_picture

    deque(replay(record), maxlen=0)  # an edited record fails now, not after minutes of drawing
    positions = track(
        replay(record),
        "GIF",
        len(record.actions) + 1,
        transient=True,
        disable=not console.is_screen,
    )
    frames = (render_picture(env.view(arguments.seat)) for env in positions)
    count = write_gif(frames, arguments.gif, max(round(arguments.pause * 1000), SHORTEST_FRAME_MS))
    console.write(console.say("screen.gif", path=printable(str(arguments.gif)), frames=count))
