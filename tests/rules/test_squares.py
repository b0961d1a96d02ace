"""What each kind of square does, from written positions. Seat 0 acts, among three players."""

import pytest

from support.positions import (
    BAYEUX,
    BOSHAM,
    CRANE,
    CROW,
    DINAN,
    DOG,
    DRAW,
    EXCHANGE,
    LION,
    ROUEN,
    START,
    TWO_DOGS,
    WOLF,
    Table,
    card,
    cards,
    place,
    square,
    zoom,
)

STRICT_DRAW = {"draw_needs_place": True}


def assert_nothing_happens(table, name):
    before = table.approach(name).facts()
    before["positions"][0] = square(name)
    after = table.choose(name).facts()
    assert after == before | {"to_act": 1, "turn": 1, "die": after["die"]}


def assert_plays_again(table):
    assert (table.to_act, table.phase, table.turn) == (0, "move", 0)


def assert_turn_passed(table):
    assert (table.to_act, table.phase, table.turn) == (1, "move", 1)


def test_start_does_nothing():
    assert_nothing_happens(Table(hands={0: cards(BOSHAM)}, places={BOSHAM: 0}), START)


def test_place_is_taken_with_one_card_of_the_episode():
    table = Table(hands={0: [card(ROUEN)]}).land_on(place(ROUEN))
    assert (table.places[ROUEN], table.taken[0]) == (0, [ROUEN])
    assert_turn_passed(table)


def test_place_cards_of_several_episodes_can_be_held():
    table = Table(hands={0: [card(ROUEN)]}, places={BOSHAM: 0}).land_on(place(ROUEN))
    assert table.places[BOSHAM] == table.places[ROUEN] == 0


def test_place_needs_a_card_of_its_episode():
    assert_nothing_happens(Table(hands={0: cards(BOSHAM)}), place(ROUEN))


def test_place_is_not_taken_from_its_holder():
    assert_nothing_happens(Table(hands={0: cards(ROUEN, 4)}, places={ROUEN: 1}), place(ROUEN))


def test_place_stays_with_a_holder_whose_last_card_goes():
    table = Table(hands={1: [card(ROUEN)]}, places={ROUEN: 1}).land_on(CROW).pick(1)
    assert (table.hands[1], table.places[ROUEN]) == ([], 1)


def test_exchange_offers_lacking_cards_of_held_places_from_players_with_cards():
    hands = {0: cards(ROUEN, 3) + cards(DINAN, 2), 2: [card(BAYEUX)]}
    table = Table(hands=hands, places={ROUEN: 0, DINAN: 2}, taken={0: [DINAN]}).land_on(EXCHANGE)
    assert table.phase == "ask"
    assert table.legal() == [table.question(2, card(ROUEN, index)) for index in (3, 4)]


def test_exchange_hit_takes_the_card_and_rolls_again():
    table = Table(hands={2: cards(ROUEN, 2)}, places={ROUEN: 0})
    table.land_on(EXCHANGE).ask(2, card(ROUEN, 1))
    assert table.hands == [[card(ROUEN, 1)], [], [card(ROUEN, 0)]]
    assert_plays_again(table)


def test_exchange_miss_ends_the_turn():
    table = Table(hands={1: [card(ROUEN, 1)], 2: [card(ROUEN, 0)]}, places={ROUEN: 0})
    table.land_on(EXCHANGE).ask(2, card(ROUEN, 1))
    assert table.hands == [[], [card(ROUEN, 1)], [card(ROUEN, 0)]]
    assert_turn_passed(table)


@pytest.mark.parametrize(
    "facts",
    [
        {"hands": {0: [card(ROUEN)], 1: [card(ROUEN, 1)]}},
        {"hands": {0: cards(ROUEN), 1: [card(DINAN)]}, "places": {ROUEN: 0}},
        {"hands": {0: [card(ROUEN)]}, "places": {ROUEN: 0}},
    ],
    ids=["no place card", "no card lacking", "nobody to ask"],
)
def test_exchange_with_nothing_to_ask_ends_the_turn(facts):
    assert_nothing_happens(Table(**facts), EXCHANGE)


def test_draw_takes_one_card_without_a_place_card():
    table = Table(hands={0: [card(ROUEN)]})
    pile = table.pile
    (drawn,) = set(table.land_on(DRAW).hands[0]) - {card(ROUEN)}
    assert sorted([*table.pile, drawn]) == pile
    assert_turn_passed(table)


def test_draw_from_an_empty_pile_does_nothing():
    assert_nothing_happens(Table({"episodes": 1}, hands={1: cards(BOSHAM)}), DRAW)


def test_strict_draw_is_refused_to_a_player_who_could_take_a_place():
    table = Table(STRICT_DRAW, hands={0: [card(ROUEN), card(DINAN)]}, places={DINAN: 1})
    assert_nothing_happens(table, DRAW)


@pytest.mark.parametrize(
    "facts",
    [
        {"hands": {0: [card(ROUEN)]}, "places": {DINAN: 0}},
        {"hands": {0: [card(ROUEN)]}, "places": {ROUEN: 1}},
        {},
    ],
    ids=["holds a place", "a rival holds the only useful place", "empty hand"],
)
def test_strict_draw_is_allowed(facts):
    table = Table(STRICT_DRAW, **facts)
    held = len(table.hands[0])
    assert len(table.land_on(DRAW).hands[0]) == held + 1


