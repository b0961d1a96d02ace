"""The peers' workloads, each through the fastest interface that it offers for the same work."""

import random
from typing import Any

from tapisserie_cli.bench.ours import CHUNK, aec
from tapisserie_cli.bench.timing import Workload


def connect_four() -> Workload:
    import pygame  # noqa: F401 (so that its absence is a ModuleNotFoundError)
    from pettingzoo import make

    return aec(make("aec", "classic/connect_four-v3"))


def go_fish() -> Workload:
    import pyspiel
    from open_spiel.python.observation import make_observation

    game = pyspiel.load_game("go_fish", {"players": 4})
    observation, chance = make_observation(game), random.Random(0).random
    state = game.new_initial_state()

    def work() -> int:
        nonlocal state
        decisions = 0
        for _ in range(CHUNK):
            player = state.current_player()
            if player >= 0:
                observation.set_from(state, player)  # into one reused array
                state.legal_actions_mask()
                legal = state.legal_actions()
                state.apply_action(legal[int(chance() * len(legal))])
                decisions += 1
            elif state.is_terminal():
                state = game.new_initial_state()
            else:
                state.apply_action(pyspiel.sample_action(state.chance_outcomes(), chance())[0])
        return decisions

    return work


def pgx_connect_four(size: int) -> Workload:
    """One jitted call a step, which samples, steps, restarts and observes."""
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    jax.config.update("jax_platforms", "cpu")
    env = pgx.make("connect_four")
    step_all = jax.vmap(auto_reset(env.step, env.init))

    def step(state: Any, key: Any) -> Any:
        key, for_actions, for_games = jax.random.split(key, 3)
        actions = act_randomly(for_actions, state.legal_action_mask)
        return step_all(state, actions, jax.random.split(for_games, size)), key

    compiled = jax.jit(step, donate_argnums=0)
    key = jax.random.PRNGKey(0)
    carried = (jax.jit(jax.vmap(env.init))(jax.random.split(key, size)), key)

    def work() -> int:
        nonlocal carried
        for _ in range(32):
            carried = compiled(*carried)
        jax.block_until_ready(carried)
        return 32 * size

    return work
