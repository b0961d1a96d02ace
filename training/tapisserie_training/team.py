"""The processes that train together, through `torch.distributed`, and how each is set up."""

import contextlib
import ctypes
import os
import platform
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import cloudpickle
import numpy as np
import torch
from torch import Tensor, distributed, multiprocessing
from torch.nn.utils import parameters_to_vector

from tapisserie_env.utils.errors import InputError
from tapisserie_training.modules import is_flushing_denormals

__all__ = ["Team"]

Value = TypeVar("Value")
_SECONDS_TO_EXIT = 30
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _GIGABYTE = -1, -3, 1 << 30  # settings of glibc's `mallopt`


class Team:
    """The processes that train together. Each must make the same calls in the same order.

    `size` is their number, `rank` is this one's place among them, and `leads` is true for the
    first.
    """

    def __init__(self) -> None:
        is_joined = distributed.is_available() and distributed.is_initialized()
        self.rank = distributed.get_rank() if is_joined else 0
        self.size = distributed.get_world_size() if is_joined else 1
        self.leads = self.rank == 0

    def seed(self, *numbers: int) -> None:
        """Seed torch by these numbers, and differently in each process."""
        torch.manual_seed(int(np.random.SeedSequence([self.rank, *numbers]).generate_state(1)[0]))

    def total(self, count: int) -> int:
        """The sum of every process's count."""
        return sum(self.gathered(count))

    def average_gradients(self, weights: Sequence[Tensor]) -> None:
        """Replace each gradient by its mean over the processes. Sparse ones become dense."""
        found = [torch.zeros_like(w) if w.grad is None else w.grad.to_dense() for w in weights]
        if self.size > 1:
            distributed.all_reduce(sums := parameters_to_vector(found).cpu())
            found = _like(weights, sums / self.size)
        for each, gradient in zip(weights, found, strict=True):
            each.grad = gradient

    @torch.no_grad()
    def share_weights(self, weights: Sequence[Tensor]) -> None:
        """Give every process the leader's weights, since rounding would let them drift apart."""
        if self.size > 1:
            distributed.broadcast(leaders := parameters_to_vector(weights).cpu(), 0)
            for each, new in zip(weights, _like(weights, leaders), strict=True):
                each.copy_(new)

    def gathered(self, own: Value) -> list[Value]:
        """For our own code: each process's value, in order."""
        found = [own] * self.size
        if self.size > 1:
            distributed.all_gather_object(found, own)
        return found

    def from_leader(self, make: Callable[[], Value]) -> Value:
        """For our own code. Only the leader calls `make`, since only it may have the files."""
        if self.size == 1:
            return make()
        made = make() if self.leads else None
        sent = [cloudpickle.dumps(made)]
        distributed.broadcast_object_list(sent)
        found: Any = made if self.leads else cloudpickle.loads(sent[0])
        return found  # type: ignore[no-any-return]


def _like(weights: Sequence[Tensor], vector: Tensor) -> list[Tensor]:
    parts = vector.split([each.numel() for each in weights])
    return [part.view_as(each).to(each) for each, part in zip(weights, parts, strict=True)]


def is_launched() -> bool:
    """Whether `torchrun` started this process."""
    return "RANK" in os.environ and "MASTER_ADDR" in os.environ


@contextlib.contextmanager
def joined_by_torchrun() -> Iterator[None]:
    if not is_launched() or distributed.is_initialized():
        yield
        return
    distributed.init_process_group("gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def run_together(work: Callable[[], Value], processes: int) -> Value:
    """Call `work` here and in more processes, and return this one's result."""
    if processes == 1:
        return work()
    if Team().size > 1:
        raise InputError("under torchrun, give --nproc-per-node in place of processes")
    with tempfile.TemporaryDirectory() as folder:
        meeting = f"{folder}/meeting", processes
        others = multiprocessing.start_processes(  # type: ignore[attr-defined,no-untyped-call]
            _follow, (cloudpickle.dumps(work), *meeting), processes - 1, join=False, daemon=True
        )
        try:
            store = _store(*meeting)
            while store.add("ready", 0) < processes - 1:
                others.join(0)  # raises what stopped one, where the meeting would wait for it
                time.sleep(0.05)
            with _group(store, 0, processes):
                return work()
        except RuntimeError as error:
            if "gloo" in str(error):  # a lost connection says less than the other end's own error
                others.join(_SECONDS_TO_EXIT)
            raise
        finally:
            for process in others.processes:
                process.kill()


def _follow(number: int, work: bytes, meeting: str, processes: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the leader saves, and then ends us
    function, store = cloudpickle.loads(work), _store(meeting, processes)
    store.add("ready", 1)
    with _group(store, number + 1, processes):
        function()


def _store(file: str, processes: int) -> Any:
    return distributed.FileStore(file, processes)  # type: ignore[attr-defined]


@contextlib.contextmanager
def _group(store: Any, rank: int, processes: int) -> Iterator[None]:
    # By default gloo listens on the machine's network.
    loopback = next((name for _, name in socket.if_nameindex() if name.startswith("lo")), None)
    before = dict(os.environ)
    os.environ |= {"GLOO_SOCKET_IFNAME": loopback} if loopback else {}
    try:
        distributed.init_process_group("gloo", store=store, rank=rank, world_size=processes)
    finally:
        os.environ.pop("GLOO_SOCKET_IFNAME", None)
        os.environ |= before
    try:
        yield
    finally:
        distributed.destroy_process_group()


def pick_device(name: str) -> torch.device:
    if name.lower() == "auto":
        if not torch.cuda.is_available():
            return torch.device("cpu")
        return torch.device("cuda", Team().rank % torch.cuda.device_count())
    try:
        probe = torch.zeros(1, device=name.lower())
        probe.item()
    except (RuntimeError, AssertionError, ImportError) as error:  # as the build lacks the device
        raise InputError(f"device {name!r} cannot be used: {str(error).splitlines()[0]}") from None
    return probe.device


@contextlib.contextmanager
def set_up_to_train(device: torch.device) -> Iterator[None]:
    """Torch's settings for the run. The caller's are put back afterwards."""
    threads, was_flushing = torch.get_num_threads(), is_flushing_denormals()
    was_repeatable = torch.are_deterministic_algorithms_enabled()
    torch.set_num_threads(1)  # a small network gains nothing from more
    torch.set_flush_denormal(True)  # a CPU is slow on the tiny numbers that unlikely moves give
    if device.type == "cuda":  # which adds numbers in any order, so a resumed run would drift
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
    # By default glibc gives each large tensor back to the system, and must fault in the next.
    for setting in (_TRIM_THRESHOLD, _MMAP_THRESHOLD) if platform.libc_ver()[0] == "glibc" else ():
        ctypes.CDLL(None).mallopt(setting, _GIGABYTE)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(was_flushing)
        if device.type == "cuda":
            torch.use_deterministic_algorithms(was_repeatable)
