"""Which games a league plays at an iteration: a group for each game setting and board."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from tapisserie_env.mazes import generate_board
from tapisserie_env.options import Options
from tapisserie_env.utils.errors import InputError
from tapisserie_policies import Policy
from tapisserie_policies.features_v1 import FeatureView
from tapisserie_policies.loader import build_policy
from tapisserie_training.config.league import MAX_BOARDS, LeagueSettings

_maze = functools.lru_cache(maxsize=2 * MAX_BOARDS)(generate_board)


class GroupPlan(NamedTuple):
    table: int  # its place in `league.tables`
    games: int
    options: Options


def group_plans(
    settings: LeagueSettings, game_options: list[Options], seed: int, iteration: int
) -> list[GroupPlan]:
    plans = []
    for number, (table, options) in enumerate(zip(settings.tables, game_options, strict=True)):
        for slot in range(table.boards):
            if mazes := table.mazes:
                # Each slot changes its maze at a time of its own, so that play stays mixed.
                era = (iteration + slot * mazes.iterations // table.boards) // mazes.iterations
                rng = np.random.default_rng([seed, number, slot, era, 3])
                drawn = int(rng.integers(mazes.seeds[0], mazes.seeds[1], endpoint=True))
                options = dataclasses.replace(
                    options, board=_maze(drawn, mazes.rows, mazes.columns)
                )
            plans.append(GroupPlan(number, len(range(slot, table.games, table.boards)), options))
    return plans


class AtBoard(NamedTuple):
    """What is made for one board."""

    view: FeatureView
    fixed_opponents: list[Policy]
    expert: Policy


def at_board(options: Options, fixed_opponents: list[str]) -> AtBoard:
    opponents = [build_policy(name, options) for name in fixed_opponents]
    for policy in opponents:
        if policy.initial_state().size:
            raise InputError(f"{policy.name} keeps a state, which a league's opponents cannot")
    return AtBoard(FeatureView(board=options.board), opponents, build_policy("expert", options))
