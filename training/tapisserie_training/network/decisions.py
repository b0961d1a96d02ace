"""A batch of decisions as the network takes it: features of the legal actions alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tapisserie_env.utils.errors import InputError


class Candidates(NamedTuple):
    """Legal actions of one sort, a row each."""

    features: Tensor
    owner: Tensor  # the decision that each belongs to
    action: Tensor


class Decisions(NamedTuple):
    situation: Tensor  # [decision, feature]: the table and my own standing
    rivals: Tensor  # [decision, opponent, feature]; the first feature is 0 for an empty seat
    candidates: tuple[Candidates, ...]  # moves of my pawn, sendings of another, and the rest

    @property
    def size(self) -> int:
        return self.situation.shape[0]

    def owners(self) -> Tensor:
        return torch.cat([sort.owner for sort in self.candidates])

    def actions(self) -> Tensor:
        return torch.cat([sort.action for sort in self.candidates])

    def select(self, chosen: Tensor) -> "Decisions":
        """The decisions with these indices, each at most once."""
        renumbered = torch.full((self.size,), -1, device=chosen.device)
        renumbered[chosen] = torch.arange(len(chosen), device=chosen.device)
        candidates = []
        for features, owner, action in self.candidates:
            new_owner = renumbered.index_select(0, owner)
            rows = (new_owner >= 0).nonzero()[:, 0]
            candidates.append(
                Candidates(*(part.index_select(0, rows) for part in (features, new_owner, action)))
            )
        situation, rivals = self.situation[chosen], self.rivals.index_select(0, chosen)
        return Decisions(situation, rivals, tuple(candidates))

    def to(self, device: torch.device) -> "Decisions":
        moved = (Candidates(*(part.to(device) for part in sort)) for sort in self.candidates)
        return Decisions(self.situation.to(device), self.rivals.to(device), tuple(moved))


def join(batches: Sequence[Decisions]) -> Decisions:
    if len(batches) == 1:
        return batches[0]
    starts = [sum(batch.size for batch in batches[:index]) for index in range(len(batches))]
    candidates = tuple(
        Candidates(
            torch.cat([part.features for part in sort]),
            torch.cat([part.owner + start for part, start in zip(sort, starts, strict=True)]),
            torch.cat([part.action for part in sort]),
        )
        for sort in zip(*(batch.candidates for batch in batches), strict=True)
    )
    return Decisions(
        torch.cat([batch.situation for batch in batches]),
        torch.cat([batch.rivals for batch in batches]),
        candidates,
    )


def log_softmax(scores: Tensor, owners: Tensor, size: int) -> Tensor:
    """Each candidate's log-probability among those of its decision."""
    best = scores.new_zeros(size).scatter_reduce(
        0, owners, scores.detach(), "amax", include_self=False
    )
    shifted = scores - best.index_select(0, owners)
    whole = scores.new_zeros(size).index_add(0, owners, shifted.exp())
    return shifted - whole.index_select(0, owners).log()


def sample(decisions: Decisions, scores: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """An action for each decision, by the Gumbel-max trick, and its log-probability."""
    owners, size = decisions.owners(), decisions.size
    if not scores.isfinite().all():
        raise InputError("training has diverged: lower league.learning_rate")
    log_probs = log_softmax(scores, owners, size)
    waits = torch.from_numpy(rng.standard_exponential(len(scores), np.float32)).to(scores.device)
    noisy = log_probs - waits.clamp(min=1e-30).log()
    best = noisy.new_full((size,), -torch.inf).scatter_reduce(0, owners, noisy, "amax")
    winners = (noisy == best.index_select(0, owners)).nonzero()[:, 0]
    chosen = owners.new_zeros(size).scatter_reduce(0, owners[winners], winners, "amax")
    return decisions.actions()[chosen], log_probs[chosen]
