"""The entry point of `Tapisserie-v0`. Stored Minari datasets name it, so it never moves."""

from tapisserie_env.envs.single_agent import SingleAgentEnv as SoloEnv

__all__ = ["SoloEnv"]
