"""How often a roll or two offers each label: from a square at random, and from each opponent's."""

import numpy as np
import torch
from torch import Tensor

from tapisserie_env.jit.decorators import entry
from tapisserie_env.jit.structs import Floats, Integers
from tapisserie_env.kernel.state import FACES
from tapisserie_training.graph.inputs import GraphInput
from tapisserie_training.graph.lanes import WIDTH, add_to, each, load, store
from tapisserie_training.graph.roll_lists import Rolls, new_sums, roll_lists, sum_rolls

STEPS = 2


def nearness(seen: GraphInput, labels: Tensor, count: int) -> Tensor:
    """[row, seat, label, step]. The observer's own seat stands for a square at random.

    Walks are taken backwards, which is the same but for those that a dead end cuts short.
    """
    if seen._graph is None or labels.device.type != "cpu":
        return nearness_by_products(seen, labels, count)
    (rows, seats, squares), graph = seen.square.shape, seen._graph
    found = np.zeros((rows, STEPS, count, WIDTH), np.float32)
    pawns = seen.square.argmax(2).numpy()
    _spread(
        *roll_lists(graph), graph.board_of_row, labels.numpy(), pawns, *new_sums(squares), found
    )
    return torch.from_numpy(found[..., :seats]).permute(0, 3, 2, 1).contiguous()


def nearness_by_products(seen: GraphInput, labels: Tensor, count: int) -> Tensor:
    """What the compiled loop computes, for any device and for export."""
    offers = seen._stored("walks").mean(2)
    shares = torch.cat([torch.ones_like(seen.square[:, :1]), seen.square[:, 1:]], 1)
    is_labelled = labels[:, None] == torch.arange(count, device=labels.device)[:, None]
    by_label = is_labelled.to(shares.dtype).transpose(1, 2)
    steps = []
    for _ in range(STEPS):
        by_board = (shares / shares.sum(2, keepdim=True)).reshape(
            offers.shape[0], -1, shares.shape[2]
        )
        shares = (by_board @ offers.transpose(1, 2)).reshape(shares.shape)
        steps.append(shares @ by_label)
    return torch.stack(steps, 3)


@entry
def _spread(
    all_rolls: Rolls,
    starts: Integers,
    boards: Integers,
    labels: Integers,
    pawns: Integers,
    sums: Floats,
    shares: Floats,
    found: Floats,
) -> None:
    """Each seat has a lane."""
    squares = labels.shape[1]
    for row in range(len(labels)):
        rolls = all_rolls[starts[boards[row]] : starts[boards[row] + 1]]
        for square in range(squares):
            store(shares, square, each(0))
            shares[square, 0] = 1 / squares
        for seat in range(1, pawns.shape[1]):
            shares[pawns[row, seat], seat] = 1
        whole = each(1)
        for step in range(STEPS):
            sum_rolls(rolls, sums)
            scale, whole = 1 / (FACES * whole), each(1e-30)
            for square in range(squares):
                share = each(0)
                for face in range(FACES):
                    share += load(sums, FACES * square + face)
                store(shares, square, share * scale)
                add_to(found[row, step], labels[row, square], share * scale)
                whole += share * scale
