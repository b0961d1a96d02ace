"""What a run, a snapshot or a champion has saved, from any release. Reading it runs no code."""

import os
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from torch import nn

from tapisserie_env.utils.errors import InputError, printable
from tapisserie_env.utils.files import user_path
from tapisserie_policies.loader import POLICY
from tapisserie_policies.shipped import champion_named
from tapisserie_training.experiment import kept
from tapisserie_training.experiment.checkpoints import FORMAT, read_checkpoint
from tapisserie_training.experiment.folder import RunFolder
from tapisserie_training.graph import GraphNetwork
from tapisserie_training.modules import Tensors, fill
from tapisserie_training.stored import runs
from tapisserie_training.stored.actors import adapted, earlier_actor

_IN_A_POLICY = "network."  # where Stable-Baselines3's policy holds ours


@dataclass(frozen=True)
class Saved:
    name: str
    weights: Tensors  # of the network that plays
    sharpness: float
    iteration: int
    decisions: int
    settings: dict[str, Any]  # as its script gave them
    trainers_settings: dict[str, Any] | None  # for our trainer, unless a script must resume it
    game: dict[str, Any] | None  # its keywords, which earlier releases did not store
    hops: int | None
    is_earlier: bool = False
    packed_states: Tensors | None = None

    def states(self) -> dict[str, Any]:
        """What the run kept beside its weights."""
        return kept.unpacked(self.packed_states) if self.packed_states else {}

    def actor(self, own: nn.Module | None = None) -> nn.Module:
        """Its network, or a module of the user's, with its weights."""
        weights = self.weights
        is_a_policy = own is not None and hasattr(own, _IN_A_POLICY[:-1])
        if not is_a_policy and all(key.startswith(_IN_A_POLICY) for key in weights):
            weights = {key.removeprefix(_IN_A_POLICY): each for key, each in weights.items()}
        hops = 3 if self.hops is None else self.hops
        actor = own
        if actor is None:
            actor = GraphNetwork.shaped_like(weights) or earlier_actor(weights, hops)
        if actor is None:
            raise InputError(f"{self.name} trained a network of your own: give one as network")
        actor, weights = adapted(actor, weights, self.is_earlier)
        fill(actor, weights, self.name)
        return actor

    def fill(self, network: nn.Module) -> None:
        self.actor(network)


def read_saved(source: str | os.PathLike[str]) -> Saved:
    name, path = printable(os.fspath(source)), _weights_file(source)
    parts, header = read_checkpoint(path)
    if header["format"] < FORMAT:
        return Saved(name, **runs.earlier_run(path, parts, header), game=None, is_earlier=True)
    settings = header["config"]
    return Saved(
        name,
        parts["network"],
        **header["facts"],
        settings=settings,
        trainers_settings=settings if "algorithm" in settings else None,
        game=header["game"],
        hops=header["hops"],
        packed_states=parts.get("kept"),
    )


def _weights_file(source: str | os.PathLike[str]) -> Path:
    if version := champion_named(source):
        data = resources.files("tapisserie_training") / "data"
        return Path(str(data / f"{version}.safetensors"))
    path = user_path(source)
    folder = RunFolder.at(path.parent if path.name == POLICY else path)
    beside = [path.with_suffix(".safetensors")] if path.suffix else []
    for file in (folder.checkpoint, folder.path / runs.EARLIER_WEIGHTS, *beside):
        if file.is_file():
            return file
    raise InputError(
        f"{printable(os.fspath(source))} is no champion, run or snapshot: it has no weights, "
        f"such as {folder.checkpoint.name}"
    )
