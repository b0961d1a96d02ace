"""Experience for an actor that is its own critic, and so values a game only at its decisions.

A seat's λ-return runs from one of those to the next. Whatever is zero on average is taken out of
it: the luck of a roll, of the choice among moves and of an ask, its own and the other seats'.
"""

import numpy as np

from tapisserie_env.jit.structs import Floats
from tapisserie_env.kernel.state import SEATS
from tapisserie_training.architectures.critics import RETURN
from tapisserie_training.league.experience import Choices, Experience, by_table
from tapisserie_training.league.grounds import Ground, ground_of
from tapisserie_training.league.shard import Shard
from tapisserie_training.league.trace import History, Trace
from tapisserie_training.league.valuation import Valuation

LEAST_SURPRISE = 0.3  # in spreads, so that dull decisions are drawn too
ONLOOKERS = 0.06  # rows of seats that wait, for each decision that is kept


def experience_by_own_values(
    trace: Trace, valuation: Valuation, shard: Shard, cloning: bool, rng: np.random.Generator
) -> Experience:
    returns = returns_of(trace, valuation)
    mover = *np.indices(trace.movers.shape, sparse=True), trace.movers
    is_own, values, share = trace.is_learner[mover], trace.own_values, valuation.settings.kept_share
    errors = (returns[mover] - values.answered)[:, :, RETURN]
    advantages = errors + (values.chosen - values.before_choice)[:, :, RETURN]
    mean, spread = by_table(advantages, trace, shard)

    # Surprises teach most, so they are drawn more often, and weighted less to stay unbiased.
    size = (abs(errors) / spread * (not cloning) + LEAST_SURPRISE) * is_own
    odds = np.minimum(size * share * is_own.sum() / max(size.sum(), LEAST_SURPRISE), 1)
    kept = rng.random(odds.shape) < odds
    found: dict[Ground, list[Choices]] = {}
    for ground, seen in trace.seen.items():
        steps, rows = np.nonzero(kept[:, seen.games])
        where = steps, seen.games[rows]
        scaled = (advantages[where] - mean[where[1]]) / spread[where[1]]
        decided = Choices(
            seen.observations[steps, rows],
            seen.masks[steps, rows],
            trace.actions[where],
            trace.log_probs[where],
            scaled[:, None],
            np.zeros_like(scaled)[:, None],
            (share / odds[where]).astype(np.float32),
            returns[mover][where],
            spread[where[1]],
            trace.holders(*where),
            trace.is_learner[where].all(axis=1),
        )
        found[ground] = [decided]
    for history in trace.histories:
        waiting = _onlookers(trace, history, returns, spread, ONLOOKERS * share, rng)
        found[ground_of(history.games.options)].append(waiting)
    return Experience({ground: _shuffled(parts, rng) for ground, parts in found.items()}, [])


def returns_of(trace: Trace, valuation: Valuation) -> Floats:
    """[step, game, seat, outlook]: from the moment when the step's move has been played."""
    steps, games = trace.movers.shape
    returns, values = np.zeros_like(trace.rewards), trace.own_values
    ahead, rivals = np.zeros_like(returns[0]), np.ones((games, 1, 1), np.float32)
    discounts, costs = np.zeros((2, games, 1, returns.shape[3]), np.float32)
    for history in trace.histories:
        span, players = history.group.span, history.games.options.players
        last = history.at(np.full(history.size, steps), np.arange(history.size))
        ahead[span, :players], rivals[span] = valuation.values(*last)[0], players - 1
        discounts[span], costs[span] = valuation.discounts_and_costs(history.group.table)
    for step in reversed(range(steps)):
        following = np.where(trace.ended[step, :, None, None], trace.final_values[step], ahead)
        returns[step] = trace.rewards[step] - costs + discounts * following
        moves = (trace.movers[step, :, None] == np.arange(SEATS))[:, :, None]
        before, answered = values.before_roll[step, :, None], values.answered[step, :, None]
        own = before + valuation.settings.gae_lambda * (returns[step] - answered)
        ahead = np.where(moves, own, returns[step] + (answered - before) / rivals)
    return returns


def _onlookers(
    trace: Trace,
    history: History,
    returns: Floats,
    spread: Floats,
    share: float,
    rng: np.random.Generator,
) -> Choices:
    """The learner's seats while another moves, each as a decision with one action."""
    steps, rows = np.nonzero(rng.random((len(trace.movers), history.size)) < share)
    games, players = rows + history.group.span.start, history.games.options.players
    seats = (trace.movers[steps, games] + rng.integers(1, players, len(rows))) % players
    is_own = trace.is_learner[steps, games, seats]
    steps, rows, games, seats = (each[is_own] for each in (steps, rows, games, seats))
    observations, masks = history.games.observe(steps * history.size + rows, seats)
    masks[:, 0], nothing = 1, np.zeros((len(rows), 1), np.float32)
    return Choices(
        observations,
        masks,
        nothing.astype(np.int64),
        nothing,
        nothing,
        nothing,
        np.ones(len(rows), np.float32),
        returns[steps, games, seats],
        spread[games],
        history.games.holders(steps * history.size + rows, seats),
        trace.is_learner[steps, games].all(axis=1),
    )


def _shuffled(parts: list[Choices], rng: np.random.Generator) -> Choices:
    order = rng.permutation(sum(len(part.weights) for part in parts))
    return Choices._make(np.concatenate(arrays)[order] for arrays in zip(*parts, strict=True))
