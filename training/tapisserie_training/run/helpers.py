"""Processes that work beside this one. Unlike a Ray task, each may keep things between calls.

They start afresh, since torch's threads do not survive a fork. They do not come from
`multiprocessing`, which would run the caller's script again in each.
"""

import contextlib
import functools
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle
import torch

from tapisserie_training.run import helper_main
from tapisserie_training.run.devices import prepare_helper


class Helper:
    """`ask` starts `function(kept, *arguments)`, where `kept` is the helper's own dict."""

    def __init__(self, threads: int) -> None:
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", helper_main.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Out of the reach of Ctrl-C, which it could not ignore in its first moments.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._send(pickle.dumps(sys.path))
        is_repeatable = torch.are_deterministic_algorithms_enabled()
        self._send(pickle.dumps(functools.partial(prepare_helper, threads, is_repeatable)))

    def ask(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._send(cloudpickle.dumps((function, arguments)))

    def answer(self) -> Any:
        with self._alive():
            message = pickle.load(self.process.stdout)
        outcome, error = pickle.loads(message)
        if error is not None:
            raise error
        return outcome

    def close(self) -> None:
        self.process.kill()
        with contextlib.suppress(OSError), self.process:  # closes the pipes, and waits
            pass

    def _send(self, message: bytes) -> None:
        with self._alive():
            pickle.dump(message, self.process.stdin)
            self.process.stdin.flush()

    @contextlib.contextmanager
    def _alive(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError, pickle.UnpicklingError):
            raise OSError(f"a helper process has ended: {_cause(self.process.wait())}") from None


def _cause(status: int) -> str:
    if status >= 0:
        return f"its exit status was {status}, and it may have said why above"
    if -status == signal.SIGKILL:
        return "it was killed, by someone or by a system that ran out of memory"
    return str(signal.strsignal(-status)).lower()


@contextlib.contextmanager
def helper_processes(count: int, threads: int) -> Iterator[list[Helper]]:
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(contextlib.closing(Helper(threads))) for _ in range(count)]
