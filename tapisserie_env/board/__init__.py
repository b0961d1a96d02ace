"""The labyrinth, and the file that draws one."""

from tapisserie_env.board.labels import Kind
from tapisserie_env.board.labyrinth import DIE_FACES, Board, load_board, parse_board
from tapisserie_env.kernel.state import MAX_SQUARES

__all__ = ["DIE_FACES", "MAX_SQUARES", "Board", "Kind", "load_board", "parse_board"]
