"""A batch of decisions as a network takes it, and its scores of the legal actions alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from tapisserie_policies.feature_versions import V1, FeatureVersion
from tapisserie_training.architectures.graph_decisions import GraphDecisions

ILLEGAL_LOGIT = -1e8
Call = tuple[Sequence[Any], Tensor | slice]  # a network's arguments, and the decisions in them


def as_tensors(features: Any) -> Any:
    """Features of any version."""
    return features._make(map(torch.from_numpy, features))


def as_arrays(tensors: Any) -> Any:
    return tensors._make(each.numpy() for each in tensors)


@dataclass(frozen=True)
class FeatureDecisions:
    """For a network that reads features. `rows` and `actions` go by candidate."""

    features: Any
    version: FeatureVersion = V1

    @property
    def inputs(self) -> tuple[Any]:
        return (self.features,)

    @property
    def size(self) -> int:
        return len(self.features.table)

    @property
    def rows(self) -> Tensor:
        rows: Tensor = self.features.rows
        return rows

    @property
    def actions(self) -> Tensor:
        actions: Tensor = self.features.actions
        return actions

    def calls(self) -> Iterator[Call]:
        yield self.inputs, slice(None)

    def scores(self, network: nn.Module) -> Tensor:
        scores: Tensor = network(self.features)
        return scores

    def to(self, device: torch.device) -> "FeatureDecisions":
        return self._with(part.to(device) for part in self.features)

    @staticmethod
    def joined(batches: Sequence["FeatureDecisions"]) -> "FeatureDecisions":
        starts = np.cumsum([0, *(batch.size for batch in batches[:-1])]).tolist()
        rows = [one._by_sort(one.rows + start) for one, start in zip(batches, starts, strict=True)]
        actions = [one._by_sort(one.actions) for one in batches]
        tables = zip(*(one.features[:-2] for one in batches), strict=True)  # all but those two
        indices = (sum(zip(*parts, strict=True), ()) for parts in (rows, actions))
        return batches[0]._with(map(torch.cat, [*tables, *indices]))

    def _with(self, arrays: Iterable[Tensor]) -> "FeatureDecisions":
        return FeatureDecisions(self.features._make(arrays), self.version)

    def _by_sort(self, by_candidate: Tensor) -> tuple[Tensor, ...]:
        sizes = [len(getattr(self.features, names[0])) for names in self.version.by_sort]
        parts: tuple[Tensor, ...] = by_candidate.split(sizes)
        return parts


class RawDecisions:
    """The same, for a network that reads observations and gives a logit for every action."""

    def __init__(self, observation: Tensor, action_mask: Tensor) -> None:
        self.inputs, self.size = (observation, action_mask), len(observation)
        self.rows, self.actions = action_mask.nonzero().unbind(1)

    def calls(self) -> Iterator[Call]:
        yield self.inputs, slice(None)

    def scores(self, network: nn.Module) -> Tensor:
        logits: Tensor = network(*self.inputs)
        return logits[self.rows, self.actions]

    def to(self, device: torch.device) -> "RawDecisions":
        return RawDecisions(*(part.to(device) for part in self.inputs))

    @staticmethod
    def joined(batches: Sequence["RawDecisions"]) -> "RawDecisions":
        return RawDecisions(*map(torch.cat, zip(*(each.inputs for each in batches), strict=True)))


Decisions: TypeAlias = FeatureDecisions | RawDecisions | GraphDecisions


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
