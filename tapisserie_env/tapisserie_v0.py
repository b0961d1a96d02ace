"""Version 0 of the PettingZoo environment: `env(players=4, ...)`."""

from typing import Any

from tapisserie_env.envs.aec import TapisserieEnv

__all__ = ["TapisserieEnv", "env", "raw_env"]

raw_env = TapisserieEnv


def env(**options: Any) -> TapisserieEnv:
    """Make the PettingZoo environment. `raw_env` is the same, since it needs no wrapper."""
    return raw_env(**options)
