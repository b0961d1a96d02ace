"""Checking a batch of observations and masks before compiled code reads it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.board import load_board
from tapisserie_env.compact.view import shows_board, with_plan
from tapisserie_env.core.actions import Actions
from tapisserie_env.envs.policy_adapter import OtherBoardError
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.kernel.state import PLAN_HEAD
from tapisserie_env.layout import MEMORYLESS_OBSERVATION, OBSERVATION, plan_width, squares_shown
from tapisserie_env.options import Options
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.features.lookups import make_room_for

_WITH, _WITHOUT = OBSERVATION.itemsize, MEMORYLESS_OBSERVATION.itemsize
_LENGTHS = {True: (_WITH,), False: (_WITHOUT,), None: (_WITH, _WITHOUT)}  # by `memory`
_NOT_SQUARES = Actions(0).size


def squares_of(masks: Bytes) -> int:
    return int(masks.shape[1]) - _NOT_SQUARES


def no_rows(memory: bool | None) -> Bytes:
    return np.empty((0, _LENGTHS[memory][0]), np.int8)


def without_maze(seen: Bytes) -> Bytes:
    """Observations with memory, as rows of one length on any board."""
    return seen if seen.shape[1] == _WITH else seen[:, :_WITH].copy()


def with_own_board(given: NDArray[Any], masks: Bytes, options: Options, who: str) -> NDArray[Any]:
    """Rows that were stored before 0.4.0 do not show the board that a player was loaded for."""
    if not (options.own_plan and given.ndim == masks.ndim == 2 and len(given)) or shows_board(
        given
    ):
        return given
    if squares_of(masks) != options.board.size:
        return given
    if options.board.size == load_board().size:
        raise OtherBoardError(
            f"{who} was loaded for another board than the built-in one, on which these "
            "observations are. If you stored them before 0.4.0, pass them through with_board"
        )
    return with_plan(given, options.own_plan)


def check_rows(seen: Bytes, masks: Bytes, memory: bool | None, who: str) -> None:
    """They must be standard observations, with masks for the board that they show."""
    if seen.ndim != 2 or seen.shape[1] - plan_width(seen.shape[1]) not in _LENGTHS[memory]:
        raise InputError(
            f"{who} reads rows of {_LENGTHS[memory][0]} numbers and any board's, the observation "
            f"of memory={memory is not False}, not an array of shape {seen.shape}"
        )
    wanted = len(seen), _NOT_SQUARES + squares_shown(seen)
    if masks.shape != wanted and (len(seen) or masks.ndim != 2 or len(masks)):
        raise InputError(f"{who} expected masks of shape {wanted}, not {masks.shape}")
    make_room_for(seen)


def check_board(seen: Bytes, options: Options, who: str) -> None:
    """For a player that is tied to the board of its options, or to their size of maze."""
    plans = seen[:, seen.shape[1] - plan_width(seen.shape[1]) :]
    own = bytes(options.maze_size) if options.mazes else options.own_plan
    compared = plans[:, :PLAN_HEAD] if options.mazes else plans
    if plans.shape[1] != options.plan_bytes or (compared != np.frombuffer(own, np.int8)).any():
        raise OtherBoardError(
            f"{who} is tied to another board than these observations show: give it the game's, "
            "as in board=env.options.board"
        )
