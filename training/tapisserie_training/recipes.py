"""Running the recipe that a config names."""

import os
import warnings
from pathlib import Path
from typing import Any

import torch

from tapisserie_env.policy_names import plain_name
from tapisserie_env.render.charts import load_matplotlib
from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.files import user_path
from tapisserie_policies.shipped import CHAMPIONS
from tapisserie_training.architectures.building import ARCHITECTURES
from tapisserie_training.architectures.interface import unsharpened
from tapisserie_training.config import Config
from tapisserie_training.config.ignored import of_our_network
from tapisserie_training.config.model import FIRST_ARCHITECTURE
from tapisserie_training.pretrained import Pretrained
from tapisserie_training.run.devices import (
    enough_memory,
    pick_device,
    prepare_process,
    repeatable,
    without_denormals,
)
from tapisserie_training.run.folder import RunFolder
from tapisserie_training.run.loop import OnIteration

__all__ = ["train"]


def train(
    config: Config,
    out: str | os.PathLike[str],
    resume: bool = False,
    on_iteration: OnIteration = None,
    network: torch.nn.Module | None = None,
) -> Path:
    """Train in the folder `out`, and return the policy file.

    `on_iteration` gets each iteration's measurements. If it or anything else raises, or on Ctrl-C,
    the run saves a checkpoint before the exception goes on. `network` is a module of your own, for
    the league to train in place.
    """
    prepare_process(config.threads)
    folder, device = RunFolder(user_path(out)), pick_device(config.device)
    if network is not None:
        if config.recipe != "league":
            raise InputError('only recipe = "league" trains a network of your own')
        for message in of_our_network(config):
            warnings.warn(message, stacklevel=2)
        config = _suited_to(network, config)
    if is_saved := resume and folder.checkpoint.exists():
        config = folder.continuing(config)
    if config.init is not None and plain_name(config.init) == "champion":
        config = config.model_copy(update={"init": _champion_for(config)})
    if config.init is not None:
        config = _shaped_as(Pretrained.read(folder.path if is_saved else config.init), config)
    with (
        enough_memory(config, device),
        repeatable(device),
        without_denormals(),
        unsharpened(network),
    ):
        if config.recipe == "league":
            from tapisserie_training.league.recipe import train_league

            train_league(config, folder.path, resume, on_iteration, network)
        else:
            load_matplotlib()  # Stable-Baselines3 imports it
            from tapisserie_training.sb3.recipe import train_maskable

            train_maskable(config, folder.path, resume, on_iteration)
    return folder.policy


def _suited_to(network: torch.nn.Module, config: Config) -> Config:
    """An architecture that the config leaves out is that of the network, if it is one of ours."""
    with unsharpened(network):
        owners = [name for name, each in ARCHITECTURES.items() if each.owns(network)]
    if owners and "architecture" not in config.model_fields_set:
        return config.model_copy(update={"architecture": owners[0]})
    return config


def _champion_for(config: Config) -> str:
    """The latest of the shape that the config names, so that one for an earlier champion runs."""
    named = config.model_dump(exclude_unset=True)
    for champion in reversed(CHAMPIONS):
        shape = Pretrained.read(champion).shape
        if all(named.get(key, value) == value for key, value in shape.items()):
            return champion
    return CHAMPIONS[-1]


def _shaped_as(weights: Pretrained, config: Config) -> Config:
    """An architecture or width that the config leaves out is that of the weights."""
    league, theirs = config.league, weights.shape
    changes: dict[str, Any] = {
        key: value for key, value in theirs.items() if value and key not in config.model_fields_set
    }
    if weights.critic_width and "critic_width" not in league.model_fields_set:
        changes["league"] = league.model_copy(update={"critic_width": weights.critic_width})
    if config.recipe != "league" and weights.architecture != FIRST_ARCHITECTURE:
        raise InputError(
            f'{weights.name} has architecture = "{weights.architecture}", which only the league '
            'trains: for this recipe, start from "champion-1"'
        )
    return config.model_copy(update=changes)
