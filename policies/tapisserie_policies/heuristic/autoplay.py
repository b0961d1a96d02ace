"""The scripts' seats of many games, played in one compiled call.

Each decision is made from that seat's observation, as `act_batch` would make it with the same key.
"""

from typing import NamedTuple

import numpy as np

from tapisserie_env.core.games import Games, aligned_rows
from tapisserie_env.envs.policy_adapter import NO_SCRIPT
from tapisserie_env.jit.decorators import entry
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.entries import Rewards
from tapisserie_env.kernel.legal import write_mask
from tapisserie_env.kernel.observation_layout import observation_at, own_view_at
from tapisserie_env.kernel.observe import observe
from tapisserie_env.kernel.play import pay, play
from tapisserie_env.kernel.state import Phase, game_at, rules_at
from tapisserie_env.layout import observation_length
from tapisserie_policies.features.route_lookup import ROUTE_LOOKUPS
from tapisserie_policies.features.routes import routes_at
from tapisserie_policies.heuristic import expert, novice
from tapisserie_policies.heuristic.reading import READING, reading_at
from tapisserie_policies.heuristic.weights import tuned_weights, weights_at
from tapisserie_policies.sampling import NEGLIGIBLE, Keys, draw_action, list_legal

RANDOM, NOVICE, EXPERT = range(3)
MOST_AT_ONCE = 256  # decisions in one game, so that Ctrl-C and a progress bar get their turn


class _Scratch(NamedTuple):
    reading: Bytes
    observations: Bytes
    mask: Bytes
    legal: Integers
    logits: Floats
    rewards: Rewards


def play_scripts(games: Games, rows: Integers, scripts: Bytes, keys: Keys, paid: Rewards) -> None:
    """The `Autoplay` of our scripts."""
    actions = games.actions.size
    scratch = _Scratch(
        aligned_rows(1, READING.itemsize),
        np.empty((1, observation_length(games.options, memory=True)), np.int8),
        np.empty(actions, np.int8),
        np.empty(actions, np.int64),
        np.empty(actions, np.float32),
        np.empty(games.options.players),
    )
    routes, weights = ROUTE_LOOKUPS.of_games(games, rows), tuned_weights().view(np.int8)
    _play(games.rules_array, games.data, rows, scripts, keys, paid, *routes, weights, scratch)


@entry
def _play(
    rules_array: Bytes,
    games: Bytes,
    rows: Integers,
    scripts: Bytes,
    keys: Keys,
    paid: Rewards,
    all_routes: Bytes,
    slots: Integers,
    all_weights: Bytes,
    scratch: _Scratch,
) -> None:
    rules, reading = rules_at(rules_array, 0), reading_at(scratch.reading, 0)
    weights, legal, logits = weights_at(all_weights, rules.players), scratch.legal, scratch.logits
    for index, row in enumerate(rows):
        game, routes = game_at(games, row), routes_at(all_routes, slots[index])
        for _ in range(MOST_AT_ONCE):
            script = scripts[row, game.to_act]
            if script == NO_SCRIPT or game.phase == Phase.OVER.value:
                break
            write_mask(rules, game, game.to_act, scratch.mask)
            found = list_legal(scratch.mask, legal)
            if script == RANDOM or found == 1:
                for choice in range(found):
                    logits[legal[choice]] = 0
            else:
                observe(rules, game, game.to_act, True, scratch.observations, 0)
                if script == NOVICE:
                    table = own_view_at(scratch.observations, 0)
                    novice.score(routes, table, reading, legal, found, logits)
                else:
                    seen = observation_at(scratch.observations, 0)
                    expert.score(weights, routes, seen, reading, legal, found, logits, -NEGLIGIBLE)
            play(rules, game, draw_action(logits, legal, found, keys[row]))
            keys[row] += np.uint64(1)
            if game.just_laid:
                pay(rules, game, scratch.rewards)
                for seat in range(rules.players):
                    paid[row, seat] += scratch.rewards[seat]
