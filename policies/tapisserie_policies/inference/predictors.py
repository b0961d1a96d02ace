"""Three guesses at each card's holder: by counting, `expert`'s, and a learned one."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from tapisserie_env.board import Board
from tapisserie_env.compact.view import standard_of
from tapisserie_env.jit.structs import Bytes, Floats
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE
from tapisserie_env.kernel.state import PILE
from tapisserie_env.layout import OBSERVATION, fields, plan_width
from tapisserie_env.mazes import with_board
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.features.lookups import make_room_for
from tapisserie_policies.inference.evidence import evidence_of, experts_prior, rows_last
from tapisserie_policies.policy_file.onnx_model import OnnxModel
from tapisserie_policies.shipped import shipped_file

CHUNK_ROWS = 208  # few enough for the cache, and no power of two, whose strides would collide


def beliefs(observations: ArrayLike, board: Board | None = None) -> Floats:
    """Return the chance that each holder has each card, as [card, holder].

    It takes one observation, standard or compact, or a batch, which adds a first axis. Holder 0 is
    the observer, 1 to 5 are its opponents, and 6 is the pile. A card that is laid or not in the
    game has zeros. Give `board` only for observations that were stored before version 0.4.
    """
    return _predicted(observations if board is None else with_board(observations, board), _learned)


def experts_beliefs(observations: ArrayLike) -> Floats:
    return _predicted(observations, experts_prior)


def counted_beliefs(observations: ArrayLike) -> Floats:
    """Each hidden card is shared by the sizes of the hands and the pile, with no memory."""
    return _predicted(observations, _counted)


def _predicted(observations: ArrayLike, of_hidden: Callable[[Bytes], Floats]) -> Floats:
    """`of_hidden` weighs [five opponents and the pile, card, row]."""
    given = standard_of(observations)
    if (
        given.ndim not in (1, 2)
        or (width := given.shape[-1]) - plan_width(width) != OBSERVATION.itemsize
    ):
        raise InputError(f"beliefs need observations of memory=True, not the shape {given.shape}")
    rows = np.atleast_2d(given)
    make_room_for(rows)
    found = np.empty((len(rows), CARDS, PILE + 1), np.float32)
    for start in range(0, len(rows), CHUNK_ROWS):
        chunk = rows[start : start + CHUNK_ROWS]
        weights = np.concatenate([rows_last(fields(chunk)["hand"])[None], of_hidden(chunk)])
        weights /= weights.sum(axis=0).clip(1e-30)
        found[start : start + CHUNK_ROWS] = weights.T
    return found.reshape(*given.shape[:-1], CARDS, PILE + 1)


def _learned(observations: Bytes) -> Floats:
    (found,) = _model().run(["beliefs"], evidence_of(observations)._asdict())
    by_holder = np.zeros((PILE, CARDS, len(observations)), np.float32)
    by_holder[[*range(len(found) - 1), -1]] = found.reshape(len(found), CARDS, -1)
    return by_holder


def _counted(observations: Bytes) -> Floats:
    seen = fields(observations)
    hidden = seen["open"].repeat(EPISODE_SIZE, axis=1) - seen["hand"]
    sizes = np.column_stack([seen["hand_size"][:, 1:], seen["pile_size"]])
    return rows_last(sizes)[:, None] * rows_last(hidden)


@functools.cache
def _model() -> OnnxModel:
    return OnnxModel(shipped_file("beliefs").read_bytes())
