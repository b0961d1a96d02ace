"""The actors that earlier releases trained, known by the names of their weights."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_training.graph import GraphNetwork
from tapisserie_training.modules import Tensors, takes_one_input, uncompiled
from tapisserie_training.stored.actors.actions import ActionScorer
from tapisserie_training.stored.actors.episodes import EpisodeScorer
from tapisserie_training.stored.actors.hops import HopNetwork
from tapisserie_training.stored.actors.on_features import OnFeatures
from tapisserie_training.stored.actors.values import ValueNetwork

_WRAPPED = "actor."  # where `OnFeatures` holds its actor


def earlier_actor(given: Mapping[str, Tensor], hops: int) -> nn.Module | None:
    """A new one that these weights fit, if they are of one of ours."""
    weights = {key.removeprefix(_WRAPPED): tensor for key, tensor in given.items()}
    if "on_episode_squares.weight" in weights:
        return HopNetwork(*_hop_sizes(weights, "", hops))
    if weights.keys() >= {"pair.weight", "plan_kinds.weight"}:
        return ValueNetwork(len(weights["pair.weight"]))
    for kind, mark in (
        (EpisodeScorer, "moves.of_kinds.weight"),
        (ActionScorer, "heads.2.weigh.weight"),
    ):
        if weights.keys() >= {mark, "summary.bias"}:
            return kind(len(weights["summary.bias"]) // 2)
    return None


def adapted(actor: nn.Module, weights: Tensors, is_earlier: bool) -> tuple[nn.Module, Tensors]:
    """The module that takes these weights, and they under its names."""
    for name, part in list(uncompiled(actor).named_modules()):
        prefix = name and f"{name}."
        if isinstance(part, GraphNetwork) and f"{prefix}on_episode_squares.weight" in weights:
            _turn_into_its_forerunner(part, _hop_sizes(weights, prefix, part.hops), actor)
    if getattr(actor, "reads", None) != "graph" and takes_one_input(uncompiled(actor)):
        actor = OnFeatures(actor)
    if isinstance(actor, OnFeatures) and is_earlier:
        weights = {_WRAPPED + key: tensor for key, tensor in weights.items()}
    return actor.eval() if is_earlier else actor, weights  # the league trained in that mode


def _hop_sizes(weights: Mapping[str, Tensor], prefix: str, hops: int) -> tuple[int, int, bool, int]:
    (width, inputs), facts = (
        weights[f"{prefix}rival.weight"].shape,
        len(weights[f"{prefix}ask.bias"]) - 1,
    )
    memory = inputs - facts > 4 * (EPISODE_SIZE + 1)
    return width, hops, memory, facts - (5 if memory else 3)


def _turn_into_its_forerunner(network: Any, sizes: tuple[Any, ...], owner: Any) -> None:
    """In place, since the script that resumes holds this very object."""
    device = network.horizons.device
    network.__class__, network.__dict__ = HopNetwork, vars(HopNetwork(*sizes).to(device))
    if hasattr(owner, "optimizer"):  # Stable-Baselines3's policy has made its own already
        owner.optimizer.param_groups[0]["params"] = [*owner.parameters()]
