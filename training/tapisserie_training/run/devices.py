"""Where the networks run, and what the machine must be able to hold."""

import contextlib
import ctypes
import os
import platform
from collections.abc import Iterator

import psutil
import torch

from tapisserie_env.utils.errors import InputError
from tapisserie_training.config import Config

# Well under what runs were measured to take, so that none that would fit is refused.
BUFFER_BYTES = 2500  # for each decision of an iteration of MaskablePPO
EXPERIENCE_BYTES = 600  # the same for the league
TRACE_BYTES = 1500  # more, for each decision of a shard that this machine is playing
PROCESS_BYTES = 200_000_000  # for each helper, beside what the processes share
ACTIVATION_BYTES = 30  # for each decision of a minibatch and each unit of width

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # names of glibc's `mallopt` settings
_GIGABYTE = 1 << 30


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
def without_denormals() -> Iterator[None]:
    """A CPU is many times slower on the tiny numbers that unlikely moves give."""
    was_flushing = not torch.tensor(1e-40).mul(1).item()
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


@contextlib.contextmanager
def enough_memory(config: Config, device: torch.device) -> Iterator[None]:
    """Refuse a run that cannot fit, and say what to change if one runs out all the same."""
    remedy = f"lower the games or {config.recipe}.steps, or raise {config.recipe}.minibatches"
    helpers, needed = (config.processes - 1) * PROCESS_BYTES, _least_bytes(config, device)
    if helpers > needed:
        remedy = f"lower processes, since each of the {config.processes} loads its own torch"
    needed += helpers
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
        refusal = InputError(f"training ran out of memory: {remedy}")
        refusal.__notes__ = getattr(error, "__notes__", [])
        raise refusal from error


def _least_bytes(config: Config, device: torch.device) -> float:
    learning = ACTIVATION_BYTES * config.width * (device.type == "cpu")
    if config.recipe == "league":
        playing = TRACE_BYTES * config.processes * (config.ray is None)
        return max(
            each.rollout * (EXPERIENCE_BYTES + playing / each.shards + learning / each.minibatches)
            for each in config.league.by_stage()
        )
    return config.maskable_ppo.rollout * (BUFFER_BYTES + learning / config.maskable_ppo.minibatches)


def prepare_helper(threads: int, is_repeatable: bool) -> None:
    """With what `without_denormals` and `repeatable` do for the first process."""
    prepare_process(threads)
    torch.set_flush_denormal(True)
    if is_repeatable:
        torch.use_deterministic_algorithms(True, warn_only=True)


def prepare_process(threads: int) -> None:
    torch.set_num_threads(threads)
    # By default glibc gives each large tensor back to the system, and must fault in the next.
    if platform.libc_ver()[0] == "glibc":
        for setting in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, _GIGABYTE)
