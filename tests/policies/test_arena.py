"""The arena: which games it plays, what it counts, and what must not change the result."""

import pickle

import numpy as np
import pytest
from scipy.stats import binomtest

from tapisserie_env import InputError, tapisserie_v0
from tapisserie_env.layout import MEMORYLESS_OBSERVATION, OBSERVATION
from tapisserie_env.mazes import generate_board
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate, wilson_interval
from tapisserie_policies.evaluation.arena_batch import first_keys

SHORT = {"players": 3, "episodes": 2}


class Steady:
    """Someone else's policy: it has `act` alone, and its choice follows from what it sees."""

    def __init__(self, name="expert", memory=None):
        self.policy, self.memory, self.lengths = load_policy(name), memory, set()

    def act(self, observation):
        self.lengths.add(len(observation["observation"]))
        return int(self.policy.probabilities(observation).argmax())


class Stubborn:
    def act_batch(self, observations, masks):
        return masks.argmin(axis=1)


def play_by_hand(policy, opponent, seed, seat, **options):
    env = tapisserie_v0.env(**options)
    env.reset(seed=seed)
    for agent in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last()
        if terminated or truncated:
            break
        env.step((policy if agent == f"player_{seat}" else opponent).act(observation))
    position = env.unwrapped.snapshot()
    return position["winner"], position["turn"]


def test_the_games_are_those_of_the_environment_with_seats_in_rotation():
    policy, opponent, options = Steady(), Steady("novice"), SHORT | {"max_turns": 45}
    played = [play_by_hand(policy, opponent, 70 + game, game % 3, **options) for game in range(14)]
    winners = [winner for winner, _ in played]
    assert 0 < winners.count(None) < 14

    result = evaluate(policy, opponent, games=14, seed=70, **options)
    assert result.games == 14
    assert result.wins == sum(winner == game % 3 for game, winner in enumerate(winners))
    assert result.win_rate == result.wins / 14
    assert result.truncated == winners.count(None)
    assert result.seat_wins == tuple(winners.count(seat) for seat in range(3))
    assert result.mean_turns == pytest.approx(np.mean([turns for _, turns in played]))
    assert (result.low, result.high) == wilson_interval(result.wins, 14)


@pytest.mark.parametrize("batch_size", [1, 7, 1000])
def test_the_batch_size_changes_nothing(batch_size):
    expected = evaluate("novice", "random", games=16, **SHORT)
    assert evaluate("novice", "random", games=16, batch_size=batch_size, **SHORT) == expected


def test_tasks_may_run_elsewhere_twice_and_in_any_order():
    def elsewhere(function, tasks):
        copy = pickle.loads(pickle.dumps(function))
        copy(tasks[0])
        return [copy(task) for task in reversed(tasks)][::-1]

    result = evaluate("novice", "random", games=16, batch_size=5, map_tasks=elsewhere, **SHORT)
    assert result == evaluate("novice", "random", games=16, **SHORT)
    assert result != evaluate("novice", "random", games=16, seed=16, **SHORT)


def test_a_policy_keeps_its_stream_and_its_seed_does_not_matter():
    used, fresh = load_policy("random", seed=5), load_policy("random", seed=5)
    assert evaluate(used, used, games=4, **SHORT) == evaluate("random", "random", games=4, **SHORT)
    rows = np.zeros((20, OBSERVATION.itemsize), np.int8), np.ones((20, 372), np.int8)
    assert used.act_batch(*rows).tolist() == fresh.act_batch(*rows).tolist()


def test_each_side_gets_its_own_kind_of_observation():
    forgetful, mindful = Steady("novice", memory=False), Steady("expert", memory=True)
    evaluate(forgetful, mindful, games=2, max_turns=9, **SHORT)
    assert forgetful.lengths == {MEMORYLESS_OBSERVATION.itemsize}
    assert mindful.lengths == {OBSERVATION.itemsize}


@pytest.mark.parametrize("map_tasks", [None, map])
def test_progress_counts_each_game_once(map_tasks):
    steps = []
    keywords = {"batch_size": 4, "map_tasks": map_tasks, "progress": steps.append}
    evaluate("expert", "novice", games=10, **keywords, **SHORT)
    assert sum(steps) == 10
    assert len(steps) >= 3


@pytest.mark.parametrize(("wins", "games"), [(0, 1), (1, 1), (0, 50), (7, 20), (999, 1000)])
def test_the_interval_is_wilsons(wins, games):
    expected = binomtest(wins, games).proportion_ci(method="wilson")
    assert wilson_interval(wins, games) == pytest.approx(tuple(expected))


def test_an_illegal_move_is_refused_unless_the_caller_tolerates_it():
    with pytest.raises(InputError, match="illegal action"):
        evaluate(Stubborn(), "expert", games=2, **SHORT)
    assert evaluate(Stubborn(), "expert", games=2, illegal_action="random", **SHORT).games == 2


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"games": 0}, "games must be"),
        ({"games": 10**12}, "games must be"),
        ({"games": 2.5}, "games must be"),
        ({"seed": -1}, "seed must be"),
        ({"seed": 2**64 - 1}, "seed must be"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"player": 2}, "players"),
        ({"policy": 3}, "a policy is a name"),
        ({"policy": Stubborn}, "a policy is a name"),
        ({"opponent": "exprt"}, "expert"),
    ],
)
def test_wrong_arguments_are_named(keywords, message):
    with pytest.raises(InputError, match=message):
        evaluate(**{"policy": "expert", "opponent": "novice"} | keywords)


def test_a_policy_for_another_board_of_the_same_size_is_refused():
    with pytest.raises(InputError, match="another board"):
        evaluate(load_policy("expert", board=generate_board(1)), "novice")


def test_an_illegal_move_names_the_policy_and_the_games_seed():
    class Slip:
        name = "my slip"

        def act_batch(self, observations, masks, keys):
            return np.where(keys == first_keys(108, 1), -1, masks.argmax(axis=1))

    with pytest.raises(InputError, match=r"^my slip cannot move: .* in game 8 \(seed 108\)"):
        evaluate(Slip(), "random", games=9, seed=100, batch_size=4, players=2, max_turns=2)


def test_a_users_policy_gets_keys_that_make_its_chance_the_same_at_any_batch_size():
    class Wrapper:
        def act_batch(self, observations, masks, keys=None):
            return load_policy("random").act_batch(observations, masks, keys)

    keywords = SHORT | {"games": 6, "max_turns": 60}
    expected = evaluate("random", "novice", **keywords)
    assert evaluate(Wrapper(), "novice", batch_size=4, **keywords) == expected


@pytest.mark.parametrize("name", ["novice", "expert", "search"])
@pytest.mark.parametrize("exact_roll", [True, False])
def test_a_script_follows_the_rules_in_play_whatever_it_was_loaded_for(name, exact_roll):
    keywords = {"players": 2, "episodes": 2, "games": 6, "exact_roll": exact_roll}
    other = load_policy(name, exact_roll=not exact_roll)
    assert evaluate(other, "expert", **keywords) == evaluate(name, "expert", **keywords)


def test_champion_is_far_stronger_than_expert():
    """`champion-1`, which wins 82%, would fail."""
    assert evaluate("champion", "expert", players=2, games=400, seed=0).low > 0.84
