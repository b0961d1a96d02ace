"""The lookahead of `search`: the best few actions of `expert`, raced on determinized games.

1. It shortlists up to four actions, and plays at once one that is forced or far ahead.
2. It deals the unseen cards to agree with its memory. Metropolis swaps lead on to further deals.
3. On each deal it plays every candidate, then `expert` in all seats to the end of the next turn.
   All candidates meet the same deals and dice, so luck mostly cancels.
4. It scores the lead in episodes, plus a linear estimate of the lead still to come.
5. After each third of the budget it drops the worst candidate, as in successive rejects (Audibert
   et al., 2010). `expert`'s score tips close calls. A move may overrun by one round of six deals.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.jit.decorators import announced, compiled, entry
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.chance import below, nth_key, scramble
from tapisserie_env.kernel.legal import is_legal, write_mask
from tapisserie_env.kernel.observation_layout import Observation, observation_at
from tapisserie_env.kernel.observe import observe
from tapisserie_env.kernel.play import play
from tapisserie_env.kernel.state import FACES, Game, Phase, game_at, rules_at
from tapisserie_policies.features.routes import routes_at
from tapisserie_policies.heuristic.expert import read, score
from tapisserie_policies.heuristic.reading import read_memory, read_table, reading_at
from tapisserie_policies.heuristic.weights import weights_at
from tapisserie_policies.sampling import list_legal
from tapisserie_policies.search.determinization import (
    WARM_UP,
    beliefs_at,
    rebuild,
    remember,
    reshuffle,
)
from tapisserie_policies.search.evaluation import FEATURES, add_features, lead, side
from tapisserie_policies.search.others_memory import assume_the_worst, guess_memories

DEALT, PLAYED = range(2)  # the rows of `Workspace.games`
CANDIDATES = 4
MARGIN = 120.0  # an action so many logits below the best of `expert` is not worth trying
PRIOR = 0.0004  # what one of those logits counts for, in episodes of lead
WIN = 1.0  # the same, for a won game
HORIZON = 2  # turns, the present one included
MAX_STEPS = 200  # of one look-ahead: on some boards a turn need never end
MAX_REDEALS = 10_000
DROPPED = -1e4  # the logit of every action but the chosen one


class Workspace(NamedTuple):
    """All that a search reads, and its scratch space."""

    rules: Bytes
    routes: Bytes
    expert: Bytes  # one row of weights
    evaluation: Floats  # the weights of the features
    games: Bytes
    beliefs: Bytes
    reading: Bytes
    observations: Bytes  # one row; this and the next three serve a simulated decision
    mask: Bytes
    legal: Integers
    logits: Floats
    candidates: Integers
    features: Floats  # summed over the look-aheads, by candidate
    leads: NDArray[np.float64]  # the same


@announced("the search")
@entry
def search_rows(
    workspace: Workspace,
    observations: Bytes,
    masks: Bytes,
    rows: Integers,
    budget: int,
    logits: Floats,
) -> int:
    """Improve these rows of the logits of `expert`. Returns the decisions that it simulated."""
    spent = 0
    for row in rows:
        found = _shortlist(workspace, masks[row], logits[row])
        if (
            found > 1
            and _determinize(workspace, observations, row, np.uint64(0))
            and _all_legal(workspace, found)
        ):
            spent += _successive_rejects(
                workspace, observation_at(observations, row), found, budget, logits[row]
            )
    return spent


@entry
def sample_games(workspace: Workspace, observations: Bytes, salt: np.uint64, out: Bytes) -> bool:
    """Fill `out` with games that look like the first observation. False if none does."""
    return _determinize(workspace, observations, 0, salt) and _fill(workspace, observations, out)


@entry
def sample_games_by(
    workspace: Workspace, observations: Bytes, probs: Floats, salt: np.uint64, out: Bytes
) -> bool:
    """The same, with deals weighted by `probs` [card, holder] in place of `expert`'s beliefs."""
    if not _determinize(workspace, observations, 0, salt):
        return False
    beliefs = beliefs_at(workspace.beliefs, 0)
    for card in range(probs.shape[0]):
        for holder in range(probs.shape[1]):
            beliefs.probs[holder, card] = probs[card, holder]
    for _ in range(WARM_UP):
        reshuffle(beliefs, game_at(workspace.games, DEALT))
    return _fill(workspace, observations, out)


@compiled
def _fill(workspace: Workspace, observations: Bytes, out: Bytes) -> bool:
    for row in range(len(out)):
        if not _next_playable_deal(workspace, observation_at(observations, 0)):
            return False
        _copy(workspace.games[DEALT], out[row])
    return True


@compiled
def _next_playable_deal(workspace: Workspace, seen: Observation) -> bool:
    """An opponent who is about to ask must lack some card, which memory does not record."""
    rules, game = rules_at(workspace.rules, 0), game_at(workspace.games, DEALT)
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
def _shortlist(workspace: Workspace, mask: Bytes, logits: Floats) -> int:
    """Write the candidates, best first, and count them."""
    left = list_legal(mask, workspace.legal)
    found = 0
    while left and found < CANDIDATES:
        best = 0
        for index in range(1, left):
            if logits[workspace.legal[index]] > logits[workspace.legal[best]]:
                best = index
        action = workspace.legal[best]
        if found and not logits[action] > logits[workspace.candidates[0]] - MARGIN:
            break
        workspace.candidates[found] = action
        found += 1
        left -= 1
        workspace.legal[best] = workspace.legal[left]
    return found


