"""The network that a run trains: ours, one that the caller passes, or one that the config names."""

import copy
import inspect
from typing import Any

from torch import Tensor, nn

from tapisserie_env import BatchEnv
from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.plugins import named_object
from tapisserie_training.architectures.actions.architecture import Actions
from tapisserie_training.architectures.architecture import Architecture
from tapisserie_training.architectures.episodes.architecture import Episodes
from tapisserie_training.architectures.graph.architecture import OnTheGraph
from tapisserie_training.architectures.interface import interface_of, unsharpen
from tapisserie_training.architectures.own import OwnArchitecture
from tapisserie_training.architectures.policy import NetworkPolicy
from tapisserie_training.config import Config
from tapisserie_training.network import Scorer
from tapisserie_training.run.checkpoints import LARGEST_NUMBER

ARCHITECTURES: dict[str, Architecture] = {
    each.name: each for each in (Actions(), Episodes(), OnTheGraph())
}


def architecture_of(actor: nn.Module, name: str) -> Architecture:
    """That of this name, if the actor is its own."""
    named = ARCHITECTURES[name]
    return named if named.owns(actor) else OwnArchitecture(named)


def build_actor(config: Config, network: nn.Module | None = None) -> nn.Module:
    if network is None and config.network is None:
        if config.compiled_features:
            return ARCHITECTURES[config.architecture].actor(config.width)
        return Scorer(config.options, config.width, compiled_features=False)
    if config.network is not None:
        if network is not None:
            raise InputError("the config names a network, and train was given one too: choose")
        network = _built(config.network, config.network_arguments or {})
        unsharpen(network)
    assert network is not None
    interface = interface_of(network)
    if interface.stateful:
        raise InputError("the league trains no network with a state: see examples/recurrent.py")
    if interface.reads == "compact":
        raise InputError(
            'the league reads the compact view only by field, for a network with reads = "graph"'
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


def _built(name: str, arguments: dict[str, Any]) -> Any:
    try:
        make = named_object(name)
        inspect.signature(make).bind(**arguments)
    except InputError as error:
        raise InputError(f"network {error}") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"network {name}: {error}") from error
    built = make(**arguments)
    if not isinstance(built, nn.Module):
        raise InputError(f"network {name} must give a torch module, not {type(built).__name__}")
    return built
