"""Hints, taking back, and the review."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest

from support.hosted_games import (
    at_a_futile_exchange,
    hosted_game,
    is_over,
    may,
    play_until,
    square_for,
    wanderer,
)
from support.played_games import random_play
from tapisserie_cli.hosting.coach import JUDGE, Advice, Coach
from tapisserie_cli.hosting.explanations import (
    ABOUT_EQUAL,
    explanations,
    in_teaching_order,
    worth_showing,
)
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.numbering import moves_played
from tapisserie_cli.hosting.review import Review
from tapisserie_cli.terminal.menu import make_menu
from tapisserie_cli.web.lobby import game_id
from tapisserie_env import InputError
from tapisserie_env.deck import LANGUAGES
from tapisserie_env.kernel.outcomes import Outcome
from tapisserie_env.layout import PHASES
from tapisserie_env.options import make_options
from tapisserie_env.records import RecordedGame, load_record, replay, save_record
from tapisserie_env.text.advice import outcome
from tapisserie_env.text.reasons import is_sure_miss, reason_text, wins
from tapisserie_env.text.words import goal_text, square_name
from tapisserie_policies import load_policy
from tapisserie_policies.arena import evaluate

BEASTS = (Outcome.JUMP, Outcome.FREE_PLACE, Outcome.SEND)


@pytest.fixture(scope="module")
def blunder(tmp_path_factory):
    """A game played as the champion advises, but for one walk past the win. And that move."""
    for seed in range(1, 10):  # until Ada is the first who can win
        folder, game = tmp_path_factory.mktemp("blunder"), {"episodes": 4, "episodes_to_win": 1}
        hosted = hosted_game(folder, "human:Ada", "hard", seed=seed, **game)
        hosted.hint_policy = JUDGE
        if not play_until(hosted, lambda hosted: hosted.over or may(Outcome.LAY)(hosted)).over:
            break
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


def advice_for(view, chances):
    """As if the coach ranked these moves first, in this order."""
    others = dict.fromkeys((action for action in view.legal if action not in chances), 0.1)
    ranked = [Advice(action, 0.0, chance) for action, chance in (chances | others).items()]
    return in_teaching_order(ranked, view)


def view_where(is_wanted, folder, **options):
    def is_reached(hosted):
        return not hosted.over and is_wanted(hosted, hosted.view())

    hosted = hosted_game(folder, "human", "random", until=is_reached, **options)
    return hosted, hosted.view()


@pytest.mark.parametrize("language", LANGUAGES)
def test_advice_that_is_not_the_obvious_move_is_compared_with_it(language, tmp_path):
    hosted, view = view_where(lambda game, _: may(Outcome.LAY)(game), tmp_path)
    lay = square_for(hosted, Outcome.LAY)
    zoom, other = square_name(lay, view.options, language), min(set(view.legal) - {lay})
    better, equal = {"en": ("Better", "About as"), "fr": ("Mieux", "À peu près")}[language]
    for chance, comparison in ((0.7, better), (0.61, equal)):
        advice = advice_for(view, dict.fromkeys([other, *view.legal], chance) | {lay: 0.6})
        told = explanations(worth_showing(advice, view), view, "AB", language)[0]
        assert comparison in told
        assert told.count(zoom) == 1  # and not also as a square to come near
        assert lay in [each.action for each in worth_showing(advice, view)]
    assert advice_for(view, {other: 0.6, lay: 0.6})[0].action == lay


def test_an_ask_that_the_notebook_rules_out_is_not_advised_or_says_why(tmp_path):
    def misses(view):
        return {is_sure_miss(view, action) for action in view.legal}

    _, view = view_where(lambda _, view: len(misses(view)) == 2, tmp_path)
    ruled_out = tuple(action for action in view.legal if is_sure_miss(view, action))
    advice = advice_for(view, dict.fromkeys(ruled_out, 0.9))
    assert not {each.action for each in worth_showing(advice, view)} & set(ruled_out)
    hopeless = replace(view, legal=ruled_out)
    assert "no ask can succeed" in reason_text(hopeless, ruled_out[0], "AB", "en")


@pytest.mark.parametrize(
    ("language", "told"), [("en", "no ask can succeed"), ("fr", "peut réussir")]
)
def test_an_exchange_that_the_notebook_rules_out_says_so_everywhere(language, told, tmp_path):
    hosted = at_a_futile_exchange(tmp_path)
    view, exchange = hosted.view(), square_for(hosted, Outcome.ASK)
    (item,) = (each for each in make_menu(view, "AB", language).items if each.square == exchange)
    assert (told in item.text, item.tone) == (True, "none")
    assert told in reason_text(view, exchange, "AB", language)
    hosted.play(exchange)
    assert all(is_sure_miss(hosted.view(), action) for action in hosted.view().legal)
    assert told in goal_text(hosted.view(), language)


def hints_followed(folder, seed):
    """Each hint of a game in which the person takes any lion or dog, and else the top hint."""
    hosted = hosted_game(folder, "human", "medium", seed=seed, episodes=6)
    hosted.hint_policy = JUDGE
    while not play_until(hosted, lambda _: True).over:
        view, advice = hosted.view(), hosted.hint()
        beasts = (square_for(hosted, each) for each in BEASTS if view.phase == "move")
        action = next((each for each in beasts if each is not None), advice[0].action)
        yield view, worth_showing(advice, view), action
        hosted.play(action)


def assert_rows_are_told_apart(view, rows, texts):
    for (above, row), (text_above, text) in zip(pairwise(rows), pairwise(texts), strict=True):
        is_close = abs(above.chance - row.chance) < ABOUT_EQUAL
        assert is_close or "About equal" not in text
        effects = {re.split(r"; then|\. ", each)[0] for each in (text, text_above)}
        if counts := re.search(r"(\d) rolls? in 6 .*, against (\d) above", text):
            assert (counts[1] > counts[2]) == (view.phase == "send_where"), text
        elif len(effects) == 1 or view.phase == "send_where":
            assert text.endswith("the one above"), texts


@pytest.mark.parametrize("games", [2, pytest.param(20, marks=pytest.mark.slow)])
def test_no_reason_is_contradicted_by_the_next_hint_and_each_row_is_told_apart(games, tmp_path):
    phases = Counter()
    for seed in range(games):
        for (view, rows, action), (after, next_rows, _) in pairwise(hints_followed(tmp_path, seed)):
            assert_rows_are_told_apart(view, rows, explanations(rows, view, "AB", "en"))
            reason, advised = reason_text(view, action, "AB", "en"), next_rows[0].action
            squares = (s for s, episode in enumerate(view.options.board.episodes) if episode >= 0)
            assert {s for s in squares if square_name(s, view.options) in reason} <= {advised}
            assert ("wins the game" in reason) == (after.phase == "lion" and wins(after, advised))
            phases[after.phase] += 1
    assert min(phases[each] for each in ("lion", "dog", "send_where")) > 0


def test_the_rolls_that_a_reason_counts_are_those_of_the_table_after_the_move():
    aims = {"an episode to lay": Outcome.LAY, "a place card": Outcome.TAKE_PLACE}
    view, checked = None, 0
    for game in random_play(1500, players=2, episodes=3):
        if view and view.phase == "move" and outcome(view, game.actions[-1]) is not Outcome.DRAW:
            square, after = game.actions[-1], game.view(view.seat)
            told = re.search(r"(\d) rolls? in 6 \w+ (.*)", reason_text(view, square, "AB", "en"))
            if told and told[2] in aims:
                walks = (view.options.board.walk_ends(square, die) for die in range(1, 7))
                hits = [aims[told[2]] in (after.outcomes[end] for end in ends) for ends in walks]
                assert int(told[1]) == sum(hits)
                checked += 1
        view = None if game.over else game.view(game.to_act)
    assert checked > 10


@pytest.mark.parametrize("way", [Outcome.LAY, Outcome.JUMP])
def test_a_move_that_wins_comes_first_and_says_so(way, tmp_path):
    hosted, view = view_where(lambda game, _: may(Outcome.LAY)(game), tmp_path, episodes_to_win=1)
    wolf, winning = view.outcomes.index(Outcome.MISS_TURN), view.outcomes.index(way)
    view = replace(view, legal=(wolf, winning))
    advice = advice_for(view, {wolf: 0.9, winning: 0.8})
    assert advice[0].action == winning
    assert explanations(advice, view, hosted.names, "en")[0].startswith("this wins the game")


@pytest.mark.parametrize("crow_victim", ["opponent", "self"])
def test_the_log_counts_moves_as_the_review_does(crow_victim):
    for game in random_play(400, players=3, crow_victim=crow_victim):
        assert [*moves_played(game.env.history(None))][-1] == len(game.actions)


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


def test_a_review_says_how_the_dice_fell_as_the_arena_does_and_only_at_the_end():
    games = []
    evaluate("expert", "novice", players=2, episodes=1, games=1, judge=JUDGE, on_game=games.append)
    whole, points = games[0].record(), round(100 * games[0].luck)
    part = replace(whole, actions=whole.actions[:3], checks=whole.checks[:4], finished=False)
    lines = []
    for record in (whole, part):
        (review := Review(record, 1)).advance(review.positions)
        lines.append(review.luck_line(["Ada", "Bo"], "en"))
    assert points != 0
    assert lines[0].endswith(f"chance: Ada {points:+}, Bo {-points:+}")
    assert lines[1] == ""


def test_the_command_draws_the_graph_and_the_better_move(blunder, terminal):
    hosted, move, *_ = blunder
    assert terminal.run("review", hosted.path) == 0
    assert "Estimated chance of winning: Ada" in terminal.output
    assert "█" in terminal.output
    assert "What the dice gave or took" in terminal.output
    assert f"Move {move} cut the chance from 100% to " in terminal.output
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
    assert steps[-1]["phrases"]["luck"].startswith("What the dice gave or took")


def test_an_edited_record_or_a_wrong_seat_is_refused(blunder, terminal, tmp_path):
    record = blunder[0].record()
    save_record(replace(record, actions=(*record.actions[:3], 371)), tmp_path / "game.json")
    assert terminal.run("review", tmp_path / "game.json") == 2
    assert "stops agreeing at move 4" in terminal.errors
    assert terminal.run("review", blunder[0].path, "--seat", 2) == 2
    assert "seats 0 to 1" in terminal.errors
