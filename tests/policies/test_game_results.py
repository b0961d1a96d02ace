"""What the arena tells of each game, from Python and from the command; mixed tables."""

import csv
import errno
import json
from collections import Counter

import pytest

from tapisserie_cli import game_files
from tapisserie_cli.main import main
from tapisserie_env import InputError
from tapisserie_env.records import load_record, replay
from tapisserie_policies import load_policy
from tapisserie_policies.arena import GameResult, evaluate
from tapisserie_policies.evaluation.game_results import SeatResult
from tapisserie_policies.mixed_tables import mixed_table

SHORT = {"players": 3, "episodes": 5, "hand_size": 4, "max_turns": 120}
FLAGS = ["--episodes", "5", "--hand-size", "4", "--max-turns", "120", "--games", "6"]


def games_of(policy="expert", opponent=("novice", "random"), **keywords):
    games = []
    result = evaluate(policy, opponent, on_game=games.append, **SHORT | {"games": 6} | keywords)
    return result, games


def rows_in(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_each_game_replays_and_its_counts_are_those_of_its_history():
    result, games = games_of(games=12, seed=40)
    assert [(game.seed, game.seat) for game in games] == [(40 + n, n % 3) for n in range(12)]
    assert result.wins == sum(game.row()["won"] for game in games)
    assert 0 < result.truncated == sum(game.winner is None for game in games) < 12
    for game in games:
        *_, env = replay(game.record())
        assert (env.view(None).winner, env.view(None).turn) == (game.winner, game.turns)
        for seat, counts in enumerate(game.seats):
            did = Counter(event.kind for event in env.history(None) if event.seat == seat)
            kinds = "hit", "draw", "lay", "dog", "send", "crow"
            assert counts[1:] == (did["hit"] + did["miss"], *(did[kind] for kind in kinds))
    assert all(map(any, zip(*(seat for game in games for seat in game.seats), strict=True)))


def test_neither_watching_nor_batching_changes_a_game():
    result, games = games_of()
    assert result == evaluate("expert", ["novice", "random"], games=6, **SHORT)
    assert games == games_of(batch_size=4)[1] == games_of(batch_size=1, map_tasks=map)[1]
    assert games_of(opponent="novice") == games_of(opponent=["novice", "novice"])


class Witness:
    def __init__(self, name):
        self.name, self.policy, self.actions = name, load_policy("novice"), []

    def act(self, observation):
        self.actions.append(self.policy.act(observation))
        return self.actions[-1]


def test_a_mixed_table_seats_the_policies_in_order_of_play():
    a, b, c = map(Witness, "abc")
    games = games_of(a, [b, c], games=3, batch_size=1)[1]
    assert ["".join(seat.policy for seat in game.seats) for game in games] == ["abc", "cab", "bca"]
    moves = {"a": [], "b": [], "c": []}
    for game in games:
        for env, action in zip(replay(game.record()), game.actions, strict=False):
            moves[game.seats[env.view(None).to_act].policy].append(action)
    assert moves == {"a": a.actions, "b": b.actions, "c": c.actions}


@pytest.mark.parametrize("count", [0, 3])
def test_a_list_of_opponents_must_fill_the_table(count):
    with pytest.raises(InputError, match=f"each of the 2 other seats, not {count}"):
        games_of(opponent=["random"] * count)


def test_the_command_writes_the_same_rows_and_records(tmp_path, capsys):
    table = ["evaluate", "expert", "novice", "random", "--mixed", *FLAGS, "--json"]
    files = ["--results", str(tmp_path / "games.csv"), "--records", str(tmp_path / "records")]
    assert main([*table, *files]) == 0
    games = []
    result = mixed_table(table[1:4], games=6, **SHORT, on_game=games.append).results["expert"]
    printed = json.loads(capsys.readouterr().out)
    assert (printed["opponent"], printed["wins"]) == (["novice", "random"], result.wins)
    assert rows_in(tmp_path / "games.csv") == [
        {key: "" if value is None else str(value) for key, value in row.items()}
        for row in ({"game": number} | game.row() for number, game in enumerate(games))
    ]
    assert load_record(tmp_path / "records" / "game-4.json") == games[4].record()
    assert main([*table, *files]) == 2
    assert "holds records already" in capsys.readouterr().err


def test_a_round_robin_numbers_the_games_of_all_its_matches(tmp_path):
    names, path = ["random", "novice", "expert"], tmp_path / "games.csv"
    assert main(["evaluate", *names, "--players", "2", *FLAGS, "--results", str(path)]) == 0
    assert [(row["game"], row["seed"]) for row in rows_in(path)] == [
        (str(number), str(number)) for number in range(18)
    ]


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", ' =HYPERLINK("a,b")'])
def test_a_name_stays_text_in_a_spreadsheet(tmp_path, name):
    files = game_files.GameFiles(str(tmp_path / "games.csv"), None)
    files.add(GameResult(0, 0, None, 1, (SeatResult(name, *[0] * 7),), (), None))
    files.finish()
    assert rows_in(tmp_path / "games.csv")[0]["policy_0"] == f"'{name}"


def test_a_full_disk_does_not_cost_the_result(tmp_path, monkeypatch, capsys):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(game_files, "write_atomically", refuse)
    assert main(["evaluate", "expert", "novice", *FLAGS, "--results", str(tmp_path / "a.csv")]) == 2
    assert "expert won" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--mixed", "--players", "4"], "a policy for each of the 4 players"),
        (["--mixed", "--round-robin"], "--mixed plays one table"),
        (["--results", "games.txt"], "ends in .csv"),
        (["--results", "missing/games.csv"], "its folder does not exist"),
    ],
)
def test_the_command_refuses_before_it_plays(flags, message, capsys):
    assert main(["evaluate", "expert", "novice", "--games", "100000000", *flags]) == 2
    assert message in capsys.readouterr().err
