"""Agents that the command line names, as FILE.py:NAME.

A save may name one too. Opening a file must run no code, so it finds only those that were typed.
"""

import re
from collections.abc import Iterable
from typing import Any

from tapisserie_env.envs.agents import is_agent
from tapisserie_env.utils.errors import InputError, printable
from tapisserie_env.utils.files import user_path
from tapisserie_env.utils.plugins import named_object

_typed: dict[str, Any] = {}


def names_an_agent(word: str) -> bool:
    return re.search(r"\.py:\w+$", word) is not None


def load_agents(typed: Iterable[str | None]) -> None:
    """Run the files of the agents among these words of the command line."""
    for word in typed:
        if word and names_an_agent(word) and (source := _absolute(word)) not in _typed:
            if not is_agent(agent := named_object(source)):
                raise InputError(f"{printable(word)} is no agent: it needs a decide method")
            _typed[source] = agent


def player_named(word: str) -> Any:
    """The agent, or else the word itself, which names a policy."""
    if not names_an_agent(word):
        return word
    if _absolute(word) not in _typed:
        raise InputError(
            f"{printable(word)} is code, which runs only if the command names it: "
            "give it to play as --agent, or to serve as --policy"
        )
    return _typed[_absolute(word)]


def unreadable_answers() -> dict[str, int]:
    """By agent, of those that count them and were called in this process."""
    counting = {name: each for name, each in _typed.items() if hasattr(each, "unreadable")}
    return {name: each.unreadable for name, each in counting.items() if getattr(each, "calls", 1)}


def _absolute(word: str) -> str:
    return str(user_path(word).absolute())
