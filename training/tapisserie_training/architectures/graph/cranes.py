"""A crane only moves the pawn on, so it is worth less than the best stop that it can lead to.

A learned score does not keep to that, and the seat then hops between cranes for ever. Within the
bound, the best crane of any loop offers a stop that beats them all, and so every turn ends.
"""

import numpy as np
import torch
from torch import Tensor

from tapisserie_env.board import Kind
from tapisserie_env.graphs import Graph
from tapisserie_training.graph import GraphInput

MARGIN = 0.05
_FAR = 2e4  # from any score


def with_cranes_bounded(landings: Tensor, seen: GraphInput) -> Tensor:
    """[row, square]. Those of lions are left as they are."""
    is_crane, is_lion = (seen.kinds == kind.value for kind in (Kind.CRANE, Kind.LION))
    stops = torch.where(is_crane | is_lion, -_FAR, landings.detach())
    stops = torch.where(is_lion, stops.amax(1, keepdim=True), stops)
    graph = seen._graph_for_loops(stops)
    best = _best_from_each(stops, seen) if graph is None else _best_from_cranes(stops, graph)
    bounds = best.clamp(min=-_FAR / 4) - MARGIN  # a crane may lead to cranes alone
    return torch.where(is_crane, torch.minimum(landings, bounds), landings)


def _best_from_each(stops: Tensor, seen: GraphInput) -> Tensor:
    """[row, square]: the best end of any roll from there. For any device, and for export."""
    limits = 2 * _FAR * seen._stored("walks").amax(2) - _FAR
    by_board = stops.reshape(limits.shape[0], -1, 1, stops.shape[1])
    return torch.minimum(by_board, limits[:, None]).amax(3).reshape(stops.shape)


def _best_from_cranes(stops: Tensor, graph: Graph) -> Tensor:
    """The same, for the cranes alone and without each row's walks."""
    found = torch.zeros_like(stops)
    rows, cranes = np.nonzero(graph.kinds == Kind.CRANE)
    packed = np.array([board.packed_walks for board in graph.boards])
    any_face = np.bitwise_or.reduce(packed[graph.board_of_row[rows], cranes], axis=1)
    ends = torch.from_numpy(np.unpackbits(any_face, axis=1, count=graph.squares).view(np.bool_))
    found[rows, cranes] = torch.where(ends, stops[rows], -_FAR).amax(1)
    return found
