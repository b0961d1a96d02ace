"""The weights of a run or of the champion, as torch modules. Reading them imports no code."""

import os
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Self

from torch import nn

from tapisserie_env.utils.errors import InputError, printable
from tapisserie_env.utils.files import user_path
from tapisserie_policies.shipped import champion_named
from tapisserie_training.architectures.actions.value_head import ObservingCritic
from tapisserie_training.architectures.building import ARCHITECTURES
from tapisserie_training.architectures.interface import sharpen
from tapisserie_training.config.loading import config_from, read_config
from tapisserie_training.config.model import FIRST_ARCHITECTURE
from tapisserie_training.run.checkpoints import Tensors, read_checkpoint
from tapisserie_training.run.folder import RunFolder

__all__ = ["load_actor", "load_critic"]

Source = str | os.PathLike[str]


def load_actor(source: Source, network: nn.Module | None = None) -> nn.Module:
    """The actor of a champion or of a run's folder. It scores as the policy file does.

    For a run that trained a network of your own, pass a new one as `network`.
    """
    weights = Pretrained.read(source)
    if network is None:
        if weights.width is None:
            raise InputError(f"{weights.name} trained a network of your own: pass one as network")
        network = ARCHITECTURES[weights.architecture].actor(weights.width)
    weights.fill_actor(network)
    return sharpen(network, weights.inverse_temperature).eval()


def load_critic(source: Source) -> nn.Module:
    """The critic of "champion" or of a run's folder. `values(batch)` applies it to a `BatchEnv`."""
    weights = Pretrained.read(source)
    architecture = ARCHITECTURES[weights.architecture]
    if weights.critic_width is not None:
        critic = architecture.critic(weights.critic_width, nn.Identity())
        weights.fill_critic(critic)
        return critic.eval()
    if weights.width is None or not weights.value_head:
        raise InputError(f"{weights.name} holds no critic")
    observing = ObservingCritic(weights.width)
    weights.fill_actor(observing.actor)
    _fill(observing.head, weights.value_head, f"the critic of {weights.name}")
    return observing.eval()


@dataclass(frozen=True)
class Pretrained:
    """The moving averages of a league, or the last weights of MaskablePPO."""

    name: str
    actor: Tensors
    critic: Tensors  # the league's, or none
    value_head: Tensors  # MaskablePPO's, or none
    inverse_temperature: float
    architecture: str = FIRST_ARCHITECTURE

    @classmethod
    def read(cls, source: Source) -> Self:
        version = champion_named(source)
        folder, name = RunFolder(user_path(source)), printable(os.fspath(source))
        path = folder.checkpoint
        if version is not None:
            path = Path(str(resources.files(__package__) / "data" / f"{version}.safetensors"))
        elif not path.is_file():
            raise InputError(
                f'{name} is neither "champion" nor the folder of a run: it has no {path.name}'
            )
        parts, header = read_checkpoint(path)
        if "policy" in parts:
            actor, head = (_under(prefix, parts["policy"]) for prefix in ("scorer.", "critic."))
            return cls(name, actor, {}, head, 1.0)
        stored = header.get("config")
        config = read_config(folder.config) if stored is None else config_from(stored, path)
        actor, critic = parts.get("average", {}), parts.get("steady_critic", {})
        return cls(name, actor, critic, {}, config.league.inverse_temperature, config.architecture)

    @property
    def width(self) -> int | None:
        """Of our actor, or None for a user's network."""
        return ARCHITECTURES[self.architecture].width_of(self.actor)

    @property
    def shape(self) -> dict[str, str | int | None]:
        """As a config names it."""
        return {"architecture": self.architecture, "width": self.width}

    @property
    def critic_width(self) -> int | None:
        return len(self.critic["seat.bias"]) if "seat.bias" in self.critic else None

    def fill_actor(self, actor: nn.Module) -> None:
        ours = f'ours of architecture = "{self.architecture}" and width = {self.width}'
        remedy = ours if self.width else "a network of your own"
        _fill(actor, self.actor, f"the actor of {self.name}, which is {remedy}")

    def fill_critic(self, critic: nn.Module) -> None:
        what = f"the critic of {self.name}, which has critic_width = {self.critic_width}"
        _fill(critic, self.critic, what)


def _under(prefix: str, tensors: Tensors) -> Tensors:
    return {
        key.removeprefix(prefix): each for key, each in tensors.items() if key.startswith(prefix)
    }


def _fill(network: nn.Module, weights: Tensors, what: str) -> None:
    """Checked first, since torch would load the weights that fit and then refuse the rest."""
    theirs, ours = (
        {key: tuple(tensor.shape) for key, tensor in tensors.items()}
        for tensors in (weights, network.state_dict())
    )
    for key in (*ours, *theirs):
        if ours.get(key) != theirs.get(key):
            raise InputError(
                f"{type(network).__name__} does not fit {what}: {printable(key)} is "
                f"{ours.get(key, 'missing')} here and {theirs.get(key, 'missing')} there"
            )
    network.load_state_dict(weights)
