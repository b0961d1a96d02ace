"""The network that a run trains: ours, one that the caller passes, or one that the config names."""

import copy
import inspect
import pkgutil
import runpy
from collections.abc import Callable
from typing import Any, TypeGuard

from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_training.config import Config
from tapisserie_training.network.actor import ActionScorer
from tapisserie_training.network.critic import Critic
from tapisserie_training.network.episode_actor import EpisodeScorer
from tapisserie_training.network.episode_critic import EpisodeCritic
from tapisserie_training.network.interface import interface_of, unsharpen
from tapisserie_training.network.policy import NetworkPolicy
from tapisserie_training.network.privileged import WIN, PrivilegedCritic
from tapisserie_training.network.twin.scorer import Scorer
from tapisserie_training.run.checkpoints import LARGEST_NUMBER

ACTORS: dict[str, Callable[[int], nn.Module]] = {"actions": ActionScorer, "episodes": EpisodeScorer}
CRITICS: dict[str, Callable[[int], PrivilegedCritic]] = {
    "actions": Critic,
    "episodes": EpisodeCritic,
}
"""By `architecture`. Each takes its width."""


def build_actor(config: Config, network: nn.Module | None = None) -> nn.Module:
    if network is None and config.network is None:
        if config.compiled_features:
            return ACTORS[config.architecture](config.width)
        return Scorer(config.options, config.width, compiled_features=False)
    if config.network is not None:
        if network is not None:
            raise InputError("the config names a network, and train was given one too: choose")
        network = _built(config.network, config.network_arguments or {})
        unsharpen(network)
    assert network is not None
    interface = interface_of(network)
    if interface.stateful:
        raise InputError("the league trains no network with a state: see examples/gru_memory.py")
    if interface.reads != "standard":
        raise InputError(
            "the league trains no network on the compact view: see examples/self_play.py"
        )
    if not any(weights.requires_grad for weights in network.parameters()):
        raise InputError(f"{type(network).__name__} has no weights to train")
    if any(map(nn.parameter.is_lazy, network.parameters())):  # each copy would draw its own weights
        options = config.game_options()[0]
        policy = NetworkPolicy(network.eval(), options)
        first = BatchEnv(2, memory=policy.memory, **options.keywords()).reset(seed=0)
        policy.probabilities_batch(first.observation, first.action_mask)
    _check_parts(network)
    return network


def _check_parts(network: nn.Module) -> None:
    """The league copies a network, saves it, and takes huge weights for a sign of divergence."""
    owner = type(network).__name__
    for name, value in network.state_dict().items():
        if not isinstance(value, Tensor) or value.is_sparse or value.is_complex():
            raise InputError(f"{owner}.{name} is not a dense tensor of real numbers, as it must be")
    for name, weights in network.named_parameters():
        if weights.requires_grad and not (weights.abs() < LARGEST_NUMBER).all():
            raise InputError(f"{owner}.{name} holds numbers too large to train: make it a buffer")
    for name, part in reversed(list(network.named_modules(prefix=owner))):  # the innermost first
        try:
            copy.deepcopy(part)
        except (TypeError, RuntimeError) as error:
            raise InputError(f"{name} cannot be copied, as the league must: {error}") from error


def build_critic(config: Config) -> PrivilegedCritic:
    return CRITICS[config.architecture](config.league.critic_width)


def is_ours(actor: nn.Module) -> bool:
    """Such a network draws no random numbers, and is known to bear reduced precision."""
    return type(actor) in ACTORS.values()


def learns_chances(actor: nn.Module, critic: PrivilegedCritic) -> TypeGuard[EpisodeScorer]:
    """That takes the critic of its architecture. It goes round `forward`, and so round any hook."""
    has_hooks = actor._forward_hooks or actor._forward_pre_hooks
    return type(actor) is EpisodeScorer and not has_hooks and critic.outlooks > WIN


def _built(name: str, arguments: dict[str, Any]) -> Any:
    source, _, attribute = name.rpartition(":")
    try:
        if not source.endswith(".py"):
            make = pkgutil.resolve_name(name)
        elif (make := runpy.run_path(source).get(attribute)) is None:
            raise InputError(f"the file defines no {quoted(attribute)}")
        inspect.signature(make).bind(**arguments)
    except (OSError, ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"network {name}: {error}") from error
    built = make(**arguments)
    if not isinstance(built, nn.Module):
        raise InputError(f"network {name} must give a torch module, not {type(built).__name__}")
    return built
