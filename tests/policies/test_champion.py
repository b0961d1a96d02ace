"""`champion` and `master`: their chances of winning, and that they take a win."""

import numpy as np
import pytest

from support.games_in_play import positions, seen_by_movers, wins_at_once
from tapisserie_env import BatchEnv, InputError, fields
from tapisserie_env.board import parse_board
from tapisserie_policies import Policy, Prediction, load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_policies.search.lookahead import chances_after
from tapisserie_policies.shipped import CHAMPIONS
from tapisserie_policies.stored.features_v2 import FeatureView

TEN_CROWS = """\
format = 1
EXC-CRW-Z01-WLF-EXC-EXC-LIO-Z09 P09
 |   |   |   |   |       |   |   |
P00-DRW-DRW-EXC-Z06-DRW-DRW-EXC-Z05
 |   |   |   |   |   |   |   |   |
Z03-DG1-EXC-P05-WLF-EXC-Z00-EXC-EXC
 |   |   |   |   |   |   |   |   |
EXC-Z02-CRW EXC-EXC-P01-CRW-EXC-EXC
 |   |           |   |   |   |   |
DRW-DRW-DRW-Z10-EXC-Z07-CRW-CRW-DRW
 |   |   |   |   |   |       |   |
CRW-WLF DRW P06-EXC-CRW-LIO-EXC-CRW
 |       |   |   |   |       |   |
Z04-P03-STA CRW-P04-DRW-P02-EXC-EXC
 |   |   |   |       |   |   |   |
P10-WLF-DRW-DRW-CRW-Z08 P08 P07-WLF
 |   |   |   |   |   |   |   |   |
DRW-WLF-DRW-DRW-EXC-EXC-CRN-EXC-EXC
"""


@pytest.fixture(scope="module")
def champion():
    return load_policy("champion")


@pytest.mark.parametrize("name", ["champion", "master", "champion-2", "master@champion-2"])
@pytest.mark.parametrize(
    "options", [{"players": 6, "episodes_to_win": 1}, {"episodes": 3}], ids=str
)
def test_a_move_that_wins_at_once_is_always_played_and_is_a_sure_thing(name, options):
    games = positions(steps=700, every=1, **options)
    wins, policy = wins_at_once(games), load_policy(name, temperature=20)
    seen = seen_by_movers(games.select(np.flatnonzero(wins.any(axis=1))))
    wins = wins[wins.any(axis=1)]
    assert len(wins) > 5
    assert (policy.probabilities_batch(*seen)[~wins] < 1e-30).all()
    assert (policy.win_chance_batch(*seen) == 1).all()
    assert (policy.move_chances_batch(*seen)[wins] == 1).all()


@pytest.mark.parametrize("name", CHAMPIONS[1:])
def test_a_position_has_the_chance_of_its_best_move(name):
    champion = load_policy(name)
    observations, masks = seen_by_movers(positions(players=3))
    chances = champion.move_chances_batch(observations, masks)
    assert (np.isnan(chances) == (masks == 0)).all()
    best = champion.probabilities_batch(observations, masks).argmax(axis=1)
    expected = champion.win_chance_batch(observations, masks)
    assert np.nanmax(chances, axis=1) == pytest.approx(expected, abs=1e-6)
    assert chances[np.arange(len(best)), best] == pytest.approx(expected, abs=1e-6)
    one = {"observation": observations[500], "action_mask": masks[500]}
    np.testing.assert_allclose(champion.move_chances(one), chances[500], atol=1e-5)


def test_each_seats_chance_foresees_who_wins_whether_or_not_it_is_to_act(champion):
    batch = BatchEnv(300, players=2, episodes=5, autoreset=False)
    batch.reset(seed=0)
    step = 0
    while len(going := np.flatnonzero(~batch.over)):
        if (step := step + 1) == 200:
            judged, seen = going, batch.observe(0, games=going)
        batch.step(champion.act_batch(*batch.observe(games=going).values()), games=going)
    chances, won = champion.win_chance_batch(*seen.values()), batch.winners[judged] == 0
    assert 0.2 < seen["action_mask"].any(axis=1).mean() < 0.8
    assert np.square(chances - won).mean() < 0.21


