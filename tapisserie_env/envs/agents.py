"""Agents: players that are shown a seat's view and history, in place of arrays."""

import traceback
from dataclasses import replace
from pathlib import Path
from typing import Any

from tapisserie_env.core.journal import Journal
from tapisserie_env.core.view import SeatView, seat_view
from tapisserie_env.jit.structs import Integers
from tapisserie_env.utils.errors import InputError, printable

MAX_CAUSE = 500  # characters; a service may send a whole page


class AgentError(RuntimeError):
    """An agent gave no answer, since it or its service failed."""


def failure_of(agent: Any, cause: str) -> AgentError:
    name = getattr(agent, "name", None) or type(agent).__name__
    return AgentError(printable(f"{name} failed: {cause}"))


def described(error: Exception) -> str:
    """With its last line in the file that the catcher called, as the command shows no traceback."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    where = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}"[:MAX_CAUSE] + where


def can_act(player: Any) -> bool:
    return hasattr(player, "act") or hasattr(player, "act_batch")


def is_agent(player: Any) -> bool:
    """One that can `act` is a policy, whatever else it has."""
    return not can_act(player) and (hasattr(player, "decide") or hasattr(player, "decide_batch"))


def without_notebook(view: SeatView) -> SeatView:
    return replace(view, may_hold=(), may_be_in_pile=(), at_least=(), at_most=())


def decisions(agent: Any, journal: Journal, rows: Integers, memory: bool) -> list[Any]:
    """The agent's answer in each game, unchecked. It is not asked for a forced move."""
    answers, asked, views, histories = list[Any](), [], [], []
    for row, seat in zip(rows.tolist(), journal.games.to_act(rows).tolist(), strict=True):
        view = seat_view(journal.games, row, seat)
        if len(view.legal) > 1:
            asked.append(len(answers))
            views.append(view if memory else without_notebook(view))
            histories.append(journal.history(row, seat))
        answers.append(view.legal[0])
    try:
        if hasattr(agent, "decide_batch"):
            given = list(agent.decide_batch(views, histories)) if views else []
        else:
            given = list(map(agent.decide, views, histories))
    except (AgentError, InputError):
        raise
    except Exception as error:
        raise failure_of(agent, described(error)) from error
    if len(given) != len(asked):
        raise InputError(f"it was shown {len(asked)} views, and gave {len(given)} actions")
    for place, answer in zip(asked, given, strict=True):
        answers[place] = answer
    return answers
