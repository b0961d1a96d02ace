"""The network that a run trains: ours, one that the caller passes, or one that the config names."""

import inspect
import pkgutil
import runpy
from typing import Any

from torch import nn

from tapisserie_env import BatchEnv
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_training.config import Config
from tapisserie_training.network.actor import ActionScorer
from tapisserie_training.network.interface import interface_of
from tapisserie_training.network.policy import NetworkPolicy
from tapisserie_training.network.twin.scorer import Scorer


def build_actor(config: Config, network: nn.Module | None = None) -> nn.Module:
    if network is None and config.network is None:
        if config.compiled_features:
            return ActionScorer(config.width)
        return Scorer(config.options, config.width, compiled_features=False)
    if config.network is not None:
        if network is not None:
            raise InputError("the config names a network, and train was given one too: choose")
        network = _built(config.network, config.network_arguments or {})
    assert network is not None
    if interface_of(network).stateful:
        raise InputError("the league trains no network with a state: see examples/gru_memory.py")
    if not any(weights.requires_grad for weights in network.parameters()):
        raise InputError(f"{type(network).__name__} has no weights to train")
    if any(map(nn.parameter.is_lazy, network.parameters())):  # each copy would draw its own weights
        options = config.game_options()[0]
        policy = NetworkPolicy(network.eval(), options)
        first = BatchEnv(2, memory=policy.memory, **options.keywords()).reset(seed=0)
        policy.probabilities_batch(first.observation, first.action_mask)
    return network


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
