"""Games for the tests of words, records and the terminal."""

import io
import random
import sys
from collections.abc import Iterator

from tapisserie_cli.main import main
from tapisserie_env.options import make_options
from tapisserie_env.records import RecordedGame


def random_play(moves, seed=0, seats=(), **options) -> Iterator[RecordedGame]:
    """The same game after the deal and after each of at most so many random moves."""
    game, chance = RecordedGame(make_options(**options), seed, seats), random.Random(seed)
    yield game
    while not game.over and len(game.actions) < moves:
        game.step(chance.choice(game.legal))
        yield game


def random_game(moves, seed=0, seats=(), **options) -> RecordedGame:
    *_, game = random_play(moves, seed, seats, **options)
    return game


class Typist(io.StringIO):
    """Standard input that answers what `reply` makes of the text shown since the last answer."""

    def __init__(self, capsys, reply):
        super().__init__()
        self.capsys, self.reply, self.screens = capsys, reply, []

    def readline(self, size=-1):
        if rest := super().readline(size):
            return rest
        self.screens.append(self.capsys.readouterr().out)
        answer = self.reply(self.screens[-1])
        super().__init__("" if answer is None else f"{answer}\n")
        return super().readline(size)


class Terminal:
    """Runs `tapisserie` in this process, with its saves in `folder`."""

    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self.monkeypatch, self.capsys = folder, monkeypatch, capsys

    def run(self, *words, answers=()):
        """`answers` is a list, or a function of the screen; None ends the input."""
        listed = None if callable(answers) else iter(answers)
        typist = Typist(self.capsys, answers if listed is None else lambda _: next(listed, None))
        self.monkeypatch.setattr(sys, "stdin", typist)
        self.monkeypatch.setenv("LANGUAGE", "en")
        status = main([str(word) for word in words])
        rest, self.errors = self.capsys.readouterr()
        self.screens = [*typist.screens, rest]
        self.output = "".join(self.screens)
        return status

    def play(self, *words, answers=()):
        return self.run("play", "--saves", self.folder, *words, answers=answers)

    @property
    def saves(self):
        return sorted(self.folder.glob("*.json"))
