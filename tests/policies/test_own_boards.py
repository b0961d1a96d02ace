"""A board of one's own travels in the observation, so nothing that reads one needs telling."""

import re
import shutil

import minari
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sb3_contrib import MaskablePPO

from support.paths import SAMPLES
from support.positions import started
from support.stored_moves import MOVES, SHORT, moves, positions
from tapisserie_env import BatchEnv, InputError, fields, tapisserie_v0
from tapisserie_env.board import load_board, parse_board
from tapisserie_env.board.labels import REQUIRED_SQUARES
from tapisserie_env.board.plans import board_from, plan_of
from tapisserie_env.graphs import graph_of
from tapisserie_env.mazes import board_of, generate_board, with_board
from tapisserie_env.options import make_options
from tapisserie_policies import Policy, Prediction, beliefs, determinize, load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_policies.stored import features_v2
from tapisserie_training.graph import GraphInput


def in_a_line(squares, joint="-"):
    return parse_board(joint.join([*REQUIRED_SQUARES, *["DRW"] * 256][:squares]))


def swapped(board):
    return parse_board(re.sub(r"[PZ](?=\d\d)", lambda kind: "PZ".replace(kind[0], ""), board.text))


BOARDS = {"swapped": swapped(load_board()), "gaps": load_board(SAMPLES / "board_with_gaps.txt")}
SHAPES = BOARDS | {
    "maze": generate_board(3, 7, 8),
    "column": in_a_line(23, "\n |\n"),
    **{f"line of {squares}": in_a_line(squares) for squares in (34, 35, 127, 256)},
}


