"""Playing a match's games in batches, and keeping those that ended if it stops."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.games import Games
from tapisserie_env.core.journal import Journal
from tapisserie_env.envs.agents import AgentError
from tapisserie_env.envs.policy_adapter import NOT_NOTED, PolicyAdapter, SeatedPolicy, scripts_among
from tapisserie_env.envs.thread_pool import ALONE
from tapisserie_env.jit.structs import Integers
from tapisserie_env.policy_names import fixed_name
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.evaluation.game_results import GameResult, Scoresheet
from tapisserie_policies.evaluation.luck import Luck, Reals
from tapisserie_policies.evaluation.rated_game import game_name
from tapisserie_policies.threads import GRACE_SECONDS, in_threads, pause

Report: TypeAlias = Callable[[int], object]
OnGame: TypeAlias = Callable[[GameResult], object]


@dataclass(frozen=True)
class Tally:
    """Of one batch of games."""

    sitting: Integers  # [game, seat]: the number of the side that has it
    winners: Integers  # by game: a seat, or -1
    turns: int
    replaced: list[int]  # by side
    game: str  # its name
    judge: str | None
    luck: Reals | None  # [game, seat]
    attacks: Integers | None  # [kind, side, side]

    def won(self, side: int = 0) -> NDArray[np.bool_]:
        has_won = np.arange(self.sitting.shape[1]) == self.winners[:, None]
        won: NDArray[np.bool_] = (has_won & (self.sitting == side)).any(axis=1)
        return won

    def earned(self, side: int = 0) -> Reals:
        """By game: 1 for a win, less the side's luck."""
        assert self.luck is not None
        found: Reals = self.won(side) - (self.luck * (self.sitting == side)).sum(axis=1)
        return found


class Table(NamedTuple):
    """Who plays a match, and what is noted of it."""

    sides: Sequence[PolicyAdapter]
    orders: Integers  # [order, seat]: the side that sits there. The games take them in turn
    seed: int
    judge: PolicyAdapter | None
    keeps_results: bool
    counts_attacks: bool


def ignore(_news: object) -> None:
    """Nobody is watching."""


class Batch:
    """The games of these numbers."""

    def __init__(self, table: Table, numbers: range) -> None:
        sides, seed, size = table.sides, table.seed, len(numbers)
        self._table, self._sides, self._first_seed = table, sides, seed + numbers.start
        options = sides[0].options
        self._games = games = Games(size, options)
        games.labels.update({row: f"game {n} (seed {seed + n})" for row, n in enumerate(numbers)})
        games.seed(self._first_seed)
        self._sitting = table.orders[np.array(numbers) % len(table.orders)]
        self._seated = [SeatedPolicy(side, size) for side in sides]
        self._sheet = Scoresheet(games) if table.keeps_results or table.counts_attacks else None
        self._luck = table.judge and Luck(table.judge, games)
        self._ended, self._handed_over = np.zeros((2, size), np.bool_)

    def play(self, report: Report = ignore) -> Tally:
        """Play each game to its end."""
        games, sheet, rows, sitting = self._games, self._sheet, self._games.rows, self._sitting
        are_agents = np.array([side.is_agent for side in self._sides])
        journal = Journal(games) if are_agents.any() else None
        (journal or games).deal(rows)
        keys = first_keys(self._first_seed, len(games))
        autoplay, numbers_of = scripts_among(self._sides)
        scripts, paid = numbers_of[sitting], np.zeros(sitting.shape)
        while len(rows):
            pause()
            if autoplay and not (journal or self._luck):  # which must see every move
                moves = sheet.blank_page(rows) if sheet else NOT_NOTED
                autoplay(games, rows, scripts, keys, paid, moves, ALONE)
                if sheet:
                    sheet.note(rows, moves)
            waiting = rows[~games.over(rows)]
            to_move = sitting[waiting, games.to_act(waiting)]
            if journal and (others := ~are_agents[to_move]).any():
                # An agent may be slow, and is asked only once every game waits for it.
                waiting, to_move = waiting[others], to_move[others]
            for number, side in enumerate(self._seated):
                if len(its_rows := waiting[to_move == number]):
                    for move in side.moves(games, its_rows, keys, journal):
                        self._play(journal or games, *move)
            if (over := games.over(rows)).any():
                self._ended[rows[over]], rows = True, rows[~over]
                report(int(over.sum()))
        return self._tally()

    def hand_over(self, on_game: OnGame) -> None:
        """Each game that has ended, once. Another thread may still be playing the rest."""
        rows = np.flatnonzero(self._ended & ~self._handed_over)
        if not (self._sheet and self._table.keeps_results and len(rows)):
            return
        names = np.array([side.name for side in self._sides], object)[self._sitting]
        replaced = np.sum([side.replaced for side in self._seated], axis=0)
        seats = (self._sitting == 0).argmax(axis=1)
        for game in self._sheet.results(rows, self._first_seed, seats, names, replaced):
            row = game.seed - self._first_seed
            self._handed_over[row] = True
            on_game(
                replace(game, luck=self._luck.by_seat[row, game.seat].item())
                if self._luck
                else game
            )

    def _play(self, games: Games | Journal, rows: Integers, actions: Integers) -> None:
        if self._luck:
            self._luck.note(rows)
        games.play(rows, actions)
        if self._sheet:
            self._sheet.note(rows, actions[:, None])

    def _tally(self) -> Tally:
        games, judge, attacks = self._games, self._table.judge, None
        if self._sheet and self._table.counts_attacks:
            is_side = np.eye(len(self._sides), dtype=np.int64)[self._sitting]
            by_seat = self._sheet.attacks(games.rows)
            attacks = np.einsum("kgab,gax,gby->kxy", by_seat, is_side, is_side, optimize=True)
        return Tally(
            sitting=self._sitting,
            winners=games.winners(games.rows),
            turns=int(games.turns(games.rows).sum()),
            replaced=[int(side.replaced.sum()) for side in self._seated],
            game=game_name(games.options),
            judge=fixed_name(judge.name) if judge else None,
            luck=self._luck.by_seat if self._luck else None,
            attacks=attacks,
        )


