"""How well a predictor guesses the hidden cards, on games that are fixed in advance."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tapisserie_env.compact.view import present
from tapisserie_env.core.games import Games
from tapisserie_env.envs.policy_adapter import PolicyAdapter, SeatedPolicy
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.cards import CARDS
from tapisserie_env.kernel.state import PILE
from tapisserie_env.options import Options, split_keywords
from tapisserie_env.utils.arguments import one_of
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.arena import BATCH_SIZE, Z_95, Schedule
from tapisserie_policies.evaluation.arena_batch import first_keys
from tapisserie_policies.inference.predictors import beliefs, counted_beliefs, experts_beliefs
from tapisserie_policies.loader import build_policy

PREDICTORS = ("counting", "expert", "learned")
GAMES, FIRST_SEED = 1000, 80_000_000
EVERY = 16  # decisions, since neighbouring positions are nearly the same
BINS = 10
LEAST_PROBABILITY = 1e-6  # so that one sure mistake does not make the loss infinite


@dataclass(frozen=True)
class BeliefScore:
    """How well a predictor guessed the cards in opponents' hands and in the pile."""

    games: int
    cards: int
    log_loss: float  #: in nats a card
    low: float  #: the ends of its 95% interval, which counts whole games
    high: float
    calibration_error: float  #: the mean gap between probability and frequency, in ten bins


class Positions(NamedTuple):
    """What the seat to act sees in some games, and the truth."""

    numbers: Integers
    observations: Bytes
    holders: Bytes


def score_beliefs(
    predictor: str | Callable[[NDArray[Any]], ArrayLike],
    opponent: str = "expert",
    *,
    games: int = GAMES,
    seed: int = FIRST_SEED,
    **game_options: Any,
) -> BeliefScore:
    """Score a predictor of the hidden cards, in games that `opponent` plays in every seat.

    `predictor` is "counting", "expert", "learned", or a function like `beliefs`. It is given
    batches of the compact view, unless `observation` says otherwise.
    """
    options, settings = split_keywords({"observation": "compact"} | game_options, to_rate=True)
    schedule = Schedule(games, seed)
    if not callable(predictor):
        ours = counted_beliefs, experts_beliefs, beliefs
        predictor = ours[PREDICTORS.index(one_of(predictor, "predictor", PREDICTORS))]
    losses, cards, gaps = np.zeros(schedule.games), np.zeros(schedule.games), np.zeros(BINS)
    possible = [*range(1, options.players), PILE]
    for numbers, seen, holders in positions(opponent, options, schedule, settings.memory):
        hidden = holders > 0
        said = _checked(predictor(present(seen, options, settings)), hidden)[:, possible]
        truth, of_game = holders[hidden][:, None] == possible, numbers[hidden.nonzero()[0]]
        np.add.at(losses, of_game, -np.log(said[truth].clip(LEAST_PROBABILITY)))
        np.add.at(cards, of_game, 1)
        bins = (said * BINS).astype(np.int64).clip(max=BINS - 1)
        gaps += np.bincount(bins.ravel(), (said - truth).ravel(), BINS)
    if not (total := int(cards.sum())):
        raise InputError("no card was hidden in those games")
    mean = float(losses.sum() / total)
    margin = Z_95 * float(np.linalg.norm(losses - mean * cards)) / total
    error = float(abs(gaps).sum()) / (total * len(possible))
    return BeliefScore(schedule.games, total, mean, mean - margin, mean + margin, error)


def positions(
    player: str, options: Options, schedule: Schedule, memory: bool = True
) -> Iterator[Positions]:
    """One decision in so many, of games that `player` plays to the end in every seat."""
    adapter = PolicyAdapter(build_policy(player, options), options)
    for first in range(0, schedule.games, BATCH_SIZE):
        games, step = Games(min(schedule.games - first, BATCH_SIZE), options), 0
        games.seed(schedule.seed + first)
        games.deal(games.rows)
        keys, seated = (
            first_keys(schedule.seed + first, len(games)),
            SeatedPolicy(adapter, len(games)),
        )
        while len(rows := games.rows[~games.over(games.rows)]):
            seats = games.to_act(rows)
            if step % EVERY == 0:
                seen = games.observe(rows, seats, memory)[0]
                yield Positions(first + rows, seen, games.holders(rows, seats))
            games.play(rows, seated.choose(games, rows, keys[rows] + np.uint64(step)))
            step += 1


def _checked(predicted: ArrayLike, hidden: NDArray[np.bool_]) -> NDArray[np.float64]:
    """[hidden card, holder]."""
    said, shape = np.asarray(predicted), (len(hidden), CARDS, PILE + 1)
    if said.shape != shape or said.dtype.kind not in "fiub":
        raise InputError(
            f"a predictor must return numbers of shape {shape}, not {said.dtype} of {said.shape}"
        )
    found: NDArray[np.float64] = said[hidden].astype(np.float64)
    if not ((found >= 0).all() and np.allclose(found.sum(axis=1), 1, atol=1e-3)):
        raise InputError("a predictor's probabilities for each hidden card must add up to 1")
    return found
