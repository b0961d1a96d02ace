"""What one seat sees, as an array of pixels. It needs no display."""

from __future__ import annotations

import io
import math
from collections import Counter
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from tapisserie_env.board import Kind
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.render import raster
from tapisserie_env.render.art import TILE, corner, extent
from tapisserie_env.text.advice import cards_of

if TYPE_CHECKING:
    from tapisserie_env.core.view import SeatView

LINEN, PALE, INK, RUST, GOLD = "#eadfc2", "#f8f0da", "#27323f", "#a8431f", "#e88f00"
BOARD_PIXELS = 704
SMALLEST_SCALE = 0.12  # a very long board makes a larger frame, so its squares stay visible
MARGIN = 16
PANEL_WIDTH = 336
SEAT_HEIGHT = 74
ICON = 28
VIDEO_BLOCK = 16  # video encoders want sides that are multiples of this


def render_png(view: SeatView) -> bytes:
    file = io.BytesIO()
    Image.fromarray(render_picture(view)).save(file, "png")
    return file.getvalue()


def render_picture(view: SeatView) -> NDArray[np.uint8]:
    """The board and the table, as (height, width, 3). The shape depends on the board alone."""
    board = view.options.board
    scale = max(BOARD_PIXELS / max(extent(board)), SMALLEST_SCALE)
    ground = raster.labyrinth(board, scale)
    panel_left = ground.width + 2 * MARGIN
    size = panel_left + PANEL_WIDTH + MARGIN, max(ground.height, BOARD_PIXELS) + 2 * MARGIN
    width, height = (math.ceil(side / VIDEO_BLOCK) * VIDEO_BLOCK for side in size)
    frame = Image.new("RGB", (width, height), LINEN)
    _paste(frame, ground, MARGIN, MARGIN)
    _fade_closed_episodes(frame, view, scale)
    _mark_choices(frame, view, scale)
    _draw_pawns(frame, view, scale)
    _draw_heading(frame, view, panel_left)
    seats_top = MARGIN + 64
    for seat in range(view.options.players):
        _draw_seat(frame, view, seat, panel_left, seats_top + seat * SEAT_HEIGHT)
    if view.seat is not None:
        _draw_hand(frame, view, panel_left, seats_top + view.options.players * SEAT_HEIGHT)
    return np.array(frame)


def _square_pixel(view: SeatView, square: int, scale: float) -> tuple[float, float]:
    x, y = corner(view.options.board, square)
    return MARGIN + x * scale, MARGIN + y * scale


def _fade_closed_episodes(frame: Image.Image, view: SeatView, scale: float) -> None:
    veil = raster.picture("veil", round(TILE * scale))
    for square, episode in enumerate(view.options.board.episodes):
        if episode >= 0 and episode not in view.open_episodes:
            _paste(frame, veil, *_square_pixel(view, square, scale))


def _mark_choices(frame: Image.Image, view: SeatView, scale: float) -> None:
    pen, side, rim = ImageDraw.Draw(frame), TILE * scale, max(1, round(7 * scale))
    for square in view.legal:
        if square < view.options.board.size:
            x, y = _square_pixel(view, square, scale)
            box = (x, y, x + side, y + side)
            pen.rounded_rectangle(box, 2 * rim, outline=GOLD, width=rim)


def _draw_pawns(frame: Image.Image, view: SeatView, scale: float) -> None:
    crowds, drawn = Counter(view.positions), Counter[int]()
    for seat, square in enumerate(view.positions):
        across = math.ceil(math.sqrt(crowds[square]))
        side = round(TILE * scale * min(0.6, 1.05 / across))
        row, column = divmod(drawn[square], across)
        drawn[square] += 1
        x, y = _square_pixel(view, square, scale)
        inset = (TILE * scale - across * side) / 2
        pawn = raster.picture(f"pawn-{seat}", side)
        _paste(frame, pawn, x + inset + column * side, y + inset + row * side)


def _draw_heading(frame: Image.Image, view: SeatView, left: int) -> None:
    _write(frame, "Tapisserie de Bayeux", left, MARGIN, 24, RUST)
    status = f"turn {view.turn}   pile {view.pile_size}   {view.phase.replace('_', ' ')}"
    _write(frame, status, left, MARGIN + 33, 16)
    if view.die and view.phase == "move":
        _paste(frame, raster.picture(f"die-{view.die}", 52), left + PANEL_WIDTH - 52, MARGIN)


def _draw_seat(frame: Image.Image, view: SeatView, seat: int, left: int, top: int) -> None:
    is_active = seat == (view.winner if view.phase == "over" else view.to_act)
    box = (left, top, left + PANEL_WIDTH, top + SEAT_HEIGHT - 6)
    ImageDraw.Draw(frame).rounded_rectangle(box, 8, PALE, RUST if is_active else None, 3)
    _paste(frame, raster.picture(f"pawn-{seat}", ICON), left + 8, top + 5)
    summary = f"player_{seat}   cards {view.hand_sizes[seat]}   laid {len(view.laid[seat])}"
    note = "   wins" if seat == view.winner else "   skips" if view.skips[seat] else ""
    _write(frame, summary + note, left + ICON + 16, top + 9, 16)
    held = [(Kind.PLACE, e) for e in view.open_episodes if view.places[e] == seat]
    for slot, (kind, episode) in enumerate([(Kind.ZOOM, e) for e in view.laid[seat]] + held):
        _paste(frame, raster.framed(kind, episode, ICON), left + 8 + slot * (ICON + 1), top + 35)


def _draw_hand(frame: Image.Image, view: SeatView, left: int, top: int) -> None:
    _write(frame, f"hand of player_{view.seat}", left, top + 2, 16, RUST)
    pen = ImageDraw.Draw(frame)
    for slot, episode in enumerate(e for e in view.open_episodes if cards_of(view, e)):
        row, column = divmod(slot, 3)
        x, y = left + column * PANEL_WIDTH // 3, top + 28 + row * 42
        _paste(frame, raster.picture(f"episode-{episode}", 38), x, y)
        for index in range(EPISODE_SIZE):
            is_held = episode * EPISODE_SIZE + index in view.hand
            card_left = x + 42 + index * 13
            pen.rectangle(
                (card_left, y + 11, card_left + 9, y + 29), RUST if is_held else PALE, INK
            )


def _paste(frame: Image.Image, image: Image.Image, x: float, y: float) -> None:
    frame.paste(image, (round(x), round(y)), image)


def _write(frame: Image.Image, text: str, x: int, y: int, size: int, colour: str = INK) -> None:
    ImageDraw.Draw(frame).text((x, y), text, colour, _font(size))


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
