"""The vector entry point of `Tapisserie-v0`. Stored Minari datasets name it, so it never moves."""

from tapisserie_env.envs.single_agent_vector import SingleAgentVectorEnv as SoloVectorEnv

__all__ = ["SoloVectorEnv"]
