"""The list of saved games in the terminal."""

import time
from pathlib import Path

from rich.text import Text

from tapisserie_cli.hosting.saves import Save, read_saves
from tapisserie_cli.terminal.console import Console, number_in
from tapisserie_cli.terminal.phrases import command
from tapisserie_env.utils.errors import printable


def list_saves(console: Console, folder: Path | None) -> list[Save]:
    """Print them, numbered. Those that can go on are first in number, and nearest the prompt."""
    saves = sorted(read_saves(folder), key=lambda save: save.finished)
    for number, save in reversed(list(enumerate(saves, start=1))):
        date = time.strftime("%Y-%m-%d %H:%M", time.localtime(save.saved))
        heading = Text(f"{number:>2}  {save.players(console.language)}", "bold")
        facts = " · ".join([*save.facts(console.language), date, printable(save.path.name)])
        indented = (Text("    ") + line for line in console.wrap(facts, console.width - 4))
        console.write(heading, *indented)
    return saves


def choose_save(console: Console, folder: Path | None) -> Save | None:
    """Let the person delete some, and pick one. None to go back."""
    while saves := list_saves(console, folder):
        answer = console.ask(console.say("prompt.saves"))
        word, _, rest = answer.partition(" ")
        if not answer or command(answer) == "back":
            break
        if number := number_in(answer, 1, len(saves)):
            return saves[number - 1]
        if command(word) == "delete" and (number := number_in(rest, 1, len(saves))):
            save = saves[number - 1]
            question = console.say("prompt.delete", players=save.players(console.language))
            if console.agrees(question):
                save.path.unlink(missing_ok=True)
        else:
            console.write(console.complaint(answer, 1, len(saves)))
            console.pause()
    return None
