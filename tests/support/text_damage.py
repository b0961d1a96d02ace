"""Ways in which a text file gets saved or spoilt, for the tests of the file readers."""

import random
import re

from tapisserie_env import InputError

SAVED_AS = {
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "trailing spaces": lambda text: text.replace("\n", " \t \n").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "indented": lambda text: re.sub("(?m)^", "   ", text).encode(),
    "indented with no-break spaces": lambda text: re.sub("(?m)^", "\xa0\xa0", text).encode(),
    "indented with a tab": lambda text: re.sub("(?m)^", "\t", text).encode(),
    "commented": lambda text: ("# l'été | A-B\n" + text.replace("\n", " # é\n")).encode(),
}

_SCRAPS = [
    *"-|#.,=[]{}\"'\\ \t\n\r\0\x1b\xa0\u202e\ud800é—²09",
    "...",
    "STA",
    "true",
    "[]",
    "1e999",
]


def damaged(text, count, seed):
    """Yield copies of the text with a few random edits each."""
    rng = random.Random(seed)
    for _ in range(count):
        copy = text
        for _ in range(rng.randint(1, 3)):
            pieces = rng.choice([list(copy), copy.splitlines(True), re.split(r"(\W+)", copy)])
            pieces.append("")
            scrap = rng.choice(["", rng.choice(_SCRAPS), rng.choice(pieces)])
            at = rng.randrange(len(pieces))
            pieces[at : at + rng.randint(0, 1)] = [scrap]
            copy = "".join(pieces)
        yield copy


def fuzz(read, text, *, source, count, seed=0):
    """Return what `read` accepts. Anything else must be one printable line naming the source."""
    accepted, messages = [], []
    for copy in damaged(text, count, seed):
        try:
            accepted.append(read(copy))
        except InputError as error:
            messages.append(str(error))
    assert [each for each in messages if source not in each or not each.isprintable()] == []
    assert accepted
    assert messages
    return accepted
