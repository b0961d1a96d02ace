"""The sprite's pictures as Pillow images, each drawn once for each size."""

import io
from collections.abc import Iterable
from functools import lru_cache

import resvg_py
from PIL import Image

from tapisserie_env.board import Board, Kind
from tapisserie_env.render.art import TILE, Stamp, art_file, corner, emblem, extent, floor


@lru_cache(maxsize=256)
def picture(name: str, side: int) -> Image.Image:
    """One picture of the sprite. The image is shared: do not draw on it."""
    return _rasterise(_uses([Stamp(name)]), (TILE, TILE), side / TILE)


@lru_cache(maxsize=256)
def framed(kind: Kind, episode: int, side: int) -> Image.Image:
    """An episode's place or zoom. The image is shared: do not draw on it."""
    return _rasterise(_uses(emblem(kind, episode)), (TILE, TILE), side / TILE)


@lru_cache(maxsize=16)
def labyrinth(board: Board, scale: float) -> Image.Image:
    """The empty board. The image is shared: do not draw on it."""
    parts = [_uses(floor(board))]
    for square, (kind, episode) in enumerate(zip(board.kinds, board.episodes, strict=True)):
        x, y = corner(board, square)
        pictures = _uses(emblem(kind, episode))
        parts.append(f'<g transform="translate({x} {y})">{pictures}</g>')
    return _rasterise("".join(parts), extent(board), scale)


def _uses(stamps: Iterable[Stamp]) -> str:
    return "".join(f'<use href="#{name}" transform="{place}"/>' for name, place in stamps)


def _rasterise(body: str, size: tuple[int, int], scale: float) -> Image.Image:
    width, height = size
    drawing = art_file("art.svg").replace("<svg ", f'<svg viewBox="0 0 {width} {height}" ', 1)
    png = resvg_py.svg_to_bytes(
        svg_string=drawing.replace("</svg>", f"{body}</svg>"),
        style_sheet=art_file("art.css"),
        width=round(width * scale),
        skip_system_fonts=True,
    )
    return Image.open(io.BytesIO(png)).convert("RGBA")
