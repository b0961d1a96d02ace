"""A batch of decisions as a network takes it, and its scores of the legal actions alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tapisserie_policies.features_v1 import Features

ILLEGAL_LOGIT = -1e8


def as_tensors(features: Features[NDArray[Any]]) -> Features[Tensor]:
    return Features._make(map(torch.from_numpy, features))


@dataclass(frozen=True)
class FeatureDecisions:
    """For a network that reads features. `rows` and `actions` go by candidate."""

    features: Features[Tensor]

    @property
    def inputs(self) -> tuple[Features[Tensor]]:
        return (self.features,)

    @property
    def size(self) -> int:
        return len(self.features.table)

    @property
    def rows(self) -> Tensor:
        return self.features.rows

    @property
    def actions(self) -> Tensor:
        return self.features.actions

    def scores(self, network: nn.Module) -> Tensor:
        scores: Tensor = network(self.features)
        return scores

    def to(self, device: torch.device) -> "FeatureDecisions":
        return FeatureDecisions(Features._make(part.to(device) for part in self.features))

    @staticmethod
    def joined(batches: Sequence["FeatureDecisions"]) -> "FeatureDecisions":
        each = [batch.features for batch in batches]
        starts = np.cumsum([0, *(batch.size for batch in batches[:-1])]).tolist()
        rows = [_by_sort(one, one.rows + start) for one, start in zip(each, starts, strict=True)]
        actions = [_by_sort(one, one.actions) for one in each]
        tables = zip(*(one[:-2] for one in each), strict=True)  # all but rows and actions
        indices = (sum(zip(*parts, strict=True), ()) for parts in (rows, actions))
        return FeatureDecisions(Features._make(map(torch.cat, [*tables, *indices])))


def _by_sort(features: Features[Tensor], by_candidate: Tensor) -> tuple[Tensor, ...]:
    sorts = features.moves, features.sends, features.interactions
    parts: tuple[Tensor, ...] = by_candidate.split([len(sort) for sort in sorts])
    return parts


class RawDecisions:
    """The same, for a network that reads observations and gives a logit for every action."""

    def __init__(self, observation: Tensor, action_mask: Tensor) -> None:
        self.inputs, self.size = (observation, action_mask), len(observation)
        self.rows, self.actions = action_mask.nonzero().unbind(1)

    def scores(self, network: nn.Module) -> Tensor:
        logits: Tensor = network(*self.inputs)
        return logits[self.rows, self.actions]

    def to(self, device: torch.device) -> "RawDecisions":
        return RawDecisions(*(part.to(device) for part in self.inputs))

    @staticmethod
    def joined(batches: Sequence["RawDecisions"]) -> "RawDecisions":
        return RawDecisions(*map(torch.cat, zip(*(each.inputs for each in batches), strict=True)))


Decisions: TypeAlias = FeatureDecisions | RawDecisions


def join(batches: Sequence[Any]) -> Decisions:
    """Batches of one class as one, in their order."""
    joined: Decisions = batches[0] if len(batches) == 1 else batches[0].joined(batches)
    return joined


def spread(scores: Tensor, rows: Tensor, actions: Tensor, shape: Sequence[int]) -> Tensor:
    """The scores of candidates as logits [decision, action]."""
    logits = scores.new_full((shape[0] * shape[1],), ILLEGAL_LOGIT)
    return logits.scatter(0, rows * shape[1] + actions, scores).view(shape[0], shape[1])


def log_softmax(scores: Tensor, rows: Tensor, size: int) -> Tensor:
    """Each candidate's log-probability among those of its decision."""
    best = scores.new_zeros(size).scatter_reduce(
        0, rows, scores.detach(), "amax", include_self=False
    )
    shifted = scores - best.index_select(0, rows)
    whole = scores.new_zeros(size).index_add(0, rows, shifted.exp())
    return shifted - whole.index_select(0, rows).log()
