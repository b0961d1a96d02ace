"""Stable-Baselines3's models: what they are given is obeyed, and their files play as they do."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import TransformObservation
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from tapisserie_env import BatchEnv, InputError
from tapisserie_policies import load_policy
from tapisserie_policies.protocols import PROTOCOLS, Cell, Match, score
from tapisserie_training.experiment import Experiment
from tapisserie_training.export import export_policy
from tapisserie_training.sb3 import GraphPolicy
from tapisserie_training.vec_env import TapisserieVecEnv


def stock(env):
    model = MaskablePPO(
        "MultiInputPolicy", env, n_steps=8, batch_size=8, n_epochs=1, seed=0, device="cpu"
    )
    with torch.no_grad():  # so that it has opinions
        model.policy.action_net.weight *= 100
    return model


@pytest.mark.parametrize(
    ("game", "keys"), [({"task": "mini"}, ["observation"]), ({"memory": False}, None)], ids=str
)
def test_a_file_has_the_statistics_that_training_ended_with(game, keys, tmp_path):
    env = VecNormalize(TapisserieVecEnv(4, "novice", **game), norm_obs_keys=keys)
    model = stock(env)
    run = Experiment(tmp_path, model, {}, **game)
    model.learn(64)
    assert (model.rollout_buffer.observations["observation"] % 1).any()

    step = BatchEnv(16, **game).reset(seed=0)
    seen = env.normalize_obs({"observation": step.observation, "action_mask": step.action_mask})
    choice = model.policy.get_distribution(model.policy.obs_to_tensor(seen)[0], step.action_mask)
    played = load_policy(run.finish(), **game).probabilities_batch(
        step.observation, step.action_mask
    )
    assert played == pytest.approx(choice.distribution.probs.detach().numpy(), abs=1e-3)


def test_a_model_whose_input_a_file_could_not_repeat_is_refused(tmp_path):
    normalised = stock(VecNormalize(TapisserieVecEnv(2, task="mini"))).learn(16)
    normalised.save(tmp_path / "model")
    single = gymnasium.make("Tapisserie-Mini-v0")
    halved = TransformObservation(single, lambda seen: {k: seen[k] / 2 for k in seen}, None)
    for model in (
        MaskablePPO.load(tmp_path / "model"),
        MaskablePPO.load(tmp_path / "model", TapisserieVecEnv(2, task="mini")),
        normalised.policy,
        stock(halved),
    ):
        with pytest.raises(InputError, match="normalised"):
            export_policy(model, tmp_path / "policy.onnx", task="mini")


def test_a_flat_file_for_mazes_plays_each_protocols_boards(tmp_path, monkeypatch):
    file = export_policy(
        stock(TapisserieVecEnv(1, task="mazes")), tmp_path / "p.onnx", task="mazes"
    )
    matches = Cell("expert", 2, 1, 0, 1), Match("expert", 2, 1, 0), Cell("expert", 4, 1, 0, 1)
    monkeypatch.setitem(PROTOCOLS, "tiny", matches)
    assert [result and result.games for result in score(file, "tiny").values()] == [1, 1, None]


def test_our_policy_obeys_the_masks_that_it_is_given():
    env = TapisserieVecEnv(8, task="mini")
    policy, seen = MaskablePPO(GraphPolicy, env, seed=0).policy, env.reset()
    only = seen["action_mask"].argmax(1)
    masks, tensors = np.arange(372) == only[:, None], policy.obs_to_tensor(seen)[0]
    assert (seen["action_mask"].sum(1) > 1).all()
    assert policy(tensors, action_masks=masks)[0].tolist() == only.tolist()
    assert policy.predict(seen, action_masks=masks)[0].tolist() == only.tolist()
    log_probs = policy.evaluate_actions(tensors, torch.tensor(only), torch.tensor(masks))[1]
    assert not log_probs.any()


def test_our_policy_refuses_a_keyword_that_it_would_ignore(tmp_path):
    env = TapisserieVecEnv(1, task="mini")
    with pytest.raises(InputError, match="no use for net_arch"):
        MaskablePPO(GraphPolicy, env, policy_kwargs={"net_arch": [64, 64]})
    MaskablePPO(GraphPolicy, env, policy_kwargs={"width": 4}).policy.save(tmp_path / "policy")
    assert GraphPolicy.load(tmp_path / "policy").network.second_look.out_features == 4
