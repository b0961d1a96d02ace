"""La Tapisserie de Bayeux as a reinforcement-learning environment."""

import gymnasium
import pettingzoo

from tapisserie_env import tapisserie_v0
from tapisserie_env.core.actions import Actions, Choice
from tapisserie_env.core.events import Event
from tapisserie_env.core.journal import SeatHistory
from tapisserie_env.core.view import SeatView
from tapisserie_env.envs.batch import BatchEnv
from tapisserie_env.envs.time_step import TimeStep
from tapisserie_env.layout import fields
from tapisserie_env.tasks import ENTRY_POINTS, ENV_ID, TASKS
from tapisserie_env.utils.errors import InputError

__all__ = [
    "Actions",
    "BatchEnv",
    "Choice",
    "Event",
    "InputError",
    "SeatHistory",
    "SeatView",
    "TimeStep",
    "__version__",
    "fields",
    "tapisserie_v0",
]
__version__ = "0.4.0"


def _register(aec_name: str, gymnasium_name: str, **keywords: str) -> None:
    if hasattr(pettingzoo, "register"):  # older ones have no registry, and AgileRL needs those
        pettingzoo.register("aec", aec_name, "tapisserie_env.tapisserie_v0:env", kwargs=keywords)
    gymnasium.register(gymnasium_name, kwargs=dict(keywords), **ENTRY_POINTS)


_register("tapisserie_v0", ENV_ID)
for _task in TASKS:
    _register(_task, _task, task=_task)
