"""`compare`: the same games for both policies, and an honest interval for the difference."""

import json

import numpy as np
import pytest

from tapisserie_cli.main import main
from tapisserie_policies.arena import evaluate
from tapisserie_policies.comparison import compare, paired_interval

SHORT = {"players": 2, "episodes": 1, "games": 60, "seed": 7}
FLAGS = [word for key, value in SHORT.items() for word in (f"--{key}", str(value))]


def test_both_play_the_games_of_evaluate_and_are_paired_by_seed():
    games = []
    found = compare("expert", "novice", on_game=games.append, batch_size=16, **SHORT)
    assert found.first == evaluate("expert", "expert", **SHORT)
    assert found.second == evaluate("novice", "expert", **SHORT)
    one, other = ({g.seed for g in part if g.winner == g.seat} for part in (games[:60], games[60:]))
    assert (found.only_first, found.only_second) == (len(one - other), len(other - one))
    assert found.difference == pytest.approx(found.first.win_rate - found.second.win_rate)
    assert 0 < found.low < found.difference < found.high


def test_the_interval_of_a_worked_example():
    # With half a game in each cell: (30.5 - 10.5) / 100, and a variance of (41 - 4) / 100**2.
    assert paired_interval(30, 10, 98) == pytest.approx((0.2 - 0.11922, 0.2 + 0.11922), abs=1e-5)
    assert paired_interval(1, 0, 1)[1] == 1


@pytest.mark.parametrize("games", [20, 100, 2000])
@pytest.mark.parametrize("chances", [(0.25, 0.25), (0.02, 0.02), (0.3, 0.1), (0.1, 0.6)])
def test_the_interval_covers_the_true_difference(games, chances):
    draws = np.random.default_rng(0).multinomial(games, [*chances, 1 - sum(chances)], 4000)
    low, high = np.array([paired_interval(a, b, games) for a, b, _ in draws.tolist()]).T
    truth = chances[0] - chances[1]
    assert ((low <= truth) & (truth <= high)).mean() > 0.93


@pytest.mark.parametrize(
    ("names", "verdict"),
    [
        (["expert", "novice"], "expert is better"),
        (["novice", "expert"], "expert is better"),
        (["expert", "expert"], "do not tell them apart"),
    ],
)
def test_the_command_gives_a_verdict(names, verdict, capsys):
    assert main(["compare", *names, *FLAGS]) == 0
    assert verdict in capsys.readouterr().out


def test_the_command_prints_json(capsys):
    assert main(["compare", "novice", "random", "--opponent", "novice", "--json", *FLAGS]) == 0
    printed, found = (
        json.loads(capsys.readouterr().out),
        compare("novice", "random", "novice", **SHORT),
    )
    assert (printed["low"], printed["first"]["wins"]) == (found.low, found.first.wins)
    assert (printed["policies"], printed["opponents"]) == (["novice", "random"], ["novice"])
