"""The labyrinth, and the file that draws one."""

from tapisserie_env.board.labyrinth import Board, load_board, parse_board
from tapisserie_env.kernel.state import FACES as DIE_FACES
from tapisserie_env.kernel.state import MAX_SQUARES, Kind

__all__ = ["DIE_FACES", "MAX_SQUARES", "Board", "Kind", "load_board", "parse_board"]