@pytest.mark.parametrize("view", ["standard", "compact"])
@pytest.mark.parametrize("memory", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_view_shows_the_board(shape, memory, view):
    game = {"board": SHAPES[shape], "memory": memory, "observation": view}
    env, batch = started(**game), BatchEnv(2, **game)
    env.step(env.last()[0]["action_mask"].argmax())
    batch.reset(seed=0)
    step, seen = batch.step(batch.sample_actions()), env.last()[0]
    for row in (seen["observation"], step.observation[1], env.state()):
        assert board_of(row) == SHAPES[shape]
    assert env.observation_space("player_0").contains(seen)
    assert env.state_space.contains(env.state())
    assert ("may_hold" in fields(seen["observation"]).dtype.names) == memory
    assert (graph_of(step.observation).walks == SHAPES[shape].all_walk_ends(True)).all()


def test_a_copy_of_the_built_in_board_is_not_shown():
    seen = started(board=parse_board(load_board().text)).last()[0]["observation"]
    assert (len(seen), board_of(seen)) == (1041, load_board())


@settings(max_examples=200)
@given(st.data())
def test_a_damaged_plan_is_refused_or_is_a_board_that_can_be_drawn(data):
    plan = bytearray(plan_of(BOARDS["gaps"]))
    for _ in range(data.draw(st.integers(1, 3))):
        plan[data.draw(st.integers(0, len(plan) - 1))] = data.draw(st.integers(0, 3))
    try:
        board = board_from(bytes(plan))
    except InputError:
        return
    assert parse_board(board.text) == board


# The sample also has the moves of searches that are gone.
@pytest.mark.parametrize(
    "case", [key for key in MOVES if " on " in key and not key.startswith(("search", "master"))]
)
def test_a_policy_that_is_told_nothing_plays_as_one_that_was_told_did(case):
    name, board = case.split(" on ")
    assert moves(load_policy(name), board=BOARDS[board]) == MOVES[case]


def test_a_policy_that_is_told_the_wrong_board_plays_on_the_right_one():
    for told in ({"board": BOARDS["gaps"]}, {"board": generate_board(1)}, {"task": "mazes"}):
        policy = load_policy("expert", **told)
        assert moves(policy, board=BOARDS["swapped"]) == MOVES["expert on swapped"]
    on_mazes = load_policy("champion-2", task="mazes")
    assert moves(on_mazes) == moves(load_policy("champion-2"))


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_all_else_that_reads_observations_reads_the_board(board):
    (seen, masks), compact = positions(board=board), positions(board=board, observation="compact")
    assert GraphInput(*compact).kinds[0].tolist() == list(board.kinds)
    assert (beliefs(compact[0]) == beliefs(seen[:, :1041], board)).all()
    assert len(features_v2.FeatureView()(seen, masks).rows) == masks.sum()
    sampled = determinize({"observation": seen[9], "action_mask": masks[9]}, 2)
    assert sampled.options.board == board
    assert (sampled.observe(0)["observation"] == seen[9]).all()
    with pytest.raises(InputError, match="another board"):
        determinize({"observation": seen[9], "action_mask": masks[9]}, 2, board=load_board())


def test_the_arena_seats_a_loaded_policy_on_any_board():
    game = {"games": 4, "board": BOARDS["gaps"], "max_turns": 100, **SHORT}
    loaded = evaluate(load_policy("champion-2"), "novice", **game)
    assert loaded == evaluate("champion-2", "novice", **game)


class Tied(Policy):
    def predict(self, observations, masks, state):
        return Prediction(np.zeros(masks.shape))


def test_a_policy_for_one_board_refuses_any_other():
    built_in, own = (started(board=board).last()[0] for board in (None, BOARDS["swapped"]))
    tied = Tied(options=make_options(board=BOARDS["swapped"]))
    assert own["action_mask"][tied.act(own)]
    for policy, seen in [
        (Tied(), own),
        (load_policy(SAMPLES / "policy_v1.onnx"), own),
        (tied, built_in),
        (tied, started(board=generate_board(1)).last()[0]),
    ]:
        with pytest.raises(InputError, match="another board"):
            policy.act(seen)


@pytest.mark.parametrize("view", ["standard", "compact"])
@pytest.mark.parametrize("board", BOARDS)
def test_a_file_from_before_boards_were_shown_plays_the_same_moves(board, view):
    file, game = f"own_board_v3/{board}_{view}.onnx", {"board": BOARDS[board]}
    policy = load_policy(SAMPLES / file, **SHORT, **game)
    assert moves(policy, **game) == moves(policy, observation="compact", **game) == MOVES[file]


def test_a_file_that_reads_its_board_opens():
    policy = load_policy(SAMPLES / "policy_v4.onnx", board=BOARDS["gaps"], **SHORT)
    assert moves(policy, board=BOARDS["gaps"]) == policy.record["moves"]


@pytest.mark.parametrize(
    ("file", "board"),
    [("graph_policy_v3.zip", None), ("own_board_v3/swapped_graph_policy.zip", BOARDS["swapped"])],
)
def test_a_saved_graph_policy_plays_the_same_moves(file, board):
    seen, masks = positions(task="mini", board=board)
    model = MaskablePPO.load(SAMPLES / file, device="cpu")
    played = model.predict({"observation": seen, "action_mask": masks}, deterministic=True)[0]
    assert played.tolist() == MOVES[file]


@pytest.mark.parametrize("name", ["swapped-board-v0", "gaps-compact-v0"])
def test_a_dataset_from_then_replays_and_its_observations_upgrade(name, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    shutil.copytree(SAMPLES / "minari_v1" / name, tmp_path / name)
    dataset = minari.load_dataset(name)
    env, episode = dataset.recover_environment(), dataset[0]
    shown = [env.reset(seed=4)[0], *(env.step(action)[0] for action in episode.actions)]
    upgraded = with_board(episode.observations["observation"], env.unwrapped.options.board)
    assert upgraded.dtype == shown[0]["observation"].dtype
    assert np.array_equal(upgraded, [seen["observation"] for seen in shown])


def test_stored_rows_are_read_on_the_board_given_unless_they_could_be_the_built_in_ones():
    seen, masks = positions(board=BOARDS["gaps"], **SHORT)
    told = load_policy("expert", board=BOARDS["gaps"])
    assert told.act_batch(seen[:, :1041], masks, range(40)).tolist() == MOVES["expert on gaps"]
    with pytest.raises(InputError, match="with_board"):
        load_policy("expert", board=BOARDS["swapped"]).act(started().last()[0])


def test_the_action_ids_follow_the_board_that_is_shown():
    seen = tapisserie_v0.env(board=BOARDS["gaps"])
    seen.reset(seed=0)
    with pytest.raises(InputError, match="expected masks of shape"):
        load_policy("expert").act(seen.last()[0] | {"action_mask": np.ones(372, np.int8)})
