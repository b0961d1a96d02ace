"""Noticing that a game is on another board than a policy's. Only a maze shows in observations."""

import functools

import numpy as np

from tapisserie_env.board import Board, Kind
from tapisserie_env.board.plans import plan_bytes
from tapisserie_env.envs.policy_adapter import OtherBoardError
from tapisserie_env.jit.decorators import compiled, entry
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.kernel.observation_layout import SQUARE_BASE, open_table_at
from tapisserie_env.kernel.state import FACES, Phase
from tapisserie_env.layout import MEMORYLESS_OBSERVATION, OBSERVATION, plan_width
from tapisserie_env.options import Options

_WITH, _WITHOUT = OBSERVATION.itemsize, MEMORYLESS_OBSERVATION.itemsize
_LENGTHS = {True: (_WITH,), False: (_WITHOUT,), None: (_WITH, _WITHOUT)}  # by `memory`
_FITS = -1
_JUMP = 2 * FACES  # after the faces of the die under each rule of walking


def lengths_read(options: Options, memory: bool | None, reads_mazes: bool) -> tuple[int, ...]:
    """Of the observations that a player of these options takes. The first is the usual one."""
    plain = _LENGTHS[memory]
    with_maze = [length + plan_bytes(options.board.size) for length in plain]
    if options.mazes:
        return tuple(with_maze)
    return (*plain, *with_maze) if reads_mazes and plan_width(with_maze[0]) else plain


def check_board(board: Board, observations: Bytes, masks: Bytes, who: str) -> None:
    """Refuse a mask that offers a square out of reach on this board. A caller may offer fewer."""
    if plan_width(observations.shape[1]):
        return  # they show their own
    row = _first_misfit(_out_of_reach(board), observations, masks)
    if row != _FITS:
        which = f"observation {row}" if len(masks) > 1 else "this observation"
        raise OtherBoardError(
            f"{who} was loaded for another board, on which {which} cannot have its action mask: "
            "give the game's board when you load it, as in board=env.options.board"
        )


@functools.lru_cache(maxsize=128)
def _out_of_reach(board: Board) -> Bytes:
    """[square, way of moving, end]."""
    closed = np.empty((board.size, _JUMP + 1, board.size), np.int8)
    closed[:, FACES:_JUMP] = ~board.all_walk_ends(exact_roll=True)
    closed[:, :FACES] = np.logical_and.accumulate(closed[:, FACES:_JUMP], axis=1)
    closed[:, _JUMP] = np.frombuffer(bytes(board.kinds), np.int8) == Kind.LION.value
    return closed


@entry
def _first_misfit(out_of_reach: Bytes, observations: Bytes, masks: Bytes) -> int:
    squares = len(out_of_reach)
    for row in range(len(masks)):
        seen, mask = open_table_at(observations, row), masks[row]
        square = SQUARE_BASE * seen.square[0, 0] + seen.square[0, 1]
        walks = seen.phase[Phase.MOVE.value] and 1 <= seen.die <= FACES
        if 0 <= square < squares and (walks or seen.phase[Phase.LION.value]):
            way = FACES * (seen.exact_roll != 0) + seen.die - 1 if walks else _JUMP
            if _overlap(out_of_reach[square, way], mask) and _is_a_choice(mask, squares):
                return row
    return _FITS


@compiled
def _overlap(closed: Bytes, mask: Bytes) -> bool:
    found = False
    for end in range(len(closed)):
        found |= (closed[end] != 0) & (mask[end] != 0)
    return found


@compiled
def _is_a_choice(mask: Bytes, squares: int) -> bool:
    """Of squares. A forced move is right anywhere, and no board gives a move beside an ask."""
    offered = 0
    for action in range(len(mask)):
        if mask[action] and action >= squares:
            return False
        offered += mask[action] != 0
    return offered > 1
