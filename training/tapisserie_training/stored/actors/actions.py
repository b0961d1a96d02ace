"""The actor of `champion-1`, on `features_v1`: three small heads score the legal actions."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from tapisserie_policies.stored.features_v1 import COLUMNS, Features

_TABLE, _SEAT = len(COLUMNS["table"]), len(COLUMNS["seats"])


class ActionScorer(nn.Module):
    """`features -> scores`: a logit for each candidate."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.rival = nn.Linear(_SEAT, width // 2)
        self.summary = nn.Linear(_TABLE + _SEAT - 1 + 2 * (width // 2), 2 * width)
        widths = {"moves": width, "sends": width // 2, "interactions": width}
        self.heads = nn.ModuleList(
            _Head(len(COLUMNS[sort]), 2 * width, size) for sort, size in widths.items()
        )

    def forward(self, features: Features[Tensor]) -> Tensor:
        me, opponents = features.seats[:, 0, 1:], features.seats[:, 1:].transpose(0, 1)
        seated = opponents[:, :, :1]
        rivals = self.rival(opponents).relu() * seated
        pooled = [rivals.sum(0) / seated.sum(0).clamp(min=1), rivals.amax(0)]
        summary = self.summary(torch.cat([features.table, me, *pooled], dim=1)).relu()
        sorts = features.moves, features.sends, features.interactions
        rows = features.rows.split([sort.shape[0] for sort in sorts])
        parts = zip(self.heads, sorts, rows, strict=True)
        return torch.cat([head(sort, its_rows, summary) for head, sort, its_rows in parts])


class _Head(nn.Module):
    """Scores one sort of action. The summary shifts its first layer and weighs its last."""

    def __init__(self, features: int, summary: int, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(features, width, bias=False)
        self.shift = nn.Linear(summary, width)
        self.second = nn.Linear(width, width // 2)
        self.weigh = nn.Linear(summary, width // 2)

    def forward(self, candidates: Tensor, rows: Tensor, summary: Tensor) -> Tensor:
        hidden = (self.first(candidates) + embedding(rows, self.shift(summary))).relu()
        scores: Tensor = (self.second(hidden).relu() * embedding(rows, self.weigh(summary))).sum(1)
        return scores
