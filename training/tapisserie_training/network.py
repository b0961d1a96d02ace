"""The first champion's actor: one for every board and table size, which scores legal actions.

It pools the opponents' features, and joins them with its own into a summary. Three small heads
score moves, sends and interactions. The summary shifts each head's first layer and weighs its last.
"""

import numpy as np
import torch
from torch import Tensor, nn

from tapisserie_env.core.actions import Actions
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.layout import as_bytes
from tapisserie_env.options import Options
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.features.lookups import Found, Lookups
from tapisserie_policies.features_v1 import COLUMNS, Features, FeatureView
from tapisserie_policies.reading import check_board
from tapisserie_training.architectures.actions.twin.features import TorchFeatures
from tapisserie_training.architectures.decisions import as_tensors, spread
from tapisserie_training.architectures.precision import gather_rows, reduced_precision, steady_rows

__all__ = ["ActionScorer", "Scorer"]

DEFAULT_WIDTH = 64
_TABLE, _SEAT = len(COLUMNS["table"]), len(COLUMNS["seats"])
_ONE_BOARD = "a Scorer is tied to one board: on mazes, train an ActionScorer, as the league does"


class ScoringLayers(nn.Module):
    """The weights, which are shared across squares, episodes and seats."""

    def __init__(self, width: int = DEFAULT_WIDTH) -> None:
        super().__init__()
        self.summary_size = 2 * width
        self.rival = nn.Linear(_SEAT, width // 2)
        self.summary = nn.Linear(_TABLE + _SEAT - 1 + 2 * (width // 2), self.summary_size)
        # Where to send an opponent has the most candidates, and the least to weigh.
        widths = {"moves": width, "sends": width // 2, "interactions": width}
        self.heads = nn.ModuleList(
            _Head(len(COLUMNS[sort]), self.summary_size, size) for sort, size in widths.items()
        )

    def summarise(self, features: Features[Tensor]) -> Tensor:
        """[decision, summary_size]: what a value head would read."""
        table, seats = steady_rows(features.table), steady_rows(features.seats)
        me, opponents = seats[:, 0, 1:], seats[:, 1:].transpose(0, 1).contiguous()
        seated = opponents[:, :, :1]  # with seats first, pooling is several times quicker
        rivals = self.rival(opponents).relu_() * seated
        pooled = [rivals.sum(0) / seated.sum(0).clamp(min=1), rivals.amax(0)]
        summary: Tensor = self.summary(torch.cat([table, me, *pooled], dim=1)).relu()
        return summary

    def score(self, features: Features[Tensor], summary: Tensor) -> Tensor:
        sorts = features.moves, features.sends, features.interactions
        rows = features.rows.split([sort.shape[0] for sort in sorts])
        parts = zip(self.heads, sorts, rows, strict=True)
        return torch.cat([head(sort, its_rows, summary) for head, sort, its_rows in parts])


class ActionScorer(ScoringLayers):
    """`features -> scores`: a logit for each candidate."""

    def forward(self, features: Features[Tensor]) -> Tensor:
        return self.score(features, self.summarise(features))


class _Head(nn.Module):
    """Scores one sort of action. The summary shifts its first layer and weighs its last."""

    def __init__(self, features: int, summary: int, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(features, width, bias=False)
        self.shift = nn.Linear(summary, width)
        self.second = nn.Linear(width, width // 2)
        self.weigh = nn.Linear(summary, width // 2)
        for layer in (self.first, self.second):
            nn.init.kaiming_normal_(layer.weight)
        nn.init.zeros_(self.weigh.weight)

    def forward(self, candidates: Tensor, rows: Tensor, summary: Tensor) -> Tensor:
        padded, padded_rows = steady_rows(candidates), steady_rows(rows)
        shift = gather_rows(self.shift(summary), padded_rows)
        hidden = self.first(padded).add_(shift).relu_()
        weights = gather_rows(self.weigh(summary), padded_rows)
        scores: Tensor = (self.second(hidden).relu_() * weights).sum(1, dtype=torch.float32)
        return scores if padded_rows is rows else scores[: len(rows)]


class Scorer(ScoringLayers):
    """`(observation, action_mask) -> logits` on one board. It has the weights of `ActionScorer`."""

    def __init__(
        self, options: Options, width: int = DEFAULT_WIDTH, compiled_features: bool = True
    ) -> None:
        if options.mazes:
            raise InputError(_ONE_BOARD)
        super().__init__(width)
        self.actions = Actions(options.board.size).size
        self.features, self._plan_bytes = TorchFeatures(options), options.plan_bytes
        self._view = _OneRuleView(**options.keywords()) if compiled_features else None

    def forward(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        return self.judge(observation, action_mask)[0]

    def judge(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and a summary of each game [batch, summary_size] for a value head."""
        features = self._read(observation, action_mask)
        summary = self.summarise(features)
        shape = features.table.shape[0], self.actions
        return spread(
            self.score(features, summary), features.rows, features.actions, shape
        ), summary

    def _read(self, observation: Tensor, action_mask: Tensor) -> Features[Tensor]:
        tracing = torch.compiler.is_compiling() or torch.onnx.is_in_onnx_export()
        if self._view and observation.is_cpu and not tracing:
            seen, masks = _bytes_of(observation, "observations"), _bytes_of(action_mask, "masks")
            return Features._make(as_tensors(self._view(seen, masks)))
        with reduced_precision(observation.device, wanted=False):
            plain = observation[:, : -self._plan_bytes] if self._plan_bytes else observation
            features: Features[Tensor] = self.features(plain, action_mask)
        return features


class _OneRuleView(FeatureView):
    """It walks by the rule that it was made for, as the torch features do."""

    def _found(self, lookups: Lookups, seen: Bytes) -> Found:
        check_board(seen, self._options, "this Scorer")
        tables = lookups.of_board(self._options.board, self._options.exact_roll)
        return Found(tables, np.zeros(len(seen), np.int64))


def _bytes_of(tensor: Tensor, name: str) -> Bytes:
    numbers = tensor.float() if tensor.is_floating_point() else tensor  # numpy has no bfloat16
    return as_bytes(numbers.detach().numpy(), name)
