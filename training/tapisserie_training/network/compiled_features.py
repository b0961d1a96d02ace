"""`Features` by compiled code, several times faster on a CPU. It cannot be exported."""

import numpy as np
import torch
from torch import Tensor

from tapisserie_env.jit.structs import Bytes
from tapisserie_env.kernel.state import OPPONENTS
from tapisserie_env.layout import OBSERVATION, as_bytes
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.features.actions import Sort, count_candidates, write_features
from tapisserie_policies.features.beliefs import (
    EPISODE_FEATURES,
    PROSPECTS,
    ROUTE_FEATURES,
    SEAT_FEATURES,
    WORKSPACE,
)
from tapisserie_policies.features.summaries import TABLE_FEATURES, BoardLookups
from tapisserie_training.network.decisions import Candidates, Decisions
from tapisserie_training.network.torch_features import Features


class CompiledFeatures:
    """Gives what the `Features` that it was made from gives."""

    def __init__(self, features: Features) -> None:
        weighed_by = 6 * [features.to_place] + [features.near_place]
        weighed_by += 2 * [features.to_zoom] + [features.near_zoom]
        lookups = dict(features.named_buffers()) | {"routes": torch.stack(weighed_by, dim=2)}
        self._lookups = {name: lookups[name].contiguous() for name in BoardLookups._fields}
        self._squares = features.squares
        self._actions = features.squares + len(features.action_seat)
        self._widths = (
            features.terrain.shape[1] + 2 * PROSPECTS + ROUTE_FEATURES + EPISODE_FEATURES,
            features.to_kinds.shape[1] + ROUTE_FEATURES + SEAT_FEATURES,
            10 + EPISODE_FEATURES + SEAT_FEATURES,
        )

    def __call__(self, observation: Tensor, action_mask: Tensor) -> Decisions:
        seen, masks = _bytes_of(observation, "observations"), _bytes_of(action_mask, "masks")
        size = len(seen)
        if (seen.shape, masks.shape) != ((size, OBSERVATION.itemsize), (size, self._actions)):
            raise InputError(
                f"expected rows of {OBSERVATION.itemsize} numbers (memory=True) and masks of "
                f"{self._actions}, not shapes {seen.shape} and {masks.shape}"
            )
        counts = np.zeros(len(self._widths), np.int64)
        count_candidates(seen, masks, self._squares, counts)
        candidates = tuple(
            Candidates(torch.empty(count, width), *torch.empty(2, count, dtype=torch.int64))
            for count, width in zip(counts.tolist(), self._widths, strict=True)
        )
        situation = torch.empty(size, TABLE_FEATURES + PROSPECTS + SEAT_FEATURES - 1)
        rivals = torch.empty(size, OPPONENTS, SEAT_FEATURES)
        moves, sendings, dealings = (Sort(*(part.numpy() for part in sort)) for sort in candidates)
        write_features(
            BoardLookups(*(lookup.numpy() for lookup in self._lookups.values())),
            seen,
            masks,
            np.zeros((1, WORKSPACE.itemsize), np.int8),
            situation.numpy(),
            rivals.numpy(),
            moves,
            sendings,
            dealings,
        )
        return Decisions(situation, rivals, candidates)


def _bytes_of(tensor: Tensor, name: str) -> Bytes:
    return as_bytes(
        (tensor.float() if tensor.is_floating_point() else tensor).detach().numpy(), name
    )
