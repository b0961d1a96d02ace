"""An agent named on the command line plays at both tables. One named only by a save never runs."""

import pytest

from support.web_tools import Site
from tapisserie_cli import agents
from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.phrases import RefusalError
from tapisserie_cli.web.offer import Offer
from tapisserie_env.records import load_record

AGENT = """
from pathlib import Path
from tapisserie_policies import TextAgent

LOG = Path(__file__).with_suffix(".log")
REPLY = Path(__file__).with_suffix(".txt")  # if it is there and empty, the service fails
LOG.write_text("")

def answer(prompt):
    with LOG.open("a", encoding="utf-8") as log:
        log.write(prompt + "\\0")
    if REPLY.exists() and not REPLY.read_text():
        raise OSError("401 wrong key")
    return REPLY.read_text() if REPLY.exists() else "Move: 2"

agent = TextAgent(answer)
"""
TIRING = """
class Tiring:
    def decide(self, view, history):
        if view.turn >= 12:
            raise {error}
        return view.legal[0]

agent = Tiring()
"""


@pytest.fixture
def named(tmp_path, monkeypatch):
    monkeypatch.setattr(agents, "_typed", {})
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bot.py").write_text(AGENT)
    return "bot.py:agent"


def prompts(folder):
    return (folder / "bot.log").read_text(encoding="utf-8").split("\0")[:-1]


def test_the_terminal_seats_it_and_resumes_only_if_it_is_named_again(named, terminal, tmp_path):
    game = "--players", 2, "--seed", 1, "--pause", 0
    assert terminal.play("--opponent", named, *game, answers=6 * ["1"]) == 0
    assert all("You are Player 2." in each for each in prompts(tmp_path))
    assert "Player 1 rolls" in prompts(tmp_path)[0]
    (save,) = terminal.saves
    assert load_record(save).seats[1].policy == str(tmp_path / named)

    agents._typed.clear()
    (tmp_path / "bot.log").unlink()
    assert terminal.play("--resume", save) == 2
    assert "--agent" in terminal.errors
    with pytest.raises(RefusalError):
        HostedGame.resume(save)
    assert not (tmp_path / "bot.log").exists()
    assert terminal.play("--resume", save, "--agent", named, "--pause", 0, answers=6 * ["1"]) == 0
    assert prompts(tmp_path)


def test_the_page_seats_it_and_a_watched_move_costs_one_call(named, tmp_path):
    agents.load_agents([named])
    site = Site(tmp_path / "saves", Offer(policies=[named]))
    state = site.start("extra-0", "easy")
    for _ in range(12):
        site.get(state)
        state = site.step(state)
    assert len(set(prompts(tmp_path))) == len(prompts(tmp_path)) > 2


def test_the_terminal_shows_a_failure_and_announces_a_move_at_random(named, terminal, tmp_path):
    (tmp_path / "bot.txt").touch()
    assert terminal.play("--seats", named, "human", "--seed", 1, "--pause", 0) == 2
    assert "401 wrong key" in terminal.errors
    assert f"play --agent {tmp_path / named} --resume" in terminal.output
    (save,) = terminal.saves
    assert not load_record(save).actions
    (tmp_path / "bot.txt").write_text("Who knows?")
    assert terminal.play("--resume", save, "--agent", named, "--pause", 0) == 0
    assert "played at random" in terminal.output
    assert terminal.play("--seats", named, "novice", "--max-turns", 2, "--pause", 0) == 0
    assert "played at random" in terminal.output


@pytest.mark.parametrize("other", ["human", "easy"])
def test_the_page_shows_a_failure_and_announces_a_move_at_random(named, other, tmp_path):
    agents.load_agents([named])
    (tmp_path / "bot.txt").touch()
    site = Site(tmp_path / "saves", Offer(policies=[named]))
    state = site.start("extra-0", other)
    assert "401 wrong key" in site.try_to("advance", state).json()["error"]
    assert site.get(state)["moves"] == 0
    (tmp_path / "bot.txt").write_text("Who knows?")
    state = site.step(state)
    assert state["replaced"] == ["Vital gave no readable answer: a move was played at random"]
    (tmp_path / "bot.txt").unlink()
    for _ in range(8):
        state = site.step(state)
    assert state["replaced"] == []


@pytest.mark.parametrize(("reply", "shown"), [("", "401 wrong key"), ("eh?", "there is no hint")])
def test_a_hint_is_never_a_random_move(named, reply, shown, terminal, tmp_path):
    (tmp_path / "bot.txt").write_text(reply)
    assert terminal.play("--opponent", "novice", "--hint", named, "--seed", 1, answers=["h"]) == 0
    assert shown in terminal.screens[1]


def test_the_arena_shows_how_many_answers_were_unreadable(named, terminal, tmp_path):
    (tmp_path / "bot.txt").write_text("Who knows?")
    assert terminal.run("evaluate", named, "random", "--games", 1, "--max-turns", 8) == 0
    assert f"{named}: {len(prompts(tmp_path))}\n" in terminal.output


@pytest.mark.parametrize(("error", "status"), [("OSError('down')", 1), ("KeyboardInterrupt", 130)])
def test_a_stopped_match_is_not_rated_and_keeps_its_games(named, error, status, terminal, tmp_path):
    (tmp_path / "bot.py").write_text(TIRING.format(error=error))
    files = "--results", "games.csv", "--records", "records"
    game = "--players", 2, "--episodes", 1, "--games", 12
    assert terminal.run("evaluate", named, "expert", *game, *files) == status
    assert (terminal.output, "OSError: down" in terminal.errors) == ("", status == 1)
    rows = (tmp_path / "games.csv").read_text().splitlines()[1:]
    assert 0 < len(rows) == len(list((tmp_path / "records").iterdir())) < 12


def test_the_arena_and_hints_take_it_and_a_wrong_name_is_explained(named, terminal, tmp_path):
    assert terminal.run("evaluate", named, "random", "--games", 2, "--max-turns", 8) == 0
    assert terminal.play("--opponent", "novice", "--hint", named, answers=["h"]) == 0
    assert "You are Player 1." in prompts(tmp_path)[-1]
    for word, reason in (
        ("bot.py:LOG", "decide"),
        ("bot.py:x", "defines no"),
        ("no.py:x", "no.py"),
    ):
        assert terminal.run("evaluate", word, "random") == 2
        assert reason in terminal.errors
