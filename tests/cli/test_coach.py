"""Hints, taking back, and the review."""

from dataclasses import replace

import pytest

from support.hosted_games import hosted_game, is_over, may, play_until, square_for, wanderer
from support.played_games import random_play
from tapisserie_cli.hosting.coach import JUDGE, Coach
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.review import Review
from tapisserie_cli.web.lobby import game_id
from tapisserie_env import InputError
from tapisserie_env.deck import LANGUAGES
from tapisserie_env.kernel.outcomes import Outcome
from tapisserie_env.layout import PHASES
from tapisserie_env.options import make_options
from tapisserie_env.records import RecordedGame, load_record, replay, save_record
from tapisserie_env.text.reasons import reason_text
from tapisserie_policies import load_policy


@pytest.fixture(scope="module")
def blunder(tmp_path_factory):
    """A game played as the champion advises, but for one walk past the win. And that move."""
    folder = tmp_path_factory.mktemp("blunder")
    hosted = hosted_game(folder, "human:Ada", "hard", episodes=4, episodes_to_win=1)
    hosted.hint_policy = JUDGE
    play_until(hosted, may(Outcome.LAY))
    move, lay, worst = hosted.moves + 1, square_for(hosted, Outcome.LAY), hosted.hint()[-1].action
    hosted.play(worst)
    return play_until(hosted, is_over), move, worst, lay


def test_a_hint_has_the_champions_chance_for_every_legal_move(tmp_path):
    hosted = hosted_game(tmp_path, "human", "easy", until=lambda hosted: hosted.moves > 30)
    *_, env = replay(hosted.record())
    chances = load_policy("champion", players=2).move_chances(env.last()[0])
    hint = hosted.hint()  # ranked by `expert`, which knows no chances
    assert {each.action: each.chance for each in hint} == {
        a: chances[a] for a in hosted.view().legal
    }
    assert hint[0].action == load_policy("expert", players=2, temperature=0).act(env.last()[0])


def test_a_hint_is_the_same_for_two_deals_that_its_seat_cannot_tell_apart():
    """Each player has one card, so two seeds soon agree on the first seat's card and roll."""
    options, known = make_options(players=2, episodes=2, hand_size=1), {}
    for seed in range(40):
        game = RecordedGame(options, seed)
        view, others = game.view(0), game.view(1).hand
        advice = Coach(JUDGE, game.record(), (0,)).advise([])
        first_advice, first_others = known.setdefault((view.hand, view.die), (advice, others))
        assert advice == first_advice
        if others != first_others:
            return
    pytest.fail("no two deals looked alike")


def test_every_legal_move_has_a_short_reason_in_each_language():
    left = dict.fromkeys(set(PHASES) - {"over"}, 2)
    for game in random_play(2500, players=3):
        if left.get(game.phase):
            left[game.phase] -= 1
            view = game.view(game.to_act)
            for action in view.legal:
                english, french = (reason_text(view, action, "ABC", each) for each in LANGUAGES)
                assert english != french
                assert max(len(english), len(french)) < 100
    assert not any(left.values())


def test_a_take_back_returns_to_the_last_choice_and_marks_the_save(tmp_path):
    hosted = hosted_game(tmp_path, "human", "random", until=may(Outcome.MISS_TURN))
    before, view, hint = hosted.record(), hosted.view(), hosted.hint()
    continuations = []
    for count in (1, 2):
        hosted.play(square_for(hosted, Outcome.MISS_TURN))
        continuations.append(
            play_until(hosted, lambda hosted: len(hosted.view().legal) > 1).record().actions
        )
        hosted.take_back()
        assert (hosted.view(), hosted.hint()) == (view, hint)
        assert load_record(hosted.path) == replace(before, take_backs=count)
    assert continuations[0] == continuations[1]  # it rerolls no die
    assert HostedGame.resume(hosted.path).take_backs == 2


@pytest.mark.parametrize(
    ("players", "moves", "cause"), [(["easy"], 0, "no move"), (["human"], 4, "plays alone")]
)
def test_a_take_back_is_refused_at_the_start_and_against_people(players, moves, cause, tmp_path):
    hosted = hosted_game(tmp_path, "human", *players, until=lambda hosted: hosted.moves == moves)
    with pytest.raises(InputError, match=cause):
        hosted.take_back()


def test_a_planted_blunder_is_the_reviews_first_finding(blunder):
    hosted, move, worst, lay = blunder
    review = Review(hosted.record(), 0)
    review.advance(review.positions)
    first = review.mistakes[0]
    assert (first.move, first.played.action, first.better.action) == (move, worst, lay)
    assert (move - 1, 1.0) in review.chances
    assert review.chances[-1] == (hosted.moves, hosted.view().winner == 0)


def test_the_command_draws_the_graph_and_the_better_move(blunder, terminal):
    hosted, move, *_ = blunder
    assert terminal.run("review", hosted.path) == 0
    assert "Chance of winning: Ada" in terminal.output
    assert "█" in terminal.output
    assert f"Move {move} cost" in terminal.output
    assert "Better · 100% · " in terminal.output
    assert ">1<" in terminal.output
    assert max(map(len, terminal.output.splitlines())) < 80


def test_the_page_gets_a_review_in_steps_and_only_after_the_end(site, tmp_path):
    hosted = hosted_game(tmp_path, "human", "easy", until=lambda hosted: hosted.moves > 200)
    early = site.try_to("review", {"id": game_id(hosted.path), "moves": hosted.moves}, seat=1)
    assert "until the game is over" in early.json()["error"]
    play_until(hosted, is_over, wanderer())
    state = {"id": game_id(hosted.path), "moves": hosted.moves}
    assert site.try_to("review", state, seat=2).status_code == 400
    steps = [site.do("review", state, seat=0)]
    while "mistakes" not in steps[-1]:
        steps.append(site.do("review", state, seat=0))
    assert 0 < steps[0]["judged"] < steps[-1]["judged"] == hosted.moves + 1
    costs = [each["better"]["chance"] - each["played"]["chance"] for each in steps[-1]["mistakes"]]
    assert costs == sorted(costs, reverse=True) != []


def test_an_edited_record_or_a_wrong_seat_is_refused(blunder, terminal, tmp_path):
    record = blunder[0].record()
    save_record(replace(record, actions=(*record.actions[:3], 371)), tmp_path / "game.json")
    assert terminal.run("review", tmp_path / "game.json") == 2
    assert "stops agreeing at move 4" in terminal.errors
    assert terminal.run("review", blunder[0].path, "--seat", 2) == 2
    assert "seats 0 to 1" in terminal.errors
