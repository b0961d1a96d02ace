"""The product of each row's weights with its board's prospects, read where they lie.

Torch would first copy a table for each row, which takes longer than the whole network.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tapisserie_env.jit.decorators import entry, summing
from tapisserie_env.jit.intrinsics import prefetch
from tapisserie_env.jit.structs import CACHE_LINE, Floats, Integers
from tapisserie_policies.features.prospects import PROSPECTS, STEP, Boards

Table = NDArray[np.uint8]


class CompiledSpread(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weights: Tensor, boards: Boards) -> Tensor:
        # The prospects come first in a board's table.
        tables, slots = context.boards = boards.shelved.tables, boards.shelved.slots
        by_square = torch.empty(*weights.shape[:2], boards.squares)
        _spread(tables, slots, weights.detach().contiguous().numpy(), by_square.numpy())
        return by_square

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor, None]:
        by_prospect = torch.zeros(*slopes[0].shape[:2], PROSPECTS)
        tables, slots = context.boards
        _gather(tables, slots, slopes[0].contiguous().numpy(), by_prospect.numpy())
        return by_prospect, None


@entry
def _spread(tables: Table, slots: Integers, weights: Floats, by_square: Floats) -> None:
    for row in range(len(slots)):
        following = slots[min(row + 1, len(slots) - 1)]
        for square in range(by_square.shape[2]):
            for byte in range(PROSPECTS * square, PROSPECTS * (square + 1), CACHE_LINE):
                prefetch(tables, following, byte)
            prospects = tables[slots[row], PROSPECTS * square :]
            for channel in range(by_square.shape[1]):
                by_square[row, channel, square] = _dot(weights[row, channel], prospects)


@entry
def _gather(tables: Table, slots: Integers, by_square: Floats, by_prospect: Floats) -> None:
    for row in range(len(slots)):
        for square in range(by_square.shape[2]):
            prospects = tables[slots[row], PROSPECTS * square :]
            for channel in range(by_square.shape[1]):
                _add(by_prospect[row, channel], by_square[row, channel, square], prospects)


@summing
def _dot(weights: Floats, prospects: Table) -> np.float32:
    total = np.float32(0)
    for lane in range(PROSPECTS):
        total += weights[lane] * np.float32(prospects[lane])
    return STEP * total


@summing
def _add(totals: Floats, factor: np.float32, prospects: Table) -> None:
    for lane in range(PROSPECTS):
        totals[lane] += STEP * factor * np.float32(prospects[lane])
