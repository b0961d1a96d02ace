"""The table that both front ends share: seats, saves, hints and who may look."""

import os

import pytest

from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.saves import latest_unfinished
from tapisserie_cli.hosting.seats import make_seats
from tapisserie_env import InputError
from tapisserie_env.options import make_options
from tapisserie_env.records import Seat, load_record
from tapisserie_policies.heuristic.policies import Novice


@pytest.fixture
def start(tmp_path):
    def start_game(*players, seed=1, **options):
        game = make_options(players=len(players), **options)
        seats = make_seats(players)
        return HostedGame.start(game, seats, seed=seed, folder=tmp_path, hint_policy="random")

    return start_game


def advance(hosted, moves, hints=False):
    while hosted.moves < moves and not hosted.over:
        if hosted.policy_to_act:
            hosted.play_policy()
            continue
        if hosted.next_person is not None:
            hosted.hand_over()
        if hints:
            assert {ranked.action for ranked in hosted.hint()} <= set(hosted.view().legal)
        hosted.play(hosted.view().legal[0])
    return hosted


def test_seats_are_people_levels_and_policies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.onnx").touch()
    assert make_seats(["Human", "human: vital ", "EASY", "medium", "hard", "mine.onnx"]) == (
        Seat("Player 1"),
        Seat("vital"),
        Seat("Edith", "novice"),
        Seat("Gyrth", "expert"),
        Seat("Leofwine", "champion"),
        Seat("Stigand", str(tmp_path / "mine.onnx")),
    )


@pytest.mark.parametrize(
    ("players", "message"),
    [
        (["human"], "2 to 6"),
        (["human"] * 7, "2 to 6"),
        (["human:Ann", "human:ann"], "two players are called"),
        (["human", "expret"], "expret"),
    ],
)
def test_wrong_seats_are_refused_and_leave_no_save(players, message, tmp_path):
    with pytest.raises(InputError, match=message):
        HostedGame.start(make_options(players=2), make_seats(players), folder=tmp_path)
    assert not list(tmp_path.iterdir())


def test_every_move_is_saved(start):
    hosted = start("human", "novice")
    for moves in range(8):
        assert len(load_record(advance(hosted, moves).path).actions) == moves


def test_new_games_get_their_own_file_and_their_own_seed(start):
    games = [start("human", "human", seed=None) for _ in range(3)]
    assert len({load_record(hosted.path).seed for hosted in games}) == 3


def test_neither_a_break_nor_hints_change_what_the_opponents_play(start):
    straight = advance(start("human", "random", "novice"), 60)
    broken = advance(start("human", "random", "novice"), 25, hints=True)
    resumed = advance(HostedGame.resume(broken.path, hint_policy="random"), 60, hints=True)
    assert resumed.path == broken.path != straight.path
    assert load_record(resumed.path) == load_record(straight.path)


def test_a_game_resumed_twice_keeps_both_continuations(start):
    first = start("human", "human")
    second = HostedGame.resume(first.path)
    advance(first, 5)
    advance(second, 2)
    assert [len(load_record(hosted.path).actions) for hosted in (first, second)] == [5, 2]


def test_the_save_to_resume_is_the_last_one_unfinished(start, tmp_path):
    assert latest_unfinished(tmp_path) is None
    games = [advance(start("human", "human"), 1), advance(start("human", "human"), 1)]
    games.append(start("human", "human"))  # with no move, it gives way
    games.append(advance(start("human", "human", max_turns=1), 100))
    for age, hosted in enumerate(games):
        os.utime(hosted.path, (age, age))
    assert latest_unfinished(tmp_path) == games[1].path


def test_a_shared_screen_shows_a_hand_only_after_the_hand_over(start):
    hosted = start("human", "human")
    assert (hosted.view().hand, hosted.next_person) == ((), 0)
    for refused in (
        hosted.hint,
        lambda: hosted.play(0),
        hosted.play_policy,
        lambda: hosted.watch(0),
    ):
        with pytest.raises(InputError, match=r"hidden until Player 1|no policy|secret"):
            refused()
    hosted.hand_over()
    while hosted.to_act == 0:
        hosted.play(hosted.view().legal[0])
    assert (hosted.view().seat, hosted.view().legal, hosted.next_person) == (0, (), 1)
    hosted.look_away()
    assert hosted.view().hand == ()
    hosted.hand_over()
    assert hosted.view().seat == 1


def test_an_illegal_move_changes_nothing(start):
    hosted = start("human", "novice")
    before = hosted.view(), hosted.path.read_bytes()
    with pytest.raises(InputError, match="not legal"):
        hosted.play(371)
    assert (hosted.view(), hosted.path.read_bytes()) == before


def test_a_policy_shows_its_odds_only_where_no_person_plays(start):
    assert start("random", "human").play_policy().top == ()
    watched = start("random", "random")
    while watched.moves < 20:
        legal = watched.watch(watched.to_act).legal
        move = watched.play_policy()
        assert move.action in [ranked.action for ranked in move.top]
        assert min(3, len(legal)) <= len(move.top) <= 4
        assert all(ranked.probability == pytest.approx(1 / len(legal)) for ranked in move.top)


def test_a_policy_trained_without_memory_gets_that_observation(start, monkeypatch):
    with_memory = advance(start("human", "novice"), 40)
    monkeypatch.setattr(Novice, "memory", False)  # now it refuses the longer observation
    without = advance(start("human", "novice"), 40)
    assert load_record(without.path) == load_record(with_memory.path)
