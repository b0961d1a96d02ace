"""The vector instructions, and what stands on them, against plain NumPy and Python."""

import random

import numba
import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from tapisserie_env import BatchEnv
from tapisserie_env.board import generator
from tapisserie_env.compact import coding
from tapisserie_env.compact.layout import Shape, layout_for
from tapisserie_env.compact.view import to_compact
from tapisserie_env.jit.vectors import greatest_adder, greatest_product
from tapisserie_env.mazes import generate_board

RNG = np.random.default_rng(0)


def test_greatest_adder():
    add = greatest_adder(96)
    rows, total = RNG.random((9, 96), np.float32), RNG.random(96, np.float32)
    wanted = total + rows[[7, 2, 8]].max(axis=0) * np.float32(0.25)
    numba.njit(lambda r, p, t: add(r, p, 1, 4, 0.25, t))(rows, np.array([0, 7, 2, 8, 1]), total)
    assert (total == wanted).all()


@pytest.mark.parametrize(("lanes", "dtype"), [(24, np.float32), (12, np.float64)])
def test_greatest_product(lanes, dtype):
    product, other = greatest_product(lanes), RNG.random(lanes + 3, np.float32)
    call = numba.njit(lambda one, other: product(one, other, 3))
    for lane in range(lanes):
        assert call(np.eye(lanes, dtype=dtype)[lane], other) == other[3 + lane]
    assert call(np.full(lanes, -1, dtype), other) == 0


@pytest.mark.parametrize("seed", [0, 1, 2**32, 2**63 - 1, 2**70 + 5])
def test_mazes_are_drawn_from_pythons_own_stream(seed):
    stream = random.Random(seed)
    assert generator._stream(seed)(700).tolist() == [stream.random() for _ in range(700)]


@pytest.mark.parametrize("size", [(6, 6), (4, 64), (16, 16)])
def test_distances_are_the_shortest(size):
    board = generate_board(3, *size)
    joined = [np.isin(range(board.size), neighbours) for neighbours in board.neighbours]
    wanted = shortest_path(np.array(joined), unweighted=True).tolist()
    assert [list(board.distances(square)) for square in range(board.size)] == wanted


@pytest.mark.parametrize("memory", [True, False])
def test_the_widest_view_fits_the_stack(memory):
    layout = layout_for(Shape(6, tuple(range(11)), 256, memory, True))
    assert layout.length + 64 <= coding.MOST_COLUMNS


@pytest.mark.parametrize("game", [{"players": 3}, {"mazes": (0, 9), "memory": False}])
def test_a_batch_that_goes_straight_to_memory_shows_what_small_ones_do(game):
    standard, compact = (BatchEnv(2200, observation=v, **game) for v in ("standard", "compact"))
    standard.reset(seed=0), compact.reset(seed=0)
    for _ in range(30):
        plain, step = (env.step(env.sample_actions()) for env in (standard, compact))
    assert step.observation.size > coding.CACHED_FLOATS
    layout = layout_for(Shape.of(compact.options, game.get("memory", True)))
    parts = [to_compact(rows, layout) for rows in np.split(plain.observation, 22)]
    assert (step.observation == np.concatenate(parts)).all()
