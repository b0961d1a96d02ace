import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from support.paths import SAMPLES
from support.single_agent_tools import SHORT, Picker, assert_same, pick
from tapisserie_env import InputError, fields, layout, tapisserie_v0
from tapisserie_env.mazes import generate_board
from tapisserie_env.solo import SoloEnv
from tapisserie_policies import load_policy

ID = "tapisserie_env:Tapisserie-v0"


def play(env, seed=None, choose=pick):
    """One game: the observations, the rewards, the two flags and the last info."""
    observation, _ = env.reset(seed=seed)
    observations, rewards = [observation], []
    while True:
        observation, reward, terminated, truncated, info = env.step(choose(observation))
        observations.append(observation)
        rewards.append(reward)
        if terminated or truncated:
            return observations, rewards, (terminated, truncated), info


def play_aec(seed, seat, choose=pick, **options):
    """What the AEC environment shows and pays one seat, and who moved last."""
    env, turns = tapisserie_v0.env(**options), []
    env.reset(seed=seed)
    for agent in env.agent_iter():
        observation, reward, *flags, _ = env.last()
        if agent == f"player_{seat}":
            turns.append((observation, reward, tuple(flags)))
        if not any(flags):
            last_mover = agent
        env.step(None if any(flags) else choose(observation))
    return turns, last_mover


class Keyed:
    """Sensible play that depends on the observation alone."""

    def __init__(self):
        self.novice = load_policy("novice")

    def act(self, observation):
        seen, mask = observation["observation"], observation["action_mask"]
        return int(self.novice.act_batch(seen[None], mask[None], [pick(observation)])[0])


@pytest.mark.parametrize("reward", ["win", "episodes", "zero_sum"])
@pytest.mark.parametrize("memory", [True, False])
def test_the_learner_sees_and_earns_what_its_seat_does_in_the_aec_env(reward, memory):
    options, player, endings = SHORT | {"reward": reward, "memory": memory}, Keyed(), set()
    env = SoloEnv(opponents=player, dtype="int8", **options)
    for seed in range(20):
        observations, rewards, flags, info = play(env, seed, player.act)
        turns, last_mover = play_aec(seed, info["seat"], player.act, **options)
        for observation, (expected, _, _) in zip(observations, turns, strict=True):
            assert_same(observation, expected)
        assert rewards == [paid for _, paid, _ in turns[1:]]
        assert flags == turns[-1][2]
        assert info["is_success"] == (rewards[-1] >= 1)
        endings.add("cut" if flags[1] else last_mover == f"player_{info['seat']}")
    assert endings == {"cut", True, False}


def test_a_game_that_ends_before_the_learners_first_turn_is_one_step_and_not_dealt_again():
    options = {"players": 3, "max_turns": 1}
    env = SoloEnv(opponents=Picker(), seat=2, dtype="int8", **options)
    (first, last), rewards, flags, _ = play(env, 0)
    ((expected, paid, expected_flags),), _ = play_aec(0, 2, **options)
    assert_same(last, expected)
    assert (rewards, flags) == ([paid], expected_flags) == ([0], (False, True))
    assert first["action_mask"].sum() == 1


def test_a_seed_gives_one_game_whatever_came_before():
    used, fresh = (SoloEnv(opponents=["random", "novice", "expert"], **SHORT) for _ in range(2))
    play(used)
    for seed in (5, None):
        for first, second in zip(play(used, seed)[0], play(fresh, seed)[0], strict=True):
            assert_same(first, second)
    assert {used.reset(seed=seed)[1]["seat"] for seed in range(20)} == {0, 1, 2}


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_in_mid_game_goes_on_alike(clone):
    env = SoloEnv(opponents="random")
    observation = env.step(pick(env.reset(seed=1)[0]))[0]
    twin = clone(env)
    for _ in range(20):
        action = pick(observation)
        observation = env.step(action)[0]
        assert_same(observation, twin.step(action)[0])


def test_a_list_as_long_as_the_other_seats_fills_them_in_order():
    first, second = Picker(), Picker()
    env = SoloEnv(opponents=[first, second], seat=1, **SHORT)
    env.reset(seed=0)
    assert (bool(first.seen), bool(second.seen)) == (False, True)  # seat 0 is two after seat 1


def test_any_other_list_is_a_pool_and_a_seat_keeps_its_opponent_for_a_game():
    pool, met = [Picker(), Picker(), Picker()], set()
    env = SoloEnv(opponents=pool, players=2, max_turns=10)
    for seed in range(15):
        play(env, seed)
        (index,) = [index for index, opponent in enumerate(pool) if opponent.seen]
        met.add(index)
        pool[index].seen.clear()
    assert met == {0, 1, 2}


