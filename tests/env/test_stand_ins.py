"""What people call on Gymnasium's and Stable-Baselines3's own environments works on ours."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from sb3_contrib import MaskablePPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from support.single_agent_tools import SHORT, assert_same, pick, pick_rows, row_of
from tapisserie_env import BatchEnv, fields, tapisserie_v0
from tapisserie_policies.arena import evaluate
from tapisserie_training.vec_env import TapisserieVecEnv

ID = "tapisserie_env:Tapisserie-v0"


def both_vectors(mode=AutoresetMode.SAME_STEP, **keywords):
    ours = gymnasium.make_vec(ID, 3, autoreset_mode=mode, **keywords)
    return ours, gymnasium.make_vec(ID, 3, "sync", {"autoreset_mode": mode}, **keywords)


def both_vec_envs(**keywords):
    plain = DummyVecEnv([lambda: Monitor(gymnasium.make(ID, **keywords))] * 3)
    return TapisserieVecEnv(3, **keywords), plain


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("more", [{"max_episode_steps": 5}, {"illegal_action": "random"}])
def test_the_vector_env_plays_as_the_sync_one_in_every_mode(mode, more):
    envs = both_vectors(mode, disable_env_checker=True, **SHORT | {"max_turns": 12} | more)
    results, ends = [env.reset(seed=3) for env in envs], 0
    for step in range(40):
        np.testing.assert_equal(*(result[:-1] for result in results))
        np.testing.assert_equal(*(result[-1] | {"final_obs": 0} for result in results))
        masks = results[0][0]["action_mask"]
        actions = masks.argmin(1) if step % 3 and "illegal_action" in more else masks.argmax(1)
        results = [env.step(actions[:, None]) for env in envs]
        done = results[0][2] | results[0][3]
        ends += done.sum()
        if mode is AutoresetMode.DISABLED and done.any():
            results = [env.reset(options={"reset_mask": done}) for env in envs]
    assert ends >= 6


def test_the_vector_env_answers_for_each_game_as_the_sync_one():
    answers = []
    for env in both_vectors(render_mode="ansi", players=2):
        env.reset(seed=4)
        env.set_attr("note", [1, 2, 3])
        found = [env.get_attr(name) for name in ("note", "action_space", "options")]
        found += [env.call("action_masks"), env.render(), env.np_random_seed]
        found += [env.envs[1].spec.id, env.envs[1].unwrapped.options.players]
        env.set_attr("np_random", [np.random.default_rng(seed) for seed in (7, 8, 9)])
        answers.append([*found, env.reset(), [chance.random() for chance in env.np_random]])
    np.testing.assert_equal(*answers)


def test_the_vec_env_answers_for_each_game_as_a_dummy_one():
    answers = []
    for env in both_vec_envs(max_episode_steps=4, render_mode="rgb_array", **SHORT):
        env.seed(1)
        seen = env.reset()
        for _ in range(9):
            seen, *outcome, infos = env.step(pick_rows(seen))
        env.set_attr("note", 5, indices=1)
        found = [seen, outcome, infos, env.get_attr("note", [1]), env.metadata["render_fps"]]
        found += [env.env_method(f"get_{name}") for name in ("episode_lengths", "total_steps")]
        found += [env.env_method("reset", seed=9, indices=2), env.env_method("action_masks")]
        found += [env.env_method("get_wrapper_attr", "np_random_seed"), env.render().shape]
        answers.append([*found, env.get_attr("spec")[0].max_episode_steps, len(env.envs)])
    np.testing.assert_equal(*answers)
    assert answers[0][5] == [[4, 4]] * 3


def first_game(env, **keywords):
    return env.reset(**keywords)[0]


def test_a_generator_deals_as_its_seed_does():
    env, other = gymnasium.make(ID), gymnasium.make(ID)
    for _ in range(2):
        env.np_random = np.random.default_rng(3)
        assert_same(first_game(env), first_game(other, seed=3))
        assert_same(first_game(env), first_game(other))


@pytest.mark.parametrize("kind", [np.random.PCG64, np.random.MT19937])
def test_equal_generators_deal_equal_games(kind):
    envs, chance = [gymnasium.make(ID) for _ in range(3)], np.random.Generator(kind(3))
    envs[0].reset(seed=1)
    for env in envs:
        env.np_random = copy.deepcopy(chance)
        env.np_random.random()
    envs[2].np_random.random()
    first, same, other = (first_game(env)["observation"].tobytes() for env in envs)
    assert first == same != other


def test_an_envs_own_seed_deals_its_game_again():
    env, envs = gymnasium.make(ID), gymnasium.make_vec(ID, 2)
    assert_same(first_game(env), first_game(gymnasium.make(ID), seed=env.np_random_seed))
    assert_same(row_of(first_game(envs), 1), first_game(env, seed=envs.np_random_seed[1]))
    assert env.np_random_seed > 2**64


def test_a_generator_for_the_vector_env_fixes_all_its_games():
    envs = [gymnasium.make_vec(ID, 2) for _ in range(2)]
    for env in envs:
        env.np_random = np.random.default_rng(3)
    assert_same(*map(first_game, envs))


@pytest.mark.parametrize("keyword", ["from_pixels", "frameskip"])
def test_a_probe_with_an_unknown_keyword_gets_pythons_own_error_too(keyword):
    with pytest.raises(TypeError, match=f"unexpected keyword argument '{keyword}'") as caught:
        gymnasium.make(ID, **{keyword: 1})
    assert isinstance(caught.value, ValueError)


def test_vec_normalize_stores_what_the_policy_saw_with_float32():
    for env in both_vec_envs(dtype="float32", **SHORT):
        model = MaskablePPO("MultiInputPolicy", VecNormalize(env), n_steps=4, batch_size=12)
        shown, forward = [], model.policy.forward
        model.policy.forward = lambda seen, forward=forward, shown=shown, **more: (
            shown.append(seen) or forward(seen, **more)
        )
        model.train = lambda: None
        model.learn(12)
        for key, stored in model.rollout_buffer.observations.items():
            np.testing.assert_array_equal(stored, [seen[key] for seen in shown])
            assert (stored % 1).any()


def test_float32_gives_the_same_numbers_in_every_view():
    def arrays(**keywords):
        aec, batch = tapisserie_v0.env(**keywords), BatchEnv(2, max_turns=1, **keywords)
        single, vector = gymnasium.make(ID, **keywords), gymnasium.make_vec(ID, 2, **keywords)
        aec.reset(seed=1)
        step = batch.reset(seed=1)
        while not step.truncated[0]:
            step = batch.step(batch.sample_actions(), out=step)
        seen = [aec.observe("player_0"), aec.observe("player_1"), step.final_observation(0, 1)]
        assert all(each in aec.observation_space("player_0") for each in seen)
        seen.append(single.step(pick(single.reset(seed=1)[0]))[0])
        assert seen[-1] in single.observation_space
        seen.append(vector.reset(seed=1)[0])
        states = aec.state(), batch.state(), step.final_state(0)
        later = batch.step(batch.sample_actions())
        return [each["observation"] for each in seen] + [
            step.observation,
            later.observation,
            *states,
        ]

    for floats, plain in zip(arrays(dtype=np.float32), arrays(dtype="int8"), strict=True):
        assert (floats.dtype, plain.dtype) == (np.float32, np.int8)
        np.testing.assert_array_equal(floats, plain)
        np.testing.assert_array_equal(fields(floats)["square"], fields(plain)["square"])
    keywords = SHORT | {"games": 3}
    assert evaluate("expert", "novice", dtype="float32", **keywords) == evaluate(
        "expert", "novice", **keywords
    )
