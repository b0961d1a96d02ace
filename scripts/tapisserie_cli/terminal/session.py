"""One game in the terminal, from the first roll to the last."""

import time
from collections.abc import Sequence

from rich.text import Text

from tapisserie_cli.hosting.game import HostedGame, PolicyMove, RankedMove
from tapisserie_cli.hosting.seats import policy_label
from tapisserie_cli.terminal import pages
from tapisserie_cli.terminal.console import Console, number_in
from tapisserie_cli.terminal.menu import Item, Menu, make_menu
from tapisserie_cli.terminal.phrases import command
from tapisserie_cli.terminal.screen import Screen
from tapisserie_env.core.events import Event
from tapisserie_env.core.view import SeatView
from tapisserie_env.render.text import square_label, status_line
from tapisserie_env.text import words
from tapisserie_env.text.advice import goal_squares
from tapisserie_env.utils.errors import InputError, printable


class Session:
    """Plays a table to its end. `Leave` and Ctrl-C may cut in anywhere: each move is saved."""

    def __init__(self, hosted: HostedGame, console: Console, pause: float) -> None:
        self.hosted, self.console, self.language = hosted, console, console.language
        self.screen = Screen(console, hosted.names)
        self.pause = pause if console.is_screen else 0.0
        self.notice: list[Text] = []
        self.told = len(hosted.events())
        self.seen = dict.fromkeys((None, *hosted.people), self.told)  # events, by viewer

    def play(self, teach: bool = True) -> None:
        hosted = self.hosted
        if teach and hosted.people and not hosted.moves:
            pages.show_rules(self.screen, hosted.options, hosted.seats)
        while not hosted.over:
            if hosted.policy_to_act:
                self._policy_move()
            else:
                self._person_move()
            news = self._announce()
            if len(hosted.people) > 1 and hosted.viewer not in (None, hosted.to_act):
                self._put_cards_away(news)
        self._show_result()

    def _show(self, panel: Sequence[Text], menu: Menu | None = None) -> None:
        view, events = self.hosted.view(), self.hosted.events()
        notice = self.notice or self._goal(view)
        news_from = self.seen[self.hosted.viewer]
        self.screen.show(view, events, news_from=news_from, menu=menu, panel=panel, notice=notice)

    def _goal(self, view: SeatView) -> list[Text]:
        goal = words.goal_text(view, self.language)
        if not goal:
            return []
        labels = {square_label(view.options.board, s, self.language) for s in goal_squares(view)}
        return [Text(" ".join([goal, *(f"[{label}]" for label in labels)]), "green")]

    def _waiting_panel(self) -> list[Text]:
        name = self.hosted.names[self.hosted.to_act or 0]
        line = words.say("table.to_act", self.language, name=name)
        return self.screen.paragraphs(self.hosted.view(), line)

    def _policy_move(self) -> None:
        if not self.hosted.people:
            self._watched_move()
            return
        if self.pause:
            self._show(self._waiting_panel())
            time.sleep(self.pause)
        self.hosted.play_policy()

    def _watched_move(self) -> None:
        """Show a policy's likeliest moves where it stood, with a star by the one it drew."""
        hosted, seat = self.hosted, self.hosted.to_act or 0
        view, events = hosted.watch(seat), hosted.events()
        move = hosted.play_policy()
        policy = policy_label(hosted.seats[seat])
        heading = self.console.say("screen.odds", name=hosted.names[seat], policy=policy)
        items = tuple(self._watched_item(view, move, ranked) for ranked in move.top)
        menu = Menu(heading, items)
        if self.console.is_screen:
            panel = self.screen.choices(view, menu, page=0, can_go_back=False)
            self.screen.show(
                view, events, news_from=len(events) - 2, menu=menu, panel=panel, own_hand=False
            )
            time.sleep(self.pause)
            return
        news = hosted.events()[len(events) :]
        told = (words.event_text(e, hosted.options, hosted.names, self.language) for e in news)
        self.console.write(heading, *(f"  {item.text}" for item in items), *told)

    def _watched_item(self, view: SeatView, move: PolicyMove, ranked: RankedMove) -> Item:
        what = words.action_text(
            ranked.action, move.seat, move.phase, view.options, self.hosted.names, self.language
        )
        is_played = ranked.action == move.action
        square = ranked.action if ranked.action < view.options.board.size else None
        text = f"{_percent(ranked)}{'*' if is_played else ' '} {what}"
        return Item(text, ranked.action, square, "great" if is_played else "good")

    def _person_move(self) -> None:
        hosted = self.hosted
        if hosted.next_person is not None:
            self._show(self._waiting_panel())
            self.console.ask(
                self.console.say("prompt.hand_over", name=hosted.names[hosted.next_person])
            )
            self.seen[None] = self.told
            hosted.hand_over()
        action = self._choose(hosted.view())
        self.seen[hosted.viewer] = self.told
        hosted.play(action)

    def _choose(self, view: SeatView) -> int:
        menus, page = [make_menu(view, self.hosted.names, self.language)], 0
        while True:
            menu = menus[-1]
            self._show(self.screen.choices(view, menu, page, can_go_back=len(menus) > 1), menu)
            is_forced = len(menu.items) == 1
            answer = self.console.ask(
                self.console.say("prompt.forced" if is_forced else "prompt.choose")
            )
            self.notice = []
            if number := number_in(answer or ("1" if is_forced else ""), 1, len(menu.items)):
                chosen = menu.items[number - 1].leads_to
                if isinstance(chosen, int):
                    return chosen
                menus, page = [*menus, chosen], 0
            elif command(answer) == "back":
                menus, page = menus[:-1] or menus, 0
            elif command(answer) == "more":
                page += 1
            else:
                self._obey(answer, view, menu)

    def _obey(self, answer: str, view: SeatView, menu: Menu) -> None:
        match command(answer):
            case "hint":
                self.notice = self._hint(view, menu)
            case "cards":
                pages.show_cards(self.screen, view)
            case "notebook":
                pages.show_notebook(self.screen, view)
            case "log":
                pages.show_log(self.screen, view.options, self.hosted.events())
            case "help":
                pages.show_squares(self.screen, view.options)
                pages.show_rules(self.screen, view.options, self.hosted.seats)
            case _:
                self.notice = [Text(self.console.complaint(answer, 1, len(menu.items)), "bold red")]

    def _hint(self, view: SeatView, menu: Menu) -> list[Text]:
        try:
            top = self.hosted.hint()
        except InputError as error:  # a hint that cannot load must not end the game
            return [self._one_line(printable(str(error)))]
        policy = printable(self.hosted.hint_policy)
        lines = [self._one_line(self.console.say("screen.hint", policy=policy))]
        for ranked in top:
            keys = ", ".join(map(str, menu.keys_to(ranked.action)))
            how = f"[{self.console.say('screen.type', keys=keys)}] " if keys else ""
            if ranked.action < view.options.board.size:  # a square's id is nowhere on the screen
                what = words.square_name(ranked.action, view.options, self.language)
            else:
                what = self.hosted.describe(ranked.action, self.language)
            lines.append(self._one_line(f"{_percent(ranked)} {how}{what}"))
        return lines

    def _one_line(self, text: str) -> Text:
        line = Text(text, "yellow")
        line.truncate(self.console.width, overflow="ellipsis")
        return line

    def _announce(self) -> list[Event]:
        """Tell the anecdote of an episode just laid, and return the last move's events."""
        news = self.hosted.events()[self.told :]
        self.told += len(news)
        for event in news:
            if event.kind == "lay":
                pages.show_anecdote(self.screen, self.hosted.options, event)
                if not self.console.has_keyboard:
                    time.sleep(5 * self.pause)
        return news

    def _put_cards_away(self, news: Sequence[Event]) -> None:
        has_a_secret = any(e.kind in ("draw", "crow") and e.card is not None for e in news)
        if has_a_secret and not self.hosted.over:
            self._show([])
            self.console.ask(self.console.say("prompt.hide"))
            self.seen[self.hosted.viewer] = self.told
        self.hosted.look_away()
        self.console.wipe()

    def _show_result(self) -> None:
        view, names = self.hosted.view(), self.hosted.names
        ranking = sorted(range(len(names)), key=lambda s: (s != view.winner, -len(view.laid[s])))
        scores = [f"{len(view.laid[seat]):>2}  {names[seat]}" for seat in ranking]
        verdict = Text(status_line(view, names, self.language), "bold green")
        self.notice = []
        self._show(self.screen.paragraphs(view, verdict, self.console.say("screen.score"), *scores))


def _percent(ranked: RankedMove) -> str:
    return f"{ranked.probability:>4.0%}" if ranked.probability >= 0.01 else " <1%"
