"""The facts and the choices of a batch of observations, worked out in one compiled call."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.compact.layout import layout_shown
from tapisserie_env.compact.view import compact_parts, to_standard
from tapisserie_env.jit.decorators import announced, entry
from tapisserie_env.jit.structs import Bytes, dtype_of
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import OwnView, observation_at
from tapisserie_env.kernel.state import HELD
from tapisserie_env.layout import OBSERVATION, SEATED, fields, plan_width
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.features.choices import Choices, blank_choices, lay_out
from tapisserie_policies.features.facts import Facts, blank_facts, describe
from tapisserie_policies.features.prospects import Boards, Shelved, planned

BRIEFING = (*Facts._fields, *Choices._fields)
_OWN_VIEW = dtype_of(OwnView).itemsize


def briefing(seen: Bytes, masks: Bytes, boards: Boards) -> dict[str, NDArray[Any]]:
    """Each array by its name. The rows come from `with_memory`, and have the same players."""
    opponents = int(np.count_nonzero(seen[0, SEATED])) - 1
    if opponents < 1:
        raise InputError("an observation shows no game: pass it as the environment gave it")
    facts = blank_facts(len(seen), opponents)
    choices = blank_choices(len(seen), opponents, boards.squares, masks.shape[1])
    _brief(seen, masks, boards.shelved, facts, choices)
    return dict(zip(BRIEFING, (*facts, *choices), strict=True))


def with_memory(observations: NDArray[Any]) -> Bytes:
    """Rows of any view, as standard ones. Without memory, the latest events stand in for it."""
    layout, length = layout_shown(observations), observations.shape[1]
    if layout is None and length - plan_width(length) == OBSERVATION.itemsize:
        return observations
    if layout is not None:
        seen = to_standard(observations, layout)
        return seen if layout.shape.memory else _recalled(seen, observations)
    found = np.empty((len(observations), OBSERVATION.itemsize + plan_width(length)), np.int8)
    for rows, compact in compact_parts(observations):
        found[rows] = _recalled(observations[rows], compact)
    return found


def _recalled(seen: Bytes, compact: NDArray[Any]) -> Bytes:
    blank = np.zeros((len(seen), OBSERVATION.itemsize - _OWN_VIEW), np.int8)
    plans = seen[:, seen.shape[1] - plan_width(seen.shape[1]) :]
    found = np.hstack([seen[:, :_OWN_VIEW], blank, plans])
    now, events = fields(found), fields(compact)
    opponents, in_play = events["to_act"].shape[1] - 1, events["in_play"][0] != 0

    sizes = now["hand_size"][:, 1:, None]
    clues = np.empty((len(seen), opponents, EPISODES, EPISODE_SIZE), np.int8)
    clues[:] = sizes[:, :opponents, None]
    lacking, held = (events[name][:, 1:] != 0 for name in ("shown_lacking", "shown_held"))
    clues[:, :, in_play] = np.where(held, HELD, clues[:, :, in_play] * ~lacking)
    now["clues"][:, :opponents] = clues.reshape(len(seen), opponents, CARDS)
    now["may_be_in_pile"] = now["open"].repeat(EPISODE_SIZE, 1) - now["hand"]
    now["may_hold"] = now["may_be_in_pile"][:, None] * (sizes > 0)
    now["at_most"] = EPISODE_SIZE
    return found


@announced("the facts that the champion reads")
@entry
def _brief(seen: Bytes, masks: Bytes, boards: Shelved, facts: Facts, choices: Choices) -> None:
    for row in range(len(seen)):
        board = planned(boards, row, choices.lions.shape[1])
        is_last, most_drawn = describe(observation_at(seen, row), board, facts, row)
        lay_out(observation_at(seen, row), masks[row], board, is_last, most_drawn, choices, row)
