"""One seat's game as the coach sees it: its chance of winning, and the moves that cost most."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from tapisserie_cli.hosting.coach import JUDGE, Advice, Coach
from tapisserie_cli.hosting.explanations import in_teaching_order
from tapisserie_cli.hosting.phrases import RefusalError, percent, say
from tapisserie_env.core.games import Games
from tapisserie_env.core.view import SeatView
from tapisserie_env.envs.policy_adapter import PolicyAdapter
from tapisserie_env.records import Record, RecordedGame, replay_game
from tapisserie_policies.evaluation.luck import Luck

MOST_MISTAKES = 3
LEAST_COST = 0.01


@dataclass(frozen=True)
class Mistake:
    """`move` counts from 1, and `view` is what the seat knew just before it."""

    move: int
    view: SeatView
    played: Advice
    better: Advice

    @property
    def cost(self) -> float:
        return self.better.chance - self.played.chance

    def heading(self, language: str) -> str:
        before, after = (percent(each.chance, language) for each in (self.better, self.played))
        return say("coach.mistake", language, move=self.move, before=before, after=after)


class Review:
    """Call `advance` until `judged` reaches `positions`, so that a front end can show progress."""

    def __init__(self, record: Record, seat: int) -> None:
        check_seat(record, seat)
        self.seat, self.judged, self.positions = seat, 0, len(record.actions) + 1
        self.chances: list[tuple[int, float]] = []  # by the number of moves played before
        self.mistakes: list[Mistake] = []  # the costliest first
        self._actions, self._replay = record.actions, replay_game(record)
        self._coach = Coach(JUDGE, record, (seat,))
        self._games = Games(1, record.options)
        self._games.seed(record.seed)
        self._games.deal(self._games.rows)
        self._luck = Luck(PolicyAdapter(JUDGE, record.options), self._games)

    def luck_line(self, names: Sequence[str], language: str) -> str:
        """How the dice fell for each player. It rests on every hand, so it waits for the end."""
        if not self._games.is_over(0):
            return ""
        points = (round(100 * luck) for luck in self._luck.by_seat[0].tolist())
        each = (f"{name} {luck:+}" for name, luck in zip(names, points, strict=True))
        return say("coach.luck", language, players=", ".join(each))

    def advance(self, positions: int) -> None:
        for game in islice(self._replay, positions):
            if game.over:
                self.chances.append((self.judged, float(game.view(None).winner == self.seat)))
            elif game.to_act == self.seat:
                self._judge(game)
            if self.judged:  # the replay has checked that move by now
                self._luck.note(self._games.rows)
                self._games.play(self._games.rows, np.array([self._actions[self.judged - 1]]))
            self.judged += 1
        if self.judged == self.positions:
            next(self._replay, None)  # a record that claims more moves is refused at its end

    def _judge(self, game: RecordedGame) -> None:
        view = game.view(self.seat)
        advice = in_teaching_order(self._coach.advise(game.actions), view)
        self.chances.append((self.judged, advice[0].chance))
        action = self._actions[self.judged] if self.judged < len(self._actions) else None
        played = next((each for each in advice if each.action == action), None)
        if played and advice[0].chance - played.chance >= LEAST_COST:
            found = Mistake(self.judged + 1, view, played, advice[0])
            ranked = sorted([*self.mistakes, found], key=lambda mistake: -mistake.cost)
            self.mistakes = ranked[:MOST_MISTAKES]


def check_seat(record: Record, seat: int) -> None:
    if not 0 <= seat < record.options.players:
        raise RefusalError("no_seat", last=record.options.players - 1, seat=seat)
