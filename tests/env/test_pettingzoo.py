"""PettingZoo's own checks, and the promises of its API that they leave out."""

import random
from functools import partial

import pettingzoo
import pytest
from pettingzoo import test as checks
from pettingzoo.utils import turn_based_aec_to_parallel, wrappers

from support.drawings import COMB, LARGEST
from support.positions import BOSHAM, START, Table, cards, play_randomly, started, zoom
from tapisserie_env import tapisserie_v0

pytestmark = pytest.mark.filterwarnings("error")

SETTINGS = [
    *({"players": players} for players in range(2, 7)),
    {"players": 2, "episodes": 1},
    {"players": 6, "episodes": [4]},
    {"episodes": 2, "episodes_to_win": 1, "board": {"text": COMB}, "reward": "zero_sum"},
    {"players": 2, "episodes": 3, "board": {"text": COMB}, "reward": "episodes"},
    {"hand_size": 0},
    {"board": {"text": LARGEST}},
    {"exact_roll": False},
    {"draw_needs_place": True},
    {"crow_victim": "self"},
    {"max_turns": 5},
    {"illegal_action": "random"},
    {"memory": False},
]
every_setting = pytest.mark.parametrize("options", SETTINGS, ids=lambda o: "+".join(o))


def seeded(env):
    """The checks sample from the action spaces, and reset without a seed."""
    env.reset(seed=0)
    for seat, agent in enumerate(env.possible_agents):
        env.action_space(agent).seed(seat)
    return env


@every_setting
def test_api(options):
    checks.api_test(seeded(tapisserie_v0.env(**options)), num_cycles=60)


@every_setting
def test_seed(options):
    checks.seed_test(partial(tapisserie_v0.env, **options), num_cycles=15)


@every_setting
def test_render(options):
    def make(render_mode):
        env = seeded(tapisserie_v0.env(render_mode=render_mode, **options))
        if options is not SETTINGS[0]:  # pictures are slow, and the options do not reach them
            env.metadata = env.metadata | {"render_modes": ["ansi"]}
        return env

    checks.render_test(make)


@every_setting
def test_state(options):
    make = partial(tapisserie_v0.env, **options | {"illegal_action": "random"})
    checks.state_test(seeded(make()), turn_based_aec_to_parallel(make()))


@pytest.mark.parametrize("players", range(2, 7))
def test_parallel_conversion(players):
    def make():
        env = tapisserie_v0.env(players=players, illegal_action="random", max_turns=20)
        return turn_based_aec_to_parallel(seeded(env))

    checks.parallel_seed_test(make)
    checks.parallel_api_test(make(), num_cycles=100)


def test_api_holds_through_won_games_and_inside_the_stock_wrappers():
    env = tapisserie_v0.raw_env(players=2, episodes=1, board={"text": COMB}, reward="episodes")
    wrapped = wrappers.OrderEnforcingWrapper(wrappers.AssertOutOfBoundsWrapper(env))
    checks.api_test(seeded(wrapped), num_cycles=500)


def test_registry_makes_the_env_with_its_options():
    env = pettingzoo.make("aec", "tapisserie_v0", players=3)
    assert isinstance(env, tapisserie_v0.raw_env)
    assert env.possible_agents == ["player_0", "player_1", "player_2"]


def test_one_action_space_and_one_observation_space_serve_every_table():
    small, large = started(players=2, episodes=1), started(players=6)
    assert small.action_space("player_0").n == large.action_space("player_5").n == 372
    assert small.observation_space("player_0") == large.observation_space("player_5")


def test_last_pays_what_came_since_the_seats_own_step():
    table = Table({"reward": "episodes"}, hands={0: cards(BOSHAM)}, places={BOSHAM: 0})
    env = table.land_on(zoom(BOSHAM)).env
    assert env.last()[1] == env.last()[1] == 0.1
    rng = random.Random(0)
    for _ in range(30):
        play_randomly(env, rng, 1)
        assert env.last()[1] == 0
        assert not any(env.rewards.values())


@pytest.mark.parametrize("ending", ["won", "truncated"])
def test_each_seat_gets_one_last_step_with_its_reward(ending):
    options = {"episodes": 1, "reward": "zero_sum", "max_turns": 1}
    table = Table(options, hands={1: cards(BOSHAM)}, places={BOSHAM: 1})
    env = table.land_on(zoom(BOSHAM) if ending == "won" else START, seat=1).env
    won, lasts = ending == "won", []
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        assert terminated is won
        assert truncated is not won
        assert not observation["action_mask"].any()
        lasts.append((agent, reward))
        env.step(None)
    rewards = [-0.5, 1, -0.5] if won else [0, 0, 0]
    assert sorted(lasts) == list(zip(["player_0", "player_1", "player_2"], rewards, strict=True))
    assert env.agents == []
    env.reset()
    assert env.agents == env.possible_agents == ["player_0", "player_1", "player_2"]


def test_a_seeded_reset_keeps_the_options_and_ignores_its_own():
    env = started(players=3, episodes=2)
    first = env.unwrapped.snapshot()
    play_randomly(env, random.Random(0), 20)
    env.reset(seed=0, options={"players": 5, "unknown": 1})
    assert env.unwrapped.snapshot() == first


def test_infos_are_separate_and_writable():
    env = started()
    env.infos["player_0"]["note"] = 1
    assert env.infos["player_1"] == {}
    env.reset()
    assert env.infos["player_0"] == {}
