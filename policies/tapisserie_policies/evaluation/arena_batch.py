"""Playing one batch of a match's games to their ends."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from queue import SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.games import Games
from tapisserie_env.core.journal import Journal
from tapisserie_env.envs.policy_adapter import PolicyAdapter, SeatedPolicy, scripts_among
from tapisserie_env.envs.thread_pool import ALONE
from tapisserie_env.jit.structs import Integers
from tapisserie_policies.evaluation.game_results import GameResult, Scoresheet

_REPORT_SECONDS = 0.1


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


def play_batch(
    sides: Sequence[PolicyAdapter],
    seed: int,
    keeps_results: bool,
    numbers: range,
    report: Callable[[int], object] = ignore,
) -> tuple[Tally, list[GameResult]]:
    """Play the games of these numbers, each to its end."""
    options, size = sides[0].options, len(numbers)
    games = Games(size, options)
    games.labels.update({row: f"game {n} (seed {seed + n})" for row, n in enumerate(numbers)})
    games.seed(seed + numbers.start)
    are_agents = np.array([side.is_agent for side in sides])
    journal = Journal(games) if are_agents.any() else None
    (journal or games).deal(games.rows)
    own_seats = np.array(numbers) % options.players
    side_at = np.minimum(np.arange(options.players), len(sides) - 1)  # by seat, from the own one
    sitting = side_at[np.arange(options.players) - own_seats[:, None]]  # by game and seat
    seated = [SeatedPolicy(side, size) for side in sides]
    keys = first_keys(seed + numbers.start, size)
    sheet = Scoresheet(games) if keeps_results else None
    autoplay, numbers_of = scripts_among(sides)
    scripts, paid, rows = numbers_of[sitting], np.zeros(sitting.shape), games.rows
    while len(rows):
        if autoplay and not sheet and not journal:  # which must see every move
            autoplay(games, rows, scripts, keys, paid, ALONE)
        waiting = rows[~games.over(rows)]
        to_move = sitting[waiting, games.to_act(waiting)]
        if journal and (others := ~are_agents[to_move]).any():
            # An agent may be slow, and is asked only once every game waits for it.
            waiting, to_move = waiting[others], to_move[others]
        actions = np.empty_like(waiting)
        for number, side in enumerate(seated):
            if len(its := (to_move == number).nonzero()[0]):
                actions[its] = side.choose(games, waiting[its], keys[waiting[its]], journal)
        (journal or games).play(waiting, actions)
        keys[waiting] += np.uint64(1)
        if sheet:
            sheet.note(waiting, actions)
        before, rows = len(rows), rows[~games.over(rows)]
        if len(rows) < before:
            report(before - len(rows))
    winners = games.winners(games.rows)
    tally = Tally(
        won=winners == own_seats,
        turns=int(games.turns(games.rows).sum()),
        seat_wins=np.bincount(winners[winners >= 0], minlength=options.players),
        replaced=int(seated[0].replaced.sum()),
        opponents_replaced=sum(int(side.replaced.sum()) for side in seated[1:]),
    )
    if not sheet:
        return tally, []
    names, replaced = (
        [sides[side].name for side in side_at],
        np.sum([s.replaced for s in seated], 0),
    )
    return tally, sheet.results(seed + numbers.start, own_seats, names, replaced)


def in_threads(
    play: Callable[..., Any],
    batches: Sequence[range],
    threads: int,
    report: Callable[[int], object],
) -> Iterator[Any]:
    """What `play` gives for each batch, in their order. `report` is called in this thread."""
    finished, is_wanted = SimpleQueue[int](), True

    def heed(games: int) -> None:
        if not is_wanted:
            raise CancelledError
        finished.put(games)

    with ThreadPoolExecutor(threads, "tapisserie") as pool:
        try:
            waiting, running = iter(batches), deque[Future[Any]]()
            running += (pool.submit(play, batch, heed) for batch in islice(waiting, 2 * threads))
            while running:
                is_done = wait([running[0]], _REPORT_SECONDS).done
                while not finished.empty():
                    report(finished.get())
                if is_done:
                    running += (pool.submit(play, batch, heed) for batch in islice(waiting, 1))
                    yield running.popleft().result()
        finally:
            is_wanted = False  # after an error or Ctrl-C, each thread stops as its next game ends


def first_keys(first_seed: int, games: int) -> NDArray[np.uint64]:
    """Hashed, so that a policy's chance has nothing in common with the dice and the deal."""
    hashes = (hashlib.sha256(f"arena {first_seed + game}".encode()) for game in range(games))
    return np.array([int.from_bytes(each.digest()[:8]) for each in hashes], np.uint64)
