"""`search`: the games that it samples, its budget, and what looking ahead gains."""

from collections import Counter

import numpy as np
import pytest

from tapisserie_env import InputError
from tapisserie_env.core.games import Games
from tapisserie_env.core.view import seat_view
from tapisserie_env.layout import PHASES, fields
from tapisserie_env.mazes import generate_board
from tapisserie_env.options import make_options
from tapisserie_policies import Policy, Prediction, load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_policies.search import Search
from tapisserie_policies.search.lookahead import chances_after
from tapisserie_policies.search.sampler import make_workspace, sample_games

TABLES = [
    *({"players": players} for players in range(2, 7)),
    {"players": 3, "episodes": [2, 7, 9], "episodes_to_win": 2, "exact_roll": False},
    {"players": 5, "hand_size": 11, "draw_needs_place": True, "crow_victim": "self"},
]


def midgames(count=40, steps=400, player="expert", **options):
    """Unfinished games, stopped at different times between the deal and `steps`."""
    games = Games(count, make_options(**options))
    games.seed(5)
    games.deal(games.rows)
    policy = load_policy(player, **options)
    for step in range(steps):
        rows = games.rows[games.rows * steps > step * count]
        games.play(rows, policy.act_batch(*games.observe(rows, games.to_act(rows))))
        games.deal(rows[games.over(rows)])
    return games


def seen_by_actors(games):
    return games.observe(games.rows, games.to_act(games.rows))


def determinize(options, observation, count):
    deals = Games(count, options)
    assert sample_games(make_workspace(options), observation[None], np.uint64(0), deals.data)
    return deals


def hands(games):
    """By game, seat counted from the one to act, and card."""
    held = fields(games.state(games.rows))["hands"][:, : games.options.players]
    seats = games.to_act(games.rows)
    return np.array(
        [np.roll(cards, -seat, axis=0) for cards, seat in zip(held, seats, strict=True)]
    )


@pytest.mark.parametrize("player", ["expert", "random"])
@pytest.mark.parametrize("options", TABLES, ids=str)
def test_determinized_games_look_the_same_and_agree_with_memory(options, player):
    games = midgames(player=player, **options)
    opponents = games.options.players - 1
    for observation, mask in zip(*seen_by_actors(games), strict=True):
        deals = determinize(games.options, observation, 8)
        observations, masks = seen_by_actors(deals)
        assert (observations == observation).all()
        assert (masks == mask).all()

        seen, state = fields(observation), fields(deals.state(deals.rows))
        theirs = hands(deals)[:, 1:]
        counts = theirs.reshape(8, opponents, -1, 5).sum(axis=-1)
        assert (theirs <= seen["may_hold"][:opponents]).all()
        assert (state["pile"] <= seen["may_be_in_pile"]).all()
        assert (seen["at_least"][:opponents] <= counts).all()
        assert (counts <= seen["at_most"][:opponents]).all()
        assert (state["hands"].sum(axis=1) + state["pile"] == seen["open"].repeat(5)).all()


def test_a_seat_in_a_determinized_game_does_not_see_the_other_hands():
    games = midgames(count=1, steps=0)
    view = seat_view(determinize(games.options, seen_by_actors(games)[0][0], 1), 0, 2)
    assert [len(cards) for cards in view.may_hold] == [48, 48, 7, 48]


def test_determinized_deals_differ_from_each_other_and_from_the_true_one():
    games = midgames(count=10, steps=20)
    for observation, truth in zip(seen_by_actors(games)[0], hands(games), strict=True):
        guesses = hands(determinize(games.options, observation, 50))
        assert len({guess.tobytes() for guess in guesses}) == 50
        assert (guesses != truth).any(axis=(1, 2)).all()


def test_after_the_deal_all_hands_are_equally_likely():
    games = midgames(count=1, steps=0, players=2, episodes=2, hand_size=2)
    guesses = hands(determinize(games.options, seen_by_actors(games)[0][0], 28_000))
    tally = Counter(guess.tobytes() for guess in guesses)
    assert len(tally) == 28  # two of the eight unseen cards
    assert 800 < min(tally.values()) <= max(tally.values()) < 1200


