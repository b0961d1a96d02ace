"""Ratings, the round robin, and `tapisserie evaluate`."""

import io
import json
import math
import re
import sys
from dataclasses import asdict
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from support.paths import SAMPLES
from tapisserie_cli.main import main
from tapisserie_env import InputError
from tapisserie_policies import load_policy
from tapisserie_policies import ratings as ratings_module
from tapisserie_policies.arena import Result, evaluate
from tapisserie_policies.ratings import Tournament, pairings, plot, rate, round_robin

QUICK = ["--episodes", "2", "--games", "12"]


def score(wins, games, truncated=0):
    return Result(games, wins, wins / games, 0.0, 1.0, truncated, 1.0, ())


@pytest.mark.parametrize("players", [2, 4, 6])
def test_ratings_recover_known_strengths(players):
    strength, games = {"weak": 0.1, "strong": 10.0, "fair": 1.0}, 10**6
    matches = {
        (a, b): score(round(games / (1 + (players - 1) * strength[b] / strength[a])), games)
        for a, b in pairings(list(strength), players)
    }
    ratings = rate(matches, players)
    assert [rating.name for rating in ratings] == ["strong", "fair", "weak"]
    assert [rating.elo for rating in ratings] == pytest.approx([400, 0, -400], abs=0.5)


def test_the_interval_has_the_width_that_theory_gives():
    best, _ = rate({("a", "b"): score(500, 1000)}, 2)
    error = 400 / math.log(10) / math.sqrt(1000)  # of half the logit of a fair coin
    assert best.high - best.low == pytest.approx(2 * 1.96 * error, rel=0.2)


def test_perfect_scores_give_finite_ratings_in_order():
    ratings = rate(dict.fromkeys(pairings("abcd", 2), score(4000, 4000)), 2)
    assert [rating.name for rating in ratings] == list("abcd")
    assert all(-5000 < rating.low <= rating.elo <= rating.high < 5000 for rating in ratings)


def test_truncated_games_favour_nobody():
    ratings = rate({("a", "b"): score(10, 100, truncated=80)}, 2)
    assert [rating.elo for rating in ratings] == pytest.approx([0, 0])


@pytest.mark.parametrize("wins", [0, 30])
@pytest.mark.parametrize("stalled", [15, 70])
def test_a_policy_that_stalls_is_rated_as_if_it_had_lost_those_games(wins, stalled):
    def field(truncated):
        matches = {("s", other): score(wins, 100, truncated) for other in "ab"}
        return {each.name: each.elo for each in rate(matches | {("a", "b"): score(80, 100)}, 2)}

    assert field(stalled) == pytest.approx(field(0))


def test_to_stall_does_not_lift_a_policy_that_never_wins_even_in_a_field_of_two():
    honest, stalling = (rate({("a", "s"): score(100 - n, 100, n)}, 2)[1].elo for n in (0, 95))
    assert stalling == pytest.approx(honest)


def test_no_evidence_gives_no_rating(capsys, tmp_path):
    stalled = score(0, 9, truncated=9)
    matches = {("a", "b"): stalled, ("a", "c"): stalled, ("b", "c"): score(6, 9)}
    assert rate(matches, 2)[-1].name == "a"  # it alone stalls
    matches = {("a", "b"): stalled, ("c", "d"): score(6, 9)}
    assert Tournament(2, rate(matches, 2), matches).unrated == ("a", "b")
    words = ["expert", "novice", "random", "--games", 2, "--max-turns", 1]
    status, out, _ = run(capsys, *words, "--plot", tmp_path / "ratings.png")
    assert (status, out.count("no rating")) == (0, 3)
    printed = json.loads(run(capsys, *words, "--json")[1])
    assert (printed["ratings"], printed["unrated"]) == ([], words[:3])


@pytest.mark.parametrize(
    ("players", "elos", "games"),
    [(2, [-150, 0, 150], 20), pytest.param(4, [-400, -100, 500], 100, marks=pytest.mark.slow)],
)
def test_intervals_cover_known_strengths_95_times_in_100(players, elos, games, monkeypatch):
    monkeypatch.setattr(ratings_module, "RESAMPLES", 79)
    rng, truth, covered = np.random.default_rng(0), dict(zip("abc", elos, strict=True)), []
    for _ in range(100):
        matches = {}
        for a, b in pairings("abc", players):
            chance = 1 / (1 + (players - 1) * 10 ** ((truth[b] - truth[a]) / 400))
            matches[a, b] = score(rng.binomial(games, chance), games)
        covered += [each.low <= truth[each.name] <= each.high for each in rate(matches, players)]
    assert 0.91 <= np.mean(covered) <= 0.99


