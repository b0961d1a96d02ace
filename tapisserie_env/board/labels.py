"""The three-letter names that a board file gives its squares."""

from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.state import Kind

NO_EPISODE = -1


# The squares that every board has exactly once: name -> (kind, episode).
REQUIRED_SQUARES = {
    "STA": (Kind.START, NO_EPISODE),
    **{f"P{episode:02}": (Kind.PLACE, episode) for episode in range(EPISODES)},
    **{f"Z{episode:02}": (Kind.ZOOM, episode) for episode in range(EPISODES)},
}
SQUARES = {
    **REQUIRED_SQUARES,
    "EXC": (Kind.EXCHANGE, NO_EPISODE),
    "DRW": (Kind.DRAW, NO_EPISODE),
    "CRN": (Kind.CRANE, NO_EPISODE),
    "LIO": (Kind.LION, NO_EPISODE),
    "CRW": (Kind.CROW, NO_EPISODE),
    "WLF": (Kind.WOLF, NO_EPISODE),
    "DG1": (Kind.DOG, NO_EPISODE),
    "DG2": (Kind.TWO_DOGS, NO_EPISODE),
}
LABELS = {square: name for name, square in SQUARES.items()}
