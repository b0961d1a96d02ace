"""Decisions for a network on the graph, which takes one shape of game in each call."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from tapisserie_env.compact.layout import Shape, layout_for
from tapisserie_env.compact.view import shapes_in, to_compact
from tapisserie_env.graphs import Graph, graph_of
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_training.graph import GraphInput
from tapisserie_training.graph.network import logits_of


class _Rows(NamedTuple):
    """Decisions of one shape, from one ground."""

    places: Integers
    observations: Bytes  # standard ones, without any maze
    masks: Bytes
    graph: Graph


class Part(NamedTuple):
    seen: GraphInput
    places: Tensor  # of its rows among the decisions
    legal: Tensor  # its candidates, as places in its flattened mask


class GraphDecisions:
    """`rows` and `actions` go by candidate, a part at a time."""

    def __init__(self, by_shape: dict[Shape, list[_Rows]], device: torch.device | None = None):
        self._by_shape, self._device = by_shape, device
        self.size = sum(len(each.places) for alike in by_shape.values() for each in alike)

    @classmethod
    def read(
        cls, observations: Bytes, masks: Bytes, every_episode: bool = False
    ) -> "GraphDecisions":
        """`every_episode` shows absent ones as closed, so that short games share a call."""
        by_shape: dict[Shape, list[_Rows]] = {}
        for rows, shape in shapes_in(observations, every_episode):
            seen, plain = observations[rows], shape._replace(own_maze=False)
            without_maze = seen[:, : layout_for(plain).standard_length]
            by_shape[plain] = [_Rows(rows, without_maze, masks[rows], graph_of(seen))]
        return cls(by_shape)

    @functools.cached_property
    def parts(self) -> list[Part]:
        return [self._part(shape, alike) for shape, alike in self._by_shape.items()]

    @functools.cached_property
    def rows(self) -> Tensor:
        return torch.cat([p.places[p.legal // p.seen.action_mask.shape[1]] for p in self.parts])

    @functools.cached_property
    def actions(self) -> Tensor:
        return torch.cat([part.legal % part.seen.action_mask.shape[1] for part in self.parts])

    def calls(self) -> Iterator[tuple[Sequence[Any], Tensor]]:
        return (([part.seen], part.places) for part in self.parts)

    def scores(self, network: nn.Module) -> Tensor:
        return self.of_candidates([logits_of(network(part.seen)) for part in self.parts])

    def of_candidates(self, by_part: Sequence[Tensor]) -> Tensor:
        """From tensors [row, action]."""
        pairs = zip(by_part, self.parts, strict=True)
        return torch.cat([each.flatten().index_select(0, part.legal) for each, part in pairs])

    def of_rows(self, by_part: Sequence[Tensor]) -> Tensor:
        """From tensors that go by row, in the order of the decisions."""
        places = torch.cat([part.places for part in self.parts])
        return torch.cat([*by_part]).index_select(0, places.argsort())

    def followed_by(self, others: Any) -> "GraphDecisions":
        return GraphDecisions(self.joined([self, others])._by_shape, self._device)

    def to(self, device: torch.device) -> "GraphDecisions":
        return GraphDecisions(self._by_shape, device)

    @staticmethod
    def joined(batches: Sequence["GraphDecisions"]) -> "GraphDecisions":
        by_shape, start = defaultdict[Shape, list[_Rows]](list), 0
        for batch in batches:
            for shape, alike in batch._by_shape.items():
                by_shape[shape] += [each._replace(places=each.places + start) for each in alike]
            start += batch.size
        return GraphDecisions(by_shape)

    def _part(self, shape: Shape, alike: list[_Rows]) -> Part:
        *arrays, graphs = zip(*alike, strict=True)
        places, observations, masks = map(np.concatenate, arrays)
        layout = layout_for(shape)
        tensors = to_compact(observations, layout), masks, places, np.flatnonzero(masks != 0)
        compact, mask, *indices = (torch.from_numpy(each).to(self._device) for each in tensors)
        return Part(GraphInput._of_graph(compact, mask, layout, Graph.joined(graphs)), *indices)