def play_here(
    make: Callable[[range], Batch],
    batches: Sequence[range],
    threads: int,
    may_stall: bool,
    report: Report,
    on_game: OnGame,
) -> Iterator[Tally]:
    """`report` and `on_game` are called in this thread."""
    begun, finished = dict[int, Batch](), SimpleQueue[int]()

    def play(numbers: range) -> Tally:
        batch = begun[numbers.start] = make(numbers)
        return batch.play(finished.put if threads > 1 else report)

    def pass_on() -> None:
        while not finished.empty():
            report(finished.get())

    if threads > 1:
        # Compiled code that is still running when Python exits may crash it, so it is awaited.
        played = in_threads(play, batches, threads, GRACE_SECONDS if may_stall else None, pass_on)
    else:
        played = (play(numbers) for numbers in batches)
    try:
        with closing(played):
            for numbers, tally in zip(batches, played, strict=True):
                begun[numbers.start].hand_over(on_game)
                del begun[numbers.start]
                yield tally
    finally:
        for first in sorted(begun):
            begun[first].hand_over(on_game)


def play_elsewhere(
    make: Callable[[range], Batch],
    batches: Sequence[range],
    map_tasks: Callable[..., Iterable[Any]],
    report: Report,
    on_game: OnGame,
) -> Iterator[Tally]:
    for outcome, results in map_tasks(partial(_task, make), batches):
        for result in results:
            on_game(result)
        if isinstance(outcome, Exception):
            raise outcome
        report(len(outcome.winners))
        yield outcome


def _task(
    make: Callable[[range], Batch], numbers: range
) -> tuple[Tally | Exception, list[GameResult]]:
    """A player's failure is returned, so that the games that had ended come back with it."""
    batch, results = make(numbers), list[GameResult]()
    try:
        outcome: Tally | Exception = batch.play()
    except (AgentError, InputError) as error:
        outcome = error
    batch.hand_over(results.append)
    return outcome, results


def first_keys(first_seed: int, games: int) -> NDArray[np.uint64]:
    """Hashed, so that a policy's chance has nothing in common with the dice and the deal."""
    hashes = (hashlib.sha256(f"arena {first_seed + game}".encode()) for game in range(games))
    return np.array([int.from_bytes(each.digest()[:8]) for each in hashes], np.uint64)
