"""A maze with cranes side by side, and a player that never wants to leave them."""

import numpy as np

from tapisserie_env import fields
from tapisserie_env.board import Kind
from tapisserie_env.mazes import generate_board

BOARD = generate_board(1_000_006)
ENDLESS = {"board": BOARD, "exact_roll": False, "players": 2, "episodes": 1}
CRANES = [square for square, kind in enumerate(BOARD.kinds) if kind == Kind.CRANE]
PAIRED = [square for square in CRANES if set(BOARD.neighbours[square]) & set(CRANES)]
TO_CRANES = np.min([BOARD.distances(square) for square in PAIRED], axis=0)


class Staller:
    """It plays again so many times in a row, then ends its turn nearby."""

    def __init__(self, hops=np.inf):
        self.hops, self.done = hops, 0

    def act(self, observation):
        legal = np.flatnonzero(observation["action_mask"]).tolist()
        if not fields(observation["observation"])["phase"][0]:
            return legal[0]
        others = [square for square in legal if square not in CRANES]
        square = min(others if self.done == self.hops else legal, key=TO_CRANES.__getitem__)
        self.done = self.done + 1 if square in CRANES else 0
        return square
