"""`determinize`: real games that look the same to the seat, and owe nothing to the secrets."""

import contextlib
import random

import numpy as np
import pytest

from support.positions import Table, cards, is_over, play_randomly, started
from tapisserie_env import BatchEnv, InputError, fields
from tapisserie_env.kernel.state import HELD
from tapisserie_env.mazes import generate_board
from tapisserie_policies import determinize, load_policy

MAZE = generate_board(3, 7, 8)


@pytest.mark.parametrize(
    "options",
    [
        {"players": 2},
        {"players": 6},
        {"players": 3, "episodes": [2, 7, 9], "episodes_to_win": 2, "exact_roll": False},
        {"players": 5, "draw_needs_place": True, "crow_victim": "self", "board": MAZE},
    ],
    ids=["two", "six", "short", "maze"],
)
def test_every_seat_gets_valid_games_that_look_the_same(options):
    env, expert = started(**options), load_policy("expert", **options)
    scratch = BatchEnv(1, **options)
    while not is_over(env):
        for agent in env.agents if len(env.played) % 9 == 0 else ():
            observation = env.observe(agent)
            batch = determinize(observation, 4, board=options.get("board"))
            for key, rows in batch.observe(0).items():
                assert (rows == observation[key]).all()
            scratch.restore(0, batch.snapshot(3) | {"options": {}})
            for _ in range(3):
                batch.step(batch.sample_actions())
        env.step(expert.act(env.last()[0]))


def test_the_games_depend_on_the_seed_and_not_on_what_is_hidden():
    one, other = (Table(hands={0: cards(0, 2), 1: cards(hidden, 3)}).env for hidden in (4, 8))
    assert one.snapshot()["hands"] != other.snapshot()["hands"]

    def games(env, seed):
        batch = determinize(env.observe("player_0"), 20, seed)
        return [batch.snapshot(game) for game in range(20)]

    assert games(one, 1) == games(other, 1)
    mixed = games(one, 1) + games(one, 2) + games(one, None)
    assert len({game["rng"] for game in mixed}) == 60
    assert len({str(game["hands"]) for game in mixed}) > 55


def test_an_opponent_who_must_ask_lacks_a_card():
    hands, options = {0: cards(1, 4), 1: [*cards(0, 4), 9]}, {"players": 2, "episodes": 2}
    table = Table(options, hands=hands, places={0: 1}, to_act=1, phase="ask")
    batch = determinize(table.env.observe("player_0"), 300)
    assert batch.to_act.tolist() == [1] * 300
    assert batch.observe()["action_mask"].any(axis=1).all()


def test_finished_games_stay_unless_asked_otherwise():
    observation = started().last()[0]
    assert not determinize(observation, 1).autoreset
    assert determinize(observation, 1, autoreset=True).autoreset


def test_a_damaged_observation_is_refused_or_gives_games_that_play():
    env, rng, accepted = started(players=3, episodes=3), np.random.default_rng(0), 0
    play_randomly(env, random.Random(0), 80)
    for _ in range(400):
        observation = env.observe(f"player_{rng.integers(3)}")
        observation["observation"][rng.integers(800)] = rng.choice([-128, -1, 0, 1, 2, 127])
        with contextlib.suppress(InputError):
            batch = determinize(observation, 2)
            accepted += 1
            assert (batch.observe(0)["observation"] == observation["observation"]).all()
            assert batch.observe()["action_mask"].any(axis=1).all()
    assert 0 < accepted < 400


def test_refusals_name_their_cause():
    def refused(observation, message, games=1, **options):
        with pytest.raises(InputError, match=message):
            determinize(observation, games, **options)

    observation, ended = started().last()[0], started(max_turns=1)
    play_randomly(ended, random.Random(0), 50)
    refused(observation, "has players=4, not 2", players=2)
    refused(observation, "has exact_roll=True, not False", exact_roll=False)
    refused(observation, "the number of games", games=0)
    refused(observation["observation"], "a dict with")
    refused(started(memory=False).last()[0], "of memory=True")
    refused(observation, "of another board", board=MAZE)
    refused(ended.last()[0], "is over")
    fields(observation["observation"])["pile_size"] = 3
    refused(observation, "no game")


def test_what_the_opponent_is_guessed_to_have_seen_is_near_the_truth():
    batch, policy = BatchEnv(40, players=2), load_policy("champion-1", players=2)
    step = batch.reset(seed=0)
    for _ in range(300):
        step = batch.step(policy.act_batch(step.observation, step.action_mask))
    true, guessed = [], []
    for game in np.flatnonzero(step.to_act == 0):
        seen = {"observation": step.observation[game], "action_mask": step.action_mask[game]}
        true.append(batch.raw_games().records["clues"][game, 0] == HELD)
        guessed.append(determinize(seen, 8).raw_games().records["clues"][:, 0] == HELD)
    assert np.mean(guessed) == pytest.approx(np.mean(true), rel=0.35)
    assert np.corrcoef(np.ravel(true), np.mean(guessed, axis=1).ravel())[0, 1] > 0.5
