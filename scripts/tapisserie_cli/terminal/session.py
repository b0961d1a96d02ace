"""One game in the terminal, from the first roll to the last."""

import time
from collections.abc import Sequence

from rich.text import Text

from tapisserie_cli.hosting.game import HostedGame, PolicyMove, RankedMove
from tapisserie_cli.hosting.phrases import RefusalError, percent
from tapisserie_cli.hosting.seats import policy_labels, titles
from tapisserie_cli.terminal import pages
from tapisserie_cli.terminal.coaching import hint_lines
from tapisserie_cli.terminal.console import Console, number_in
from tapisserie_cli.terminal.menu import Item, Menu, make_menu
from tapisserie_cli.terminal.phrases import command
from tapisserie_cli.terminal.screen import Screen
from tapisserie_env.core.events import Event
from tapisserie_env.core.view import SeatView
from tapisserie_env.render.text import square_label, status_line
from tapisserie_env.text import words
from tapisserie_env.text.advice import goal_squares
from tapisserie_env.text.victory import about_to_win, ending_text, standing_text
from tapisserie_env.utils.errors import printable

NOTICE_LINES = 4  # what is left under the built-in board and the hand, in a window of 24


class Session:
    """Plays a table to its end. `Leave` and Ctrl-C may cut in anywhere: each move is saved."""

    def __init__(
        self, hosted: HostedGame, console: Console, pause: float, ask_forced: bool
    ) -> None:
        self.hosted, self.console, self.language = hosted, console, console.language
        self.screen = Screen(console, hosted.names)
        self.pause = pause if console.is_screen else 0.0
        self.asks_forced = ask_forced or not console.has_keyboard  # a script answers every move
        self.is_shared = len(hosted.people) > 1
        self.notice: list[Text] = []
        self.reminded: set[int | None] = set()  # of how the game is won
        self._count_all_as_told()

    def play(self, teach: bool = True) -> None:
        hosted = self.hosted
        if teach and hosted.people and not hosted.moves:
            pages.show_rules(self.screen, hosted.options, hosted.seats)
        while not hosted.over:
            if hosted.policy_to_act:
                self._policy_move()
            else:
                self._person_move()
            news = hosted.events()[self.told :]
            self.told += len(news)
            layings = [event for event in news if event.kind == "lay"]
            # Everybody leans over to read an anecdote.
            if (
                self.is_shared
                and hosted.viewer is not None
                and (layings or hosted.viewer != hosted.to_act)
            ):
                self._put_cards_away(news)
            for laying in layings:
                self._tell_anecdote(laying)
        self._show_result()

    def note_take_back(self) -> None:
        self._count_all_as_told()
        told = Text(self.console.say("screen.taken_back"), "bold")
        self.notice = [told, *self._reminders(self.hosted.view(), NOTICE_LINES - 1)]

    def _count_all_as_told(self) -> None:
        self.told = len(self.hosted.events())
        self.seen = dict.fromkeys((None, *self.hosted.people), self.told)  # events, by viewer

    def _show(self, panel: Sequence[Text], menu: Menu | None = None) -> None:
        view, events = self.hosted.view(), self.hosted.events()
        notice = self.notice or self._reminders(view)
        news_from = self.seen[self.hosted.viewer]
        self.screen.show(view, events, news_from=news_from, menu=menu, panel=panel, notice=notice)

    def _reminders(self, view: SeatView, room: int = NOTICE_LINES) -> list[Text]:
        """What was done to the viewer, how near the end is, and the goal, as far as they fit."""
        replaced = self._replacements()
        if self.hosted.over:
            return replaced
        names, language, wrap = self.hosted.names, self.language, self.console.wrap
        is_close = any(view.laid) and about_to_win(view)
        standing = [Text(standing_text(view, names, language), "bold")]
        standing[:0] = [Text(self.hosted.task_label(language), "dim")] * bool(self.hosted.task)
        foot = replaced + (standing if is_close or view.seat not in self.reminded else [])
        told = (
            words.log_text(event, view.options, names, language) for event in self.hosted.blows()
        )
        blows = [Text(f"! {text}", "bold red") for text in told]

        def fits(*texts: Text) -> bool:
            return sum(len(wrap(text, indent=2)) for text in texts) <= room

        if not fits(*blows, *foot):
            foot.insert(0, Text(self.console.say("screen.more_blows"), "bold red"))
            while blows and not fits(*blows, *foot):
                del blows[0]
        goal = self._goal(view)
        return [*blows, *foot, *goal] if fits(*blows, *foot, *goal) else [*blows, *foot]

    def _replacements(self) -> list[Text]:
        return [Text(f"! {text}", "bold red") for text in self.hosted.replacements(self.language)]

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
        policy = policy_labels((each.policy for each in hosted.seats), self.language)[seat]
        heading = self.console.say("screen.odds", name=hosted.names[seat], policy=policy)
        items = tuple(self._watched_item(view, move, ranked) for ranked in move.top)
        menu, replaced = Menu(heading, items), self._replacements()
        if self.console.is_screen:
            panel = self.screen.choices(view, menu, page=0, can_go_back=False)
            self.screen.show(
                view,
                events,
                news_from=len(events) - 2,
                menu=menu,
                panel=panel,
                notice=replaced,
                own_hand=False,
            )
            time.sleep(self.pause)
            return
        news = hosted.events()[len(events) :]
        told = (words.log_text(e, hosted.options, hosted.names, self.language) for e in news)
        self.console.write(heading, *(f"  {item.text}" for item in items), *replaced, *told)

    def _watched_item(self, view: SeatView, move: PolicyMove, ranked: RankedMove) -> Item:
        what = words.move_text(view, ranked.action, self.hosted.names, self.language)
        is_played = ranked.action == move.action
        square = ranked.action if ranked.action < view.options.board.size else None
        text = f"{percent(ranked.probability, self.language):>5}{'*' if is_played else ' '} {what}"
        return Item(text, ranked.action, square, "great" if is_played else "good")

    def _person_move(self) -> None:
        hosted = self.hosted
        if hosted.next_person is not None:
            self._show(self._waiting_panel())
            name = hosted.names[hosted.next_person]
            self.console.ask(self.console.say("prompt.hand_over", name=name), is_new=True)
            self.seen[None] = self.told
            hosted.hand_over()
        view = hosted.view()
        menu = make_menu(view, hosted.names, self.language)
        if len(view.legal) == 1 and not self.asks_forced:
            self._show(self.screen.choices(view, menu, page=0, can_go_back=False), menu)
            time.sleep(2 * self.pause)
            hosted.play(view.legal[0])
        elif (action := self._choose(view, menu)) is not None:
            self.seen[hosted.viewer] = self.told
            self.reminded.add(hosted.viewer)
            hosted.play(action)

    def _choose(self, view: SeatView, first: Menu) -> int | None:
        """None if the person took a move back, or hid the cards."""
        menus, page, is_new, moves = [first], 0, True, self.hosted.moves
        while (self.hosted.moves, self.hosted.viewer) == (moves, view.seat):
            menu = menus[-1]
            self._show(self.screen.choices(view, menu, page, can_go_back=len(menus) > 1), menu)
            is_forced = len(menu.items) == 1
            prompt = "forced" if is_forced else "shared" if self.is_shared else "alone"
            answer = self.console.ask(self.console.say(f"prompt.{prompt}"), is_new=is_new)
            self.notice, is_new = [], False
            if number := number_in(answer or ("1" if is_forced else ""), 1, len(menu.items)):
                chosen = menu.items[number - 1].leads_to
                if isinstance(chosen, int):
                    return chosen
                menus, page, is_new = [*menus, chosen], 0, len(chosen.items) == 1
            elif command(answer) == "back":
                menus, page = menus[:-1] or menus, 0
            elif command(answer) == "more":
                page += 1
            elif command(answer) == "hint":
                menus, page = [first], 0  # its keys start from there
                self._obey(answer, view, first)
            else:
                self._obey(answer, view, menu)
                is_new = not self.notice  # a page was shown
        return None

    def _obey(self, answer: str, view: SeatView, menu: Menu) -> None:
        try:
            match command(answer):
                case "hint":
                    self.notice = hint_lines(self.screen, view, menu, self.hosted.hint())
                case "take_back":
                    self.hosted.take_back()
                    self.note_take_back()
                case "hide" if self.is_shared:
                    self._put_cards_away([])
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
                    complaint = self.console.complaint(answer, 1, len(menu.items))
                    self.notice = [Text(complaint, "bold red")]
        except RefusalError as error:
            self.notice = [Text(printable(error.said(self.language)), "bold red")]

    def _tell_anecdote(self, laying: Event) -> None:
        pages.show_anecdote(self.screen, self.hosted.options, laying)
        if not self.console.has_keyboard:
            time.sleep(5 * self.pause)

    def _put_cards_away(self, news: Sequence[Event]) -> None:
        has_a_secret = any(e.kind in ("draw", "crow") and e.card is not None for e in news)
        if has_a_secret and not self.hosted.over:
            self._show([])
            self.console.ask(self.console.say("prompt.hide"), is_new=True)
            self.seen[self.hosted.viewer] = self.told
        self.hosted.look_away()
        self.console.wipe()

    def _show_result(self) -> None:
        view, names, language = self.hosted.view(), self.hosted.names, self.language
        verdict = status_line(view, titles(self.hosted.seats, language), language)
        self.notice = []
        why = ending_text(view, names, language)
        self._show(self.screen.paragraphs(view, Text(verdict, "bold green"), why))
