"""The league's redrawn mazes are valid boards, and are as varied as people's."""

import numpy as np

from support.league_tools import resumed_and_unbroken, tiny_config
from tapisserie_env.board import Kind, parse_board
from tapisserie_env.board.generator import maze_plan
from tapisserie_env.board.plans import board_from
from tapisserie_training.league.recipe import League
from tapisserie_training.league.varied_mazes import varied


def test_they_are_boards_that_a_file_could_hold_with_lions_and_dead_ends_of_all_kinds():
    rng, plan = np.random.default_rng(0), np.frombuffer(maze_plan(0, 6, 7), np.int8)
    boards = [board_from(varied(plan, rng)) for _ in range(60)]
    assert all(parse_board(board.text) == board for board in boards)
    assert {board.start for board in boards} == {24}
    assert {board.kinds.count(Kind.LION) for board in boards} == {0, 1, 2, 3}
    assert {board.kinds.count(Kind.DOG) for board in boards} >= {0, 1, 2}
    assert sum(board.kinds[-1] == Kind.LION for board in boards) > 3
    assert 10 < sum(min(map(len, board.neighbours)) == 1 for board in boards) < 50


def test_a_league_deals_them_and_resumes_on_them(tmp_path):
    tables = [{"games": 12, "mazes": {"seeds": [0, 0], "varied": 0.5}}]
    config = tiny_config(tables=tables, stages=[])
    plans = League(config).shards[0].groups[0].batch.raw_games().plans
    assert 2 < sum(bytes(plan) != maze_plan(0, 9, 9) for plan in plans) < 10
    np.testing.assert_array_equal(*resumed_and_unbroken(lambda: League(config), tmp_path / "run"))
