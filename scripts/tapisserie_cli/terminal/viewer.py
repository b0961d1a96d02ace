"""A record on the screen, move by move, or in a pipe as one story."""

from contextlib import suppress

from rich.text import Text

from tapisserie_cli.hosting.seats import seats_of, shown_names, titles
from tapisserie_cli.terminal import pages
from tapisserie_cli.terminal.console import Console, Leave, number_in
from tapisserie_cli.terminal.phrases import command
from tapisserie_cli.terminal.screen import Screen
from tapisserie_env.core.events import Event
from tapisserie_env.records import Record, RecordedGame, replay_game
from tapisserie_env.render.text import status_line
from tapisserie_env.text import words
from tapisserie_env.text.victory import ending_text
from tapisserie_env.utils.errors import InputError


class Viewer:
    """Shows the moves that agree with a record, then raises the disagreement if there is one."""

    def __init__(self, record: Record, console: Console, seat: int | None) -> None:
        self.record, self.console, self.seat = record, console, seat
        self.seats = seats_of(record, console.language)
        self.screen = Screen(console, shown_names(self.seats))
        self.fault: ValueError | None = None
        games = replay_game(record)
        self.game = next(games)
        try:
            for _ in games:
                pass
        except InputError as error:
            self.fault = error
        self.moves = len(self.game.actions)
        if self.fault and tuple(self.game.checks) != record.checks[: self.moves + 1] != ():
            self.moves -= 1  # it was played before its check failed
            self._go_to(self.moves)

    def tell(self) -> None:
        """Print the whole log, then the last position."""
        options, language = self.record.options, self.console.language
        for event in self._events():
            self.console.write(words.log_text(event, options, self.screen.names, language))
            if event.kind == "lay" and event.episode is not None:
                self.console.write(options.deck.anecdote(event.episode, language))
        self._show(len(self._events()), [])
        if self.fault:
            raise self.fault

    def step_through(self) -> None:
        with suppress(Leave, KeyboardInterrupt):
            self._browse()
        if self.fault:
            raise self.fault

    def _browse(self) -> None:
        self._go_to(0)
        news_from, notice = 0, list[Text]()
        while True:
            move = len(self.game.actions)
            fault = [Text(str(self.fault), "bold red")] if self.fault else []
            self._show(news_from, notice or fault)
            answer, notice = self.console.ask(self.console.say("prompt.replay")), []
            news_from = len(self._events())
            if not answer and move == self.moves:
                return
            if not answer:
                self._go_to(move + 1)
                for event in self._events()[news_from:]:
                    if event.kind == "lay":
                        pages.show_anecdote(self.screen, self.record.options, event)
            elif command(answer) == "back":
                self._go_to(max(move - 1, 0))
            elif command(answer) == "log":
                pages.show_log(self.screen, self.record.options, self._events())
            elif (number := number_in(answer, 0, self.moves)) is not None:
                self._go_to(number)
            else:
                notice = [Text(self.console.complaint(answer, 0, self.moves), "bold red")]

    def _go_to(self, move: int) -> None:
        if move < len(self.game.actions):
            self.game = RecordedGame(self.record.options, self.record.seed)
        for action in self.record.actions[len(self.game.actions) : move]:
            self.game.step(action)

    def _events(self) -> list[Event]:
        return list(self.game.env.history(self.seat))

    def _show(self, news_from: int, notice: list[Text]) -> None:
        view, move = self.game.view(self.seat), len(self.game.actions)
        names, language, say = self.screen.names, self.console.language, self.console.say
        texts = [
            say("screen.move", move=move, moves=self.moves),
            status_line(view, titles(self.seats, language) if self.game.over else names, language),
        ]
        if move < self.moves:
            played = words.move_text(view, self.record.actions[move], names, language)
            texts.append(say("screen.next", action=played))
        elif not self.game.over:
            texts[1] = say("screen.unfinished")
        else:
            texts.append(ending_text(view, names, language))
        panel = self.screen.paragraphs(view, *texts)
        self.screen.show(
            view, self._events(), news_from=news_from, panel=panel, notice=notice, own_hand=False
        )
