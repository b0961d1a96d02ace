"""Playing a match's games in batches, and keeping those that ended if it stops."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.games import Games
from tapisserie_env.core.journal import Journal
from tapisserie_env.envs.agents import AgentError
from tapisserie_env.envs.policy_adapter import NOT_NOTED, PolicyAdapter, SeatedPolicy, scripts_among
from tapisserie_env.envs.thread_pool import ALONE
from tapisserie_env.jit.structs import Integers
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.evaluation.game_results import GameResult, Scoresheet
from tapisserie_policies.threads import GRACE_SECONDS, in_threads, pause

Report: TypeAlias = Callable[[int], object]
OnGame: TypeAlias = Callable[[GameResult], object]


@dataclass(frozen=True)
class Tally:
    """Of one batch of games."""

    won: NDArray[np.bool_]  # by game
    turns: int
    seat_wins: Integers
    replaced: int
    opponents_replaced: int


def ignore(_news: object) -> None:
    """Nobody is watching."""


class Batch:
    """The games of these numbers."""

    def __init__(
        self, sides: Sequence[PolicyAdapter], seed: int, keeps_results: bool, numbers: range
    ) -> None:
        options, size = sides[0].options, len(numbers)
        self._sides, self._first_seed = sides, seed + numbers.start
        self._games = games = Games(size, options)
        games.labels.update({row: f"game {n} (seed {seed + n})" for row, n in enumerate(numbers)})
        games.seed(self._first_seed)
        self._own_seats = np.array(numbers) % options.players
        self._side_at = np.minimum(np.arange(options.players), len(sides) - 1)  # from the own seat
        self._seated = [SeatedPolicy(side, size) for side in sides]
        self._sheet = Scoresheet(games) if keeps_results else None
        self._ended, self._handed_over = np.zeros((2, size), np.bool_)

    def play(self, report: Report = ignore) -> Tally:
        """Play each game to its end."""
        games, sheet, rows = self._games, self._sheet, self._games.rows
        are_agents = np.array([side.is_agent for side in self._sides])
        journal = Journal(games) if are_agents.any() else None
        (journal or games).deal(rows)
        seats = np.arange(games.options.players)
        sitting = self._side_at[seats - self._own_seats[:, None]]  # by game and seat
        keys = first_keys(self._first_seed, len(games))
        autoplay, numbers_of = scripts_among(self._sides)
        scripts, paid = numbers_of[sitting], np.zeros(sitting.shape)
        while len(rows):
            pause()
            if autoplay and not journal:  # which must see every move
                moves = sheet.blank_page(rows) if sheet else NOT_NOTED
                autoplay(games, rows, scripts, keys, paid, moves, ALONE)
                if sheet:
                    sheet.note(rows, moves)
            waiting = rows[~games.over(rows)]
            to_move = sitting[waiting, games.to_act(waiting)]
            if journal and (others := ~are_agents[to_move]).any():
                # An agent may be slow, and is asked only once every game waits for it.
                waiting, to_move = waiting[others], to_move[others]
            actions = np.empty_like(waiting)
            for number, side in enumerate(self._seated):
                if len(its := (to_move == number).nonzero()[0]):
                    actions[its] = side.choose(games, waiting[its], keys[waiting[its]], journal)
            (journal or games).play(waiting, actions)
            keys[waiting] += np.uint64(1)
            if sheet:
                sheet.note(waiting, actions[:, None])
            if (over := games.over(rows)).any():
                self._ended[rows[over]], rows = True, rows[~over]
                report(int(over.sum()))
        return self._tally()

    def hand_over(self, on_game: OnGame) -> None:
        """Each game that has ended, once. Another thread may still be playing the rest."""
        rows = np.flatnonzero(self._ended & ~self._handed_over)
        if not self._sheet or not len(rows):
            return
        names = [self._sides[side].name for side in self._side_at]
        replaced = np.sum([side.replaced for side in self._seated], axis=0)
        for game in self._sheet.results(rows, self._first_seed, self._own_seats, names, replaced):
            self._handed_over[game.seed - self._first_seed] = True
            on_game(game)

    def _tally(self) -> Tally:
        games, (own, *others) = self._games, self._seated
        winners = games.winners(games.rows)
        return Tally(
            won=winners == self._own_seats,
            turns=int(games.turns(games.rows).sum()),
            seat_wins=np.bincount(winners[winners >= 0], minlength=games.options.players),
            replaced=int(own.replaced.sum()),
            opponents_replaced=sum(int(side.replaced.sum()) for side in others),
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
        report(len(outcome.won))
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
