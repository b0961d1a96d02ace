"""The algorithm: its returns, that it learns from what it played, and forks of it."""

import math
import runpy
from pathlib import Path

import pytest
import torch

from support.networks import Flat, Recurrent, WithAValue
from support.paths import SAMPLES
from support.tiny_runs import lines_of, outcome, tiny_config
from tapisserie_env import BatchEnv
from tapisserie_policies.arena import evaluate
from tapisserie_training import ppo
from tapisserie_training.actor_critic import ActorCritic, SeatStates
from tapisserie_training.config import Config
from tapisserie_training.graph import GraphNetwork
from tapisserie_training.modules import NetworkPolicy
from tapisserie_training.opponents import Opponents
from tapisserie_training.pretrained import load_actor
from tapisserie_training.recipes import train
from tapisserie_training.tables import Table

PLAIN = {"discount": 0.5, "gae_lambda": 0.5, "shaping": 1, "rivalry": 0}
MOVE, ASK = True, False
FOUR_SEATS = {"rewards": [[0.0] * 4] * 4, "claims": [[[0.5]] * 4] * 4, "threats": [[0.0] * 3] * 4}


def hindsight(settings=None, **changes):
    """Of four decisions of one game."""
    movers = changes.get("movers", [0, 1, 0, 1])
    steps = {
        "movers": movers,
        "observers": movers,
        "turns": [0] * 4,
        "has_rolled": [MOVE] * 4,
        "values": [1.0, 2.0, 4.0, 8.0],
        "die_luck": [0.0] * 4,
        "choice_luck": [0.0] * 4,
        "win_chances": [0.5] * 4,
        "claims": [[[0.5], [0.5]]] * 4,
        "threats": [[1.0]] * 4,
        "rewards": [[0.0, 0.0]] * 4,
        "terminated": [False] * 4,
        "truncated": [False] * 4,
    }
    given = {name: torch.tensor(each)[:, None] for name, each in (steps | changes).items()}
    rollout = ppo.Rollout(**dict.fromkeys(ppo.Rollout._fields) | given)
    return ppo.judge(rollout, Config(**PLAIN | (settings or {})), 0)


def judged(settings=None, **changes):
    """The returns. What is not known is None."""
    found = hindsight(settings, **changes)
    pairs = zip(found.returns, found.is_known, strict=True)
    return [float(each) if known else None for each, known in pairs]


def test_a_return_goes_on_from_the_seats_own_next_roll():
    assert judged() == [2, 4, None, None]
    assert judged(movers=[0, 0, 0, 1]) == [0.5 * (2 + 0.5 * (2 - 2)), 2, None, None]


def test_a_win_on_any_move_reaches_each_seat_and_nothing_crosses_from_the_next_game():
    ends = {
        "rewards": [[0.0, 0], [1, 0], [0, 0], [0, 0]],
        "terminated": [False, True, False, False],
    }
    assert judged(**ends) == [1, 0, None, None]
    assert judged(truncated=[False, False, True, False]) == [2, None, None, None]


def test_no_time_passes_between_a_roll_and_the_choices_that_follow_it():
    assert judged(movers=[0, 0, 1, 0], has_rolled=[MOVE, ASK, MOVE, MOVE])[:2] == [4, 4]


def test_shaping_weighs_progress_less_a_share_of_the_rivals():
    rewards = [[0.5, 0], [0, 0.25], [0, 0], [0, 0]]
    found = judged({"shaping": 2, "rivalry": 0.5}, rewards=rewards)
    assert found[:2] == [2 + 2 * (0.5 - 0.125), 4 + 2 * 0.25]


def test_later_luck_is_taken_out_and_a_rivals_is_given_back():
    luck = {"die_luck": [0, 0.25, 1, 0], "choice_luck": [0, 0.5, 0, 0]}
    assert judged(**luck)[0] == 0.5 * (4 - 1) + 0.25 + 0.5
    assert judged({"cancel_luck": False}, **luck) == judged()


def test_a_rivals_luck_falls_on_those_who_could_otherwise_win():
    table = {"rewards": [[0.0] * 3] * 4, "claims": [[[0.5]] * 3] * 4, "movers": [0, 1, 0, 1]}
    luck = {"die_luck": [0, 1.0, 0, 0], "threats": [[0.75, 0.25]] * 4}
    assert judged(**table, **luck)[0] == pytest.approx(0.5**1.5 * 4 + 0.25 - 2 * 0.0005 / 3)


def test_a_roll_at_a_table_of_four_is_discounted_as_two_rolls_of_a_duel():
    expected = [0.5**2 * 4 - 2 * 0.00025, 0.5**2 * 8 - 2 * 0.00025]
    assert judged(**FOUR_SEATS)[:2] == pytest.approx(expected)


