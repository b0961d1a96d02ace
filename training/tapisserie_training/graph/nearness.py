"""How often a roll or two offers each label, from some sets of squares."""

import numpy as np
import torch
from torch import Tensor

from tapisserie_env.jit.decorators import entry, inlined
from tapisserie_env.jit.structs import Floats, Integers
from tapisserie_env.kernel.state import FACES
from tapisserie_training.graph.inputs import GraphInput
from tapisserie_training.graph.lanes import WIDTH, add_to, each, load, store
from tapisserie_training.graph.roll_lists import Rolls, new_sums, roll_lists, sum_rolls

STEPS = 2
_TINY = 1e-20  # a board may have no square of some kind


def nearness(seen: GraphInput, sources: Tensor, labels: Tensor, count: int) -> Tensor:
    """[row, source, label, step]. `sources` [row, source, square] flags where each may start.

    Walks are taken backwards, which is the same but for those that a dead end cuts short.
    """
    if (graph := seen._graph_for_loops(sources)) is None:
        return nearness_by_products(seen, sources, labels, count)
    rows, size, squares = sources.shape
    found = np.empty((rows, size, count, STEPS), np.float32)
    scratch = *new_sums(squares), torch.empty(count, WIDTH).numpy()
    given = graph.board_of_row, labels.numpy(), sources.contiguous().numpy()
    _spread(*roll_lists(graph), *given, *scratch, found)
    return torch.from_numpy(found)


def nearness_by_products(seen: GraphInput, sources: Tensor, labels: Tensor, count: int) -> Tensor:
    """What the compiled loop computes, for any device and for export."""
    walks = seen._stored("walks")
    by_face = walks.flatten(1, 2).transpose(1, 2)
    is_labelled = labels[..., None] == torch.arange(count, device=labels.device)
    shares, steps = sources, []
    for _ in range(STEPS):
        # Not by adding it: the exporter takes so small a term for zero.
        shares = shares / shares.sum(2, keepdim=True).clamp(min=_TINY)
        offered = shares.reshape(walks.shape[0], -1, shares.shape[2]) @ by_face
        shares = offered.reshape(*shares.shape, FACES).mean(3)
        steps.append(shares @ is_labelled.to(shares.dtype))
    return torch.stack(steps, 3)


@entry
def _spread(
    all_rolls: Rolls,
    starts: Integers,
    boards: Integers,
    labels: Integers,
    sources: Floats,
    sums: Floats,
    shares: Floats,
    by_label: Floats,
    found: Floats,
) -> None:
    """Each source has a lane."""
    for row in range(len(labels)):
        rolls = all_rolls[starts[boards[row]] : starts[boards[row] + 1]]
        for first in range(0, sources.shape[1], WIDTH):
            lanes = min(WIDTH, sources.shape[1] - first)
            for lane in range(lanes):
                for square in range(labels.shape[1]):
                    shares[square, lane] = sources[row, first + lane, square]
            for step in range(STEPS):
                _roll(rolls, labels[row], sums, shares, by_label)
                for lane in range(lanes):
                    for label in range(len(by_label)):
                        found[row, first + lane, label, step] = by_label[label, lane]


@inlined
def _roll(rolls: Rolls, labels: Integers, sums: Floats, shares: Floats, by_label: Floats) -> None:
    whole = each(_TINY)
    for square in range(len(labels)):
        whole += load(shares, square)
    for label in range(len(by_label)):
        store(by_label, label, each(0))
    sum_rolls(rolls, sums)
    scale = 1 / (FACES * whole)
    for square in range(len(labels)):
        share = each(0)
        for face in range(FACES):
            share += load(sums, FACES * square + face)
        store(shares, square, share * scale)
        add_to(by_label, labels[square], share * scale)
