"""The words on a picture, and writing them."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution

from PIL import ImageDraw, ImageFont

_FONT = "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"  # Pillow's own has no accents


@dataclass(frozen=True)
class Lettering:
    """A name for each seat. A caption makes the picture taller."""

    names: Sequence[str]
    language: str = "en"
    caption: str | None = None


def write(
    pen: ImageDraw.ImageDraw, text: str, box: tuple[int, int, int], size: int, colour: str
) -> None:
    """One line from (left, top), cut short at the width."""
    left, top, width = box
    while _font(size).getlength(text) > width:
        text = text[:-2] + "…"
    pen.text((left, top), text, colour, _font(size))


def lines_of(text: str, width: int, size: int) -> list[str]:
    for letters in range(len(text) + 1, 1, -4):
        lines = textwrap.wrap(text, letters)
        if all(_font(size).getlength(line) <= width for line in lines):
            return lines
    return [text]


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(str(distribution("matplotlib").locate_file(_FONT)), size)
