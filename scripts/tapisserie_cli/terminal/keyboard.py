"""A real keyboard: line editing, and dropping what was typed before its question."""

import sys
import time
from contextlib import suppress

QUIET_SECONDS = 0.45  # a second Enter that comes sooner belongs to the first


class Keyboard:
    """Standard input, where it and standard output are this process's own terminal."""

    def __init__(self) -> None:
        self._answered = 0.0
        with suppress(ImportError):  # Windows has none, and its console edits lines by itself
            import readline

            readline.set_auto_history(False)  # one person's answers are not the next one's

    @staticmethod
    def is_there() -> bool:
        is_own = sys.stdin is sys.__stdin__ and sys.stdout is sys.__stdout__
        return is_own and sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()

    def read(self, prompt: str) -> str:
        """A line with its end, or nothing at the end of the input."""
        try:
            return input(prompt) + "\n"
        except EOFError:
            return ""
        finally:
            self._answered = time.monotonic()

    def discard_typing(self) -> None:
        """Wait out a double Enter or a held one, and drop all that has come."""
        time.sleep(max(self._answered + QUIET_SECONDS - time.monotonic(), 0))
        while _discard():
            time.sleep(QUIET_SECONDS)


def _discard() -> bool:
    """Whether a whole line was waiting."""
    if sys.platform == "win32":
        import msvcrt

        return "\r" in [msvcrt.getwch() for _ in iter(msvcrt.kbhit, False)]
    import select
    import termios

    was_waiting = bool(select.select([sys.stdin], [], [], 0)[0])
    try:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    except termios.error:  # the terminal has closed, which the next read will find
        return False
    return was_waiting
