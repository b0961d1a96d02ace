"""Win rates less the luck of the dice."""

import csv
import json

import numpy as np
import pytest

from support.games_in_play import positions
from tapisserie_cli.main import main
from tapisserie_env import InputError, fields
from tapisserie_env.envs.policy_adapter import PolicyAdapter
from tapisserie_env.kernel.state import Phase
from tapisserie_env.policy_names import CHAMPION
from tapisserie_policies import Policy, Prediction, load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_policies.comparison import compare
from tapisserie_policies.evaluation.luck import Luck, without_luck
from tapisserie_policies.protocols import PROTOCOLS, Cell, score, standing

SHORT = {"players": 2, "episodes": 1, "max_turns": 20}


class Superstitious(Policy):
    """A poor judge, which makes something of every number that it is shown."""

    _plays_any_board = True

    def __init__(self, memory=True, state=0):
        super().__init__()
        self.memory, self.first = memory, np.zeros(state, np.float32)

    def initial_state(self):
        return self.first

    def predict(self, observations, masks, state):
        shown = np.hstack([observations, masks, state])
        return Prediction(0.0 * masks, state + 1, np.cos(shown @ np.arange(shown.shape[1])) ** 2)


class Counting(Superstitious):
    """It likes high faces, and the more the longer its seat has played."""

    def predict(self, observations, masks, state):
        chances = fields(observations)["die"] * state[:, 0] / 1000
        return Prediction(0.0 * masks, state + 1, chances)


@pytest.mark.parametrize(
    "judge", ["champion", Superstitious(), Superstitious(memory=False)], ids=repr
)
@pytest.mark.parametrize("game", [{"players": 2}, {"players": 4, "mazes": (0, 3)}], ids=str)
def test_each_rolls_luck_sums_to_zero_over_the_six_faces(judge, game):
    real = positions(steps=200, every=40, games=3, **game)
    games = real.holding(real.data[real.records["phase"] == Phase.MOVE].repeat(6, axis=0))
    games.set_dice(1 + games.rows % 6)
    luck = Luck(PolicyAdapter(judge, games.options), games)
    luck.note(games.rows)
    by_face = luck.by_seat.reshape(-1, 6, game["players"])
    assert by_face.std() > 1e-3
    assert by_face.sum(axis=1) == pytest.approx(0, abs=1e-5)
    assert by_face.sum(axis=2) == pytest.approx(0, abs=1e-12)


def test_another_face_is_shown_just_as_a_real_roll_of_it_would_be():
    real = positions(steps=1, games=60, hand_size=0, mazes=(7, 7))
    faces, others = real.records["die"], real.copy()
    others.data[:] = real.data[0]
    others.set_dice(faces)
    seen = (games.observe(games.rows, 0 * games.rows, memory=False) for games in (real, others))
    assert len(set(faces)) == 6
    np.testing.assert_equal(*seen)


def test_a_judge_with_a_state_follows_the_game():
    games = positions(steps=1, games=1)
    games.set_dice(np.array([6]))
    luck = Luck(PolicyAdapter(Counting(state=1), games.options), games)
    for _ in range(3):
        luck.note(games.rows)
    assert luck.by_seat[0, 0] == pytest.approx((0 + 1 + 2) * 2.5 / 1000)
    judged = evaluate("expert", "novice", games=4, judge=Counting(state=1), **SHORT)
    assert judged.without_luck.win_rate != judged.win_rate


def test_a_judge_changes_no_game_and_its_luck_is_each_games():
    plain, games = evaluate("expert", "novice", games=30, **SHORT), []
    keywords = {"games": 30, "judge": Superstitious(), **SHORT}
    judged = evaluate("expert", "novice", on_game=games.append, **keywords)
    assert vars(judged) | {"without_luck": None} == vars(plain)
    assert evaluate("expert", "novice", batch_size=7, threads=2, **keywords) == judged
    expected = plain.win_rate - np.mean([game.luck for game in games])
    assert judged.without_luck.win_rate == pytest.approx(expected)


def test_every_roll_is_judged_when_one_call_of_a_policy_plays_several():
    class MoveByMove:
        act_batch = load_policy("champion").act_batch

    def luck_of(policy):
        games = []
        evaluate(policy, "expert", games=6, judge=Superstitious(), on_game=games.append, **SHORT)
        return {game.seed: game.luck for game in games}

    assert luck_of("champion") == pytest.approx(luck_of(MoveByMove()))


def test_the_champion_takes_most_of_the_variance_out_of_a_short_race():
    race = SHORT | {"episodes": 2, "episodes_to_win": 1, "max_turns": 60}
    result = evaluate("champion-2", "champion-2", games=40, judge="champion", **race)
    assert result.without_luck.judge == CHAMPION
    assert result.without_luck.margin < 0.75 * (result.high - result.low) / 2


def test_the_interval_is_students():
    found = without_luck(np.array([0.0, 0.5, 1.0]), "mine")
    assert (found.win_rate, found.margin) == pytest.approx((0.5, 4.3027 * 0.5 / 3**0.5), abs=1e-4)


def test_comparisons_runs_and_protocols_are_judged_too(monkeypatch):
    keywords = {"games": 12, "judge": Superstitious(), **SHORT}
    found = compare(["expert", "novice"], "random", **keywords)
    rates = [run.without_luck.win_rate for run in (*found.first.runs, found.second)]
    assert found.first.without_luck.win_rate == pytest.approx(np.mean(rates[:2]))
    assert found.without_luck.difference == pytest.approx(np.mean(rates[:2]) - rates[2])
    assert compare("expert", "expert", **keywords).without_luck.high == 0

    monkeypatch.setitem(PROTOCOLS, "tiny", (Cell("novice", 2, 6, 0, 1, episodes=1),))
    results = score("expert", "tiny", judge=Superstitious())
    (only,), judged = results.values(), standing(results, without_luck=True)
    assert (judged.low, judged.high) == pytest.approx(
        (2 * only.without_luck.low, 2 * only.without_luck.high)
    )
    with pytest.raises(InputError, match="had no judge"):
        standing(score("expert", "tiny"), without_luck=True)


@pytest.mark.parametrize("judge", ["expert", load_policy("novice")], ids=str)
def test_a_judge_without_chances_is_refused_before_any_game(judge):
    with pytest.raises(InputError, match="does not estimate its chance"):
        evaluate("expert", "novice", games=10**8, judge=judge)


def test_the_commands_print_it_and_write_its_column(tmp_path, capsys, monkeypatch):
    flags = ["--players", "2", "--episodes", "1", "--games", "4", "--judge", "champion-2"]
    rows = tmp_path / "games.csv"
    assert main(["evaluate", "expert", "novice", *flags, "--json", "--results", str(rows)]) == 0
    printed = json.loads(capsys.readouterr().out)["without_luck"]
    earned = [
        int(row["won"]) - float(row["luck"])
        for row in csv.DictReader(rows.read_text().splitlines())
    ]
    assert (printed["win_rate"], printed["judge"]) == (pytest.approx(np.mean(earned)), "champion-2")
    monkeypatch.setitem(PROTOCOLS, "tiny", (Cell("novice", 2, 2, 0, 1, episodes=1),))
    for words, expected in (
        (["evaluate", "expert", "novice", *flags], f"without luck {printed['win_rate']:6.1%}"),
        (["compare", "expert", "novice", *flags], "Without luck, as champion-2 judges it"),
        (["score", "expert", "--protocol", "tiny", *flags[-2:]], "Without luck. Mean:"),
    ):
        assert main(words) == 0
        assert expected in capsys.readouterr().out
