"""Games with the option `mazes`: each is the game of its own board, in every view."""

import copy
import json
from collections import Counter

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import api_test

from support.positions import legal_actions, started
from support.single_agent_tools import assert_same, pick_rows
from tapisserie_env import BatchEnv, InputError, fields, layout, tapisserie_v0
from tapisserie_env.board.plans import MIN_SQUARES, plan_bytes
from tapisserie_env.mazes import board_of, generate_board
from tapisserie_env.records import load_record, record_game, replay, save_record

MAZES = {"mazes": (10, 15), "maze_size": (6, 7), "players": 3}
SEED_OF = {generate_board(seed, 6, 7): seed for seed in range(10, 16)}
PLAIN = layout.OBSERVATION.itemsize


def maze_of(env):
    return board_of(env.last()[0]["observation"])


def test_each_maze_of_the_range_is_dealt_as_often_as_any_other():
    step = BatchEnv(1200, **MAZES).reset(seed=0)
    counts = Counter(SEED_OF[board_of(row)] for row in step.observation)
    assert set(counts) == set(range(10, 16))
    assert min(counts.values()) > 160
    assert max(counts.values()) < 240


def test_a_seed_gives_the_same_maze_for_ever():
    env = tapisserie_v0.env(**MAZES)
    dealt = [(env.reset(seed=seed), SEED_OF[maze_of(env)])[1] for seed in range(8)]
    assert dealt == [13, 11, 12, 14, 14, 12, 11, 15]


@pytest.mark.parametrize("memory", [True, False])
@pytest.mark.parametrize("exact_roll", [True, False])
@pytest.mark.parametrize("size", [(6, 6), (9, 9), (4, 64), (64, 4), (16, 16)], ids=str)
def test_a_game_on_a_maze_is_the_game_of_that_board_and_seed(size, exact_roll, memory):
    rules = {"exact_roll": exact_roll, "memory": memory}
    mixed = BatchEnv(3, mazes=(0, 2), maze_size=size, **rules)
    step = mixed.reset(seed=5)
    boards = [board_of(row) for row in step.observation]
    alone = [BatchEnv(1, board=board, **rules) for board in boards]
    steps = [batch.reset(seed=5 + game) for game, batch in enumerate(alone)]
    for _ in range(150):
        expected = np.concatenate([each.observation for each in steps])
        assert (step.observation[:, : expected.shape[1]] == expected).all()
        assert (step.action_mask == np.concatenate([each.action_mask for each in steps])).all()
        step = mixed.step(actions := mixed.sample_actions())
        steps = [batch.step([action]) for batch, action in zip(alone, actions, strict=True)]


def test_a_batch_deals_each_next_game_on_the_maze_that_the_aec_env_does():
    options = MAZES | {"max_turns": 2}
    batch, env, met = BatchEnv(2, threads=2, **options), started(8, **options), set()
    step = batch.reset(seed=7)
    for _ in range(80):
        assert (step.observation[1] == env.last()[0]["observation"]).all()
        met.add(maze_of(env))
        step = batch.step(actions := batch.sample_actions())
        env.step(actions[1])
        if step.truncated[1]:
            assert board_of(step.final_state(1)) == maze_of(env)
            env.reset()
    assert len(met) > 3


def test_every_seat_reads_its_board_by_field_by_board_of_and_in_its_view():
    env = started(3, **MAZES)
    board = maze_of(env)
    for seat, agent in enumerate(env.agents):
        seen = fields(env.observe(agent)["observation"])
        assert seen["maze_size"].tolist() == [6, 7]
        assert seen["maze"]["kind"].tolist() == list(board.kinds)
        assert seen["maze"]["episode"].tolist() == list(board.episodes)
        assert seen["maze"]["east"].tolist() == [s + 1 in board.neighbours[s] for s in range(42)]
        assert seen["maze"]["south"].tolist() == [s + 7 in board.neighbours[s] for s in range(42)]
        assert env.view(seat).options.board == board
    assert env.state_space.contains(env.state())