@compiled
def _determinize(workspace: Workspace, observations: Bytes, row: int, salt: np.uint64) -> bool:
    """Chance is drawn from the observation, so that `probabilities` agrees with `act`."""
    seen, reading = observation_at(observations, row), reading_at(workspace.reading, 0)
    for byte in range(workspace.games.shape[1]):
        workspace.games[DEALT, byte] = 0
    game = game_at(workspace.games, DEALT)
    game.rng = salt
    for byte in range(observations.shape[1]):
        game.rng = game.rng * np.uint64(1_000_003) + np.uint64(observations[row, byte] & 0xFF)
    read_table(seen, reading)
    read_memory(seen, reading)
    return rebuild(
        rules_at(workspace.rules, 0), seen, reading, beliefs_at(workspace.beliefs, 0), game
    )


@compiled
def _all_legal(workspace: Workspace, found: int) -> bool:
    """False if the mask is not the observation's own."""
    rules, game = rules_at(workspace.rules, 0), game_at(workspace.games, DEALT)
    legal = True
    for index in range(found):
        legal &= is_legal(rules, game, workspace.candidates[index])
    return legal


@compiled
def _next_deal(workspace: Workspace, seen: Observation) -> None:
    rules, game = rules_at(workspace.rules, 0), game_at(workspace.games, DEALT)
    beliefs = beliefs_at(workspace.beliefs, 0)
    reshuffle(beliefs, game)
    assume_the_worst(rules.players, seen, game)
    remember(rules, beliefs, game)


@compiled
def _successive_rejects(
    workspace: Workspace, seen: Observation, found: int, budget: int, logits: Floats
) -> int:
    """Each stage spends a share of the budget, then drops the worst candidate."""
    for index in range(found):
        workspace.leads[index] = 0.0
        for feature in range(FEATURES):
            workspace.features[index, feature] = 0.0
    stream = scramble(game_at(workspace.games, DEALT).rng)
    racing = (1 << found) - 1
    spent = trials = best = 0
    for stage in range(1, found):
        while spent * (CANDIDATES - 1) < budget * stage:
            for _ in range(FACES):
                _next_deal(workspace, seen)
                for index in range(found):
                    if racing >> index & 1:
                        spent += _look_ahead(workspace, index, stream, trials)
                trials += 1
        best, worst = _best_and_worst(workspace, found, racing, trials, logits)
        racing &= ~(1 << worst)
    for action in range(len(logits)):
        logits[action] = 0.0 if action == workspace.candidates[best] else DROPPED
    return spent


@compiled
def _best_and_worst(
    workspace: Workspace, found: int, racing: int, trials: int, logits: Floats
) -> tuple[int, int]:
    best = worst = 0
    most, least = -np.inf, np.inf
    for index in range(found):
        if racing >> index & 1:
            worth = workspace.leads[index]
            for feature in range(FEATURES):
                worth += workspace.features[index, feature] * workspace.evaluation[feature]
            worth += trials * PRIOR * logits[workspace.candidates[index]]
            if worth > most:
                best, most = index, worth
            if worth <= least:
                worst, least = index, worth
    return best, worst


@compiled
def _look_ahead(workspace: Workspace, index: int, stream: np.uint64, trial: int) -> int:
    """Play a candidate, then `expert` for every seat. Returns how many decisions that took."""
    rules, game = rules_at(workspace.rules, 0), game_at(workspace.games, PLAYED)
    _copy(workspace.games[DEALT], workspace.games[PLAYED])
    _reseed(game, stream, trial)
    action, steps = workspace.candidates[index], 0
    while True:
        turn = game.turn
        play(rules, game, action)
        steps += 1
        if game.phase == Phase.OVER.value:
            workspace.leads[index] += lead(rules, game) + WIN * side(rules, game.winner)
            return steps
        if game.turn >= HORIZON or steps == MAX_STEPS:
            workspace.leads[index] += lead(rules, game)
            add_features(rules, routes_at(workspace.routes, 0), game, workspace.features[index])
            return steps
        if game.turn != turn:
            _reseed(game, stream, trial)
            game.die = _die(stream, trial, game.turn)
        action = _expert_action(workspace, game)


@compiled
def _reseed(game: Game, stream: np.uint64, trial: int) -> None:
    """A stream for each turn, so that all candidates meet the same luck whatever came before."""
    game.rng = nth_key(nth_key(stream, trial), game.turn)


@compiled
def _die(stream: np.uint64, trial: int, turn: int) -> int:
    """Each run of six trials opens a turn with each face once."""
    return 1 + (trial + below(nth_key(nth_key(~stream, trial // FACES), turn), FACES)) % FACES


@compiled
def _expert_action(workspace: Workspace, game: Game) -> int:
    rules, legal, logits = rules_at(workspace.rules, 0), workspace.legal, workspace.logits
    write_mask(rules, game, game.to_act, workspace.mask)
    found = list_legal(workspace.mask, legal)
    observe(rules, game, game.to_act, True, workspace.observations, 0)
    seen, reading = observation_at(workspace.observations, 0), reading_at(workspace.reading, 0)
    weights = weights_at(workspace.expert, 0)
    if found > 1:
        read(weights, seen, reading)
    score(
        weights,
        routes_at(workspace.routes, 0),
        seen,
        reading,
        legal,
        found,
        logits,
        1.0,  # any margin keeps the best move
    )
    best = legal[0]
    for index in range(1, found):
        if logits[legal[index]] > logits[best]:
            best = legal[index]
    return int(best)


@compiled
def _copy(source: Bytes, out: Bytes) -> None:
    for byte in range(len(source)):
        out[byte] = source[byte]
