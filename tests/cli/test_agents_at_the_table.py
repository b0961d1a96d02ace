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
LOG.write_text("")

def answer(prompt):
    with LOG.open("a", encoding="utf-8") as log:
        log.write(prompt + "\\0")
    return "Move: 2"

agent = TextAgent(answer)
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
