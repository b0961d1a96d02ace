"""Settings that are valid but will have no effect, each with the reason."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tapisserie_env.mazes import TEST_SEEDS
from tapisserie_training.config.league import LeagueSettings, Mazes

if TYPE_CHECKING:
    from tapisserie_training.config.model import Config


def ignored_settings(config: Config) -> Iterator[str]:
    unused = "maskable_ppo" if config.recipe == "league" else "league"
    for key in sorted(getattr(config, unused).model_fields_set):
        yield f"{unused}.{key} has no effect: this recipe reads [{config.recipe}]"
    if config.export_every and config.export_every > (config.settings.budget or math.inf):
        yield "export_every has no effect: the run ends first"
    if config.network is None and config.network_arguments:
        yield "network_arguments has no effect: no network is named"
    if config.network is not None:
        yield from of_our_network(config)
    if config.recipe == "league":
        if config.init is not None and config.league.imitation_iterations:
            yield "league.imitation_iterations has no effect: init gives the first weights"
        yield from _of_the_league(config.league)
        yield from _of_the_game(config)


def of_our_network(config: Config) -> Iterator[str]:
    """What a run that trains the user's network leaves unread."""
    for key in ("width", "compiled_features"):
        if getattr(config, key) != type(config).model_fields[key].default:
            yield f"{key} has no effect: the network is your own"


def _of_the_league(league: LeagueSettings) -> Iterator[str]:
    stages, budget = league.by_stage(), league.budget
    tables = [table for stage in stages for table in stage.tables]
    is_guided = any(stage.guidance for stage in stages)
    idle = (  # the keys, whether nothing will read them, and why
        (("iterations",), budget is None, "league.minutes is the budget"),
        (("pool_size", "pool_every"), not any(s.pool_share for s in stages), "pool_share is 0"),
        (
            ("fixed_opponents", "critic_sees_fixed"),
            not any(s.fixed_opponent_share for s in stages),
            "fixed_opponent_share is 0",
        ),
        (
            ("teacher",),
            not (league.imitation_iterations or is_guided),
            "imitation_iterations is 0, and so is guidance",
        ),
        (("guidance_half_life", "teacher_temperature"), not is_guided, "guidance is 0"),
        (("critic_trust",), not league.lookahead, "lookahead is 0"),
        (("evaluation_games",), not league.evaluate_every, "evaluate_every is 0"),
        (("evaluate_every",), budget and league.evaluate_every > budget, "the run ends first"),
        (("discount",), all(t.discount is not None for t in tables), "each table has its own"),
        (("time_cost",), all(t.time_cost is not None for t in tables), "each table has its own"),
    )
    for keys, is_idle, reason in idle:
        for key in keys:
            # A run's own config.toml writes out the defaults too.
            if is_idle and getattr(league, key) != LeagueSettings.model_fields[key].default:
                yield f"league.{key} has no effect: {reason}"
    for key in ("at_once", "iterations"):
        if any(t.mazes and getattr(t.mazes, key) != getattr(Mazes(), key) for t in tables):
            yield f"mazes.{key} has no effect: each game is dealt on a maze of its own"
    for stage in league.stages:
        if budget is not None and stage.after >= budget:
            yield f"the stage after {stage.after} iterations has no effect: the run ends first"


def _of_the_game(config: Config) -> Iterator[str]:
    tables = [table for stage in config.league.by_stage() for table in stage.tables]
    for key, value in config.game.items():
        own = [table.game[key] for table in tables if key in table.game]
        if len(own) == len(tables) and own != [value] * len(own):
            yield f"game.{key} has no effect: each of league.tables has its own"
    exact_roll = config.options.exact_roll
    differs = any(table.game.get("exact_roll", exact_roll) != exact_roll for table in tables)
    if differs and not config.compiled_features:
        yield "a table's exact_roll has no effect on the torch features, which follow [game]"
    starts = (0, *(stage.after for stage in config.league.stages))
    ranges = [each.mazes for start in starts for each in config.game_options(start) if each.mazes]
    if any(first <= TEST_SEEDS[-1] and last >= TEST_SEEDS[0] for first, last in ranges):
        yield "the range of mazes reaches into the test mazes: results there show no generalisation"
