"""What one seat sees, as an array of pixels. It needs no display."""

from __future__ import annotations

import io
import math
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from tapisserie_env.board import Kind
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.render import raster
from tapisserie_env.render.art import TILE, corner, extent
from tapisserie_env.render.lettering import Lettering, lines_of, write
from tapisserie_env.text import words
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
CAPTION_LINES, CAPTION_SIZE, CAPTION_PITCH = 3, 18, 24
VIDEO_BLOCK = 16  # video encoders want sides that are multiples of this


def render_png(view: SeatView) -> bytes:
    file = io.BytesIO()
    Image.fromarray(render_picture(view)).save(file, "png")
    return file.getvalue()


def render_picture(view: SeatView, lettering: Lettering | None = None) -> NDArray[np.uint8]:
    """The board and the table, as (height, width, 3). The shape depends on the board alone."""
    board, seats = view.options.board, range(view.options.players)
    lettering = lettering or Lettering([f"player_{seat}" for seat in seats])
    scale = max(BOARD_PIXELS / max(extent(board)), SMALLEST_SCALE)
    ground = raster.labyrinth(board, scale)
    panel_left = ground.width + 2 * MARGIN
    foot = max(ground.height, BOARD_PIXELS) + 2 * MARGIN
    caption_height = 0 if lettering.caption is None else CAPTION_LINES * CAPTION_PITCH
    size = panel_left + PANEL_WIDTH + MARGIN, foot + caption_height
    width, height = (math.ceil(side / VIDEO_BLOCK) * VIDEO_BLOCK for side in size)
    frame = Image.new("RGB", (width, height), LINEN)
    _paste(frame, ground, MARGIN, MARGIN)
    _fade_closed_episodes(frame, view, scale)
    _mark_choices(frame, view, scale)
    _draw_pawns(frame, view, scale)
    _draw_heading(frame, view, lettering, panel_left)
    seats_top = MARGIN + 64
    for seat in seats:
        _draw_seat(frame, view, lettering, seat, panel_left, seats_top + seat * SEAT_HEIGHT)
    if view.seat is not None:
        _draw_hand(frame, view, lettering, panel_left, seats_top + len(seats) * SEAT_HEIGHT)
    if lettering.caption:
        _draw_caption(frame, lettering.caption, foot - MARGIN // 2)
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


def _draw_heading(frame: Image.Image, view: SeatView, lettering: Lettering, left: int) -> None:
    pen = ImageDraw.Draw(frame)
    write(pen, "Tapisserie de Bayeux", (left, MARGIN, PANEL_WIDTH), 24, RUST)
    status = words.say("table.pile", lettering.language, turn=view.turn, pile=view.pile_size)
    if lettering.caption is None:
        status += f"   {view.phase.replace('_', ' ')}"
    write(pen, status, (left, MARGIN + 33, PANEL_WIDTH), 16, INK)
    if view.die and view.phase == "move":
        _paste(frame, raster.picture(f"die-{view.die}", 52), left + PANEL_WIDTH - 52, MARGIN)


def _draw_seat(
    frame: Image.Image, view: SeatView, lettering: Lettering, seat: int, left: int, top: int
) -> None:
    is_active = seat == (view.winner if view.phase == "over" else view.to_act)
    box = (left, top, left + PANEL_WIDTH, top + SEAT_HEIGHT - 6)
    pen = ImageDraw.Draw(frame)
    pen.rounded_rectangle(box, 8, PALE, RUST if is_active else None, 3)
    _paste(frame, raster.picture(f"pawn-{seat}", ICON), left + 8, top + 5)
    language, cards, laid = lettering.language, view.hand_sizes[seat], len(view.laid[seat])
    counts = words.say("table.counts", language, cards=cards, laid=laid)
    note = "wins" if seat == view.winner else "skips" if view.skips[seat] else None
    counts += words.say(f"table.{note}", language) if note else ""
    text_left, width = left + ICON + 16, PANEL_WIDTH - ICON - 24
    write(pen, lettering.names[seat], (text_left, top + 3, width), 15, INK)
    write(pen, counts, (text_left, top + 20, width), 12, INK)
    held = [(Kind.PLACE, e) for e in view.open_episodes if view.places[e] == seat]
    for slot, (kind, episode) in enumerate([(Kind.ZOOM, e) for e in view.laid[seat]] + held):
        _paste(frame, raster.framed(kind, episode, ICON), left + 8 + slot * (ICON + 1), top + 35)


def _draw_hand(
    frame: Image.Image, view: SeatView, lettering: Lettering, left: int, top: int
) -> None:
    pen = ImageDraw.Draw(frame)
    title = words.say("table.hand", lettering.language, name=lettering.names[view.seat or 0])
    write(pen, title, (left, top + 2, PANEL_WIDTH), 16, RUST)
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


def _draw_caption(frame: Image.Image, caption: str, top: int) -> None:
    pen, width = ImageDraw.Draw(frame), frame.width - 2 * MARGIN
    for number, line in enumerate(lines_of(caption, width, CAPTION_SIZE)[-CAPTION_LINES:]):
        write(pen, line, (MARGIN, top + number * CAPTION_PITCH, width), CAPTION_SIZE, INK)


def _paste(frame: Image.Image, image: Image.Image, x: float, y: float) -> None:
    frame.paste(image, (round(x), round(y)), image)
