"""Where tasks run: in this process, on a Ray instance of our own, or on a Ray cluster.

A task is a pure function of its argument, so one whose worker dies is simply run again. It
carries all that it needs, policy files included: nodes share no disk.
"""

import contextlib
import logging
import pickle
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar
from urllib.parse import urlsplit

from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_env.utils.plugins import portable
from tapisserie_training.ray_internals import import_ray, loopback_only, pack, run_packed

__all__ = ["task_runner"]

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

RETRIES = 5
MAX_IN_FLIGHT = 4096
CONNECT_SECONDS = 10
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class TaskRunner:
    """`map_tasks(function, tasks)`: the outcomes, in the order of the tasks."""

    def __call__(self, function: Callable[[Task], Outcome], tasks: Iterable[Task]) -> list[Outcome]:
        return list(self.lazily(function, tasks))

    def lazily(
        self, function: Callable[[Task], Outcome], tasks: Iterable[Task]
    ) -> Iterator[Outcome]:
        """The same outcomes, each as soon as its turn has come."""
        return map(function, tasks)


@contextlib.contextmanager
def task_runner(ray: str | None) -> Iterator[TaskRunner]:
    """A context manager whose value the arena takes as `map_tasks`.

    `ray` is None to run the tasks here, "local" to start Ray and stop it afterwards, or the address
    of a cluster.
    """
    if ray is None:
        yield TaskRunner()
        return
    address = ray.strip().lower() if isinstance(ray, str) else ""
    is_on_loopback = address == "local" or (address != "auto" and _reach(address) in _LOOPBACK)
    library = import_ray()
    if library.is_initialized():
        if address != "auto":
            raise InputError('this program is connected to Ray already: set ray to "auto"')
        yield _RayRunner(library)
        return
    with loopback_only() if is_on_loopback else contextlib.nullcontext():
        try:
            settings = {"include_dashboard": False} if address == "local" else {}
            library.init(address, logging_level=logging.ERROR, log_to_driver=False, **settings)
            yield _RayRunner(library)
        finally:
            library.shutdown()


class _RayRunner(TaskRunner):
    """Arguments and outcomes go as bytes, for Ray would hand over their arrays read-only."""

    def __init__(self, ray: Any) -> None:
        self._ray = ray
        self._run = ray.remote(num_cpus=1, max_retries=RETRIES)(run_packed)

    def lazily(
        self, function: Callable[[Task], Outcome], tasks: Iterable[Task]
    ) -> Iterator[Outcome]:
        function = portable(function, self._ray.cloudpickle)
        shared = self._ray.put(pack(function))  # sent once to each node
        running: deque[Any] = deque()
        for task in tasks:
            running.append(self._run.remote(shared, pack(task)))
            if len(running) == MAX_IN_FLIGHT:
                yield self._outcome(running.popleft())
        while running:
            yield self._outcome(running.popleft())

    def _outcome(self, reference: Any) -> Any:
        try:
            return pickle.loads(self._ray.get(reference))
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except self._ray.exceptions.RayError as error:
            cause = type(error).__name__
            raise OSError(
                f"Ray gave up on a task, which it retries {RETRIES} times: {cause}"
            ) from error


def _reach(address: str) -> str:
    """The host of an address that answers. Ray itself would retry a wrong one for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"ray://{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or parts.scheme != "ray":
        raise InputError(
            f'ray must be "local", "auto", HOST:PORT or ray://HOST:PORT, not {quoted(address)}'
        )
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except OSError as error:
        raise InputError(f"no Ray cluster answers at {quoted(address)}: {error}") from None
    return host
