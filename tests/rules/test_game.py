"""The numbered rules: set-up, the walk and the end of the game."""

import pytest

from support.drawings import COMB
from support.positions import (
    BAYEUX,
    BEAURAIN,
    BOSHAM,
    CRANE,
    DINAN,
    MONT,
    ROUEN,
    SENLAC,
    START,
    WOLF,
    Table,
    cards,
    square,
    started,
    zoom,
)
from support.referee import Maze


def first_position(**options):
    return started(**options).unwrapped.snapshot()


def walk_ends(die, origin=40, **options):
    return Table(options, die=die, positions=[origin] * 3).legal()


def lay(episode, options=None, **facts):
    table = Table(options, hands={0: cards(episode)}, places={episode: 0}, **facts)
    return table.land_on(zoom(episode))


@pytest.mark.parametrize("players", range(2, 7))
def test_everyone_starts_in_the_centre_with_seven_cards(players):
    first = first_position(players=players)
    assert [len(hand) for hand in first["hands"]] == [7] * players
    assert sorted(c for group in [first["pile"], *first["hands"]] for c in group) == [*range(55)]
    assert first["positions"] == [40] * players
    assert first["places"] == [None] * 11


def test_seat_0_begins_and_seats_play_in_rising_order():
    assert first_position()["to_act"] == 0
    table = Table({"players": 4})
    assert [table.land_on(START).to_act for _ in range(5)] == [1, 2, 3, 0, 1]


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"episodes": 3}, 3),
        ({"episodes": 6}, 7),
        ({"episodes": 1, "players": 6}, 0),
        ({"hand_size": 13}, 13),
        ({"hand_size": 0}, 0),
    ],
)
def test_hands_shrink_to_what_the_deck_serves_unless_their_size_is_given(options, size):
    assert {len(hand) for hand in first_position(**options)["hands"]} == {size}


def test_a_short_game_holds_only_the_cards_of_its_episodes():
    first = first_position(players=2, episodes=[SENLAC, ROUEN], hand_size=2)
    dealt = [c for group in [first["pile"], *first["hands"]] for c in group]
    assert sorted(dealt) == cards(ROUEN) + cards(SENLAC)


def test_a_walk_follows_passages_and_is_as_long_as_the_roll():
    assert walk_ends(1) == [31, 39, 41, 49]
    assert walk_ends(2) == [22, 30, 32, 38, 42, 48, 50, 58]


def test_a_walk_cannot_close_a_loop_on_its_first_square():
    loop = [0, 1, 10, 19, 18, 9]
    assert {loop[1], loop[-1]} <= set(walk_ends(5, origin=0))
    assert 0 not in walk_ends(6, origin=0)


def test_a_walk_may_stop_short_after_one_step_without_exact_roll():
    assert walk_ends(2, exact_roll=False) == sorted(walk_ends(1) + walk_ends(2))


def test_the_longest_walks_count_where_none_is_as_long_as_the_roll():
    maze = Maze(COMB)
    table = Table({"board": {"text": COMB}}, die=6)
    assert {maze.names[end] for end in table.legal()} == {"P00", "Z00"}


def test_only_the_end_square_acts():
    table = Table(die=2, positions=[square(WOLF) + 1] * 3)
    below_the_wolf = square(WOLF) + 9
    table.env.step(below_the_wolf)
    assert table.positions[0] == below_the_wolf
    assert not table.skips[0]


def test_pawns_share_squares_and_block_nothing():
    table = Table(die=2, positions=[40, 41, 42])
    assert table.legal() == walk_ends(2)
    table.env.step(42)
    assert table.positions == [42, 41, 42]


def test_the_leader_is_who_first_reached_the_highest_count():
    assert lay(BOSHAM).leader == 0
    assert lay(BOSHAM, laid={1: [ROUEN]}).leader == 1
    assert lay(BOSHAM, laid={1: [ROUEN], 0: [DINAN]}).leader == 0


def test_the_game_goes_on_while_somebody_can_pass_the_leader():
    table = lay(BOSHAM, {"episodes": 5}, laid={0: [BEAURAIN]})
    assert (table.phase, table.winner) == ("move", None)


def test_the_game_ends_once_the_others_can_at_best_draw_level():
    table = lay(BOSHAM, {"episodes": 4}, laid={0: [BEAURAIN]})
    assert (table.phase, table.winner) == ("over", 0)
    assert all(table.env.terminations.values())
    assert not any(table.env.truncations.values())


def test_laying_an_episode_can_hand_the_win_to_the_leader():
    table = lay(BOSHAM, {"episodes": 5}, laid={1: [BEAURAIN, ROUEN], 2: [MONT]})
    assert (table.phase, table.winner) == ("over", 1)
    assert table.env.rewards == {"player_0": 0, "player_1": 1, "player_2": 0}


def test_an_agreed_number_of_episodes_wins():
    assert lay(BOSHAM, {"episodes_to_win": 2}).winner is None
    assert lay(BOSHAM, {"episodes_to_win": 2}, laid={1: [DINAN], 0: [BAYEUX]}).winner == 0


def test_a_game_that_nobody_can_win_by_the_agreed_number_still_ends():
    assert lay(BOSHAM, {"episodes": 2, "episodes_to_win": 2}).winner == 0


def test_max_turns_truncates_with_no_winner_and_no_pay():
    table = Table({"max_turns": 10, "reward": "zero_sum"}, turn=9, laid={0: [ROUEN]})
    assert table.land_on(CRANE).phase == "move"
    table.land_on(START)
    assert (table.phase, table.winner, table.turn) == ("over", None, 10)
    assert all(table.env.truncations.values())
    assert not any(table.env.terminations.values())
    assert not any(table.env.rewards.values())


@pytest.mark.parametrize(
    ("reward", "for_an_episode", "for_the_last"),
    [
        ("win", [0, 0, 0], [1, 0, 0]),
        ("episodes", [0.1, 0, 0], [1.1, 0, 0]),
        ("zero_sum", [0, 0, 0], [1, -0.5, -0.5]),
    ],
)
def test_rewards(reward, for_an_episode, for_the_last):
    going_on = lay(BOSHAM, {"reward": reward})
    won = lay(BOSHAM, {"reward": reward, "episodes_to_win": 1})
    assert list(going_on.env.rewards.values()) == pytest.approx(for_an_episode)
    assert list(won.env.rewards.values()) == pytest.approx(for_the_last)
