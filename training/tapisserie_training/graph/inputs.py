"""A batch of observations and their boards, as tensors."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tapisserie_env.board import Board, Kind, load_board
from tapisserie_env.compact.layout import layout_shown
from tapisserie_env.graphs import graph_of
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.kernel.state import FACES
from tapisserie_env.layout import SEATED, as_bytes, fields
from tapisserie_env.mazes import with_board
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.features.briefing import BRIEFING, briefing, with_memory
from tapisserie_policies.features.prospects import PROSPECTS, Boards
from tapisserie_policies.policy_file.graph_inputs import BY_BOARD, by_field, by_shape
from tapisserie_policies.reading import check_rows
from tapisserie_training.graph.spreading import CompiledSpread

LIMIT = 80.0  # on what a hop is given, so that a sum of exponentials stays within a float32


class GraphInput:
    """A batch of observations, standard or compact, with each input of a network as an attribute.

    The guide to writing a network lists those attributes and their shapes. Give `board` only for
    observations that were stored before version 0.4.
    """

    _tensors: dict[str, Tensor]
    _rows: NDArray[Any] | None = None  # None while a network is traced
    shows_memory: bool | None = None

    def __init__(self, observations: Any, masks: Any, board: Board | None = None) -> None:
        given = torch.as_tensor(observations)
        rows, self._device = given.detach().cpu().numpy(), given.device
        if rows.ndim != 2 or not len(rows):
            raise InputError(f"expected a row for each observation, not the shape {rows.shape}")
        if board is not None and board != load_board():
            rows = with_board(rows, board)
        if layout := layout_shown(rows):
            self.shows_memory = layout.shape.memory
        else:
            rows = as_bytes(rows, "observations")
            self.shows_memory = _shows_memory(rows)
        self._rows = rows
        self._tensors = {"action_mask": torch.as_tensor(masks, device=self._device)}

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

    def spread(self, weights: Tensor) -> Tensor:
        """Weigh each square's prospects by `weights`, [row, channel, 96].

        It returns the weighted sums, as [row, channel, square].
        """
        if self._rows is not None and weights.is_cpu and weights.dtype == torch.float32:
            found: Tensor = CompiledSpread.apply(weights, self._boards)  # type: ignore[no-untyped-call]
            return found
        prospects = self._stored("prospects").transpose(1, 2)  # of one board, or of each row's
        if not torch.compiler.is_exporting():  # which cannot leave open whether they broadcast
            return weights @ prospects
        by_board = weights.reshape(prospects.shape[0], -1, PROSPECTS)
        return (by_board @ prospects).reshape(*weights.shape[:2], -1)

    def hop(self, numbers: Tensor) -> Tensor:
        """Look one roll ahead. `numbers` and the result are [row, square, channel].

        Given the worth of ending on each square, it returns the worth of a roll from each square:
        the mean, over the die's faces, of the log-sum-exp over the squares that a face reaches. A
        lion leads anywhere.
        """
        (rows, squares, channels), walks = numbers.shape, self._stored("walks")
        weights = numbers.transpose(1, 2).clamp(-LIMIT, LIMIT).exp()
        sums = weights.reshape(walks.shape[0], -1, squares) @ walks.flatten(1, 2).transpose(1, 2)
        walked = sums.log().reshape(rows, channels, squares, FACES).mean(3)
        # Products, since onnxruntime's `where` is many times slower.
        lions = (self.kinds[:, None] == Kind.LION.value).to(numbers.dtype)
        jumped = (weights @ (1 - lions).transpose(1, 2)).log()
        return (walked * (1 - lions) + jumped * lions).transpose(1, 2)

    @cached_property
    def _standard(self) -> Bytes:
        assert self._rows is not None
        return with_memory(self._rows)

    @cached_property
    def _boards(self) -> Boards:
        return Boards(self._standard)

    def _stored(self, name: str) -> Tensor:
        if name not in self._tensors and self._rows is not None:
            arrays = self._arrays_with(name, self._rows).items()
            self._tensors |= {
                key: torch.from_numpy(array).to(self._device) for key, array in arrays
            }
        if name not in self._tensors:
            raise AttributeError(f"these observations have no field {name!r}")
        return self._tensors[name]

    def _arrays_with(self, name: str, rows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        if name in BRIEFING:
            masks = as_bytes(self.action_mask.cpu().numpy(), "masks")
            check_rows(self._standard, masks, True, "a GraphInput")
            return briefing(self._standard, masks, self._boards)
        if name in ("kinds", "episodes"):
            return self._boards.labels()
        if name == "prospects":
            return {name: self._boards.prospects()}
        if name in BY_BOARD:
            return {name: np.array(graph_of(rows).floats(name))}
        return {} if "phase" in self._tensors else _compact_fields(rows)


def _shows_memory(rows: Bytes) -> bool:
    names = fields(rows).dtype.names
    if "hand" not in names:
        raise InputError("a GraphInput takes observations, not states")
    if (rows[:, SEATED] != rows[0, SEATED]).any():
        raise InputError("observations in one batch must have the same seats")
    return "clues" in names


def _compact_fields(rows: NDArray[Any]) -> dict[str, NDArray[Any]]:
    (_, _, compact, layout), *others = by_shape(rows)
    if others:
        raise InputError("observations in one batch must have the same seats and episodes")
    return by_field(compact.astype(np.float32, copy=False), layout)
