"""Running the recipe that a config names."""

import ctypes
import os
import platform
from pathlib import Path

import torch

from tapisserie_env.render.charts import load_matplotlib
from tapisserie_env.utils.files import user_path
from tapisserie_training.config import Config
from tapisserie_training.run.devices import enough_memory, pick_device, repeatable
from tapisserie_training.run.folder import RunFolder
from tapisserie_training.run.loop import OnIteration

__all__ = ["train"]

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # names of glibc's `mallopt` settings
_GIGABYTE = 1 << 30


def train(
    config: Config,
    out: str | os.PathLike[str],
    resume: bool = False,
    on_iteration: OnIteration = None,
) -> Path:
    """Train in the folder `out`, and return the policy file.

    `on_iteration` gets each iteration's measurements. If it raises, or on Ctrl-C, the run saves a
    checkpoint before the exception goes on.
    """
    torch.set_num_threads(config.threads)
    _keep_freed_memory()
    folder, device = RunFolder(user_path(out)), pick_device(config.device)
    with enough_memory(config, device), repeatable(device):
        if config.recipe == "league":
            from tapisserie_training.league.recipe import train_league

            train_league(config, folder.path, resume, on_iteration)
        else:
            load_matplotlib()  # Stable-Baselines3 imports it
            from tapisserie_training.sb3.recipe import train_maskable

            train_maskable(config, folder.path, resume, on_iteration)
    return folder.policy


def _keep_freed_memory() -> None:
    """By default glibc gives each large tensor back to the system, and must fault in the next."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, _GIGABYTE)
