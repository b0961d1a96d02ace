"""Planning on the board: a few soft steps of value iteration (Tamar et al., 2016).

To land on a square is worth the square's own worth, and a gated share of what lies *ahead*: what
a roll from there is worth. Each hop works that out again, and so sees one roll further.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from tapisserie_training.graph import planning_loops
from tapisserie_training.graph.inputs import LIMIT, GraphInput
from tapisserie_training.graph.planning_loops import CHANNELS, GAIN, Results
from tapisserie_training.graph.roll_lists import new_sums, roll_lists


class Plan(NamedTuple):
    by_square: Tensor  # [row, square]: a logit
    under_pawns: Tensor  # [row, seat, channel]: what lies ahead of each
    this_roll: Tensor  # [row, channel]: the last hop's term for `ends`, as if they were one face's
    ahead: Tensor  # [row, square, channel]


def plan(
    seen: GraphInput, table: Tensor, labels: Tensor, mix: Tensor, ends: Tensor, hops: int
) -> Plan:
    """`table` [row, label, 2, channel] has worths and gates, and `labels` [row, square] index it.

    `mix` [row, 2, channel] weighs what a landing is worth, and what lies ahead, into a logit.
    """
    if (graph := seen._graph_for_loops(table)) is None:
        return plan_by_products(seen, table, labels, mix, ends, hops)
    given = seen.kinds, labels, seen.square, ends
    fixed = *roll_lists(graph), graph.board_of_row, *map(_array, given)
    return Plan(*_CompiledPlan.apply(table, mix, fixed, hops))  # type: ignore[no-untyped-call]


def one_roll(seen: GraphInput, worths: Tensor, labels: Tensor) -> Tensor:
    """[row, channel, square]: what a roll is worth, from `worths` [row, channel, label]."""
    (rows, channels, _), squares = worths.shape, labels.shape[1]
    if seen._graph_for_loops(worths) is None:
        by_square = worths.gather(2, labels[:, None].expand(-1, channels, -1))
        return seen._hop_by_channel(GAIN * by_square)
    table = pad(worths.transpose(1, 2)[:, :, None], (0, CHANNELS - channels, 0, 1))
    mix, ends = worths.new_zeros(rows, 2, CHANNELS), worths.new_ones(rows, squares)
    return plan(seen, table, labels, mix, ends, 1).ahead[:, :, :channels].transpose(1, 2)


def plan_by_products(
    seen: GraphInput, table: Tensor, labels: Tensor, mix: Tensor, ends: Tensor, hops: int
) -> Plan:
    """What the compiled loops compute, for any device and for export."""
    is_labelled = labels[:, None] == torch.arange(table.shape[1], device=labels.device)[:, None]
    by_label = torch.cat([GAIN * table[:, :, 0], table[:, :, 1].sigmoid()], 2).transpose(1, 2)
    worth, gates = (by_label @ is_labelled.to(table.dtype)).split(CHANNELS, 1)
    landing, ahead, this_roll = worth, torch.zeros_like(worth), torch.zeros_like(mix[:, 0])
    for hop in range(hops):
        if hop == hops - 1:
            this_roll = (landing.clamp(-LIMIT, LIMIT).exp() @ ends[..., None])[:, :, 0].log()
        ahead = seen._hop_by_channel(landing)
        landing = worth + gates * ahead
    by_square = (mix.flatten(1)[:, None] @ torch.cat([landing, ahead], 1))[:, 0]
    ahead = ahead.transpose(1, 2)
    return Plan(by_square, seen.square @ ahead, this_roll, ahead)


class _CompiledPlan(torch.autograd.Function):
    """Several times quicker on a CPU: a roll reaches few squares, and a row stays in the cache."""

    @staticmethod
    def forward(context: Any, table: Tensor, mix: Tensor, fixed: Any, hops: int) -> Any:
        rows, seats, squares = fixed[-2].shape
        kept = rows if any(context.needs_input_grad) else 1
        shapes = (kept, hops + 1, squares), (2 * table.shape[1],), (squares,)
        tensors = table, mix, *(torch.empty(*shape, CHANNELS) for shape in shapes)
        sums = *new_sums(squares), *new_sums(squares)
        context.job = planning_loops.Job._make([*fixed, *map(_array, tensors), *sums])
        sizes = (squares,), (seats, CHANNELS), (CHANNELS,), (squares, CHANNELS)
        found = tuple(torch.empty(rows, *size) for size in sizes)
        planning_loops.forward(context.job, Results._make(map(_array, found)))
        return found

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> Any:
        found = [torch.zeros(given.shape) for given in (context.job.table, context.job.mix)]
        planning_loops.backward(
            context.job, Results._make(map(_array, slopes)), *map(_array, found)
        )
        return *found, None, None


def _array(tensor: Tensor) -> Any:
    return tensor.detach().contiguous().numpy()