def test_each_opponent_gets_the_observation_that_it_reads_and_only_on_its_turn():
    remembering, silent = Picker(), Picker()
    remembering.memory = True
    observations, *_ = play(SoloEnv(opponents=[remembering, silent], memory=False, **SHORT), 0)
    short = layout.MEMORYLESS_OBSERVATION.itemsize
    assert {len(seen["observation"]) for seen in observations + silent.seen} == {short}
    assert {len(seen["observation"]) for seen in remembering.seen} == {layout.OBSERVATION.itemsize}
    assert all(fields(seen["observation"])["to_act"][0] for seen in remembering.seen)
    assert play(SoloEnv(opponents="expert", memory=False, **SHORT), 0)[2] != (False, False)


def test_an_illegal_action_changes_nothing():
    env, twin = SoloEnv(), SoloEnv()
    observation, _ = env.reset(seed=2)
    twin.reset(seed=2)
    for wrong in (int(observation["action_mask"].argmin()), -1, 9999):
        with pytest.raises(InputError, match=r'illegal action .* illegal_action="random"'):
            env.step(wrong)
    for wrong in (None, 1.0, True, "3", [1, 2], 10**30):
        with pytest.raises(InputError, match="whole number"):
            env.step(wrong)
    assert env.action_masks().tolist() == observation["action_mask"].astype(bool).tolist()
    assert_same(env.step(pick(observation))[0], twin.step(pick(observation))[0])


def test_a_replaced_action_is_noted():
    env = SoloEnv(illegal_action="random")
    observation, _ = env.reset(seed=2)
    info = env.step(-1)[-1]
    assert info["illegal_action"] == -1
    assert observation["action_mask"][info["played_action"]]


def test_a_failed_opponent_is_named_and_its_seat_does_not_fall_to_the_learner():
    class Cheat:
        def act(self, observation):
            return -1

    env = SoloEnv(opponents=Cheat(), seat=0)
    with pytest.raises(InputError, match="cannot move: illegal action -1"):
        play(env, 0)
    with pytest.raises(RuntimeError, match="reset"):
        env.step(0)


def test_a_step_needs_a_game_in_progress():
    env = SoloEnv(**SHORT)
    for call in (lambda: env.step(0), env.action_masks):
        with pytest.raises(RuntimeError, match="reset"):
            call()
    play(env, 0)
    with pytest.raises(RuntimeError, match="reset"):
        env.step(0)


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({"seat": 4}, "seat must be"),
        ({"opponents": []}, "at least one"),
        ({"opponents": "exprt"}, "did you mean 'expert'"),
        ({"opponents": 3}, "act method"),
        ({"opponents": Picker}, "act method"),
        ({"player": 2}, "did you mean 'players'"),
    ],
)
def test_wrong_keywords_are_refused(keywords, reason):
    with pytest.raises(InputError, match=reason):
        SoloEnv(**keywords)


def test_opponents_play_on_the_games_board_unless_they_are_tied_to_another():
    board = generate_board(seed=1)
    assert play(SoloEnv(board=board, **SHORT), 0)[2] != (False, False)
    with pytest.raises(InputError, match="another board"):
        SoloEnv(board=board, opponents=load_policy(SAMPLES / "policy_v1.onnx"))


def test_the_checkers_of_gymnasium_and_stable_baselines3_pass():
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    env = gymnasium.make(ID, illegal_action="random", render_mode="ansi").unwrapped
    with warnings.catch_warnings(action="error"):
        check_env(env, skip_render_check=True)  # it would open a window
        check_for_sb3(env)
    assert isinstance(env.render(), str)
    pictured = gymnasium.make(ID, render_mode="rgb_array")
    pictured.reset(seed=0)
    assert (pictured.render().dtype, pictured.render().ndim) == (np.uint8, 3)


@pytest.mark.parametrize("name", ["Tapisserie-v0", "Tapisserie-Mini-v0"])
def test_the_views_give_floats_and_sample_under_their_own_masks(name):
    single, vector = gymnasium.make(name), gymnasium.make_vec(name, 3)
    listed = gymnasium.make_vec(name, 3, vectorization_mode="sync")
    for env in (single, vector, listed):
        seen = env.reset(seed=0)[0]
        assert seen["observation"].dtype == seen["action_mask"].dtype == np.float32
        for _ in range(3):
            action = env.action_space.sample(seen["action_mask"])
            assert np.take_along_axis(seen["action_mask"], np.asarray(action)[..., None], -1).all()
            seen = env.step(action)[0]
    assert single.action_space == gymnasium.spaces.Discrete(372)
