"""Which games a league plays at an iteration: a group for each game setting and board."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from tapisserie_env.mazes import generate_board
from tapisserie_env.options import Options
from tapisserie_env.utils.errors import InputError
from tapisserie_policies import Policy
from tapisserie_policies.feature_versions import View
from tapisserie_policies.loader import build_policy
from tapisserie_training.config.league import MAX_BOARDS, LeagueSettings
from tapisserie_training.network.interface import Interface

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

    view: View
    fixed_opponents: list[Policy]
    teacher: Policy | None  # only while it is needed, since each iteration sends it to helpers


def at_board(
    options: Options, settings: LeagueSettings, interface: Interface, cloning: bool
) -> AtBoard:
    opponents = [_stateless(name, options) for name in settings.fixed_opponents]
    teacher = _stateless(settings.teacher, options) if cloning else None
    return AtBoard(interface.view(options.board), opponents, teacher)


def _stateless(name: str, options: Options) -> Policy:
    policy = build_policy(name, options)
    if policy.initial_state().size:
        raise InputError(f"{policy.name} keeps a state, which a league's opponents cannot")
    return policy