@pytest.mark.parametrize("holder", [0, 1, None])
def test_zoom_lays_the_episode_wherever_its_place_card_is(holder):
    hand = [*cards(ROUEN), card(DINAN)]
    table = Table(hands={0: hand}, places={ROUEN: holder}, taken={0: [ROUEN]})
    table.land_on(zoom(ROUEN))
    assert (table.laid[0], table.hands[0], table.places[ROUEN]) == ([ROUEN], [card(DINAN)], None)
    assert_plays_again(table)


def test_zoom_needs_all_five_cards():
    assert_nothing_happens(Table(hands={0: cards(ROUEN, 4)}, places={ROUEN: 0}), zoom(ROUEN))


def test_zoom_needs_the_place_card_to_have_been_taken():
    assert_nothing_happens(Table(hands={0: cards(ROUEN)}, taken={1: [ROUEN]}), zoom(ROUEN))


def test_crane_plays_again():
    assert_plays_again(Table().land_on(CRANE))


def test_lion_offers_every_square_but_a_lion():
    table = Table().land_on(LION)
    assert (table.phase, table.to_act) == ("lion", 0)
    assert table.legal() == [s for s in range(81) if s != square(LION)]


def test_lion_makes_the_chosen_square_act():
    table = Table(hands={0: [card(ROUEN)]}).land_on(LION).choose(place(ROUEN))
    assert (table.positions[0], table.places[ROUEN]) == (square(place(ROUEN)), 0)
    assert_turn_passed(table)


def test_crow_returns_a_card_of_the_chosen_opponent_to_the_pile():
    table = Table(hands={0: [card(DINAN)], 2: cards(ROUEN, 2)}).land_on(CROW)
    assert (table.phase, table.legal()) == ("crow", [table.opponent(2)])
    (kept,) = table.pick(2).hands[2]
    assert set(cards(ROUEN)) - set(table.pile) == {kept}
    assert table.hands[0] == [card(DINAN)]
    assert_turn_passed(table)


def test_crow_without_an_opponent_who_has_cards_does_nothing():
    assert_nothing_happens(Table(hands={0: cards(ROUEN)}), CROW)


def test_crow_as_a_true_trap_robs_the_player_who_landed():
    table = Table({"crow_victim": "self"}, hands={0: [card(ROUEN)], 1: [card(DINAN)]})
    assert table.land_on(CROW).hands == [[], [card(DINAN)], []]
    assert card(ROUEN) in table.pile
    assert_turn_passed(table)


def test_crow_as_a_true_trap_spares_an_empty_hand():
    assert_nothing_happens(Table({"crow_victim": "self"}, hands={1: [card(DINAN)]}), CROW)


def test_wolf_costs_exactly_the_next_turn():
    table = Table().land_on(WOLF)
    assert table.skips == [True, False, False]
    assert [table.land_on(START).to_act for _ in range(4)] == [2, 1, 2, 0]


def test_wolves_for_everyone_cancel_out():
    table = Table({"players": 2}).land_on(WOLF).land_on(WOLF)
    assert (table.to_act, table.skips, table.turn) == (0, [False, False], 2)


def test_dog_must_return_a_place_card_of_an_opponent():
    table = Table(places={BOSHAM: 0, ROUEN: 1, DINAN: 2}, laid={1: [BAYEUX]}).land_on(DOG)
    assert table.phase == "dog"
    assert table.legal() == [table.place_card(ROUEN), table.place_card(DINAN)]
    table.put_back(ROUEN)
    assert (table.places[ROUEN], table.places[DINAN]) == (None, 2)
    assert ROUEN in table.taken[1]
    assert_turn_passed(table)


def test_dog_stops_its_victim_asking_until_the_place_is_retaken():
    table = Table(hands={0: [card(ROUEN, 1)], 1: [card(ROUEN)]}, places={ROUEN: 1})
    assert table.land_on(DOG).put_back(ROUEN).land_on(EXCHANGE, seat=1).phase == "move"
    assert table.land_on(place(ROUEN), seat=1).land_on(EXCHANGE, seat=1).phase == "ask"


def test_dog_lets_anyone_with_a_card_take_the_place_first():
    table = Table(hands={2: [card(ROUEN)]}, places={ROUEN: 1}).land_on(DOG).put_back(ROUEN)
    assert table.land_on(place(ROUEN), seat=2).places[ROUEN] == 2


def test_dog_without_a_place_card_to_return_does_nothing():
    assert_nothing_happens(Table(places={BOSHAM: 0}, laid={1: [BAYEUX]}), DOG)


def test_two_dogs_ask_who_then_where():
    table = Table().land_on(TWO_DOGS)
    assert (table.phase, table.legal()) == ("send_who", [table.opponent(1), table.opponent(2)])
    table.pick(2)
    assert (table.phase, table.target, table.legal()) == ("send_where", 2, list(range(81)))
    table.choose(LION)
    assert table.positions == [square(TWO_DOGS), square(START), square(LION)]
    assert table.target is None
    assert_turn_passed(table)


@pytest.mark.parametrize("name", [WOLF, DRAW, CRANE, place(ROUEN)])
def test_two_dogs_destination_does_not_act(name):
    table = Table(hands={1: [card(ROUEN)]}).land_on(TWO_DOGS).pick(1).choose(name)
    assert (table.hands[1], table.places[ROUEN], table.skips[1]) == ([card(ROUEN)], None, False)
    assert_turn_passed(table)


@pytest.mark.parametrize("name", [place(ROUEN), zoom(ROUEN)])
def test_squares_of_laid_or_left_out_episodes_do_nothing(name):
    assert_nothing_happens(Table(hands={0: cards(BOSHAM)}, laid={0: [ROUEN]}), name)
    assert_nothing_happens(Table({"episodes": 2}, hands={0: cards(BOSHAM)}), name)
