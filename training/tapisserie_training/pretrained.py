"""The weights of a champion, a run or a snapshot, as a torch module."""

import os

from torch import nn

from tapisserie_env.options import Options, Settings
from tapisserie_training.experiment.saved import read_saved
from tapisserie_training.export import Exporter
from tapisserie_training.modules import memory_of, sharpen

__all__ = ["load_actor"]


def load_actor(source: str | os.PathLike[str], network: nn.Module | None = None) -> nn.Module:
    """Return the network of a champion, a run or a snapshot, as a torch module with its weights.

    If the run trained a module of your own, pass a new one as `network`, to be filled.
    """
    saved = read_saved(source)
    return sharpen(saved.actor(network), saved.sharpness).eval()


def policy_of_run(folder: str | os.PathLike[str], options: Options) -> bytes:
    """The policy file of a run that was stopped before it wrote one."""
    saved = read_saved(folder)
    actor, record = saved.actor(), {"decisions": saved.decisions, "unfinished": True}
    return Exporter(options, memory_of(actor, Settings())).policy_file(
        actor, record, saved.sharpness
    )
