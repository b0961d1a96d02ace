"""Labels for the hidden cards, predictors of them, and their score."""

import json
import math

import numpy as np
import pytest

from support.games_in_play import positions, seen_by_movers
from tapisserie_cli.main import main
from tapisserie_env import BatchEnv, InputError, fields
from tapisserie_env.compact.view import present
from tapisserie_env.mazes import generate_board
from tapisserie_env.options import Settings
from tapisserie_policies import beliefs, determinize, score_beliefs
from tapisserie_policies.inference.predictors import counted_beliefs, experts_beliefs


def test_holders_are_counted_from_the_observer():
    batch = BatchEnv(2, players=3, episodes=4, hand_size=4)
    batch.reset(seed=0)
    position, labels = batch.snapshot(1), batch.holders(2, games=[1])[0]
    for label, cards in zip((1, 2, 0, 6), (*position["hands"], position["pile"]), strict=True):
        assert np.flatnonzero(labels == label).tolist() == sorted(cards)
    assert (labels[20:] == -1).all()
    assert (
        (batch.holders() == 0) == fields(batch.observe(memory=True)["observation"])["hand"]
    ).all()


@pytest.mark.parametrize("predictor", [beliefs, experts_beliefs, counted_beliefs])
@pytest.mark.parametrize(
    "options", [{"players": 2}, {"players": 6, "episodes": 4}, {"players": 3, "mazes": (0, 3)}]
)
def test_each_card_in_play_has_one_holder_and_the_truth_is_never_ruled_out(predictor, options):
    games = positions(steps=400, every=40, **options)
    seen, truth = seen_by_movers(games)[0], games.holders(games.rows, games.to_act(games.rows))
    said = predictor(seen)
    assert said.sum(axis=2) == pytest.approx((truth >= 0).astype(float), abs=1e-5)
    assert not said[:, :, options["players"] : 6].any()
    assert (said[*np.nonzero(truth >= 0), truth[truth >= 0]] > 0).all()
    compact = present(seen[-1], games.options, Settings(observation="compact"))
    assert predictor(compact) == pytest.approx(said[-1], abs=1e-5)


def test_beliefs_keep_to_memory_and_to_the_sizes_of_hands_at_mixed_tables():
    seen = [seen_by_movers(positions(every=60, players=players))[0] for players in (2, 5)]
    said, known = beliefs(np.concatenate(seen)), fields(np.concatenate(seen))
    assert said[: len(seen[0])] == pytest.approx(beliefs(seen[0]), abs=1e-5)
    assert not said[:, :, 1:6][known["may_hold"].transpose(0, 2, 1) == 0].any()
    assert abs(said.sum(axis=1)[:, :6] - known["hand_size"]).mean() < 0.05


def test_beliefs_read_where_a_pawn_stands_on_the_games_own_board():
    seen = seen_by_movers(positions(steps=20, every=19, players=2))[0]
    assert abs(beliefs(seen) - beliefs(seen, generate_board(0))).max() > 0.02


@pytest.mark.parametrize("players", [2, 4])
def test_the_learned_beliefs_beat_experts_which_beat_counting(players):
    counting, expert, learned = (
        score_beliefs(name, games=30, seed=1, players=players)
        for name in ("counting", "Expert", "learned")
    )
    assert learned.log_loss < expert.log_loss - 0.02 < counting.low - 0.04
    assert learned.calibration_error < 0.02


def coin(observations):
    return np.tile([0, 0.5, 0, 0, 0, 0, 0.5], (len(observations), 55, 1))


def test_a_score_worked_by_hand(capsys):
    """Only the deal is seen, where 7 of the 48 hidden cards are the opponent's."""
    words = f"beliefs {__file__}:coin --players 2 --games 1 --max-turns 1 --json"
    assert main(words.split()) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["cards"], found["log_loss"]) == (48, pytest.approx(math.log(2)))

    def hasty(observations):
        return np.tile([0, 0.75, 0, 0, 0, 0, 0.25], (len(observations), 55, 1))

    score = score_beliefs(hasty, games=1, players=2, max_turns=1)
    assert score.log_loss == pytest.approx(-(7 * math.log(0.75) + 41 * math.log(0.25)) / 48)
    assert score.calibration_error == pytest.approx(0.75 - 7 / 48)


@pytest.mark.parametrize(
    ("predictor", "reason"),
    [
        (lambda seen: coin(seen)[:, :, :3], "of shape"),
        (lambda seen: 2 * coin(seen), "add up to 1"),
        (lambda seen: np.nan * coin(seen), "add up to 1"),
        ("oracle", "one of"),
    ],
)
def test_a_wrong_predictor_is_refused(predictor, reason):
    with pytest.raises(InputError, match=reason):
        score_beliefs(predictor, games=1, max_turns=1)


def test_beliefs_need_the_memory():
    with pytest.raises(InputError, match="memory=True"):
        beliefs(BatchEnv(1, task="memory").reset(seed=0).observation)


def test_determinize_follows_the_beliefs_that_it_is_given():
    step = BatchEnv(1, players=2).reset(seed=0)
    seen = {"observation": step.observation[0], "action_mask": step.action_mask[0]}
    hunch, card = beliefs(step.observation[0]), fields(step.observation[0])["hand"].argmin()
    hunch[card] = [0, 0.999, 0, 0, 0, 0, 0.001]
    usual, guided = (determinize(seen, 300, beliefs=each).holders(0) for each in (None, hunch))
    assert (usual[:, card] == 1).mean() < 0.3 < 0.9 < (guided[:, card] == 1).mean()
    with pytest.raises(InputError, match="beliefs must be probabilities"):
        determinize(seen, 1, beliefs=hunch.T)
