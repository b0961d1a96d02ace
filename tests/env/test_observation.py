"""Observations, states, views and histories say what the position says."""

import numpy as np
import pytest

from support.drawings import COMB, LARGEST
from support.positions import CRANE, CROW, DRAW, ROUEN, START, Table, card, square, started
from support.refereeing import eager_game
from tapisserie_env import InputError, fields
from tapisserie_env.core.events import Event

PHASES = ["move", "ask", "lion", "crow", "dog", "send_who", "send_where", "over"]
KINDS = [
    *("roll", "move", "jump", "place", "hit", "miss", "draw", "crow", "lay"),
    *("crane", "wolf", "skip", "dog", "pick", "send", "win", "truncate"),
]
GAMES = [
    {"players": 2, "episodes": [1, 10], "episodes_to_win": 2, "draw_needs_place": True},
    {"players": 4, "episodes": 3, "board": {"text": COMB}, "crow_victim": "self"},
    {"players": 6, "board": {"text": LARGEST}, "exact_roll": False, "max_turns": 90},
]


def flags(members, size):
    return [int(index in members) for index in range(size)]


def open_table(position, observer):
    """The fields that lie open, worked out from the position."""
    options, players = position["options"], len(position["hands"])
    seats = [(observer + step) % players for step in range(players)]
    laid = {episode for episodes in position["laid"] for episode in episodes}

    def by_seat(value, absent=0):
        return [value(seat) for seat in seats] + [absent] * (6 - players)

    def episodes_by_seat(episodes):
        return by_seat(lambda seat: flags(episodes(seat), 11), [0] * 11)

    return {
        "phase": flags([PHASES.index(position["phase"])], 8),
        "die": position["die"],
        "pile_size": len(position["pile"]),
        "episodes_to_win": options["episodes_to_win"] or 0,
        "exact_roll": options["exact_roll"],
        "draw_needs_place": options["draw_needs_place"],
        "crow_robs_self": options["crow_victim"] == "self",
        "seated": by_seat(lambda seat: 1),
        "to_act": by_seat(lambda seat: seat == position["to_act"]),
        "target": by_seat(lambda seat: seat == position["target"]),
        "leader": by_seat(lambda seat: seat == position["leader"]),
        "skips": by_seat(lambda seat: position["skips"][seat]),
        "hand_size": by_seat(lambda seat: len(position["hands"][seat])),
        "square": by_seat(lambda seat: list(divmod(position["positions"][seat], 16)), [0, 0]),
        "open": flags(set(options["episodes"]) - laid, 11),
        "places": episodes_by_seat(lambda s: [e for e in range(11) if position["places"][e] == s]),
        "taken": episodes_by_seat(lambda seat: position["taken"][seat]),
        "laid": episodes_by_seat(lambda seat: position["laid"][seat]),
    }


def assert_fields(array, expected):
    named = fields(array)
    assert {name: named[name].tolist() for name in expected} == expected


def recent_events(env, seat):
    """Decode the events of a `memory=False` observation, back to absolute seats."""
    seen, players = fields(env.observe(f"player_{seat}")["observation"]), len(env.possible_agents)
    columns = ("event_kind", "event_seat", "event_other", "event_value", "event_square")
    return [
        (
            KINDS[kind - 1],
            (seat + who) % players,
            None if other < 0 else (seat + other) % players,
            16 * high + low if KINDS[kind - 1] in ("move", "jump", "send") else value,
        )
        for kind, who, other, value, (high, low) in zip(
            *(seen[column].tolist() for column in columns), strict=True
        )
        if kind
    ]


def brief(event):
    values = [v for v in (event.die, event.square, event.card, event.episode) if v is not None]
    return event.kind, event.seat, event.other, values[0] if values else -1


