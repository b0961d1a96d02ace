"""One step of a whole batch, in one call that several threads may make together.

The games are cut into a share for each thread. A thread does its own share first, which keeps
those games in its core's cache, and then any that nobody has claimed: so a helper that is asleep
or late delays nothing. No game moves until every share's actions are checked.
"""

from typing import NamedTuple

from tapisserie_env.compact.coding import coding_at, write_into
from tapisserie_env.jit.decorators import compiled, entry, pasted
from tapisserie_env.jit.intrinsics import array_at, fetch, fetch_add, prefetch
from tapisserie_env.jit.structs import CACHE_LINE, Bytes, Floats, Integers
from tapisserie_env.kernel.entries import Flags, Rewards
from tapisserie_env.kernel.legal import is_legal, random_action, write_mask
from tapisserie_env.kernel.observe import observe, seen_buffer
from tapisserie_env.kernel.play import play
from tapisserie_env.kernel.rewards import open_accounts, pay
from tapisserie_env.kernel.state import NOBODY, Phase, Rules, game_at, rules_at

# A step's counters. From CLAIMS on there are two a share: to check it, and to step it.
CHECKED, STEPPED, REFUSED, ENDED, CLAIMS = range(5)

LEADER = 0
PATIENCE = 500_000  # how often a helper looks for the next step before it sleeps: about 0.2 ms
LOOK_AHEAD = 4  # games
CACHED_GAMES = 4096  # a larger share does not stay in the cache from one step to the next


class Job(NamedTuple):
    """The arguments and results of a step."""

    rules_array: Bytes
    games: Bytes
    actions: Integers
    memory: bool
    forgiving: bool  # replace an illegal action, in place of refusing the step
    observations: Bytes
    masks: Bytes
    to_act: Integers
    rewards: Rewards
    terminated: Flags
    truncated: Flags
    illegal: Flags
    samples: Integers  # a random legal action for the next step, unless this is empty
    codings: Bytes
    compact: Floats  # unless this is empty, it takes the place of `observations`, which has no rows


@entry
def step_batch(job: Job, counters: Integers, bell: Integers, number: int, thread: int) -> None:
    """Take part in step `number`. The leader rings `bell`, and returns when all is done."""
    if thread == LEADER:
        fetch_add(bell, 0, 1)  # only now, with the GIL released, can a helper start at once
    shares, size = (len(counters) - CLAIMS) // 2, len(job.games)
    for stage in (CHECKED, STEPPED):
        for turn in range(shares):
            share = (thread + turn) % shares
            if fetch_add(counters, CLAIMS + 2 * share + stage, 1) == 0:
                start, stop = size * share // shares, size * (share + 1) // shares
                if stage == CHECKED:
                    fetch_add(counters, REFUSED, _check(job, start, stop))
                elif not fetch(counters, REFUSED):
                    fetch_add(counters, ENDED, _step(job, start, stop))
                fetch_add(counters, stage, 1)
        while fetch(counters, stage) < shares:
            pass
    if thread != LEADER:
        _linger(bell, number)


@compiled
def _linger(bell: Integers, number: int) -> None:
    """Waking a thread costs a third of a small batch's step, so stay up a moment for the next."""
    for _ in range(PATIENCE):
        if fetch(bell, 0) > number:
            return


@pasted
def _check(job: Job, start: int, stop: int) -> int:
    rules, found = rules_at(job.rules_array, 0), 0
    for row in range(start, stop):
        prefetch(job.games, row + 4 * LOOK_AHEAD, 0)
        job.illegal[row] = not is_legal(rules, game_at(job.games, row), job.actions[row])
        found += job.illegal[row]
    return 0 if job.forgiving else found


@pasted
def _step(job: Job, start: int, stop: int) -> int:
    """Returns how many games ended."""
    rules, ended = rules_at(job.rules_array, 0), 0
    for row in range(start, stop):
        if stop - start > CACHED_GAMES:
            _prefetch_row(job.games, row + LOOK_AHEAD)
            if not len(job.compact):
                _prefetch_row(job.observations, row + LOOK_AHEAD)
            _prefetch_row(job.masks, row + LOOK_AHEAD)
        ended += _step_game(rules, job, row)
    return ended


@pasted
def _step_game(rules: Rules, job: Job, row: int) -> bool:
    game = game_at(job.games, row)
    open_accounts(rules, game, job.rewards[row])
    play(rules, game, random_action(rules, game) if job.illegal[row] else job.actions[row])
    pay(rules, game, job.rewards[row])
    seen, at = job.observations, row
    if len(job.compact):
        seen, at = array_at(seen_buffer(), (1, seen.shape[1])), 0
    observe(rules, game, game.to_act, job.memory, seen, at)
    write_mask(rules, game, game.to_act, job.masks[row])
    if len(job.compact):
        write_into(coding_at(job.codings, 0), seen, 0, job.compact, row)
    over = game.phase == Phase.OVER.value
    job.to_act[row] = game.to_act
    job.terminated[row] = game.winner != NOBODY
    job.truncated[row] = over and game.winner == NOBODY
    if len(job.samples) and not over:
        job.samples[row] = random_action(rules, game)
    return over


@compiled
def _prefetch_row(rows: Bytes, row: int) -> None:
    for byte in range(0, rows.shape[1], CACHE_LINE):
        prefetch(rows, row, byte)