class Counting(Policy):
    """A champion that counts the positions that it judges."""

    _plays_any_board = True

    def __init__(self):
        super().__init__()
        self.champion, self.rows = load_policy("champion-2"), 0

    def predict(self, observations, masks, state):
        self.rows += len(masks)
        return self.champion.predict(observations, masks, state)


@pytest.mark.parametrize("budget", [200, 1000])
def test_it_keeps_to_its_budget_over_any_policy_and_sometimes_overrules_it(budget):
    seen, policy, spent, moves = seen_by_actors(midgames(players=2)), Counting(), [], []
    search = Search("mine", make_options(), budget=budget, policy=policy)
    for row in range(40):
        policy.rows = 0
        moves += search.act_batch(*(part[[row]] for part in seen)).tolist()
        spent.append(policy.rows - 1)
    spent = np.array(spent)
    assert spent[spent > 0].mean() == pytest.approx(budget, rel=0.25)
    assert not spent[seen[1].sum(axis=1) == 1].any()
    assert 0 < np.mean(moves != policy.champion.probabilities_batch(*seen).argmax(axis=1)) < 0.3


def test_the_next_roll_is_tried_with_each_face_once():
    class Gambler(Policy):
        def predict(self, observations, masks, state):
            seen = fields(observations)
            dice.append(seen["die"][seen["phase"][:, PHASES.index("move")] == 1].tolist())
            return Prediction(0.0 * masks, win_chance=np.full(len(masks), 0.25))

    dice, games = [], midgames(count=1, steps=0, players=2)
    observations, masks = seen_by_actors(games)
    found = chances_after(
        masks[0].nonzero()[0][:2], determinize(games.options, observations[0], 6), Gambler()
    )
    first, *_, last = filter(None, dice)
    assert first == 12 * [1, 2, 3, 4, 5, 6]
    assert len(set(zip(first, last, strict=True))) == 36
    assert found.tolist() == 2 * [6 * [0.25]]


def test_a_policy_without_chances_or_with_a_state_is_refused():
    class Remembering(Counting):
        def initial_state(self):
            return np.zeros(1, np.float32)

    with pytest.raises(InputError, match="expert estimates none"):
        Search("mine", make_options(), policy="expert").act_batch(*seen_by_actors(midgames(2, 0)))
    with pytest.raises(InputError, match="has no state"):
        Search("mine", make_options(), policy=Remembering())


def test_it_reads_the_table_from_the_observation():
    options = TABLES[-1] | {"episodes_to_win": 1}
    rows = seen_by_actors(midgames(**options))
    actions = load_policy("search@champion-2", **options).act_batch(*rows).tolist()
    assert actions == load_policy("search@champion-2").act_batch(*rows).tolist()
    assert actions != load_policy("champion-2", temperature=0).act_batch(*rows).tolist()


def test_it_takes_a_win_that_is_one_move_away():
    games = midgames(count=600, steps=60, players=2, episodes=1)
    observations, masks = seen_by_actors(games)
    seen, labels = fields(observations), [games.options.board.label(n) for n in range(81)]
    zoom, lion = labels.index("Z00"), labels.index("LIO")
    is_ready = (seen["hand"].sum(axis=1) == 5) & (seen["taken"][:, 0, 0] == 1)
    is_walking = seen["phase"][:, PHASES.index("move")] == 1
    rows = games.rows[is_ready & is_walking & (masks[:, zoom] == 1)]
    assert len(rows) >= 3
    assert set(load_policy("search").act_batch(observations[rows], masks[rows])) <= {zoom, lion}


def test_it_finishes_games_on_another_board():
    options = {"players": 3, "episodes": 2, "board": generate_board(3, 7, 8)}
    policy = Search("search", make_options(**options), budget=100)
    result = evaluate(policy, "random", games=6, **options)
    assert (result.wins, result.truncated) == (6, 0)
    assert evaluate(policy, "random", games=6, batch_size=4, **options) == result


@pytest.mark.slow
def test_it_beats_expert_in_a_race_for_one_episode():
    race = {"players": 2, "episodes": 3, "episodes_to_win": 1}
    assert evaluate("search", "expert", games=200, **race).low > 0.5


@pytest.mark.parametrize("budget", [0, 10**9, 1.5, "many"])
def test_a_wrong_budget_is_refused(budget):
    with pytest.raises(InputError, match="budget must be"):
        Search("search", make_options(), budget=budget)
