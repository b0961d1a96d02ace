"""The few questions that set up a game when no flag did."""

from collections.abc import Sequence

from rich.text import Text

from tapisserie_cli.hosting.seats import LEVELS, PERSON
from tapisserie_cli.terminal.console import Console, number_in
from tapisserie_env.records import MAX_NAME
from tapisserie_env.text.words import default_names

MOST_PLAYERS = 6


def ask_game(console: Console, short_episodes: int, can_resume: bool) -> str:
    """`short`, `full` or `resume`."""
    console.write(Text(console.say("setup.title"), "bold red"), console.say("setup.welcome"))
    games = ["short", "full", "resume"] if can_resume else ["short", "full"]
    texts = [console.say(f"setup.{game}", count=short_episodes) for game in games]
    return games[_ask_from_list(console, console.say("setup.game"), texts, default=0)]


def ask_players(console: Console) -> list[str]:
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
        texts = [f"{console.say(f'setup.{level}')} ({name})" for level, name in LEVELS.items()]
        level = _ask_from_list(console, console.say("setup.level"), texts, default=len(texts) - 1)
        seats += [list(LEVELS)[level]] * opponents
    return seats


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
