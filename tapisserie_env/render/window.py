"""A desktop window for `render_mode="human"`."""

from __future__ import annotations

import logging
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import tkinter

_log = logging.getLogger(__name__)


class Window:
    """Shows frames in a Tk window, opened at the first frame.

    Without a display or without Tk it says so once in the log and drops the frames, so a script
    written on a laptop still runs on a cluster. A window that the user closes stays closed.
    """

    def __init__(self) -> None:
        self._image: tkinter.PhotoImage | None = None
        self._root: tkinter.Tk | None = None
        self._is_dismissed = False

    def show(self, frame: NDArray[np.uint8]) -> None:
        """Display an array of shape (height, width, 3)."""
        if self._root is None and not self._is_dismissed:
            self._open()
        if self._root is None or self._image is None:
            return
        height, width, _ = frame.shape
        pixmap = f"P6 {width} {height} 255 ".encode() + frame.tobytes()
        self._image.configure(data=pixmap, format="PPM", width=width, height=height)
        self._root.update()

    def close(self) -> None:
        """Close the window, if one is open."""
        root, self._root, self._image = self._root, None, None
        if root is not None:
            from tkinter import TclError

            with suppress(TclError):  # the desktop may have destroyed it already
                root.destroy()

    def __reduce__(self) -> tuple[type[Window], tuple[()]]:
        # Tk's handles cannot be copied: a copy of an env opens a window of its own.
        return Window, ()

    def _open(self) -> None:
        try:
            import tkinter
        except ImportError as error:
            self._give_up(error)
            return
        try:
            self._root = tkinter.Tk()
        except tkinter.TclError as error:
            self._give_up(error)
            return
        self._root.title("La Tapisserie de Bayeux")
        self._root.protocol("WM_DELETE_WINDOW", self._dismiss)
        self._image = tkinter.PhotoImage(master=self._root)
        tkinter.Label(self._root, image=self._image, borderwidth=0).pack()

    def _give_up(self, error: Exception) -> None:
        self._is_dismissed = True
        _log.warning('No window can open (%s). Use render_mode="rgb_array" or "ansi".', error)

    def _dismiss(self) -> None:
        self._is_dismissed = True
        self.close()
