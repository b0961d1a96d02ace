"""Commands that we print for the user to paste."""

import os
import shlex
import sys

from tapisserie_env.utils.errors import printable


def shell_word(path: str | os.PathLike[str]) -> str:
    """A path, quoted for this system's shell."""
    text = os.fspath(path)
    if sys.platform != "win32":
        return printable(shlex.quote(text))
    if all(character.isalnum() or character in "_-.:/\\~" for character in text):
        return printable(text)
    if "$" in text or "`" in text:  # PowerShell would expand these between double quotes
        return printable("'" + text.replace("'", "''") + "'")
    return printable(f'"{text}"')  # for both it and cmd; no Windows path holds a double quote
