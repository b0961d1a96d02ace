"""A player made of a function from a prompt to an answer."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tapisserie_env.core.events import Event
from tapisserie_env.core.view import SeatView
from tapisserie_env.deck import LANGUAGES
from tapisserie_env.utils.arguments import flag, one_of, whole_number
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_policies.text.answers import action_in
from tapisserie_policies.text.prompts import PHRASES, prompt_of

MAX_WORKERS = 1024


@dataclass(frozen=True)
class Exchange:
    """One call. Without an `action`, the answer was unreadable or there was an `error`."""

    prompt: str
    answer: str | None
    action: int | None
    error: str | None = None


class TextAgent:
    """After a second failure it gives no move, so that a random one is played and counted.

    Up to `workers` threads call `function` at once. `calls`, `unreadable` and `errors` count on
    from game to game; so does `transcript`, a list of each `Exchange`, if it is asked for.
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
        self.calls = self.unreadable = self.errors = 0
        self.transcript: list[Exchange] = []

    def decide(self, view: SeatView, history: Sequence[Event]) -> int | None:
        return self.decide_batch([view], [history])[0]

    def decide_batch(
        self, views: Sequence[SeatView], histories: Sequence[Sequence[Event]]
    ) -> list[int | None]:
        with ThreadPoolExecutor(self._workers, "tapisserie") as pool:
            by_view = list(pool.map(self._converse, views, histories))
        for exchange in (each for exchanges in by_view for each in exchanges):
            self.calls += 1
            self.errors += exchange.error is not None
            self.unreadable += exchange.action is None and exchange.error is None
            if self._keeps:
                self.transcript.append(exchange)
        pairs = zip(by_view, views, strict=True)
        return [exchanges[-1].action if exchanges else view.legal[0] for exchanges, view in pairs]

    def _converse(self, view: SeatView, history: Sequence[Event]) -> list[Exchange]:
        if not view.legal:
            raise InputError("that seat is not to act")
        if len(view.legal) == 1:
            return []
        prompt = prompt_of(view, history, self._language, self._notebook)
        first = self._call(prompt, view)
        if first.action is not None:
            return [first]
        if first.error is None:
            prompt += "\n" + PHRASES.say("prompt.again", self._language)
        return [first, self._call(prompt, view)]

    def _call(self, prompt: str, view: SeatView) -> Exchange:
        try:
            answer = str(self._function(prompt))
        except Exception as error:  # a served model fails in ways of its own
            return Exchange(prompt, None, None, f"{type(error).__name__}: {error}")
        return Exchange(prompt, answer, action_in(answer, view, self._language))
