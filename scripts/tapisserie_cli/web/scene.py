"""The part of the page that does not change during a game: the board, the deck, the players."""

from typing import Any

from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.seats import policy_label
from tapisserie_env.board import Kind
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.options import Options
from tapisserie_env.render import art
from tapisserie_env.text import words


def scene(hosted: HostedGame, language: str) -> dict[str, Any]:
    options, board = hosted.options, hosted.options.board
    width, height = art.extent(board)
    examples = {kind: board.kinds.index(kind) for kind in Kind if kind in board.kinds}
    return {
        "board": {"width": width, "height": height, "tile": art.TILE, "floor": art.floor(board)},
        "squares": [_square(square, options, language) for square in range(board.size)],
        "episodes": {episode: _episode(episode, options, language) for episode in options.episodes},
        "players": [
            {"name": name, "policy": policy_label(seat)}
            for name, seat in zip(hosted.names, hosted.seats, strict=True)
        ],
        "episodes_to_win": options.episodes_to_win,
        "how_to_play": words.how_to_play(language),
        "legend": [
            {"square": square, "rule": words.square_rule(kind, options, language)}
            for kind, square in examples.items()
        ],
    }


def _square(square: int, options: Options, language: str) -> dict[str, Any]:
    board = options.board
    x, y = art.corner(board, square)
    row, column = board.cells[square]
    return {
        "x": x,
        "y": y,
        "row": row,
        "column": column,
        "episode": board.episodes[square],
        "neighbours": board.neighbours[square],
        "name": words.square_name(square, options, language),
        "emblem": art.emblem(board.kinds[square], board.episodes[square]),
    }


def _episode(episode: int, options: Options, language: str) -> dict[str, Any]:
    deck, first = options.deck, episode * EPISODE_SIZE
    return {
        "place": deck.place(episode, language),
        "title": deck.title(episode, language),
        "anecdote": deck.anecdote(episode, language),
        "cards": [
            {"id": card, "name": deck.card(card, language)}
            for card in range(first, first + EPISODE_SIZE)
        ],
        "place_emblem": art.emblem(Kind.PLACE, episode),
        "zoom_emblem": art.emblem(Kind.ZOOM, episode),
    }
