"""What a player knows, in the two forms that OpenSpiel asks for."""

import numpy as np

from tapisserie_env.core.events import as_seen
from tapisserie_env.layout import OBSERVATION, fields
from tapisserie_env.openspiel.state import TapisserieState


class TensorObserver:
    """The env's observation, with its memory."""

    def __init__(self) -> None:
        self.tensor = np.zeros(OBSERVATION.itemsize, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: TapisserieState, player: int) -> None:
        self.tensor[:] = state.seen_by(player)["observation"]

    def string_from(self, state: TapisserieState, player: int) -> str:
        return f"player {player}: {state.seen_by(player)['observation'].tobytes().hex()}"


class InformationStateObserver:
    """Perfect recall, as text: the player's hand, then every event as it saw it."""

    tensor = None

    def __init__(self) -> None:
        self.dict: dict[str, None] = {}

    def set_from(self, state: TapisserieState, player: int) -> None:
        """There is no tensor, since a game's history has no small bound."""

    def string_from(self, state: TapisserieState, player: int) -> str:
        hand = fields(state.seen_by(player)["observation"])["hand"].nonzero()[0].tolist()
        events = (as_seen(entry, player) for entry in state.entries())
        lines = (" ".join(str(part) for part in event if part is not None) for event in events)
        return "\n".join([f"player {player} holds {hand}", *lines])