def test_copies_of_one_policy_are_rated_alike_whatever_their_order(monkeypatch):
    monkeypatch.setattr(ratings_module, "RESAMPLES", 79)
    field, covered, best = dict.fromkeys("abcdef", load_policy("expert")), [], set()
    for seed in range(0, 20_000, 1000):
        found = round_robin(field, players=2, episodes=1, games=16, max_turns=30, seed=seed).ratings
        covered += [rating.low <= 0 <= rating.high for rating in found]
        best.add(found[0].name)
    assert np.mean(covered) >= 0.9
    assert len(best) >= 5


@pytest.mark.parametrize(("players", "matches"), [(2, 3), (3, 6)])
def test_a_round_robin_is_made_of_the_arenas_matches(players, matches):
    keywords = {"players": players, "episodes": 3, "games": 40, "seed": 3}
    tournament = round_robin(["novice", "random", "expert"], **keywords)
    assert len(tournament.matches) == matches
    second = evaluate("novice", "expert", **keywords | {"seed": 3 + 40})
    assert tournament.matches["novice", "expert"] == second
    assert [rating.name for rating in tournament.ratings] == ["expert", "novice", "random"]
    assert tournament.win_rate("expert", "random") > 0.9


@pytest.mark.parametrize("policies", [["expert"], "expert", ["expert", "novice", "expert"]])
def test_a_round_robin_needs_different_policies(policies):
    with pytest.raises(InputError, match="round robin"):
        round_robin(policies)


def test_names_stay_text_in_the_plot():
    field = {r"$\broken{$": "expert", "--><script>x</script>\x1b[2J": "random"}
    picture = plot(round_robin(field, players=2, episodes=1, games=2), "svg")
    assert not [node for node in ElementTree.fromstring(picture).iter() if "script" in node.tag]


def run(capsys, *words):
    status = main(["evaluate", *map(str, words)])
    return status, *capsys.readouterr()


def test_the_command_prints_the_arenas_result(capsys):
    expected = evaluate("expert", "novice", players=3, episodes=2, games=12, seed=4)
    words = ["expert", "novice", "--players", 3, "--seed", 4, *QUICK]
    status, out, errors = run(capsys, *words, "--json")
    assert (status, errors) == (0, "")
    assert json.loads(out).items() >= json.loads(json.dumps(asdict(expected))).items()
    assert f"won {expected.wins} of 12 games against 2 x novice" in run(capsys, *words)[1]


def shape(value):
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    return [shape(value[0])] if isinstance(value, list) else type(value)


@pytest.mark.parametrize(("sample", "more"), [("match", []), ("round_robin", ["random"])])
def test_the_json_keeps_the_shape_of_its_sample(capsys, sample, more):
    printed = json.loads(run(capsys, "expert", "novice", *more, *QUICK, "--json")[1])
    assert printed.pop("versions") == {}
    for match in printed.get("matches", [printed]):
        assert (match.pop("replaced"), match.pop("opponents_replaced")) == (0, 0)
    added = {"game", "without_luck", "names", "cross_play"}
    for part in (printed, *printed.get("matches", ())):
        for key in added & part.keys():
            del part[key]
    assert shape(printed) == shape(json.loads((SAMPLES / f"{sample}_v1.json").read_text()))


def test_the_command_ranks_and_draws_a_round_robin(capsys, tmp_path):
    status, out, _ = run(capsys, "random", "expert", *QUICK, "--plot", tmp_path / "ratings.PNG")
    assert status == 0
    assert re.findall(r"^(\d)\. (\w+)", out, re.MULTILINE) == [("1", "expert"), ("2", "random")]
    with Image.open(tmp_path / "ratings.PNG") as picture:
        assert len(picture.getcolors(10**6)) > 50


def test_a_terminal_gets_a_progress_bar_apart_from_the_result(capsys, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    assert json.loads(run(capsys, "expert", "novice", *QUICK, "--json")[1])["games"] == 12
    assert "12/12" in screen.getvalue()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["expert"], "two policies"),
        (["expert", "novice", "expert"], "expert is in the round robin twice"),
        (["expert", "missing\x1b[2J.onnx"], "cannot read it"),
        (["expert", "novice", "--games", "0"], "games must be"),
        (["expert", "novice", "--players", "7"], "players must be"),
        (["expert", "novice", "--plot", "notes.txt"], ".png"),
        (["expert", "novice", "--plot", "missing/a.png"], "folder does not exist"),
        (["expert", "novice", "--ray", "nonsense"], "HOST:PORT"),
    ],
)
def test_a_wrong_command_gets_one_line(capsys, words, message):
    status, out, errors = run(capsys, *words)
    assert (status, out) == (2, "")
    assert message in errors
    assert errors.count("\n") == 1
    assert "\x1b" not in errors
