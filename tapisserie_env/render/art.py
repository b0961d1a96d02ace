"""Which picture of `data/art.svg` goes where on a board, for the web page and for pixels alike."""

from importlib.resources import files
from typing import NamedTuple

from tapisserie_env.board import Board, Kind

TILE = 100  # the side of a square, and of every picture
GAP = 16
PITCH = TILE + GAP

_SIDES = {(-1, 0): 0, (0, 1): 90, (1, 0): 180, (0, -1): 270}  # step in rows and columns: angle
_TILES = {
    Kind.CRANE: "tile-chance",
    Kind.LION: "tile-chance",
    Kind.CROW: "tile-trap",
    Kind.WOLF: "tile-trap",
    Kind.DOG: "tile-strategy",
    Kind.TWO_DOGS: "tile-strategy",
}


class Stamp(NamedTuple):
    """One picture of the sprite, placed by an SVG transform."""

    picture: str
    transform: str = ""


def art_file(name: str) -> str:
    """The text of `art.svg` or `art.css`."""
    return files("tapisserie_env").joinpath("data", name).read_text("utf-8")


def extent(board: Board) -> tuple[int, int]:
    """The width and height of the board's drawing."""
    return board.columns * PITCH + GAP, board.rows * PITCH + GAP


def corner(board: Board, square: int) -> tuple[int, int]:
    """The x and y of a square's top left corner."""
    row, column = board.cells[square]
    return GAP + column * PITCH, GAP + row * PITCH


def emblem(kind: Kind, episode: int = -1) -> list[Stamp]:
    """The picture of a kind of square. A place or a zoom frames its episode's picture."""
    name = kind.name.lower()
    if kind is Kind.PLACE:
        gateway = Stamp(name, "translate(3 3) scale(.94)")
        return [gateway, Stamp(f"episode-{episode}", "translate(17.5 28) scale(.65)")]
    if kind is Kind.ZOOM:
        return [Stamp(name), Stamp(f"episode-{episode}", "translate(17 16) scale(.62)")]
    if kind in (Kind.EXCHANGE, Kind.DRAW):  # half of the board: smaller, to let the rest stand out
        return [Stamp(name, "translate(14 14) scale(.72)")]
    return [Stamp(name, "translate(7 7) scale(.86)")]


def floor(board: Board) -> list[Stamp]:
    """The labyrinth without its pictures: tiles, and a wall wherever there is no passage."""
    ground, tiles, walls = [], [], []
    posts: set[tuple[int, int]] = set()
    cells = set(board.cells)
    for square, (row, column) in enumerate(board.cells):
        x, y = corner(board, square)
        here = f"translate({x} {y})"
        ground.append(Stamp("ground", here))
        tiles.append(Stamp(_TILES.get(board.kinds[square], "tile"), here))
        reached = {board.cells[other] for other in board.neighbours[square]}
        for (down, right), angle in _SIDES.items():
            beside = (row + down, column + right)
            is_drawn_from_there = beside in cells and beside < (row, column)
            if beside not in reached and not is_drawn_from_there:
                walls.append(Stamp("wall", f"{here} rotate({angle} 50 50)"))
        posts.update((x + right, y + down) for right in (0, PITCH) for down in (0, PITCH))
    corners = [Stamp("post", f"translate({x} {y})") for x, y in sorted(posts)]
    return ground + tiles + walls + corners
