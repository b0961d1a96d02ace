"""Boards as people draw them: unfair, with dead ends, and with any number of each square."""

import numpy as np

from tapisserie_env.board.labels import REQUIRED_SQUARES, SQUARES
from tapisserie_env.jit.structs import Bytes

# How many of each the built-in board has, and how often a board has none, or only one to three.
USUAL = {"EXC": 24, "DRW": 17, "CRN": 5, "WLF": 4, "CRW": 3, "DG2": 3, "LIO": 1, "DG1": 1}
ABSENT = np.array([0.01, 0.02, 0.06, 0.06, 0.08, 0.25, 0.15, 0.35])
SCARCE = np.array([0.04, 0.06, 0.14, 0.14, 0.14, 0.14, 0.4, 0.35])
FEW = 0.5, 0.3, 0.2  # the chances of those three counts
SPREAD = 0.5  # of the logarithm of a kind's share, where it is not scarce
LOOPS = 0.1, 0.8  # the least and the most of the spare passages that are opened


def free_plan(rows: int, columns: int, chance: np.random.Generator) -> bytes:
    free = rows * columns - len(REQUIRED_SQUARES)
    lots = chance.random(len(USUAL))
    is_scarce = lots < ABSENT + SCARCE
    is_scarce[0] &= not is_scarce[1]  # something must fill the board
    counts = (is_scarce & (lots >= ABSENT)) * (1 + chance.choice(len(FEW), len(USUAL), p=FEW))
    counts = counts if counts.sum() <= free else counts.clip(max=1)
    shares = ~is_scarce * np.array([*USUAL.values()]) * chance.lognormal(0, SPREAD, len(USUAL))
    counts += chance.multinomial(free - counts.sum(), shares / shares.sum())
    others = np.repeat([SQUARES[name] for name in USUAL], counts, axis=0)
    labels = chance.permutation(np.vstack([[*REQUIRED_SQUARES.values()], others]).astype(np.int8))
    return bytes([rows, columns]) + np.hstack([labels, _doors(rows, columns, chance)]).tobytes()


def _doors(rows: int, columns: int, chance: np.random.Generator) -> Bytes:
    """[square, east and south]: a spanning tree by Kruskal's method, and some loops."""
    doors, regions = np.zeros((rows * columns, 2), np.int8), np.arange(rows * columns)
    is_loop = (chance.random(doors.size) < chance.uniform(*LOOPS)).tolist()
    for door in chance.permutation(doors.size).tolist():
        square, is_south = divmod(door, 2)
        other = square + (columns if is_south else 1)
        is_inside = other < len(doors) if is_south else other % columns
        if is_inside and (is_loop[door] or regions[square] != regions[other]):
            doors[square, is_south] = 1
            regions[regions == regions[other]] = regions[square]
    return doors
