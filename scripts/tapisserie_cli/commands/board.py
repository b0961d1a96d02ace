"""`tapisserie board`: draw a board file as the game reads it."""

import argparse
import io
from collections import Counter

from tapisserie_cli.outputs import output_path
from tapisserie_env.board import Board, Kind, load_board
from tapisserie_env.render import raster
from tapisserie_env.utils.files import write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "What it prints is a clean board file: compare it with the real board."
    parser.add_argument("file", nargs="?", metavar="FILE", help="default: the built-in board")
    parser.add_argument("--picture", metavar="PNG", help="also draw it as the browser does")


def run(arguments: argparse.Namespace) -> int:
    picture = arguments.picture and output_path(arguments.picture, "--picture", [".png"])
    board = load_board(arguments.file)
    print(board.text + _summary(board))
    if picture:
        data = io.BytesIO()
        raster.labyrinth(board, 1.0).save(data, "PNG")
        write_atomically(picture, data.getvalue())
    return 0


def _summary(board: Board) -> str:
    counts = Counter(board.kinds)
    passages = sum(map(len, board.neighbours)) // 2
    dead_ends = sum(len(neighbours) == 1 for neighbours in board.neighbours)
    kinds = ", ".join(f"{kind.name.lower().replace('_', ' ')} {counts[kind]}" for kind in Kind)
    return (
        f"# squares {board.size}, passages {passages}, dead ends {dead_ends}, "
        f"fingerprint {board.fingerprint}\n# {kinds}"
    )
