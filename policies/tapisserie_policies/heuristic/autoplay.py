"""The scripts' seats of many games, played in one compiled call.

Each decision is made from that seat's observation, as `act_batch` would make it with the same key.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba import float32, float64, int8, int64

from tapisserie_env.core.games import Games
from tapisserie_env.envs.policy_adapter import NO_SCRIPT, Moves
from tapisserie_env.envs.thread_pool import ALONE, ThreadPool
from tapisserie_env.jit.decorators import compiled, entry, inlined
from tapisserie_env.jit.intrinsics import array_at, fetch, fetch_add, on_stack, prefetch
from tapisserie_env.jit.structs import CACHE_LINE, Bytes, Integers
from tapisserie_env.kernel.batch import LEADER
from tapisserie_env.kernel.entries import Rewards
from tapisserie_env.kernel.legal import write_mask
from tapisserie_env.kernel.observation_layout import observation_at, own_view_at
from tapisserie_env.kernel.observe import observe, seen_buffer
from tapisserie_env.kernel.play import play
from tapisserie_env.kernel.rewards import open_accounts, pay
from tapisserie_env.kernel.state import SEATS, Phase, game_at, rules_at
from tapisserie_env.layout import OBSERVATION, offset_of
from tapisserie_policies.features.route_lookup import ROUTE_LOOKUPS
from tapisserie_policies.features.routes import fetch_routes, fetch_way, routes_at
from tapisserie_policies.heuristic import expert, novice
from tapisserie_policies.heuristic.reading import READING, Reading, reading_at
from tapisserie_policies.heuristic.weights import tuned_weights, weights_at
from tapisserie_policies.sampling import MOST_ACTIONS, NEGLIGIBLE, Keys, draw_action, list_legal

RANDOM, NOVICE, EXPERT = range(3)
MOST_AT_ONCE = 256  # decisions in one game, so that Ctrl-C and a progress bar get their turn
CHUNK = 4  # games that a thread claims at a time
CLAIMED, DONE, CUT_SHORT = range(3)  # the counters that threads share, in games
_AFTER_DIE, _MY_SQUARE, _END = offset_of("die") + 1, offset_of("square"), OBSERVATION.itemsize
_READING_WORDS = READING.itemsize // 8
_reading_buffer, _rewards_buffer = on_stack(int64, _READING_WORDS), on_stack(float64, SEATS)
_mask_buffer, _legal_buffer, _logits_buffer = (
    on_stack(kind, MOST_ACTIONS) for kind in (int8, int64, float32)
)


class _Job(NamedTuple):
    rules_array: Bytes
    games: Bytes
    rows: Integers
    scripts: Bytes
    keys: Keys
    paid: Rewards
    moves: Moves
    all_routes: Bytes
    slots: Integers
    all_weights: Bytes


def play_scripts(
    games: Games,
    rows: Integers,
    scripts: Bytes,
    keys: Keys,
    paid: Rewards,
    moves: Moves,
    pool: ThreadPool,
) -> bool:
    """The `Autoplay` of our scripts."""
    counters, (routes, slots) = np.zeros(3, np.int64), ROUTE_LOOKUPS.of_games(games, rows)
    job = games.rules_array, games.data, rows, scripts, keys, paid, moves, routes, slots
    (pool if len(rows) > 4 * CHUNK else ALONE).join_in(_play, *job, _weights(), counters)
    return not counters.item(CUT_SHORT)


@functools.cache
def _weights() -> Bytes:
    return tuned_weights().view(np.int8)


@entry
def _play(*arguments: Any) -> None:
    job, counters, thread = _Job(*arguments[:-2]), arguments[-2], arguments[-1]
    readings = array_at(_reading_buffer(), (1, _READING_WORDS))
    for word in range(_READING_WORDS):
        readings[0, word] = 0
    for _ in range(0, len(job.rows), CHUNK):
        start = fetch_add(counters, CLAIMED, CHUNK)
        if start >= len(job.rows):
            break
        for index in range(start, min(start + CHUNK, len(job.rows))):
            _fetch_game(job, min(index + 1, len(job.rows) - 1))
            if not _play_game(job, index, reading_at(readings, 0)):
                fetch_add(counters, CUT_SHORT, 1)
        fetch_add(counters, DONE, CHUNK)
    while thread == LEADER and fetch(counters, DONE) < len(job.rows):
        pass


@inlined
def _play_game(job: _Job, index: int, reading: Reading) -> bool:
    """Returns whether no script is left to act."""
    rules, row = rules_at(job.rules_array, 0), job.rows[index]
    game, routes = game_at(job.games, row), routes_at(job.all_routes, job.slots[index])
    weights, has_read = weights_at(job.all_weights, rules.players), False
    length = _END + rules.plan_bytes + rules.own_plan_bytes
    observations, last_read = array_at(seen_buffer(), (1, length)), array_at(seen_buffer(), (_END,))
    by_action, rewards = (rules.actions,), array_at(_rewards_buffer(), (SEATS,))
    mask, legal = array_at(_mask_buffer(), by_action), array_at(_legal_buffer(), by_action)
    logits = array_at(_logits_buffer(), by_action)
    key, is_done = job.keys[row], False  # its neighbours are another thread's
    for number in range(job.moves.shape[1] or MOST_AT_ONCE):
        script = job.scripts[row, game.to_act]
        is_done = script == NO_SCRIPT or game.phase == Phase.OVER.value
        if is_done:
            break
        write_mask(rules, game, game.to_act, mask)
        found = list_legal(mask, legal)
        if script == RANDOM or found == 1:
            for choice in range(found):
                logits[legal[choice]] = 0
        else:
            if rules.plan_bytes and game.phase == Phase.MOVE.value:
                for square in legal[:found]:
                    fetch_way(job.all_routes, job.slots[index], square)
            observe(rules, game, game.to_act, True, observations, 0)
            if script == NOVICE:
                novice.score(routes, own_view_at(observations, 0), reading, legal, found, logits)
                has_read = False
            else:
                seen = observation_at(observations, 0)
                if _has_news(observations[0], last_read) or not has_read:
                    expert.read(weights, seen, reading)
                    has_read = True
                expert.score(weights, routes, seen, reading, legal, found, logits, -NEGLIGIBLE)
        open_accounts(rules, game, rewards)
        action = draw_action(logits, legal, found, key)
        play(rules, game, action)
        if len(job.moves):
            job.moves[index, number] = action
        key += np.uint64(1)
        if game.just_laid or rules.step_reward:
            pay(rules, game, rewards)
            for seat in range(rules.players):
                job.paid[row, seat] += rewards[seat]
    job.keys[row] = key
    return is_done


@inlined
def _fetch_game(job: _Job, index: int) -> None:
    """Mazes' routes do not fit in the cache, and they push the games out of it."""
    rules = rules_at(job.rules_array, 0)
    if rules.plan_bytes:
        for byte in range(0, job.games.shape[1], CACHE_LINE):
            prefetch(job.games, job.rows[index], byte)
        fetch_routes(job.all_routes, job.slots[index], rules.first_ask)


@compiled
def _has_news(seen: Bytes, last: Bytes) -> bool:
    """Whether it differs in more than the phase, the die and my square. It becomes the last."""
    differs: Any = np.int8(0)
    for byte in range(_AFTER_DIE, _MY_SQUARE):
        differs, last[byte] = np.int8(differs | seen[byte] ^ last[byte]), seen[byte]
    for byte in range(_MY_SQUARE + 2, _END):
        differs, last[byte] = np.int8(differs | seen[byte] ^ last[byte]), seen[byte]
    return bool(differs)