def test_no_length_of_an_observation_or_a_state_has_two_readings():
    plain = [
        each.itemsize for each in (layout.OBSERVATION, layout.MEMORYLESS_OBSERVATION, layout.STATE)
    ]
    plans = [0, *map(plan_bytes, range(MIN_SQUARES, 257))]
    assert MIN_SQUARES == 23
    assert all(layout.plan_width(length + plan) == plan for length in plain for plan in plans)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_passes_pettingzoos_test():
    api_test(tapisserie_v0.env(**MAZES, max_turns=20), num_cycles=100)


def test_positions_clones_copies_and_records_carry_the_board(tmp_path):
    env = started(1, **MAZES)
    for _ in range(30):
        env.step(legal_actions(env)[0])
    restored = started(0, **MAZES)
    assert maze_of(restored) != maze_of(env)
    restored.restore(json.loads(json.dumps(env.snapshot())))
    save_record(record_game(env.played, seed=env.game_seed, **MAZES), tmp_path / "game.json")
    *_, replayed = replay(load_record(tmp_path / "game.json"))
    for twin in (restored, env.clone(), copy.deepcopy(env), replayed):
        assert_same(twin.last()[0], env.last()[0])
    batch = BatchEnv(2, **MAZES)
    batch.restore(0, env.snapshot())
    batch.copy_games([0], [1])
    assert_same({key: rows[1] for key, rows in batch.observe().items()}, env.last()[0])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"board": None}, "needs its board"),
        ({"board": "maze.txt"}, "needs its board"),
        ({"board": {"text": generate_board(1, 7, 6).text}}, "must fill 6 rows of 7"),
    ],
)
def test_a_position_without_a_fitting_board_is_refused(change, reason):
    env = started(**MAZES)
    with pytest.raises(InputError, match=reason):
        env.restore(env.snapshot() | change)


@pytest.mark.parametrize("make", [tapisserie_v0.env, lambda **options: BatchEnv(2, **options)])
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"mazes": (5, 4)}, "5 to 4 is empty"),
        ({"mazes": range(5, 5)}, "is empty"),
        ({"mazes": (-1, 4)}, "each seed of mazes"),
        ({"mazes": (0, 2**63)}, "each seed of mazes"),
        ({"mazes": (0, 1.5)}, "each seed of mazes"),
        ({"mazes": 7}, r"two numbers, \(first, last\)"),
        ({"mazes": (0, 1), "board": generate_board(0)}, "a board or mazes, not both"),
        ({"mazes": (0, 1), "maze_size": (20, 20)}, "36 to 256 squares"),
        ({"maze_size": (6, 6)}, "maze_size needs mazes"),
    ],
)
def test_wrong_mazes_are_refused(make, options, reason):
    with pytest.raises(InputError, match=reason):
        make(**options)


def test_a_plan_that_leaves_its_grid_is_refused():
    seen = started(**MAZES).last()[0]["observation"]
    fields(seen)["maze"]["south"][-1] = 1  # out of the grid
    with pytest.raises(InputError, match="is not a board"):
        board_of(seen)


@pytest.mark.parametrize("opponents", ["expert", ["novice", "random", "champion"]], ids=str)
def test_threads_change_no_game_of_the_vector_env(opponents):
    options = MAZES | {"opponents": opponents, "max_turns": 15, "reward": "episodes"}
    one, two = (gymnasium.make_vec("Tapisserie-v0", 40, threads=n, **options) for n in (1, 3))
    (seen, _), _ = one.reset(seed=0), two.reset(seed=0)
    for _ in range(30):
        actions = pick_rows(seen)
        (seen, rewards, *_), (other, other_rewards, *_) = one.step(actions), two.step(actions)
        assert_same(seen, other)
        assert (rewards == other_rewards).all()
