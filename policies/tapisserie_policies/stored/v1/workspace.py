"""Scratch space for one decision."""

from typing import Annotated, Any

import numpy as np

from tapisserie_env.jit.structs import dtype_of, row_reader
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_policies.stored import beliefs
from tapisserie_policies.stored.v1.layout import Episode, Goals


class Workspace(beliefs.Workspace):
    wants: Annotated[Any, np.float32, EPISODES, len(dtype_of(Goals))]  # rows of `Goals`
    no_episode: Annotated[Episode, dtype_of(Episode)]  # these two stay zeros
    no_goals: Annotated[Goals, dtype_of(Goals)]


WORKSPACE = dtype_of(Workspace)
workspace_at = row_reader(Workspace)
