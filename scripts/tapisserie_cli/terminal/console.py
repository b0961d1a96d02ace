"""The terminal itself: its size, colours, encoding and keyboard, or a pipe in their place."""

import codecs
import io
import os
import sys
import unicodedata
from collections.abc import Sequence

import rich.console
from rich.text import Text

from tapisserie_cli.terminal.keyboard import Keyboard
from tapisserie_cli.terminal.phrases import command, say
from tapisserie_env.utils.errors import printable

MAX_ANSWER = 200
SMALLEST = (40, 12)
PIPE_SIZE = (80, 24)
_HOME_AND_CLEAR, _CLEAR_SCROLLBACK = "\x1b[H\x1b[J", "\x1b[3J"
_GLUE = "\ue000"  # stands for a space while wrapping: rich breaks at a no-break space too
_LOOKALIKES = dict(zip("─│═║█▄×·…“”«»‘’œŒ°", '-|=##_x-.""""\'\'oOo', strict=True))


class Leave(Exception):  # noqa: N818 (leaving is no error)
    """The user typed q, or the input ended."""


def _lookalike(error: UnicodeError) -> tuple[str, int]:
    """One ASCII character for each that the encoding lacks, so that columns stay in line."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    character = error.object[error.start]
    bare = _LOOKALIKES.get(character) or unicodedata.normalize("NFKD", character)[0]
    return (bare if bare.isascii() and bare.isprintable() else "?"), error.start + 1


codecs.register_error("tapisserie.lookalike", _lookalike)


class Console:
    """Standard input and output, in one language."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.is_screen = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        self.has_keyboard = sys.stdin is not None and sys.stdin.isatty()
        self._keyboard = Keyboard() if Keyboard.is_there() else None
        coloured = self.is_screen and not os.environ.get("NO_COLOR")
        self._rich = rich.console.Console(color_system="standard" if coloured else None)
        if isinstance(sys.stdin, io.TextIOWrapper) and sys.stdin.errors != "replace":
            sys.stdin.reconfigure(errors="replace")

    @property
    def width(self) -> int:
        """One short of the window, since some terminals wrap after a full line."""
        return max(self._rich.width if self.is_screen else PIPE_SIZE[0], SMALLEST[0]) - 1

    @property
    def height(self) -> int:
        return max(self._rich.height if self.is_screen else PIPE_SIZE[1], SMALLEST[1])

    def say(self, key: str, /, **blanks: object) -> str:
        return say(key, self.language, **blanks)

    def wrap(self, text: str | Text, width: int | None = None, indent: int = 0) -> list[Text]:
        """Break a paragraph into lines; those after the first are indented."""
        whole = Text(text) if isinstance(text, str) else text
        width = width or self.width
        if whole.cell_len <= width:
            return [whole]
        # French puts a space inside quotes and before some signs, where no line may break.
        whole = whole.copy()
        for loose in ("« ", " »", " :", " ;", " !", " ?"):
            whole.plain = whole.plain.replace(loose, loose.replace(" ", _GLUE))
        lines = list(whole.wrap(self._rich, width - indent, overflow="fold"))
        for line in lines:
            line.plain = line.plain.replace(_GLUE, " ")
            line.rstrip()
        return [lines[0], *(Text(" " * indent) + line for line in lines[1:])]

    def write(self, *paragraphs: str | Text) -> None:
        """Print below what is there."""
        self._send("".join(self._paint(line) for text in paragraphs for line in self.wrap(text)))

    def write_command(self, line: str) -> None:
        """Print a line unbroken, so that it can be copied."""
        self._send(f"  {printable(line)}\n")

    def show(self, lines: Sequence[Text]) -> None:
        """Replace the screen. In a pipe, one screen follows another."""
        self._send((_HOME_AND_CLEAR if self.is_screen else "\n") + "".join(map(self._paint, lines)))

    def wipe(self) -> None:
        """Put all that was shown out of the next player's sight."""
        self._send(_HOME_AND_CLEAR + _CLEAR_SCROLLBACK if self.is_screen else "\n" * self.height)

    def ask(self, prompt: str, *, is_new: bool = False) -> str:
        """Read one answer. Raises `Leave` on q and at the end of the input.

        A question that `is_new` takes nothing that was typed before it could be read.
        """
        text = "\n".join(line.plain for line in self.wrap(prompt, self.width - 1)) + " "
        if self._keyboard and is_new:
            self._keyboard.discard_typing()
        line = self._keyboard.read(_spelled(text)) if self._keyboard else self._read_line(text)
        if not (line and self.has_keyboard and sys.stdout.isatty()):
            self._send("\n")  # no Enter was echoed
        answer = line[:MAX_ANSWER].lstrip("\ufeff").strip()
        if not line or command(answer) == "quit":
            raise Leave
        return answer

    def pause(self) -> None:
        """Give a reader time. A script's answers are kept for the questions."""
        if self.has_keyboard:
            self.ask(self.say("prompt.go_on"), is_new=True)

    def page(self, title: str, paragraphs: Sequence[str | Text]) -> None:
        """Show a text, one screen at a time."""
        lines = [line for text in paragraphs for line in self.wrap(text, indent=_indent(text))]
        room = self.height - 3 if self.has_keyboard else len(lines) + 1
        for start in range(0, len(lines) or 1, room):
            self.show([Text(title, "bold red"), Text(), *lines[start : start + room]])
            if start + room >= len(lines):
                self.pause()
            elif command(self.ask(self.say("prompt.next_page"))) == "back":
                return

    def agrees(self, question: str) -> bool:
        return command(self.ask(question, is_new=True)) == "yes"

    def complaint(self, answer: str, low: int, high: int) -> str:
        """What to say to an answer that is not a number from `low` to `high`."""
        key = "prompt.typo" if answer else "prompt.empty"
        return self.say(key, answer=printable(answer)[:16], low=low, high=high)

    def _paint(self, line: Text) -> str:
        with self._rich.capture() as capture:
            self._rich.print(line, soft_wrap=True)
        return capture.get()

    def _read_line(self, prompt: str) -> str:
        self._send(prompt)
        line = rest = sys.stdin.readline(MAX_ANSWER) if sys.stdin else ""
        while len(rest) == MAX_ANSWER and not rest.endswith("\n"):
            rest = sys.stdin.readline(MAX_ANSWER)
        return line

    def _send(self, text: str) -> None:
        sys.stdout.write(_spelled(text))
        sys.stdout.flush()


def _spelled(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "tapisserie.lookalike").decode(encoding)


def number_in(answer: str, low: int, high: int) -> int | None:
    """The number typed, as `3`, `3.` or `>3<`, if it is in range."""
    digits = answer.strip("<>[]().# ")
    return int(digits) if digits.isdecimal() and low <= int(digits) <= high else None


def _indent(text: str | Text) -> int:
    """An indented item of a list hangs when it wraps."""
    return 4 if str(text).startswith(" ") else 0
