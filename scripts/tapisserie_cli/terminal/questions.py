"""The few questions that set up a game when no flag did."""

from collections.abc import Sequence

from rich.text import Text

from tapisserie_cli.hosting.ladder import LENGTHS, suggested_game
from tapisserie_cli.hosting.saves import Save
from tapisserie_cli.hosting.seats import PERSON
from tapisserie_cli.terminal.console import Console, number_in
from tapisserie_env.records import MAX_NAME
from tapisserie_env.text.words import default_names
from tapisserie_policies.levels import LEVELS

MOST_PLAYERS = 6


def ask_game(console: Console, saves: Sequence[Save]) -> str:
    """One of `LENGTHS`, `resume` or `saved`."""
    console.write(Text(console.say("setup.title"), "bold red"), console.say("setup.welcome"))
    texts = {
        name: console.say(f"setup.{name}", count=length["episodes_to_win"] or length["episodes"])
        for name, length in LENGTHS.items()
    }
    if any(not save.finished for save in saves):
        texts["resume"] = console.say("setup.resume")
    if saves:
        texts["saved"] = console.say("setup.saved", count=len(saves))
    games = list(texts)
    default = games.index(suggested_game(saves).length)
    return games[_ask_from_list(console, console.say("setup.game"), [*texts.values()], default)]


def ask_players(console: Console, saves: Sequence[Save]) -> list[str]:
    """The seats, as `--seats` takes them."""
    console.write("")
    people = _ask_number(console, console.say("setup.people"), 1, MOST_PLAYERS, default=1)
    names: list[str] = []
    for number, default in enumerate(default_names(people, console.language), start=1):
        names.append(_ask_name(console, number, default, names))
    fewest, most = (1 if people == 1 else 0), MOST_PLAYERS - people
    opponents = most and _ask_number(console, console.say("setup.opponents"), fewest, most, fewest)
    seats = [f"{PERSON}:{name}" for name in names]
    if opponents:
        seats += [ask_level(console, saves)] * opponents
    return seats


def ask_level(console: Console, saves: Sequence[Save]) -> str:
    question = console.say("setup.level", top=len(LEVELS))
    suggested = LEVELS.index(suggested_game(saves).level) + 1
    return LEVELS[_ask_number(console, question, 1, len(LEVELS), suggested) - 1]


def _ask_name(console: Console, number: int, default: str, taken: Sequence[str]) -> str:
    while True:
        name = console.ask(f"{console.say('setup.name', number=number)} [{default}]") or default
        if len(name) <= MAX_NAME and name.casefold() not in map(str.casefold, taken):
            return name
        console.write(console.say("setup.bad_name", limit=MAX_NAME))


def _ask_from_list(console: Console, question: str, texts: Sequence[str], default: int) -> int:
    choices = (f" {number}  {text}" for number, text in enumerate(texts, start=1))
    console.write("", Text(question, "bold"), *choices)
    return _ask_number(console, ">", 1, len(texts), default + 1) - 1


def _ask_number(console: Console, question: str, low: int, high: int, default: int) -> int:
    while True:
        answer = console.ask(f"{question} ({low}-{high}) [{default}]")
        number = number_in(answer, low, high) if answer else default
        if number is not None:
            return number
        console.write(console.complaint(answer, low, high))
