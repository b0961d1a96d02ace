"""A batch of compact observations and their boards, as tensors."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from tapisserie_env.board import Board, Kind
from tapisserie_env.compact.layout import MAZE_FIELDS, CompactLayout, layout_shown
from tapisserie_env.graphs import Graph, graph_of
from tapisserie_env.kernel.state import FACES
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.policy_file.graph_inputs import BY_BOARD

LIMIT = 80.0  # on what a hop is given, so that a sum of exponentials stays within a float32


class GraphInput:
    """Its attributes are the compact view's fields, `action_mask`, and the arrays of a `Graph`.

    `board` is for observations that were stored before they showed theirs.
    """

    _tensors: dict[str, Tensor]
    _graph: Graph | None = None  # None while a network is traced

    def __init__(self, observations: Any, masks: Any, board: Board | None = None) -> None:
        seen = torch.as_tensor(observations)
        rows = seen.detach().cpu().numpy()
        if (layout := layout_shown(rows)) is None:
            raise InputError(
                'a GraphInput needs the compact view: a task, or observation="compact"'
            )
        self._hold(seen, torch.as_tensor(masks, device=seen.device), layout, graph_of(rows, board))

    @classmethod
    def _of_graph(cls, compact: Tensor, masks: Tensor, layout: CompactLayout, graph: Graph) -> Self:
        """For rows that show no maze, and yet may be on several boards."""
        seen = cls.__new__(cls)
        seen._hold(compact, masks, layout, graph)
        return seen

    def _hold(self, seen: Tensor, masks: Tensor, layout: CompactLayout, graph: Graph) -> None:
        self._graph, self._device = graph, seen.device
        shapes = {name: shape for name, shape in layout.shapes.items() if name not in MAZE_FIELDS}
        sizes = [*map(math.prod, shapes.values())]
        # Without the maze, rows lie close together and stay in the cache.
        parts = seen[:, : sum(sizes)].float().contiguous().split(sizes, 1)
        self._tensors = {
            name: part.view(len(seen), *shape)
            for (name, shape), part in zip(shapes.items(), parts, strict=True)
        }
        self._tensors["action_mask"] = masks

    @classmethod
    def _of_ports(cls, ports: Mapping[str, Tensor]) -> Self:
        """As a policy file is given them."""
        seen = cls.__new__(cls)
        seen._tensors = dict(ports)
        return seen

    def __len__(self) -> int:
        return len(self.action_mask)

    def __getattr__(self, name: str) -> Tensor:
        if name.startswith("_"):
            raise AttributeError(name)
        found = self._stored(name)
        if name not in BY_BOARD:
            return found
        rows = self.action_mask.shape[0]
        return found[:, None].expand(-1, rows // found.shape[0], *found.shape[1:]).flatten(0, 1)

    def hop(self, numbers: Tensor) -> Tensor:
        """[row, square, channel]: what a roll from each square is worth, given each end's worth.

        It is the mean over the faces of the log-sum-exp over their ends. A lion leads anywhere.
        """
        return self._hop_by_channel(numbers.transpose(1, 2)).transpose(1, 2)

    def _hop_by_channel(self, numbers: Tensor) -> Tensor:
        """The same on [row, channel, square]."""
        (rows, channels, squares), walks = numbers.shape, self._stored("walks")
        weights = numbers.clamp(-LIMIT, LIMIT).exp()
        # There is one board for all rows, or one for each.
        sums = weights.reshape(walks.shape[0], -1, squares) @ walks.flatten(1, 2).transpose(1, 2)
        walked = sums.log().reshape(rows, channels, squares, FACES).mean(3)
        # Products, since onnxruntime's `where` is many times slower.
        lions = (self.kinds[:, None] == Kind.LION.value).to(numbers.dtype)
        return walked * (1 - lions) + (weights @ (1 - lions).transpose(1, 2)).log() * lions

    def _stored(self, name: str) -> Tensor:
        if name not in self._tensors and self._graph and name in ("kinds", "episodes", *BY_BOARD):
            self._tensors[name] = _on_device(self._graph, name, self._device)
        if name not in self._tensors:
            raise AttributeError(f"these observations have no field {name!r}")
        return self._tensors[name]

    def _graph_for_loops(self, given: Tensor) -> Graph | None:
        """None unless compiled loops can take that tensor: not on a GPU, nor in an export."""
        return self._graph if given.is_cpu and given.dtype == torch.float32 else None


def _on_device(graph: Graph, name: str, device: torch.device) -> Tensor:
    if name == "walks" and device.type != "cpu":
        return unpacked_walks(graph, device)
    array = graph.floats(name) if name in BY_BOARD else getattr(graph, name)
    return torch.from_numpy(np.array(array)).to(device)


def unpacked_walks(graph: Graph, device: torch.device) -> Tensor:
    """`graph.floats("walks")`. They cross to the device as bits, which are 30 times smaller."""
    packed = torch.from_numpy(np.array([board.packed_walks for board in graph.boards])).to(device)
    if len(packed) > 1:
        packed = packed[torch.from_numpy(graph.board_of_row).to(device)]
    shifts = torch.arange(7, -1, -1, dtype=torch.uint8, device=device)
    return (packed[..., None] >> shifts & 1).flatten(3)[..., : graph.squares].float()
