"""The tables whose games a network or an opponent can take in one call."""

from typing import NamedTuple

from tapisserie_env.board import Board
from tapisserie_env.options import Options
from tapisserie_env.utils.errors import InputError
from tapisserie_policies import Policy
from tapisserie_policies.feature_versions import View
from tapisserie_policies.loader import build_policy
from tapisserie_training.architectures.interface import Interface
from tapisserie_training.config.league import LeagueSettings

Ground = Board | tuple[int, int]
"""The board that games share, or the size of the mazes that they carry."""


def ground_of(options: Options) -> Ground:
    return options.maze_size if options.mazes else options.board


class Players(NamedTuple):
    """What is made for one ground."""

    view: View
    fixed_opponents: list[Policy]
    teacher: Policy | None  # only while it is needed, since each iteration sends it to helpers


def players_by_ground(
    tables: list[Options], settings: LeagueSettings, interface: Interface, is_taught: bool
) -> dict[Ground, Players]:
    return {
        ground: Players(
            interface.view(),
            [_stateless(name, options) for name in settings.fixed_opponents],
            _stateless(settings.teacher, options) if is_taught else None,
        )
        for ground, options in {ground_of(each): each for each in tables}.items()
    }


def _stateless(name: str, options: Options) -> Policy:
    policy = build_policy(name, options)
    if policy.initial_state().size:
        raise InputError(f"{policy.name} keeps a state, which a league's opponents cannot")
    return policy
