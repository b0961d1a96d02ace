"""Version 0 of the PettingZoo environment: `env(players=4, ...)`. See docs/environment.md."""

from typing import Any

from tapisserie_env.envs.aec import TapisserieEnv

__all__ = ["env", "raw_env"]

raw_env = TapisserieEnv


def env(**options: Any) -> TapisserieEnv:
    """The environment. It checks order and legality itself, so this is `raw_env` unwrapped."""
    return raw_env(**options)
