"""How often a roll or two offers each label, from some sets of squares."""

import torch
from torch import Tensor

from tapisserie_env.kernel.state import FACES
from tapisserie_training.graph import GraphInput

STEPS = 2
_TINY = 1e-20  # a board may have no square of some kind


def nearness(seen: GraphInput, sources: Tensor, labels: Tensor, count: int) -> Tensor:
    """[row, source, label, step]. `sources` [row, source, square] flags where each may start.

    Walks are taken backwards, which is the same but for those that a dead end cuts short.
    """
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
