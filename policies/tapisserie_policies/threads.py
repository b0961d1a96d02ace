"""Threads that can be abandoned. An executor's would keep a stalled call alive past Ctrl-C."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextvars import ContextVar
from itertools import islice
from typing import TypeVar

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

GRACE_SECONDS = 1.0  # for a call that is under way when its answer is no longer wanted
_POLL_SECONDS = 0.1
_NEVER = threading.Event()
_dismissal = ContextVar("dismissal", default=_NEVER)


def pause(seconds: float = 0) -> None:
    """Sleep, but end this thread's task as soon as it is no longer wanted."""
    if _dismissal.get().wait(seconds):
        raise CancelledError


def in_threads(
    work: Callable[[Task], Outcome],
    tasks: Iterable[Task],
    threads: int,
    grace: float | None = GRACE_SECONDS,
    meanwhile: Callable[[], object] = lambda: None,
) -> Generator[Outcome, None, None]:
    """The outcomes, in the order of the tasks. `meanwhile` is called often, in this thread.

    After any error or Ctrl-C no task begins, and the others have `grace` seconds to `pause`.
    """
    dismissal = threading.Event()

    def run(task: Task, future: Future[Outcome]) -> None:
        _dismissal.set(dismissal)
        try:
            future.set_result(work(task))
        except BaseException as error:
            future.set_exception(error)

    waiting, in_order, running = iter(tasks), deque[Future[Outcome]](), set[Future[Outcome]]()
    try:
        while True:
            pause()
            if not threading.main_thread().is_alive():  # Ctrl-C has stopped the web server
                raise CancelledError("the program is ending")
            for task in islice(waiting, threads - len(running)):
                future = Future[Outcome]()
                threading.Thread(target=run, args=(task, future), daemon=True).start()
                in_order.append(future)
                running.add(future)
            while in_order and in_order[0] not in running:
                yield in_order.popleft().result()
            if not running:
                return
            done, running = wait(running, _POLL_SECONDS, FIRST_COMPLETED)
            meanwhile()
            for future in done:
                future.result()  # an error does not wait for its turn
    finally:
        dismissal.set()
        wait(running, grace)
