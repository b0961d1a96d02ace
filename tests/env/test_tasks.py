"""Named tasks: one name for every library, and no warning from any of their checks."""

from functools import partial

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo import test as checks
from pettingzoo.utils import turn_based_aec_to_parallel
from stable_baselines3.common import env_checker

from tapisserie_env import BatchEnv, InputError, tapisserie_v0
from tapisserie_env.mazes import TEST_SEEDS, TRAINING_SEEDS, generate_board
from tapisserie_env.tasks import TASKS
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("task", TASKS)
def test_a_task_passes_the_checks_of_pettingzoo_gymnasium_and_stable_baselines(task):
    make = partial(pettingzoo.make, "aec", task)
    env = make()
    env.reset(seed=0)
    checks.api_test(env, num_cycles=40)
    checks.seed_test(make, num_cycles=10)
    checks.state_test(make(), turn_based_aec_to_parallel(make()), num_cycles=5)
    check_env(gymnasium.make(task).unwrapped, skip_render_check=True)
    env_checker.check_env(gymnasium.make(task))


@pytest.mark.parametrize("task", TASKS)
def test_a_name_means_one_game_everywhere(task):
    env, typed = pettingzoo.make("aec", task), task.split("-")[1].lower()
    env.reset(seed=4)
    rows = [
        BatchEnv(1, task=typed).reset(seed=4).observation[0],
        gymnasium.make(task, seat=0).reset(seed=4)[0]["observation"],
        gymnasium.make_vec(task, 2, seat=0).reset(seed=4)[0]["observation"][0],
    ]
    assert all(np.array_equal(row, env.last()[0]["observation"]) for row in rows)
    assert env.options == tapisserie_v0.env(**TASKS[task]).options


def test_other_keywords_win_and_a_wrong_name_lists_the_right_ones():
    env = BatchEnv(1, task="mini", players=3, observation="standard")
    assert (env.options.players, len(env.options.episodes)) == (3, 3)
    assert env.reset().observation.dtype == np.int8
    assert BatchEnv(1, task="mazes", board=generate_board(1)).options.mazes is None
    with pytest.raises(InputError, match=r"Tapisserie-Mini-v0.*not 'small'"):
        BatchEnv(1, task="small")


def test_mazes_trains_on_one_range_and_is_rated_on_the_other():
    games = []
    for game in ({"task": "mazes"}, {"players": 2, "mazes": TEST_SEEDS}):
        evaluate("novice", "expert", games=1, max_turns=1, on_game=games.append, **game)
    assert games[0].record() == games[1].record()
    assert BatchEnv(1, task="mazes").options.mazes == (TRAINING_SEEDS[0], TRAINING_SEEDS[-1])


def test_opponents_keep_their_memory_and_their_moves_in_any_task():
    game = {"games": 8, "episodes": 2}
    plain = evaluate("expert", "champion", players=2, **game)
    assert evaluate("expert", "champion", task="memory", **game) == plain


@pytest.mark.parametrize("name", ["novice", "expert", "champion"])
def test_our_policies_take_the_compact_view(name):
    views = [BatchEnv(4, task="mazes", observation=view) for view in ("standard", "compact")]
    policy, steps = load_policy(name, task="mazes"), [env.reset(seed=0) for env in views]
    assert np.array_equal(
        *(policy.probabilities_batch(s.observation, s.action_mask) for s in steps)
    )


def test_every_env_pays_the_same_progress():
    game = {"task": "mini", "episodes": 1, "observation": "standard"}
    env, batch, expert = tapisserie_v0.env(**game), BatchEnv(1, **game), load_policy("expert")
    env.reset(seed=0), batch.reset(seed=0)
    while not env.terminations["player_0"]:
        env.step(action := expert.act(env.last()[0]))
        assert batch.step([action]).rewards[0].tolist() == list(env.rewards.values())

    # Compiled opponents pay the learner too, as when they take its cards.
    class Called:
        act_batch = expert.act_batch

    solos, rewards = (
        [gymnasium.make("Tapisserie-Mini-v0", opponents=o) for o in (expert, Called())],
        [],
    )
    for solo in solos:
        seen, player = solo.reset(seed=1)[0], load_policy("novice")
        rewards.append([])
        while seen["action_mask"].any():
            seen, reward, *_ = solo.step(player.act(seen))
            rewards[-1].append(reward)
    assert rewards[0] == rewards[1]
    assert min(rewards[0]) < 0 < max(rewards[0])
