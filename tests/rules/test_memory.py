"""Rule 9: a seat's memory is sound, and keeps what play has shown."""

import numpy as np
import pytest

from support.drawings import COMB
from support.positions import (
    BOSHAM,
    CROW,
    DINAN,
    DRAW,
    EXCHANGE,
    ROUEN,
    START,
    Table,
    card,
    cards,
    place,
    zoom,
)
from support.refereeing import eager_game
from tapisserie_env import fields

WANTED = card(ROUEN, 4)
HANDS = {0: [card(ROUEN), card(BOSHAM)], 1: [WANTED, card(DINAN)], 2: [card(DINAN, 1)], 3: []}
PILE = "pile"


def table(options=None, **facts):
    return Table({"players": 4} | (options or {}), **{"hands": HANDS} | facts)


def holders(game, observer, wanted):
    view = game.env.unwrapped.view(observer)
    seats = {seat for seat, possible in enumerate(view.may_hold) if wanted in possible}
    return seats | ({PILE} if wanted in view.may_be_in_pile else set())


def bounds(game, observer, seat, episode):
    view = game.env.unwrapped.view(observer)
    return view.at_least[seat][episode], view.at_most[seat][episode]


@pytest.mark.parametrize(
    "options",
    [
        {"players": 2, "episodes": 5},
        {"players": 3, "episodes": 3, "hand_size": 2, "draw_needs_place": True},
        {"players": 4, "episodes": 4, "crow_victim": "self", "board": {"text": COMB}},
        {"players": 5, "hand_size": 11},
        {"players": 6, "episodes": 2, "board": {"text": COMB}},
    ],
    ids=lambda options: f"{options['players']} players",
)
def test_memory_never_excludes_the_truth(options):
    players = options["players"]
    for env, _ in (step for seed in range(2) for step in eager_game(seed, 400, **options)):
        truth = fields(env.state())
        for seat in range(players):
            seen = fields(env.observe(f"player_{seat}")["observation"])
            hands = np.zeros((5, 55), int)
            hands[: players - 1] = truth["hands"][(seat + np.arange(1, players)) % players]
            counts = hands.reshape(5, 11, 5).sum(axis=2)
            assert (seen["may_hold"] >= hands).all()
            assert (seen["may_be_in_pile"] >= truth["pile"]).all()
            assert ((seen["at_least"] <= counts) & (counts <= seen["at_most"])).all()
            assert not hands[seen["clues"] == 0].any()


def test_at_first_a_seat_knows_only_its_hand_and_the_sizes():
    game = table()
    assert holders(game, 0, card(ROUEN)) == {0}
    assert holders(game, 0, WANTED) == {1, 2, PILE}
    assert bounds(game, 0, 1, ROUEN) == (0, 2)


def test_a_hit_shows_everyone_the_holder():
    game = table(places={ROUEN: 0}).land_on(EXCHANGE).ask(1, WANTED)
    assert [holders(game, observer, WANTED) for observer in range(4)] == [{0}] * 4
    assert bounds(game, 2, 0, ROUEN)[0] == 1


def test_a_miss_shows_that_neither_the_asker_nor_the_asked_has_the_card():
    game = table(places={ROUEN: 0}).land_on(EXCHANGE).ask(2, WANTED)
    assert holders(game, 3, WANTED) == {1, PILE}


def test_what_was_shown_is_kept_through_later_turns():
    game = table(places={ROUEN: 0}).land_on(EXCHANGE).ask(2, WANTED)
    for _ in range(60):
        game.land_on(START)
    assert holders(game, 3, WANTED) == {1, PILE}


def test_a_draw_shows_its_card_to_the_drawer_alone():
    game = table().land_on(DRAW, seat=3)
    (drawn,) = game.hands[3]
    assert holders(game, 3, drawn) == {3}
    assert holders(game, 0, drawn) == {1, 2, 3, PILE}


