"""La Tapisserie de Bayeux as a reinforcement-learning environment."""

import gymnasium
import pettingzoo

from tapisserie_env import tapisserie_v0
from tapisserie_env.envs.batch import BatchEnv
from tapisserie_env.layout import fields
from tapisserie_env.utils.errors import InputError

__all__ = ["BatchEnv", "InputError", "__version__", "fields", "tapisserie_v0"]
__version__ = "0.3.0"

if hasattr(pettingzoo, "register"):  # older ones have no registry, and AgileRL needs one of those
    pettingzoo.register("aec", "tapisserie_v0", "tapisserie_env.tapisserie_v0:env")
gymnasium.register(
    "Tapisserie-v0",
    entry_point="tapisserie_env.solo:SoloEnv",
    vector_entry_point="tapisserie_env.solo_vector:SoloVectorEnv",
)
