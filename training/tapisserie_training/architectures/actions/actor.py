"""The policy network: one for every board and table size, which scores only the legal actions.

It pools the opponents' features, and joins them with its own into a summary. Three small heads
score moves, sends and interactions. The summary shifts each head's first layer and weighs its last.
"""

import torch
from torch import Tensor, nn

from tapisserie_policies.features_v1 import COLUMNS, Features
from tapisserie_training.architectures.precision import gather_rows, steady_rows

DEFAULT_WIDTH = 64
_TABLE, _SEAT = len(COLUMNS["table"]), len(COLUMNS["seats"])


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
