"""Batches of real positions, for the tests of features, chances and search."""

import numpy as np

from tapisserie_env.core.games import Games
from tapisserie_env.options import make_options
from tapisserie_policies import load_policy


def positions(steps=300, every=5, games=16, **options):
    """Unfinished games, from all stages of some that `expert` plays."""
    batch, expert, kept = (
        Games(games, make_options(**options)),
        load_policy("expert", **options),
        [],
    )
    batch.seed(0)
    batch.deal(batch.rows)
    for _ in range(steps):
        kept.append(batch.data.copy())
        batch.play(batch.rows, expert.act_batch(*seen_by_movers(batch)))
        batch.deal(batch.rows[batch.over(batch.rows)])
    return batch.holding(np.concatenate(kept[::every]))


def seen_by_movers(games):
    return games.observe(games.rows, games.to_act(games.rows))


def wins_at_once(games):
    """[game, action]: found by playing every legal action."""
    rows, actions = np.nonzero(masks := seen_by_movers(games)[1])
    tried, wins = games.select(rows), np.zeros(masks.shape, np.bool_)
    tried.play(tried.rows, actions.copy())
    wins[rows, actions] = tried.winners(tried.rows) == games.to_act(rows)
    return wins
