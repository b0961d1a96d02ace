"""The maze generator."""

from collections import Counter

import numpy as np
import pytest

from tapisserie_env import InputError
from tapisserie_env.board import Kind, load_board, parse_board
from tapisserie_env.mazes import generate_board, measure_fairness


def passages(board):
    return sum(map(len, board.neighbours)) // 2


@pytest.mark.parametrize(
    ("rows", "columns", "seeds"),
    [(9, 9, 40), (6, 6, 20), (4, 9, 20), (11, 5, 10), (16, 16, 2), (4, 64, 2)],
)
def test_mazes_are_valid_and_fair(rows, columns, seeds):
    boards = {generate_board(seed, rows, columns) for seed in range(seeds)}
    assert len(boards) == seeds
    for board in boards:
        assert parse_board(board.text) == board
        assert (board.rows, board.columns, board.size) == (rows, columns, rows * columns)
        assert board.cells[board.start] == (rows // 2, columns // 2)
        assert min(map(len, board.neighbours)) == 2
        assert set(board.kinds) == set(Kind)
        assert board.kinds.count(Kind.LION) == board.kinds.count(Kind.DOG) == 1
        fairness = measure_fairness(board)
        assert fairness.journey_gap <= 2
        assert fairness.remoteness_ratio < 1.2


def test_a_maze_is_made_of_the_same_things_as_the_built_in_board():
    for seed in range(10):
        assert Counter(generate_board(seed).kinds) == Counter(load_board().kinds)
        assert passages(generate_board(seed)) == passages(load_board())


def test_a_large_maze_keeps_the_proportions():
    large, built_in = Counter(generate_board(0, 16, 16).kinds), Counter(load_board().kinds)
    for kind in (Kind.EXCHANGE, Kind.DRAW, Kind.CRANE, Kind.WOLF, Kind.CROW, Kind.TWO_DOGS):
        assert large[kind] == pytest.approx(built_in[kind] * (256 - 25) / (81 - 25), abs=1)


def test_a_seed_gives_the_same_maze_everywhere_and_in_every_release():
    assert generate_board(0).fingerprint == "a2f892c2b99df80d"
    assert generate_board(np.int64(7), 6, 10).fingerprint == "61f55571454b6a38"


def test_fairness_on_a_corridor():
    names = [f"{letter}{episode:02}" for episode in range(11) for letter in "PZ"]
    fairness = measure_fairness(parse_board("-".join(["STA", *names])))
    # Journeys run from 2 steps to 22. Episode 10 is at the far end, episode 5 in the middle.
    assert fairness == (20, pytest.approx((232 + 253) / (132 + 133)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((-1,), "seed must be"),
        ((None,), "seed must be"),
        ((True,), "seed must be"),
        ((0, 3, 20), "rows must be a whole number, 4 or more"),
        ((0, 9, 9.0), "columns must be"),
        ((0, 5, 7), "36 to 256 squares"),
        ((0, 10**9, 10**9), "36 to 256 squares"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        generate_board(*arguments)
