"""Processes that work beside this one. Unlike a Ray task, each may keep things between calls."""

import contextlib
import multiprocessing
import pickle
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle

from tapisserie_training.run.devices import prepare_process
from tapisserie_training.run.interrupts import ignore_interrupts


class Helper:
    """`ask` starts `function(kept, *arguments)`, where `kept` is the helper's own dict."""

    def __init__(self, threads: int) -> None:
        context = multiprocessing.get_context("spawn")  # torch's threads do not survive a fork
        self._pipe, its_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(its_end, threads), daemon=True)
        self.process.start()
        its_end.close()

    def ask(self, function: Callable[..., Any], *arguments: Any) -> None:
        with self._alive():
            self._pipe.send_bytes(cloudpickle.dumps((function, arguments)))

    def answer(self) -> Any:
        with self._alive():
            outcome, error = pickle.loads(self._pipe.recv_bytes())
        if error is not None:
            raise error
        return outcome

    def close(self) -> None:
        self._pipe.close()
        self.process.kill()
        self.process.join()

    @contextlib.contextmanager
    def _alive(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError):
            raise OSError(
                "a helper process has ended: it may have run out of memory, or your script calls "
                'train outside `if __name__ == "__main__":`'
            ) from None


@contextlib.contextmanager
def helper_processes(count: int, threads: int) -> Iterator[list[Helper]]:
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(contextlib.closing(Helper(threads))) for _ in range(count)]


def _serve(pipe: Any, threads: int) -> None:
    """It ends when the pipe closes, so it outlives no run."""
    ignore_interrupts()
    prepare_process(threads)
    kept: dict[str, Any] = {}
    with contextlib.suppress(EOFError, OSError):
        while request := pipe.recv_bytes():
            try:
                function, arguments = pickle.loads(request)
                answer: tuple[Any, Exception | None] = function(kept, *arguments), None
            except Exception as error:  # it is raised again in the main process
                error.add_note(f"In a helper process:\n{traceback.format_exc()}")
                answer = None, error
            pipe.send_bytes(cloudpickle.dumps(answer))
