"""Mazes as people might draw them: unfair, with dead ends, and with any number of lions."""

import numpy as np

from tapisserie_env.board.labels import NO_EPISODE
from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.state import PLAN_FIELDS, PLAN_HEAD, Kind

LIONS, DOGS = (0.3, 0.35, 0.27, 0.08), (0.2, 0.5, 0.25, 0.05)  # the odds of none, one, and so on
COMMON = {
    Kind.EXCHANGE: 24,
    Kind.DRAW: 17,
    Kind.CRANE: 5,
    Kind.WOLF: 4,
    Kind.CROW: 3,
    Kind.TWO_DOGS: 3,
}
LOOPS = 0.15, 0.85  # the least and the most of the spare passages that are opened
_LEAST = 3  # exchanges, and draws, or a game could hardly end


def vary(games: Games, rows: Integers, share: float, rng: np.random.Generator) -> None:
    """Redraw the mazes of about that share of these games, which have just been dealt."""
    if share and len(chosen := rows[rng.random(len(rows)) < share]):
        games.put_on_mazes(chosen, b"".join(varied(plan, rng) for plan in games.plans[chosen]))


def varied(plan: Bytes, rng: np.random.Generator) -> bytes:
    """The start stays where it is."""
    rows, columns = plan[:PLAN_HEAD].tolist()
    squares = plan[PLAN_HEAD:].reshape(-1, PLAN_FIELDS).copy()
    labels, doors = squares[:, :2], squares[:, 2:]
    free = np.flatnonzero(labels[:, 0] > Kind.ZOOM)
    labels[free, 0], labels[free, 1] = _kinds(len(free), rng), NO_EPISODE
    if rng.random() < 1 / 2:
        movable = np.flatnonzero(labels[:, 0] != Kind.START)
        labels[movable] = labels[rng.permutation(movable)]
    for lion in np.flatnonzero(labels[:, 0] == Kind.LION):
        if rng.random() < 1 / 3:
            corner = rng.choice([0, columns - 1, (rows - 1) * columns, rows * columns - 1])
            labels[[lion, corner]] = labels[[corner, lion]]
    if rng.random() < 1 / 2:
        doors[:] = _doors(rows, columns, rng)
    return plan[:PLAN_HEAD].tobytes() + squares.tobytes()


def _kinds(count: int, rng: np.random.Generator) -> Integers:
    lions, dogs = (rng.choice(len(odds), p=odds) for odds in (LIONS, DOGS))
    sure = [Kind.LION] * lions + [Kind.DOG] * dogs + [Kind.EXCHANGE, Kind.DRAW] * _LEAST
    shares = rng.dirichlet([usual / 2 for usual in COMMON.values()])
    return rng.permutation([*sure, *rng.choice(list(COMMON), count - len(sure), p=shares)])


def _doors(rows: int, columns: int, rng: np.random.Generator) -> Bytes:
    """[square, east and south]: a spanning tree by Kruskal's method, and some loops."""
    doors, region = np.zeros((rows * columns, 2), np.int8), np.arange(rows * columns)
    share = rng.uniform(*LOOPS)
    for square, side in (divmod(each, 2) for each in rng.permutation(doors.size).tolist()):
        other = square + (1, columns)[side]
        is_inside = other < len(doors) if side else other % columns
        if is_inside and (region[square] != region[other] or rng.random() < share):
            doors[square, side], region[region == region[other]] = 1, region[square]
    return doors
