"""The render modes that the PettingZoo and Gymnasium views share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.core.view import SeatView
from tapisserie_env.utils.arguments import one_of

RENDER_MODES = ("ansi", "rgb_array", "human")


class Screen:
    """Draws views in one mode. It imports a renderer only when asked to draw."""

    def __init__(self, mode: str | None) -> None:
        self.mode = None if mode is None else one_of(mode, "render_mode", RENDER_MODES)
        self._window: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Screen, (self.mode,)  # a copy opens its own window

    def draw(self, view: SeatView) -> str | NDArray[np.uint8] | None:
        if self.mode == "ansi":
            from tapisserie_env.render.text import render_text

            return render_text(view)
        from tapisserie_env.render.picture import render_picture

        if self.mode == "rgb_array":
            return render_picture(view)
        if self._window is None:
            from tapisserie_env.render.window import Window

            self._window = Window()
        self._window.show(render_picture(view))
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None
