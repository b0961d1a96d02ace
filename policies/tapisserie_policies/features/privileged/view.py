"""From games to the arrays that the critic reads."""

from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.games import Games, aligned_rows
from tapisserie_env.jit.structs import dtype_of
from tapisserie_env.kernel.state import FACES
from tapisserie_policies.features.layout import column_names
from tapisserie_policies.features.privileged.entries import write_positions
from tapisserie_policies.features.privileged.knowledge import KNOWLEDGE
from tapisserie_policies.features.privileged.layout import HOLDINGS, Face, Holding, TrueSeat
from tapisserie_policies.features.v2.squares import SQUARE_LOOKUPS

Array = TypeVar("Array")
_RECORDS = {"seats": TrueSeat, "holdings": Holding, "faces": Face}
COLUMNS = {name: tuple(column_names(dtype_of(kind))) for name, kind in _RECORDS.items()}
_SEAT, _HOLDING, _FACE = map(len, COLUMNS.values())
_IS_FIXED = COLUMNS["seats"].index("is_fixed")


class Positions(NamedTuple, Generic[Array]):
    """Games with the same number of players."""

    seats: Array  # [game, seat, column]
    holdings: Array  # [game, seat, rank, column]; zeros where a seat has no more
    faces: Array  # [game, seat, face, column]
    rolls: Array  # [game, seat, face]: for a seat that has rolled, 1 at its face, less the mean


def read_positions(
    games: Games, fixed_seats: NDArray[np.bool_] | bool = False
) -> Positions[NDArray[Any]]:
    """`fixed_seats` [game, seat] marks seats that play otherwise, and so have other prospects."""
    options, shape = games.options, (len(games), games.options.players)
    positions: Positions[NDArray[Any]] = Positions(
        np.zeros((*shape, _SEAT), np.float32),
        np.zeros((*shape, HOLDINGS[options.players], _HOLDING), np.float32),
        np.zeros((*shape, FACES, _FACE), np.float32),
        np.zeros((*shape, FACES), np.float32),
    )
    squares = SQUARE_LOOKUPS.of_games(games, games.rows)
    scratch = aligned_rows(3, KNOWLEDGE.itemsize)
    write_positions(games.rules_array, *squares, games.data, scratch, *positions)
    positions.seats[:, :, _IS_FIXED] = fixed_seats
    return positions
