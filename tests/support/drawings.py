"""The built-in board, and boards at the edges of what the rules must cope with."""

import random

BUILT_IN = """\
P06-EXC WLF-EXC-P07-CRW Z01-CRN-EXC
 |   |   |           |   |       |
DRW LIO-DRW-P05-EXC-DRW-EXC-DG2-DRW
 |   |   |           |       |
EXC-Z10 CRN-EXC-DRW-WLF-Z00-P08-EXC
     |   |       |   |   |   |   |
EXC-DG1-DG2-Z04 Z02-EXC EXC DRW Z07
 |   |   |   |   |       |   |   |
P02 P03 DRW-EXC-STA-CRW-DRW EXC DRW
 |   |   |       |   |   |   |   |
DRW DRW P00 EXC-DRW EXC-DRW-WLF-CRN
 |   |   |   |   |       |   |
EXC-Z06-EXC-CRW-CRN-EXC-Z05 P01-DRW
     |       |           |   |   |
P04-WLF-CRN-P10-EXC-DRW-DG2-EXC EXC
 |       |   |           |   |   |
EXC-Z09-EXC DRW-Z03-EXC-P09 DRW-Z08
"""

# Gaps in two corners, and no walk from the start is longer than five steps.
COMB = """\
P00 P01 P02 P03 P04 P05
 |   |   |   |   |   |
Z01 Z02 Z03 Z04 Z05 P06 P07
 |   |   |   |   |   |   |
EXC-DRW-LIO-STA-CRN-DG1-EXC
 |   |   |   |   |   |   |
CRW WLF DG2 Z06 Z07 P08 P09
     |   |   |   |   |   |
    Z08 Z09 Z10 P10 DRW Z00
"""


def _largest():
    """16 by 16, with several lions, and the start on the last square."""
    rng = random.Random(0)
    names = [f"{letter}{episode:02}" for letter in "PZ" for episode in range(11)]
    others = ["EXC", "EXC", "DRW", "DRW", "CRN", "LIO", "CRW", "WLF", "DG1", "DG2"]
    names += rng.choices(others, k=255 - len(names))
    rng.shuffle(names)
    names.append("STA")
    lines = []
    for row in range(16):
        lines.append("-".join(names[16 * row : 16 * row + 16]))
        lines.append("".join(" |  " if (row + column) % 3 else "    " for column in range(16)))
    return "\n".join(line.rstrip() for line in lines[:-1]) + "\n"


LARGEST = _largest()
