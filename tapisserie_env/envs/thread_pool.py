"""The threads that step a batch."""

import itertools
import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

import numpy as np

from tapisserie_env.jit.structs import Integers
from tapisserie_env.kernel.batch import CLAIMS, LEADER, Job, step_batch
from tapisserie_env.utils.arguments import whole_number

MAX_THREADS = 256
FEWEST_ROWS = 4  # for a thread of its own
Inbox = SimpleQueue[tuple[Callable[..., None], tuple[Any, ...]] | None]


class ThreadPool:
    """The caller, and `threads - 1` helpers. A copy or a forked child starts helpers of its own."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._bell = np.zeros(1, np.int64)  # counts the steps begun
        self._inboxes: list[Inbox] = []
        self._process: int | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return ThreadPool, (self.threads,)

    def step(self, job: Job) -> list[int]:
        """Do the job, and return its counters."""
        counters, number = np.zeros(CLAIMS + 2 * self.threads, np.int64), self._bell.item() + 1
        self.join_in(step_batch, job, counters, self._bell, number)
        found: list[int] = counters.tolist()
        return found

    def join_in(self, work: Callable[..., None], *arguments: Any) -> None:
        """Each thread calls `work(*arguments, thread)`, and claims parts of it until none is left.

        The leader's call must return only when all are done. A helper may come too late for any.
        """
        if self.threads > 1 and self._process != os.getpid():
            self._start_helpers()
        for inbox in self._inboxes:
            if inbox.empty():  # a helper that is a whole step behind is not given more
                inbox.put((work, arguments))
        work(*arguments, LEADER)

    def _start_helpers(self) -> None:
        self._process = os.getpid()
        self._inboxes = [Inbox() for _ in range(1, self.threads)]
        for thread, inbox in enumerate(self._inboxes, start=1):
            threading.Thread(
                target=_help, args=(inbox, thread), name="tapisserie", daemon=True
            ).start()
            weakref.finalize(self, inbox.put, None)


ALONE = ThreadPool(1)


def _help(inbox: Inbox, thread: int) -> None:
    while (call := inbox.get()) is not None:
        call[0](*call[1], thread)
        del call  # asleep, it must not keep the caller's arrays alive


class Workers:
    """The caller and `threads - 1` helpers, for work in Python that soon lets go of the GIL."""

    def __init__(self, threads: int) -> None:
        self.threads = whole_number(threads, "threads", 1, MAX_THREADS)
        self.for_compiled_work = ThreadPool(self.threads)
        self._pools: dict[int, ThreadPoolExecutor] = {}  # by process, since a fork keeps no thread

    def __reduce__(self) -> tuple[Any, ...]:
        return Workers, (self.threads,)

    def share(self, work: Callable[[Integers], None], rows: Integers) -> None:
        """Call `work` on a part of the rows in each thread. All have ended when it returns."""
        parts = min(self.threads, len(rows) // FEWEST_ROWS)
        if parts < 2:
            work(rows)
            return
        if (pool := self._pools.get(os.getpid())) is None:
            pool = self._pools[os.getpid()] = ThreadPoolExecutor(self.threads - 1, "tapisserie")
        ends = [len(rows) * part // parts for part in range(parts + 1)]
        own, *others = (rows[start:stop] for start, stop in itertools.pairwise(ends))
        futures = [pool.submit(work, part) for part in others]
        try:
            work(own)
        finally:
            errors = [future.exception() for future in futures]
        for error in filter(None, errors):
            raise error
