"""A player made of a function from a prompt to an answer."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tapisserie_env.core.events import Event
from tapisserie_env.core.view import SeatView
from tapisserie_env.deck import LANGUAGES
from tapisserie_env.envs.agents import described, failure_of
from tapisserie_env.utils.arguments import flag, one_of, whole_number
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_policies.text.answers import action_in
from tapisserie_policies.text.prompts import PHRASES, prompt_of
from tapisserie_policies.text.waiting import seconds_asked
from tapisserie_policies.threads import in_threads, pause

MAX_WORKERS = 1024
MAX_WAIT = 120  # seconds in all, for one answer of a busy service
_CUT_OFF = "cut off"
_COUNTING = threading.Lock()  # not an agent's own, which could then not be pickled


class CutOffError(Exception):
    """For a `TextAgent`'s function to raise, with the text so far, when an answer is not whole."""


@dataclass(frozen=True)
class Exchange:
    """One call of a model. `action` is None after an unreadable answer or an `error`."""

    prompt: str
    answer: str | None
    action: int | None
    error: str | None = None


class TextAgent:
    """A player made from a `function` that takes a prompt and returns an answer.

    After two unreadable answers it gives no move, so that a random one is played. It waits for a
    busy service, and asks again after one cut-off answer. Any other failure is an `AgentError`. Up
    to `workers` threads call `function` at once.

    The attributes `calls`, `unreadable`, `cut_off` and `errors` count on from game to game. With
    `transcript=True`, the attribute `transcript` lists each `Exchange`.
    """

    def __init__(
        self,
        function: Callable[[str], str],
        *,
        language: str = "en",
        notebook: bool = True,
        workers: int = 16,
        transcript: bool = False,
        name: str = "text agent",
    ) -> None:
        if not callable(function):
            raise InputError(f"a TextAgent needs a function of a prompt, not {quoted(function)}")
        self.name, self._function = name, function
        self._language = one_of(language, "language", LANGUAGES)
        self._notebook, self._keeps = flag(notebook, "notebook"), flag(transcript, "transcript")
        self._workers = whole_number(workers, "workers", 1, MAX_WORKERS)
        self.calls = self.unreadable = self.cut_off = self.errors = 0
        self.transcript: list[Exchange] = []

    def decide(self, view: SeatView, history: Sequence[Event]) -> int | None:
        """Ask for one move, and return its action, or None."""
        return self.decide_batch([view], [history])[0]

    def decide_batch(
        self, views: Sequence[SeatView], histories: Sequence[Sequence[Event]]
    ) -> list[int | None]:
        """`decide` for several games at once."""
        shown = zip(views, histories, strict=True)
        return list(in_threads(lambda pair: self._converse(*pair), shown, self._workers))

    def _converse(self, view: SeatView, history: Sequence[Event]) -> int | None:
        if not view.legal:
            raise InputError("that seat is not to act")
        if len(view.legal) == 1:
            return view.legal[0]
        prompt = prompt_of(view, history, self._language, self._notebook)
        if (action := self._ask(prompt, view)) is not None:
            return action
        return self._ask(f"{prompt}\n{PHRASES.say('prompt.again', self._language)}", view)

    def _ask(self, prompt: str, view: SeatView) -> int | None:
        """The move in one whole answer."""
        waits, was_cut_off = list[float](), False
        while True:
            pause()
            try:
                if not isinstance(answer := self._function(prompt), str):
                    raise TypeError(f"its function must return text, not {quoted(answer)}")
            except CutOffError as error:
                self._note(Exchange(prompt, str(error), None, _CUT_OFF))
                if was_cut_off:
                    cause = "its answer was cut off twice: allow it more tokens"
                    raise failure_of(self, cause) from error
                was_cut_off = True
            except Exception as error:  # a served model fails in ways of its own
                self._note(Exchange(prompt, None, None, f"{type(error).__name__}: {error}"))
                asked = seconds_asked(error)
                waits.append(max(asked or 0, 2 ** len(waits)))
                if asked is None or sum(waits) > MAX_WAIT:
                    raise failure_of(self, described(error)) from error
                pause(waits[-1])
            else:
                self._note(exchange := Exchange(prompt, answer, action_in(answer, view)))
                return exchange.action

    def _note(self, exchange: Exchange) -> None:
        """At once, so that a run that stops has lost none."""
        with _COUNTING:
            self.calls += 1
            self.unreadable += exchange.action is None and exchange.error is None
            self.cut_off += exchange.error == _CUT_OFF
            self.errors += exchange.answer is None
            if self._keeps:
                self.transcript.append(exchange)
