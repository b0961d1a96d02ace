"""The sprite, the pixel renderer and the window."""

import copy
import dataclasses
import io
import itertools
import os
import re
import sys

import numpy as np
import pytest
from PIL import Image

from support.web_tools import corridor
from tapisserie_env import tapisserie_v0
from tapisserie_env.board import Kind
from tapisserie_env.render import art, raster
from tapisserie_env.render.picture import render_picture
from tapisserie_env.render.window import Window
from tapisserie_env.solo import SoloEnv


def dealt(**options):
    env = tapisserie_v0.env(**options)
    env.reset(seed=3)
    return env.unwrapped


def test_every_kind_of_square_episode_and_pawn_has_a_picture_of_its_own():
    names = [kind.name.lower() for kind in Kind]
    names += [f"episode-{n}" for n in range(11)] + [f"pawn-{n}" for n in range(6)]
    greys = {name: np.asarray(raster.picture(name, 32).convert("LA"), int) for name in names}
    for name, grey in greys.items():
        assert (grey[..., 1] > 0).mean() > 0.2, name
    for one, other in itertools.combinations(names, 2):
        assert np.abs(greys[one] - greys[other]).mean() > 10, (one, other)


def test_the_sprite_defines_all_that_it_uses():
    sprite, sheet = art.art_file("art.svg"), art.art_file("art.css")
    used = re.findall(r'href="#([\w-]+)"', sprite) + re.findall(r"url\(#([\w-]+)\)", sheet)
    used += [stamp.picture for stamp in art.floor(dealt().options.board)]
    assert set(used) <= set(re.findall(r'id="([\w-]+)"', sprite))
    classes = " ".join(re.findall(r'class="([^"]+)"', sprite)).split()
    assert set(classes) == set(re.findall(r"(?m)^\.([\w-]+)", sheet))


def test_a_wall_stands_exactly_where_there_is_no_passage():
    board = dealt().options.board
    pixels = np.asarray(raster.labyrinth(board, 0.5).convert("L"))
    for one, other in itertools.combinations(range(board.size), 2):
        corners = np.array([art.corner(board, one), art.corner(board, other)])
        if np.abs(corners[0] - corners[1]).sum() == art.PITCH:
            x, y = ((corners.mean(axis=0) + art.TILE / 2) * 0.5).astype(int)
            assert (pixels[y, x] > 190) == (other in board.neighbours[one])


def test_frames_keep_their_shape_and_belong_to_the_caller():
    view = dealt(players=6).view(0)
    frame = render_picture(view)
    assert frame.dtype == np.uint8
    assert frame.shape == render_picture(dealt(players=2, episodes=1).view(None)).shape
    assert frame.shape[2] == 3
    assert frame.shape[0] % 16 == frame.shape[1] % 16 == 0
    kept = frame.copy()
    frame[:] = 0
    assert np.array_equal(render_picture(view), kept)


@pytest.mark.parametrize(
    "change",
    [
        {"positions": (0, 40, 40, 40)},
        {"legal": ()},
        {"hand": (54,)},
        {"places": (1,) + (None,) * 10},
        {"laid": ((), (3,), (), ())},
        {"open_episodes": tuple(range(10))},
        {"skips": (False, True, False, False)},
        {"pile_size": 0},
    ],
    ids=lambda change: next(iter(change)),
)
def test_the_picture_shows(change):
    view = dealt().view(0)
    changed = dataclasses.replace(view, **change)
    assert not np.array_equal(render_picture(view), render_picture(changed))


def test_the_longest_board_is_drawn_whole():
    view = dealt(board={"text": corridor(256)}, players=6).view(0)
    moved = dataclasses.replace(view, positions=(255, *view.positions[1:]))
    columns = np.flatnonzero((render_picture(view) != render_picture(moved)).any(axis=(0, 2)))
    assert columns.max() - columns.min() > 255 * 12


@pytest.mark.filterwarnings("error")
@pytest.mark.skipif(sys.platform != "linux", reason="only X11 can be switched off")
def test_without_a_display_the_window_says_so_once(monkeypatch, caplog):
    monkeypatch.delenv("DISPLAY", raising=False)
    window = Window()
    for _ in range(3):
        window.show(np.zeros((4, 4, 3), np.uint8))
    window.close()
    assert caplog.text.count("No window can open") == 1


@pytest.mark.skipif(not os.environ.get("DISPLAY"), reason="needs a display, such as xvfb-run's")
def test_the_window_shows_the_frame_and_can_be_copied():
    pytest.importorskip("tkinter")
    frame, window = render_picture(dealt().view(0)), Window()
    try:
        window.show(frame)
        assert window._image.get(300, 200) == tuple(frame[200, 300])
        assert copy.deepcopy(window)._root is None
    finally:
        window.close()


@pytest.mark.parametrize("make", [tapisserie_v0.env, SoloEnv])
def test_a_notebook_shows_the_picture_that_the_env_renders(make):
    env, drawn = make(), make(render_mode="rgb_array")
    assert env._repr_png_() is None
    env.reset(seed=1)
    drawn.reset(seed=1)
    assert np.array_equal(Image.open(io.BytesIO(env._repr_png_())), drawn.render())
