"""Filling a batch with games that look the same to a seat as the one that it observes."""

from typing import NamedTuple

import numpy as np

from tapisserie_env.core.actions import Actions
from tapisserie_env.core.games import build_rules_array
from tapisserie_env.jit.decorators import announced, compiled, entry
from tapisserie_env.jit.structs import Bytes, Floats, Integers, aligned_rows
from tapisserie_env.kernel.legal import write_mask
from tapisserie_env.kernel.observation_layout import Observation, observation_at
from tapisserie_env.kernel.state import GAME, game_at, rules_at
from tapisserie_env.options import Options
from tapisserie_policies.heuristic.reading import READING, read_memory, read_table, reading_at
from tapisserie_policies.sampling import list_legal
from tapisserie_policies.search.determinization import (
    BELIEFS,
    WARM_UP,
    beliefs_at,
    rebuild,
    remember,
    reshuffle,
)
from tapisserie_policies.search.others_memory import guess_memories

MAX_REDEALS = 10_000


class Workspace(NamedTuple):
    """The rules, and scratch space. Each array of records has one row."""

    rules: Bytes
    games: Bytes
    beliefs: Bytes
    reading: Bytes
    mask: Bytes
    legal: Integers


def make_workspace(options: Options) -> Workspace:
    """A new one for each call, so that threads can share a policy."""
    actions = Actions(options.board.size).size
    records = (aligned_rows(1, each.itemsize) for each in (GAME, BELIEFS, READING))
    scratch = np.zeros(actions, np.int8), np.zeros(actions, np.int64)
    return Workspace._make((build_rules_array(options), *records, *scratch))


@announced("the sampler of hidden cards")
@entry
def sample_games(workspace: Workspace, observations: Bytes, salt: np.uint64, out: Bytes) -> bool:
    """Fill `out` with games that look like the first observation. False if none does."""
    return _determinize(workspace, observations, salt) and _fill(workspace, observations, out)


@entry
def sample_games_by(
    workspace: Workspace, observations: Bytes, probs: Floats, salt: np.uint64, out: Bytes
) -> bool:
    """The same, with deals weighted by `probs` [card, holder] in place of `expert`'s beliefs."""
    if not _determinize(workspace, observations, salt):
        return False
    beliefs = beliefs_at(workspace.beliefs, 0)
    for card in range(probs.shape[0]):
        for holder in range(probs.shape[1]):
            beliefs.probs[holder, card] = probs[card, holder]
    for _ in range(WARM_UP):
        reshuffle(beliefs, game_at(workspace.games, 0))
    return _fill(workspace, observations, out)


@compiled
def _fill(workspace: Workspace, observations: Bytes, out: Bytes) -> bool:
    for row in range(len(out)):
        if not _next_playable_deal(workspace, observation_at(observations, 0)):
            return False
        _copy(workspace.games[0], out[row])
    return True


@compiled
def _next_playable_deal(workspace: Workspace, seen: Observation) -> bool:
    """An opponent who is about to ask must lack some card, which memory does not record."""
    rules, game = rules_at(workspace.rules, 0), game_at(workspace.games, 0)
    beliefs = beliefs_at(workspace.beliefs, 0)
    for _ in range(MAX_REDEALS):
        reshuffle(beliefs, game)
        guess_memories(rules.players, seen, game)
        remember(rules, beliefs, game)
        write_mask(rules, game, game.to_act, workspace.mask)
        if list_legal(workspace.mask, workspace.legal):
            return True
    return False


@compiled
def _determinize(workspace: Workspace, observations: Bytes, salt: np.uint64) -> bool:
    """Chance is drawn from the observation, so that `probabilities` agrees with `act`."""
    seen, reading = observation_at(observations, 0), reading_at(workspace.reading, 0)
    for byte in range(workspace.games.shape[1]):
        workspace.games[0, byte] = 0
    game = game_at(workspace.games, 0)
    game.rng = salt
    for byte in range(observations.shape[1]):
        game.rng = game.rng * np.uint64(1_000_003) + np.uint64(observations[0, byte] & 0xFF)
    read_table(seen, reading)
    read_memory(seen, reading)
    return rebuild(
        rules_at(workspace.rules, 0), seen, reading, beliefs_at(workspace.beliefs, 0), game
    )


@compiled
def _copy(source: Bytes, out: Bytes) -> None:
    for byte in range(len(source)):
        out[byte] = source[byte]
