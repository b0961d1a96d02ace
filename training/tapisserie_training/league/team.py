"""One iteration shared among processes: each plays some shards, and learns from those alone.

Only weights and gradients cross between them at each update, so the experience never moves.
"""

import functools
import pickle
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tapisserie_env.jit.structs import Floats
from tapisserie_env.utils.errors import InputError
from tapisserie_training.league.gradients import Gradient, Gradients, Objective, trained
from tapisserie_training.league.rollout import RolloutPlan, collect
from tapisserie_training.league.shard import Shard
from tapisserie_training.run.helpers import Helper
from tapisserie_training.workers import TaskRunner

Packed = tuple[Floats, dict[str, float]] | None  # a helper's gradient, on its way


class Team:
    """This process, whose rollouts `map_tasks` may send to Ray, and its helpers."""

    def __init__(
        self, objective: Objective, map_tasks: TaskRunner, helpers: Sequence[Helper]
    ) -> None:
        self._objective, self._map_tasks, self._helpers = objective, map_tasks, helpers
        self._kept: dict[str, Any] = {}

    def collect(self, plan: RolloutPlan, shards: list[Shard]) -> tuple[list[Shard], Counter[str]]:
        """Play the shards. Returns them as they were left, and what happened in their games."""
        size = 1 + len(self._helpers)
        for number, helper in enumerate(self._helpers, start=1):
            helper.ask(_collect, self._objective, plan, shards[number::size], TaskRunner())
        played = _collect(self._kept, self._objective, plan, shards[::size], self._map_tasks)
        played += [pair for helper in self._helpers for pair in helper.answer()]
        in_order = sorted((shard for shard, _ in played), key=lambda shard: shard.number)
        return in_order, sum((counts for _, counts in played), Counter[str]())

    def gradients(self, minibatch: int) -> list[Gradients]:
        """Those of each process, at the weights that this one has now."""
        actor, critic = self._objective.actor, self._objective.critic
        if self._helpers:
            weights = _packed(trained(actor, critic))
            for helper in self._helpers:
                helper.ask(_packed_gradients, minibatch, weights)
        found = [_gradients(self._kept, minibatch)]
        for of_actor, of_critic in (helper.answer() for helper in self._helpers):
            found.append((_received(of_actor, actor), _received(of_critic, critic)))
        return found


def check_helpers(helpers: Sequence[Helper], actor: nn.Module) -> None:
    """Wait for them to start and to take the network, so that no run begins in vain."""
    try:
        for helper in helpers:
            helper.ask(_take, actor)
        for helper in helpers:
            helper.answer()
    except (pickle.PickleError, TypeError, ImportError, AttributeError) as error:
        raise InputError(
            f"{type(actor).__name__} cannot be sent to a helper process ({error}): "
            "define it in your script or in a module that can be imported, or set processes = 1"
        ) from error


def _take(_kept: dict[str, Any], _actor: nn.Module) -> None:
    """That it arrives is all that matters."""


def _collect(
    kept: dict[str, Any],
    objective: Objective,
    plan: RolloutPlan,
    shards: list[Shard],
    map_tasks: TaskRunner,
) -> list[tuple[Shard, Counter[str]]]:
    kept.clear()  # before the next experience takes as much room
    results = map_tasks(functools.partial(collect, plan), shards)
    words = [plan.seed, shards[0].number, plan.iteration, 5]
    kept.update(objective=objective, experience=[each.experience for each in results])
    kept["seed"] = int(np.random.default_rng(words).integers(2**62))
    return [(result.shard, result.counts) for result in results]


def _gradients(kept: dict[str, Any], minibatch: int) -> Gradients:
    objective: Objective = kept["objective"]
    if not objective.architecture.is_foreign:
        return objective.gradients(kept["experience"], minibatch)
    with torch.random.fork_rng(devices=[]):  # a user's network may have dropout
        torch.manual_seed(kept["seed"] + minibatch)
        return objective.gradients(kept["experience"], minibatch)


def _packed_gradients(kept: dict[str, Any], minibatch: int, fresh: Floats) -> list[Packed]:
    weights = trained(kept["objective"].actor, kept["objective"].critic)
    for stale, part in zip(weights, _unpacked(fresh, weights), strict=True):
        stale.detach().copy_(part)
    return [each and (_packed(each.slopes), each.measured) for each in _gradients(kept, minibatch)]


def _received(packed: Packed, network: nn.Module) -> Gradient | None:
    return packed and Gradient(_unpacked(packed[0], trained(network)), packed[1])


def _packed(tensors: Iterable[Tensor]) -> Floats:
    """End to end in an array, which crosses to another process far more quickly than tensors."""
    return torch.cat([each.detach().flatten() for each in tensors]).cpu().numpy()


def _unpacked(flat: Floats, like: Sequence[Tensor]) -> list[Tensor]:
    parts = torch.from_numpy(flat).to(like[0].device).split([each.numel() for each in like])
    return [part.view(each.shape) for each, part in zip(like, parts, strict=True)]