def test_each_roll_costs_everyone_beyond_two_seats_and_in_a_long_game():
    stall = {"values": [0.0] * 4, "movers": [0, 1, 1, 0], "has_rolled": [MOVE, MOVE, ASK, MOVE]}
    assert judged(**stall)[0] == 0
    assert judged(**stall, **FOUR_SEATS)[0] == pytest.approx(-2 * 0.00025)
    assert judged(**stall, turns=[500, 501, 501, 502])[0] == pytest.approx(-0.001)
    assert judged({"shaping": 0}, **stall, **FOUR_SEATS, turns=[501] * 4)[0] == 0
    assert hindsight(**stall, **FOUR_SEATS).win_chances[0] == 0.5


def test_an_onlooker_gets_its_own_return_and_leaves_the_movers_alone():
    assert judged(observers=[0, 0, 0, 1]) == [2, 2, None, None]


def test_the_chance_of_winning_is_neither_shaped_nor_discounted():
    rewards, ends = [[0.5, 0], [0, 0.25], [1, 0], [0, 0]], [False, False, True, False]
    found = hindsight(rewards=rewards, terminated=ends).win_chances[:3, 0]
    assert found.tolist() == pytest.approx([0.5 + ppo.WIN_LAMBDA / 2, 0, 1])


def test_claims_follow_the_later_movers_of_the_same_game_from_their_own_seats():
    even, mine = [[0.5], [0.5]], [[1.0], [0.0]]
    found = hindsight(claims=[even, mine, even, mine], truncated=[False, True, False, False])
    lost = (1 - ppo.CLAIM_LAMBDA) / 2
    assert found.claims[:, 0, 0, 0].tolist() == pytest.approx([lost, 1, lost, 1])


def test_the_luck_of_choices_is_nothing_on_average():
    torch.manual_seed(0)
    env, actor = BatchEnv(256, players=3), load_actor(SAMPLES / "run_v4").requires_grad_()
    env.reset(seed=0)
    model = ActorCritic(actor, env.options, True)
    opponents = Opponents({"self": 1, "random": 1}, env, NetworkPolicy(actor, env.options))
    rollout = ppo.play(model, Table(env, opponents, SeatStates(model, env)), 30)
    assert not rollout.choice_luck[~rollout.is_ours].any()
    for luck in (rollout.choice_luck, rollout.die_luck):
        assert luck.mean().abs() < 4 * luck.std() / luck.numel() ** 0.5


def test_an_opponent_may_play_what_the_network_never_would(tmp_path, no_export):
    network = GraphNetwork(4)
    torch.nn.init.normal_(network.of_table.bias, std=100)
    train(tiny_config(opponents=["random"], games=200), tmp_path, network=network)
    assert all(math.isfinite(line["policy_loss"]) for line in lines_of(tmp_path))


@pytest.mark.parametrize(
    ("settings", "network"),
    [
        ({"game": {"players": 3, "mazes": (0, 5), "max_turns": 9}}, None),
        ({"task": "memory", "opponents": ["self", "novice"]}, None),
        ({"mix": {"players": {"2": 1, "3": 1}, "exact_roll": {"true": 1, "false": 1}}}, None),
        ({"init": "champion-3"}, None),
        ({"init": "champion-1"}, None),
        ({}, Flat),
        ({}, WithAValue),
        ({}, Recurrent),
    ],
    ids=["mazes", "an opponent", "a mix", "champion-3", "champion-1", "flat", "a value", "a state"],
)
def test_kl_is_zero_at_a_learning_rate_of_zero(settings, network, tmp_path, no_export):
    config = tiny_config(**settings, learning_rate=0, decisions=190)
    train(config, tmp_path, network=network and network())
    assert {line["kl"] for line in lines_of(tmp_path)} == {0}
    assert all(line["entropy"] > 0 for line in lines_of(tmp_path))


def test_it_learns_to_beat_random(tmp_path):
    config = Config(task="mini", decisions=40_000, games=128, steps=16, minibatches=4, ratings=0)
    assert evaluate(train(config, tmp_path), "random", task="mini", games=60).low > 0.75


def test_a_copy_of_the_file_trains_as_it_does_until_it_is_changed(tmp_path, no_export):
    source = Path(ppo.__file__).read_text(encoding="utf-8")
    for name, text in (("same", source), ("other", source.replace("WARM_UP = 4", "WARM_UP = 1"))):
        (file := tmp_path / f"{name}_ppo.py").write_text(text, encoding="utf-8")
        train(tiny_config(algorithm=f"{file}:learn"), tmp_path / name)
    train(tiny_config(), tmp_path / "ours")
    assert outcome(tmp_path / "same") == outcome(tmp_path / "ours") != outcome(tmp_path / "other")


def test_a_fork_of_the_example_that_it_replaced_still_trains_and_resumes(tmp_path, no_export):
    names = runpy.run_path(str(SAMPLES / "self_play_v3.py"))
    for decisions in (128, 256):
        settings = names["Settings"]("mini", decisions, games=8, steps=16, ratings=0)
        names["train"](settings, tmp_path, resume=decisions > 128).finish(settings.sharpness)
    assert [line["decisions"] for line in lines_of(tmp_path)] == [128, 256]
