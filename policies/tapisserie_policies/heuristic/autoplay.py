"""The scripts' seats of many games, played in one compiled call.

Each decision is made from that seat's observation, as `act_batch` would make it with the same key.
"""

from typing import Any, NamedTuple

import numpy as np

from tapisserie_env.core.games import Games
from tapisserie_env.envs.policy_adapter import NO_SCRIPT
from tapisserie_env.envs.thread_pool import ALONE, ThreadPool
from tapisserie_env.jit.decorators import compiled, entry, pasted
from tapisserie_env.jit.intrinsics import fetch, fetch_add
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.batch import LEADER
from tapisserie_env.kernel.entries import Rewards
from tapisserie_env.kernel.legal import write_mask
from tapisserie_env.kernel.observation_layout import observation_at, own_view_at
from tapisserie_env.kernel.observe import observe
from tapisserie_env.kernel.play import play
from tapisserie_env.kernel.rewards import open_accounts, pay
from tapisserie_env.kernel.state import SEATS, Phase, game_at, rules_at
from tapisserie_env.layout import OBSERVATION, observation_length, offset_of
from tapisserie_policies.features.route_lookup import ROUTE_LOOKUPS
from tapisserie_policies.features.routes import routes_at
from tapisserie_policies.heuristic import expert, novice
from tapisserie_policies.heuristic.reading import READING, reading_at
from tapisserie_policies.heuristic.weights import tuned_weights, weights_at
from tapisserie_policies.sampling import NEGLIGIBLE, Keys, draw_action, list_legal

RANDOM, NOVICE, EXPERT = range(3)
MOST_AT_ONCE = 256  # decisions in one game, so that Ctrl-C and a progress bar get their turn
CHUNK = 4  # games that a thread claims at a time
SPACING = 4  # rows of scratch space for a thread, which uses one: so two share no cache line
CLAIMED, DONE = range(2)  # the counters that threads share, in games
_AFTER_DIE, _MY_SQUARE, _END = offset_of("die") + 1, offset_of("square"), OBSERVATION.itemsize


class _Job(NamedTuple):
    rules_array: Bytes
    games: Bytes
    rows: Integers
    scripts: Bytes
    keys: Keys
    paid: Rewards
    all_routes: Bytes
    slots: Integers
    all_weights: Bytes
    counters: Integers
    # Scratch space.
    readings: Bytes
    observations: Bytes
    last_read: Bytes
    masks: Bytes
    legal: Integers
    logits: Floats
    rewards: Rewards


def play_scripts(
    games: Games, rows: Integers, scripts: Bytes, keys: Keys, paid: Rewards, pool: ThreadPool
) -> None:
    """The `Autoplay` of our scripts."""
    pool = pool if len(rows) > 4 * CHUNK else ALONE
    spaces = SPACING * (pool.threads - 1) + 1
    by_action = spaces, games.actions.size
    seen = spaces, observation_length(games.options, memory=True)
    job = _Job(
        *(games.rules_array, games.data, rows, scripts, keys, paid),
        *ROUTE_LOOKUPS.of_games(games, rows),
        tuned_weights().view(np.int8),
        np.zeros(2, np.int64),
        np.zeros((spaces, READING.itemsize), np.int8),
        np.empty(seen, np.int8),
        np.empty(seen, np.int8),
        np.empty(by_action, np.int8),
        np.empty(by_action, np.int64),
        np.empty(by_action, np.float32),
        np.empty((spaces, SEATS)),
    )
    pool.join_in(_play, job)


@entry
def _play(job: _Job, thread: int) -> None:
    for _ in range(0, len(job.rows), CHUNK):
        start = fetch_add(job.counters, CLAIMED, CHUNK)
        if start >= len(job.rows):
            break
        for index in range(start, min(start + CHUNK, len(job.rows))):
            _play_game(job, index, SPACING * thread)
        fetch_add(job.counters, DONE, CHUNK)
    while thread == LEADER and fetch(job.counters, DONE) < len(job.rows):
        pass


@pasted
def _play_game(job: _Job, index: int, own: int) -> None:
    rules, row = rules_at(job.rules_array, 0), job.rows[index]
    game, routes = game_at(job.games, row), routes_at(job.all_routes, job.slots[index])
    reading, weights = reading_at(job.readings, own), weights_at(job.all_weights, rules.players)
    legal, logits, has_read = job.legal[own], job.logits[own], False
    key = job.keys[row]  # its neighbours are another thread's
    for _ in range(MOST_AT_ONCE):
        script = job.scripts[row, game.to_act]
        if script == NO_SCRIPT or game.phase == Phase.OVER.value:
            break
        write_mask(rules, game, game.to_act, job.masks[own])
        found = list_legal(job.masks[own], legal)
        if script == RANDOM or found == 1:
            for choice in range(found):
                logits[legal[choice]] = 0
        else:
            observe(rules, game, game.to_act, True, job.observations, own)
            if script == NOVICE:
                table = own_view_at(job.observations, own)
                novice.score(routes, table, reading, legal, found, logits)
                has_read = False
            else:
                seen = observation_at(job.observations, own)
                if _has_news(job.observations[own], job.last_read[own]) or not has_read:
                    expert.read(weights, seen, reading)
                    has_read = True
                expert.score(weights, routes, seen, reading, legal, found, logits, -NEGLIGIBLE)
        open_accounts(rules, game, job.rewards[own])
        play(rules, game, draw_action(logits, legal, found, key))
        key += np.uint64(1)
        if game.just_laid or rules.step_reward:
            pay(rules, game, job.rewards[own])
            for seat in range(rules.players):
                job.paid[row, seat] += job.rewards[own, seat]
    job.keys[row] = key


@compiled
def _has_news(seen: Bytes, last: Bytes) -> bool:
    """Whether it differs in more than the phase, the die and my square. It becomes the last."""
    differs: Any = np.int8(0)
    for byte in range(_AFTER_DIE, _MY_SQUARE):
        differs, last[byte] = np.int8(differs | seen[byte] ^ last[byte]), seen[byte]
    for byte in range(_MY_SQUARE + 2, _END):
        differs, last[byte] = np.int8(differs | seen[byte] ^ last[byte]), seen[byte]
    return bool(differs)
