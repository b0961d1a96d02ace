"""The Gymnasium vector environment and the SB3 VecEnv, beside single environments."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from support.single_agent_tools import SHORT, assert_same, pick_rows, row_of
from tapisserie_env import InputError
from tapisserie_env.solo import SoloEnv
from tapisserie_env.solo_vector import SoloVectorEnv
from tapisserie_training.vec_env import TapisserieVecEnv

KEYWORDS = SHORT | {"opponents": ["novice", "expert", "random"], "reward": "zero_sum"}


def test_the_vector_env_equals_single_envs_across_game_ends():
    ours = gymnasium.make_vec("tapisserie_env:Tapisserie-v0", 4, **KEYWORDS)
    assert isinstance(ours, SoloVectorEnv)
    assert ours.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP
    plain = SyncVectorEnv([lambda: SoloEnv(**KEYWORDS)] * 4, autoreset_mode=AutoresetMode.SAME_STEP)
    (seen, infos), (expected, expected_infos) = ours.reset(seed=7), plain.reset(seed=7)
    ends = np.zeros(2, int)
    for _ in range(200):
        assert_same(seen, expected)
        assert seen in ours.observation_space
        assert (ours.action_masks() == seen["action_mask"]).all()
        for row in np.flatnonzero(expected_infos.get("_final_obs", [])):
            assert_same(infos["final_obs"][row], expected_infos["final_obs"][row])
        np.testing.assert_equal(infos | {"final_obs": 0}, expected_infos | {"final_obs": 0})
        actions = pick_rows(seen)
        seen, *results, infos = ours.step(actions)
        expected, *expected_results, expected_infos = plain.step(actions)
        np.testing.assert_equal(results, expected_results)
        ends += np.sum(results[1:], axis=1)
    assert ends.all()


def test_gymnasiums_episode_statistics_count_whole_games():
    env = RecordEpisodeStatistics(SoloVectorEnv(4, **KEYWORDS))
    seen, _ = env.reset(seed=0)
    for _ in range(100):
        seen = env.step(pick_rows(seen))[0]
    assert -0.5 in set(env.return_queue) <= {1, -0.5, 0}


def test_the_vector_env_takes_a_seed_for_each_game_and_resets_some_alone():
    env = SoloVectorEnv(3, render_mode="ansi")
    before, _ = env.reset(seed=[9, 4, 9])
    assert_same(row_of(before, 1), SoloEnv().reset(seed=4)[0])
    after, infos = env.reset(seed=[0, 9, 0], options={"reset_mask": np.array([False, True, False])})
    assert infos["_seat"].tolist() == [False, True, False]
    for row in range(3):
        assert_same(row_of(after, row), row_of(before, 0))
    assert len(env.render()) == 3
    with pytest.raises(InputError, match="expected 3 seeds"):
        env.reset(seed=[1])


def test_one_illegal_action_changes_no_game():
    env, twin = SoloVectorEnv(3), SoloVectorEnv(3)
    actions = pick_rows(env.reset(seed=0)[0])
    twin.reset(seed=0)
    with pytest.raises(InputError, match="in game 2"):
        env.step([*actions[:2], -1])
    assert_same(env.step(actions)[0], twin.step(actions)[0])


def test_the_vec_env_equals_a_dummy_vec_env_of_monitored_envs():
    ours = TapisserieVecEnv(4, **KEYWORDS)
    plain = DummyVecEnv([lambda: Monitor(SoloEnv(**KEYWORDS))] * 4)
    assert ours.seed(7) == plain.seed(7)
    assert is_masking_supported(ours)
    assert ours.env_is_wrapped(Monitor) == plain.env_is_wrapped(Monitor)
    seen, expected, cut = ours.reset(), plain.reset(), set()
    for _ in range(200):
        assert_same(seen, expected)
        np.testing.assert_equal(get_action_masks(ours), get_action_masks(plain))
        assert ours.reset_infos == plain.reset_infos
        actions = pick_rows(seen)
        seen, *results = ours.step(actions)
        expected, *expected_results = plain.step(actions)
        for info in (*results[-1], *expected_results[-1]):
            if "episode" in info:
                del info["episode"]["t"]
                cut.add(info["TimeLimit.truncated"])
        np.testing.assert_equal(results, expected_results)
    assert cut == {True, False}


def test_the_vec_env_answers_for_some_games_and_refuses_what_it_lacks():
    env = TapisserieVecEnv(3, render_mode="ansi")
    masks = env.reset()["action_mask"]
    np.testing.assert_equal(env.env_method("action_masks", indices=[2, 0]), masks[[2, 0]] != 0)
    assert len(env.env_method("render", indices=1)) == 1
    assert not env.has_attr("hands")
    with pytest.raises(AttributeError, match="hands"):
        env.env_method("hands")
    with pytest.raises(AttributeError, match="fixed"):
        env.set_attr("players", 2)
