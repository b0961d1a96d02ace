"""Whom the learner meets, and how often."""

import numpy as np
import pytest
import torch

from support.networks import Flat
from support.paths import SAMPLES
from support.tiny_runs import SHORT_GAME, flat_weights, lines_of, tiny_config
from tapisserie_env import BatchEnv, InputError
from tapisserie_policies import load_policy
from tapisserie_training.modules import NetworkPolicy
from tapisserie_training.opponents import LATEST_SNAPSHOTS, Opponents
from tapisserie_training.recipes import train


def seated(shares, games=64, matchmaker=None, **game):
    torch.manual_seed(0)
    env = BatchEnv(games, **SHORT_GAME | game)
    env.reset(seed=0)
    return env, Opponents(shares, env, NetworkPolicy(Flat(), env.options), matchmaker)


def play(env, opponents, steps, learner="random"):
    """Yields the seats that moved, which of them were the learner's, and the step."""
    policy = load_policy(learner, seed=0)
    for _ in range(steps):
        ours, movers = policy.act_batch(*env.observe().values()), env.to_act
        actions, is_ours = opponents.with_their_moves(torch.from_numpy(ours))
        assert (actions.numpy() == ours)[is_ours].all()
        opponents.note(step := env.step(actions))
        yield movers, is_ours.numpy(), step


def test_the_learner_keeps_one_seat_for_a_game_and_takes_each_in_time():
    env, opponents = seated({"novice": 1}, players=3)
    seats, taken = np.full(len(env), -1), set()
    for movers, is_ours, step in play(env, opponents, 100):
        assert ((seats < 0) | (is_ours == (movers == seats))).all()
        taken |= set(movers[is_ours])
        seats = np.where(step.terminated | step.truncated, -1, np.where(is_ours, movers, seats))
    assert taken == {0, 1, 2}


def test_each_opponent_has_its_own_win_rate():
    env, opponents = seated({"random": 1, "expert": 1, "self": 1}, max_turns=200)
    list(play(env, opponents, 500, learner="novice"))
    rates = opponents.measures()
    assert rates.keys() == {"turns", "truncated", "win_rate/random", "win_rate/expert"}
    assert rates["win_rate/random"] > 0.8 > 0.5 > rates["win_rate/expert"]


def test_a_function_sets_how_often_each_is_met_from_the_win_rates():
    def only_novice(rates):
        given.append(rates)
        return {"novice": 1}

    given = []
    env, opponents = seated({"random": 9, "novice": 1}, matchmaker=only_novice)
    list(play(env, opponents, 60))
    assert given[0] == {"self": None, "random": None, "novice": None}
    assert given[-1]["random"] is None
    assert 0 <= given[-1]["novice"] <= 1


@pytest.mark.parametrize("shares", [{"expert": 1}, {"self": 0}, {"self": -1}, None, {"self": "a"}])
def test_a_wrong_answer_of_that_function_is_named(shares):
    with pytest.raises(InputError, match="a matchmaker must give shares"):
        seated({"self": 1}, matchmaker=lambda _: shares)


def test_snapshots_are_frozen_and_old_ones_retire(tmp_path):
    opponents, network = seated({"snapshots": 1}, games=4)[1], Flat()
    for number in range(LATEST_SNAPSHOTS + 3):
        opponents.add_snapshot(network, tmp_path / f"{number}.onnx")
    before = flat_weights(network)
    torch.nn.init.zeros_(network.layers[0].weight)
    kept = opponents.state_dict()["snapshots"]
    assert [*kept] == [f"snapshot-{number}" for number in range(3, LATEST_SNAPSHOTS + 3)]
    assert torch.equal(kept["snapshot-3"]["layers.0.weight"].flatten(), before[:80])


def test_a_run_logs_its_wins_against_snapshots_and_files(tmp_path, no_export):
    names = ["snapshots", file := str(SAMPLES / "policy_v1.onnx")]
    train(tiny_config(opponents=names, snapshots=2, decisions=900), tmp_path)
    first, _ = sorted(tmp_path.glob("snapshots/*.onnx"))
    assert lines_of(tmp_path)[-1].keys() >= {f"win_rate/snapshot-{first.stem}", f"win_rate/{file}"}