def test_a_draw_reopens_a_miss_only_for_cards_that_may_be_in_the_pile():
    game = table(places={ROUEN: 0}).land_on(EXCHANGE).ask(1, WANTED)
    game.land_on(EXCHANGE).ask(2, card(ROUEN, 3)).land_on(DRAW, seat=2)
    assert holders(game, 3, WANTED) == {0}
    assert holders(game, 3, card(ROUEN, 3)) == {1, 2, PILE}


def test_clues_count_the_unseen_cards_that_came_since_a_miss():
    def clues(wanted):
        return fields(game.env.observe("player_3")["observation"])["clues"][:3, wanted].tolist()

    game = table(places={ROUEN: 0})
    assert clues(card(ROUEN, 3)) == [2, 2, 1]
    game.land_on(EXCHANGE).ask(1, WANTED).land_on(EXCHANGE).ask(2, card(ROUEN, 3))
    game.land_on(DRAW, seat=2)
    assert clues(card(ROUEN, 3)) == [0, 2, 1]
    assert clues(WANTED)[:2] == [-1, 0]


def test_a_crow_shows_its_card_to_the_victim_alone():
    game = table().land_on(CROW).pick(1)
    (lost,) = set(HANDS[1]) - set(game.hands[1])
    assert holders(game, 1, lost) == {PILE}
    assert holders(game, 0, lost) == {1, 2, PILE}


def test_a_crow_casts_doubt_on_what_its_victim_was_known_to_hold():
    game = table(places={ROUEN: 0}).land_on(EXCHANGE).ask(1, WANTED)
    game.land_on(CROW, seat=2).pick(0)
    assert holders(game, 2, WANTED) == {0, PILE}
    assert bounds(game, 2, 0, ROUEN)[0] == 0


def test_taking_a_place_shows_a_card_of_its_episode():
    assert bounds(table().land_on(place(ROUEN)), 2, 0, ROUEN) == (1, 2)


def test_leaving_a_place_on_the_table_shows_no_card_of_its_episode():
    game = table().land_on(place(DINAN))
    assert bounds(game, 3, 0, DINAN) == (0, 0)
    assert holders(game, 3, card(DINAN)) == {1, 2, PILE}


def test_a_place_that_another_seat_holds_shows_nothing():
    assert bounds(table(places={DINAN: 1}).land_on(place(DINAN)), 3, 0, DINAN) == (0, 2)


@pytest.mark.parametrize(("taken", "most"), [([ROUEN], 4), ([], 5)])
def test_an_idle_zoom_shows_a_missing_card_if_the_place_was_taken(taken, most):
    game = table(hands={0: cards(ROUEN, 4) + cards(DINAN, 3)}, taken={0: taken})
    assert bounds(game.land_on(zoom(ROUEN)), 1, 0, ROUEN) == (0, most)


def test_a_laid_episode_is_in_no_hand():
    game = table(hands={0: cards(ROUEN), 1: [card(DINAN)]}, places={ROUEN: 0})
    assert holders(game.land_on(zoom(ROUEN)), 2, WANTED) == set()


def test_an_exchange_with_nothing_to_ask_shows_a_whole_episode():
    game = table(hands={0: [*cards(ROUEN), card(BOSHAM)], 1: [card(DINAN)]}, places={ROUEN: 0})
    assert bounds(game.land_on(EXCHANGE), 2, 0, ROUEN) == (5, 5)


def test_a_strict_draw_without_a_place_shows_no_card_whose_place_is_free():
    game = table({"draw_needs_place": True}, places={DINAN: 1}).land_on(DRAW, seat=2)
    assert bounds(game, 3, 2, DINAN) == (0, 2)
    assert bounds(game, 3, 2, ROUEN) == (0, 1)


def test_two_players_and_no_pile_know_every_card():
    game = Table({"players": 2, "episodes": 1}, hands={0: [0, 3], 1: [1, 2, 4]})
    assert [holders(game, 0, wanted) for wanted in cards(BOSHAM)] == [{0}, {1}, {1}, {0}, {1}]
    assert bounds(game, 0, 1, BOSHAM) == (3, 3)