def test_not_to_lay_an_episode_costs_more_than_other_moves_do(champion):
    seen = seen_by_movers(positions(players=2, every=1, games=32, steps=400))
    found, chances = FeatureView()(*seen), champion.move_chances_batch(*seen)
    targets = found.move_links[:, 0]
    can_lay = np.isin(
        range(len(chances)), found.rows[: len(targets)][(targets >= 11) & (targets < 22)]
    )
    spread = np.nanmax(chances, axis=1) - np.nanmin(chances, axis=1)
    assert can_lay.sum() > 100
    assert spread[can_lay].mean() > 1.5 * spread[~can_lay].mean() > 0


@pytest.mark.parametrize("name", ["expert", "champion-1"])
def test_a_policy_without_chances_says_so(name):
    seen = seen_by_movers(positions(steps=1))
    with pytest.raises(InputError, match=f"{name} does not estimate its chance"):
        load_policy(name).win_chance_batch(*seen)
    with pytest.raises(InputError, match=f"{name} does not estimate each move's"):
        load_policy(name).move_chances_batch(*seen)


@pytest.mark.parametrize("name", ["champion", "search", "level-3", "expert"])
def test_advice_is_the_probabilities_and_the_chances(name):
    policy, seen = load_policy(name), positions(steps=9, games=1).observe_one(0, 0)
    probabilities, chances = policy.advice(seen)
    np.testing.assert_equal(probabilities, policy.probabilities(seen))
    np.testing.assert_equal(chances, None if name == "expert" else policy.move_chances(seen))


def test_only_the_chances_of_legal_moves_must_be_from_0_to_1():
    class Boastful(Policy):
        def predict(self, observations, masks, state):
            return Prediction(0.0 * masks, move_chances=np.where(masks, self.claim, 7))

    policy, seen = Boastful(), seen_by_movers(positions(steps=1))
    policy.claim = 0.5
    assert np.nanmax(policy.move_chances_batch(*seen)) == 0.5
    policy.claim = np.nextafter(np.float32(1), np.float32(2))  # as a sigmoid may round
    assert np.nanmax(policy.move_chances_batch(*seen)) == 1
    for policy.claim in (1.5, -0.01, np.nan, np.inf):
        with pytest.raises(InputError, match="not from 0 to 1"):
            policy.move_chances_batch(*seen)


@pytest.mark.parametrize("name", CHAMPIONS[1:])
def test_a_lookahead_that_has_won_counts_as_a_win(name):
    champion = load_policy(name)
    games = positions(steps=500, every=1, players=2, episodes_to_win=1)
    wins = wins_at_once(games) & (games.to_act(games.rows) == 0)[:, None]
    row, action = np.argwhere(wins)[0]
    deal = games.select(np.array([row]))
    other = next(each for each in np.flatnonzero(seen_by_movers(deal)[1]) if each != action)
    won, declined = chances_after(np.array([action, other]), deal, champion)
    assert won == 1
    assert declined < 1


@pytest.mark.parametrize("name", ["champion", "master", "level-1"])
@pytest.mark.parametrize("options", [{"episodes_to_win": 2}, {"episodes": 3}, {"max_turns": 150}])
def test_a_finished_game_has_a_chance_of_1_or_0(name, options):
    batch, expert = BatchEnv(12, players=3, autoreset=False, **options), load_policy("expert")
    batch.reset(seed=0)
    while len(going := np.flatnonzero(~batch.over)):
        batch.step(expert.act_batch(*batch.observe(games=going).values()), games=going)
    assert fields(batch.observe(0)["observation"])["leader"].any()
    for seat in range(3):
        chances = load_policy(name).win_chance_batch(*batch.observe(seat).values())
        assert chances.tolist() == (batch.winners == seat).tolist()


def test_chances_cost_no_search(champion, monkeypatch):
    monkeypatch.delattr("tapisserie_policies.search.policy.chances_after")
    seen, searcher = seen_by_movers(positions(steps=50)), load_policy("master")
    assert (searcher.win_chance_batch(*seen) == champion.win_chance_batch(*seen)).all()
    np.testing.assert_equal(searcher.move_chances_batch(*seen), champion.move_chances_batch(*seen))


def test_it_does_not_rob_for_ever_where_crows_abound():
    played = evaluate("champion", "champion", games=16, players=2, board=parse_board(TEN_CROWS))
    assert played.truncated == 0


def test_the_third_champion_wins_the_short_maze_game_that_the_second_loses():
    game = {"players": 2, "episodes": 3, "mazes": (1_000_006, 1_000_006)}
    assert evaluate("champion-3", "novice", games=30, **game).low > 0.5