@pytest.mark.parametrize("memory", [True, False])
@pytest.mark.parametrize("options", GAMES, ids=lambda options: f"{options['players']} players")
def test_observations_and_state_show_the_position_within_their_spaces(options, memory):
    for step, (env, position) in enumerate(eager_game(0, 200, memory=memory, **options)):
        seat = step % options["players"]
        seen, hands = env.observe(f"player_{seat}"), [flags(h, 55) for h in position["hands"]]
        assert env.observation_space(f"player_{seat}").contains(seen)
        assert_fields(seen["observation"], open_table(position, seat) | {"hand": hands[seat]})
        hands += [[0] * 55] * (6 - len(hands))
        secrets = {"hands": hands, "pile": flags(position["pile"], 55)}
        assert env.state_space.contains(env.state())
        assert_fields(env.state(), open_table(position, 0) | secrets)


def test_a_view_holds_the_same_memory_as_the_observation():
    *_, (env, _) = eager_game(0, 100, players=3)
    view, seen = env.unwrapped.view(2), fields(env.observe("player_2")["observation"])
    assert [flags(view.may_hold[seat], 55) for seat in (0, 1)] == seen["may_hold"][:2].tolist()
    assert flags(view.may_be_in_pile, 55) == seen["may_be_in_pile"].tolist()
    assert np.array_equal(view.at_least[:2], seen["at_least"][:2])
    assert np.array_equal(view.at_most[:2], seen["at_most"][:2])


@pytest.mark.parametrize("options", GAMES, ids=lambda options: f"{options['players']} players")
def test_without_memory_a_seat_sees_the_events_since_it_last_acted(options):
    acted_at = [0] * options["players"]
    for step, (env, position) in enumerate(eager_game(0, 120, memory=False, **options)):
        for seat in {position["to_act"], step % options["players"]}:
            history = env.unwrapped.history(seat)
            assert recent_events(env, seat) == [brief(e) for e in history[acted_at[seat] :]]
        acted_at[position["to_act"]] = len(history)


def test_without_memory_a_long_wait_keeps_the_latest_events_and_says_so():
    table = Table({"memory": False})
    lost = []
    for _ in range(33):
        table.land_on(CRANE)  # three events: the move, the crane and the roll
        lost.append(int(fields(table.env.observe("player_1")["observation"])["events_lost"]))
    assert lost == [0] * 32 + [1]
    assert recent_events(table.env, 1)[-1] == ("roll", 0, None, table.die)


def test_history_names_a_drawn_card_to_the_drawer_alone():
    table = Table().land_on(DRAW)
    moved, rolled = Event("move", 0, square=square(DRAW)), Event("roll", 1, die=table.die)
    history = table.env.unwrapped.history
    assert history(0) == [moved, Event("draw", 0, card=table.hands[0][0]), rolled]
    assert history(1) == history(None) == [moved, Event("draw", 0), rolled]


def test_history_names_a_crows_card_to_the_victim_alone():
    history = Table(hands={2: [card(ROUEN)]}).land_on(CROW).pick(2).env.unwrapped.history
    assert history(2)[1] == Event("crow", 0, other=2, card=card(ROUEN))
    assert history(0)[1] == history(1)[1] == history(None)[1] == Event("crow", 0, other=2)


def test_history_is_the_same_however_often_it_is_read():
    for often, _ in eager_game(0, 200):
        often.unwrapped.history(1).clear()
        often.unwrapped.history(2)
    *_, (once, _) = eager_game(0, 200)
    assert often.unwrapped.history(1) == once.unwrapped.history(1)


@pytest.mark.parametrize("language", ["en", "fr"])
def test_history_text_has_a_line_for_each_event(language):
    *_, (env, _) = eager_game(0, 200, **GAMES[1])
    lines = env.unwrapped.history_text(0, language).splitlines()
    assert len(lines) == len(env.unwrapped.history(0))


def test_returned_arrays_are_the_callers_to_keep_and_to_change():
    table = Table().approach(START)
    kept = [*table.env.last()[0].values(), *table.env.observe("player_1").values()]
    kept.append(table.env.state())
    copies = [array.copy() for array in kept]
    for array in table.env.last()[0].values():
        array[:] = 0
    assert all(map(np.array_equal, table.env.last()[0].values(), copies))
    table.choose(START)
    assert all(map(np.array_equal, kept, copies))


def test_fields_refuses_an_array_that_is_no_observation():
    with pytest.raises(InputError, match="expected int8 observations"):
        fields(started().last()[0]["action_mask"])
