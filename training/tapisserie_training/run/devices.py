"""Where the networks run, and what the machine must be able to hold."""

import contextlib
import os
from collections.abc import Iterator

import psutil
import torch

from tapisserie_env.utils.errors import InputError
from tapisserie_training.config import Config

# Well under what runs were measured to take, so that none that would fit is refused.
ROLLOUT_BYTES = 2500  # for each decision of an iteration
UNPACKED_BYTES = 2500  # more, where the league collects in this process
ACTIVATION_BYTES = 30  # for each decision of a minibatch and each unit of width


def pick_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        probe = torch.zeros(1, device=name)
        probe.item()
    except (RuntimeError, AssertionError, ImportError) as error:  # as the build lacks the device
        raise InputError(f"device {name!r} cannot be used: {str(error).splitlines()[0]}") from None
    return probe.device


@contextlib.contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """CUDA adds numbers in any order unless told not to, and a resumed run would then drift."""
    if device.type != "cuda" or torch.are_deterministic_algorithms_enabled():
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


@contextlib.contextmanager
def enough_memory(config: Config, device: torch.device) -> Iterator[None]:
    """Refuse a run that cannot fit, and say what to change if one runs out all the same."""
    remedy = f"lower the games or {config.recipe}.steps, or raise {config.recipe}.minibatches"
    needed = _least_bytes(config, device)
    available = psutil.virtual_memory().total + psutil.swap_memory().total
    if needed > available:
        raise InputError(
            f"an iteration needs over {needed / 1e9:.0f} GB of memory, and this machine has "
            f"{available / 1e9:.0f} GB: {remedy}"
        )
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        is_typed = isinstance(error, MemoryError | torch.OutOfMemoryError)
        if not is_typed and "DefaultCPUAllocator" not in str(error):  # it has no error of its own
            raise
        raise InputError(f"training ran out of memory: {remedy}") from error


def _least_bytes(config: Config, device: torch.device) -> float:
    is_league = config.recipe == "league"
    held = ROLLOUT_BYTES + UNPACKED_BYTES * (is_league and config.ray is None)
    learning = ACTIVATION_BYTES * config.width * (device.type == "cpu")
    stages = config.league.by_stage() if is_league else [config.maskable_ppo]
    return max(stage.rollout * (held + learning / stage.minibatches) for stage in stages)
