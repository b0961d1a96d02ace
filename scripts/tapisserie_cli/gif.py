"""An animated GIF written frame by frame, since Pillow's own writer keeps them all in memory."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from tapisserie_env.utils.errors import InputError

UNCHANGED = 255  # the transparent colour
KEEP_PREVIOUS = 1  # GIF's disposal method
LAST_FRAME_MS = 3000


def write_gif(frames: Iterable[NDArray[np.uint8]], path: Path, frame_ms: int) -> int:
    """Write RGB frames of one size, all or nothing, and return their number."""
    target = Path(os.path.realpath(path))
    _refuse_to_replace_other_files(target)
    draft = target.with_name(f".{os.urandom(6).hex()}.gif.tmp")
    try:
        with draft.open("xb") as file:
            count = _write_frames(frames, file, frame_ms)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    return count


def _refuse_to_replace_other_files(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: its folder does not exist")
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) in (b"GIF8", b""):
                return
    if path.exists():
        raise InputError(f"{path} exists and is not a GIF: choose another name")


def _write_frames(frames: Iterable[NDArray[np.uint8]], file: BinaryIO, frame_ms: int) -> int:
    previous, count = None, 0
    for frame in frames:
        if previous is None:
            canvas = Image.new("P", (frame.shape[1], frame.shape[0]))
            file.writelines(GifImagePlugin.getheader(canvas, info={"loop": 0})[0])
        _write_changes(file, frame, previous, frame_ms)
        previous, count = frame, count + 1
    if previous is not None:
        _write_changes(file, previous, previous, LAST_FRAME_MS)
    file.write(b";")
    return count


def _write_changes(
    file: BinaryIO, frame: NDArray[np.uint8], previous: NDArray[np.uint8] | None, duration: int
) -> None:
    """Write the pixels that differ, in a palette of their own."""
    changed = np.ones(frame.shape[:2], bool) if previous is None else (frame != previous).any(2)
    changed[0, 0] |= not changed.any()  # a frame needs one pixel
    rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
    inside = changed[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    colours = Image.fromarray(frame[changed][np.newaxis]).quantize(UNCHANGED)
    indices = np.full(inside.shape, UNCHANGED, np.uint8)
    indices[inside] = np.asarray(colours)[0]
    patch = Image.fromarray(indices)
    patch.putpalette(bytes(colours.getpalette() or []).ljust(3 * 256, b"\0"))
    file.writelines(
        GifImagePlugin.getdata(
            patch,
            (int(columns[0]), int(rows[0])),
            duration=duration,
            disposal=KEEP_PREVIOUS,
            transparency=UNCHANGED,
            include_color_table=True,
        )
    )
