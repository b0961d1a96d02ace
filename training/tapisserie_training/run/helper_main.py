"""The program of a helper process. It imports nothing slow until it is safe from signals."""

import contextlib
import os
import pickle
import signal
import sys
import threading
import traceback
from queue import SimpleQueue
from typing import Any, BinaryIO


def main() -> None:
    # A scheduler may signal every process, and the run needs this one to finish its iteration.
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    answers, requests = os.fdopen(os.dup(1), "wb"), SimpleQueue[bytes]()
    os.dup2(2, 1)  # what a network prints must stay out of the answers
    threading.Thread(target=_listen, args=(sys.stdin.buffer, requests), daemon=True).start()
    sys.path[:] = pickle.loads(requests.get())
    prepare = pickle.loads(requests.get())
    prepare()
    kept: dict[str, Any] = {}
    with contextlib.suppress(BrokenPipeError):
        while True:
            pickle.dump(_answer(requests.get(), kept), answers)
            answers.flush()
    os._exit(0)


def _listen(pipe: BinaryIO, requests: SimpleQueue[bytes]) -> None:
    """The pipe closes when the run's process ends, however it does, and however busy we are."""
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        os._exit(0)


def _answer(request: bytes, kept: dict[str, Any]) -> bytes:
    import cloudpickle

    answer: bytes
    try:
        function, arguments = pickle.loads(request)
        answer = cloudpickle.dumps((function(kept, *arguments), None))
    except BaseException as error:  # it is raised again in the run's process
        error.add_note(f"In a helper process:\n{traceback.format_exc()}")
        answer = cloudpickle.dumps((None, _Sendable(error)))
    return answer


class _Sendable:
    """Pickle would call an exception's class with its `args`, which few of a user's accept."""

    def __init__(self, error: BaseException) -> None:
        self._error = error

    def __reduce__(self) -> tuple[Any, ...]:
        error = self._error
        if type(error).__module__ == "builtins" and _can_be_sent(error):
            return error.__reduce__()  # type: ignore[return-value]
        arguments = error.args if _can_be_sent(error.args) else (str(error),)
        state = {name: value for name, value in vars(error).items() if _can_be_sent(value)}
        return _made_anew, (type(error), arguments), state


def _can_be_sent(value: object) -> bool:
    import cloudpickle

    try:
        pickle.loads(cloudpickle.dumps(value))
    except Exception:
        return False
    return True


def _made_anew(kind: type[BaseException], arguments: tuple[Any, ...]) -> BaseException:
    error = kind.__new__(kind)
    error.args = arguments
    return error


if __name__ == "__main__":
    main()
