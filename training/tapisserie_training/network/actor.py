"""The policy network: one for every table size, which scores only the legal actions."""

import copy

import torch
from torch import Tensor, nn

from tapisserie_env.core.actions import Actions
from tapisserie_env.layout import OBSERVATION
from tapisserie_env.options import Options
from tapisserie_training.network.compiled_features import CompiledFeatures
from tapisserie_training.network.decisions import Candidates, Decisions
from tapisserie_training.network.precision import gather_rows, reduced_precision, steady_rows
from tapisserie_training.network.torch_features import Features

ILLEGAL_LOGIT = -1e8
DEFAULT_WIDTH = 64


class Scorer(nn.Module):
    """`(observation, action_mask) -> logits`, with weights shared across episodes and seats."""

    def __init__(
        self, options: Options, width: int = DEFAULT_WIDTH, compiled_features: bool = True
    ) -> None:
        super().__init__()
        self.actions = Actions(options.board.size).size
        self.summary_size = 2 * width
        self.features = Features(options)
        self._compiled_features = CompiledFeatures(self.features) if compiled_features else None
        blank = self.features(torch.zeros(1, OBSERVATION.itemsize), torch.zeros(1, self.actions))
        self.rival = nn.Linear(blank.rivals.shape[2], width // 2)
        self.summary = nn.Linear(blank.situation.shape[1] + 2 * (width // 2), self.summary_size)
        # Where to send an opponent has the most candidates, and the least to weigh.
        self.heads = nn.ModuleList(
            _Head(sort.features.shape[1], self.summary_size, size)
            for sort, size in zip(blank.candidates, (width, width // 2, width), strict=True)
        )

    def forward(self, observation: Tensor, action_mask: Tensor) -> Tensor:
        return self.judge(observation, action_mask)[0]

    def judge(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and a summary of each game [batch, summary_size] for a value head."""
        decisions = self.read(observation, action_mask, observation.device)
        summary = self.summarise(decisions)
        return self.spread(decisions, self.score(decisions, summary)), summary

    def read(self, observation: Tensor, action_mask: Tensor, device: torch.device) -> Decisions:
        """The features of each legal action, on the network's `device`."""
        tracing = torch.compiler.is_compiling() or torch.onnx.is_in_onnx_export()
        if self._compiled_features and observation.is_cpu and not tracing:
            return self._compiled_features(observation, action_mask).to(device)
        with reduced_precision(device, wanted=False):
            decisions: Decisions = self.features(observation.to(device), action_mask.to(device))
        return decisions

    def summarise(self, decisions: Decisions) -> Tensor:
        situation, rivals = steady_rows(decisions.situation), steady_rows(decisions.rivals)
        seated = rivals[:, :, :1]
        rivals = self.rival(rivals).relu() * seated
        pooled = [rivals.sum(1) / seated.sum(1).clamp(min=1), rivals.amax(1)]
        summary: Tensor = self.summary(torch.cat([situation, *pooled], dim=1)).relu()
        return summary

    def score(self, decisions: Decisions, summary: Tensor | None = None) -> Tensor:
        """A logit for each candidate, in the order of `decisions.owners()`."""
        summary = self.summarise(decisions) if summary is None else summary
        pairs = zip(self.heads, decisions.candidates, strict=True)
        return torch.cat([head(sort, summary) for head, sort in pairs])

    def with_inverse_temperature(self, factor: float) -> "Scorer":
        """A copy whose logits are `factor` times as large."""
        sharp = copy.deepcopy(self).requires_grad_(False)
        for name, weights in sharp.heads.named_parameters():
            if ".weigh." in name:
                weights.mul_(factor)
        return sharp

    def spread(self, decisions: Decisions, scores: Tensor) -> Tensor:
        """Scores as logits by action."""
        logits = scores.new_full((decisions.size * self.actions,), ILLEGAL_LOGIT)
        slots = decisions.owners() * self.actions + decisions.actions()
        return logits.scatter(0, slots, scores).view(decisions.size, self.actions)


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

    def forward(self, candidates: Candidates, summary: Tensor) -> Tensor:
        features, owner = steady_rows(candidates.features), steady_rows(candidates.owner)
        shift = gather_rows(self.shift(summary), owner)
        hidden = (self.first(features) + shift).relu_()
        weights = gather_rows(self.weigh(summary), owner)
        scores: Tensor = (self.second(hidden).relu_() * weights).sum(1, dtype=torch.float32)
        return scores[: candidates.owner.shape[0]]
