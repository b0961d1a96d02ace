"""Policy files of format 2, which read features and so play on any board."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper

from support.onnx_models import features_model, port, saved
from support.paths import SAMPLES
from tapisserie_env import BatchEnv, InputError
from tapisserie_env.mazes import generate_board
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate


@pytest.mark.parametrize("board", [None, generate_board(2, 6, 7)])
def test_the_committed_sample_gives_each_candidate_its_score_on_any_board(board):
    policy = load_policy(SAMPLES / "policy_v2.onnx", board=board)
    batch = BatchEnv(300, board=board)
    step = batch.reset(seed=0)
    for _ in range(40):
        step = batch.step(batch.sample_actions())
    weights = np.exp(np.arange(batch.actions.size)) * step.action_mask
    found = policy.probabilities_batch(step.observation, step.action_mask)
    np.testing.assert_allclose(found, weights / weights.sum(1, keepdims=True), atol=1e-6)


def with_entry(key, value):
    model = features_model()
    entries = {each.key: each.value for each in model.metadata_props}
    helper.set_model_props(model, entries | {f"tapisserie.{key}": value})
    return model


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (with_entry("features", "features_v9"), "reads the features of 'features_v9'"),
        (with_entry("memory", "false"), "tapisserie.memory must be"),
        (features_model([port("action_mask", ["batch", 372])]), "inputs must be among"),
        (
            features_model([port("moves", ["moves", 70])]),
            r"moves must have the shape .candidates, 71",
        ),
        (
            features_model([port("table", ["batch", 30], TensorProto.INT8)]),
            "table must be one of float",
        ),
        (features_model(candidates=5), "any number of candidates"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_refused_with_the_reason(model, reason, tmp_path):
    with pytest.raises(InputError, match=reason):
        load_policy(saved(model, tmp_path))


def chances_of_experts_moves(name):
    batch, expert, policy = BatchEnv(4, players=3), load_policy("expert"), load_policy(name)
    batch.reset(seed=0)
    for _ in range(100):
        seen, masks = batch.observe().values()
        actions = expert.act_batch(seen, masks)
        for observation, mask, action in zip(seen, masks, actions, strict=True):
            yield policy.probabilities({"observation": observation, "action_mask": mask})[action]
        batch.step(actions)


def test_champion_1_has_the_probabilities_of_the_first_release():
    stored = json.loads((SAMPLES / "champion_1_probabilities.json").read_text())
    assert list(chances_of_experts_moves("Champion-1")) == pytest.approx(stored, abs=2e-4)


@pytest.mark.parametrize(
    ("name", "episodes"),
    [("champion-1", 4), ("champion-2", 11), ("champion", 4)],
)
def test_a_champion_plays_well_on_a_maze(name, episodes):
    game = {"board": generate_board(5), "players": 2, "episodes": episodes}
    assert evaluate(name, "novice", games=200, **game).low > 0.8
