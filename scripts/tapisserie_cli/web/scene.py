"""The part of the page that does not change during a game: the board, the deck, the players."""

from typing import Any

from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.ladder import step_up
from tapisserie_cli.hosting.seats import policy_labels
from tapisserie_env.board import Kind
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.options import Options
from tapisserie_env.render import art
from tapisserie_env.text import words
from tapisserie_env.text.victory import victory_text


def scene(hosted: HostedGame, language: str) -> dict[str, Any]:
    options, board = hosted.options, hosted.options.board
    width, height = art.extent(board)
    present = [s for s in range(board.size) if not words.is_absent(s, options)]
    examples = {board.kinds[square]: square for square in reversed(present)}
    labels = policy_labels((seat.policy for seat in hosted.seats), language)
    next_options, next_seats = step_up(options, hosted.seats) or (options, ())
    harder = policy_labels((seat.policy for seat in next_seats), language)
    return {
        "language": hosted.language,
        "board": {"width": width, "height": height, "tile": art.TILE, "floor": art.floor(board)},
        "squares": [_square(square, options, language) for square in range(board.size)],
        "episodes": {episode: _episode(episode, options, language) for episode in options.episodes},
        "players": [
            {"name": name, "policy": label}
            for name, label in zip(hosted.names, labels, strict=True)
        ],
        "next_level": next(
            (new for old, new in zip(labels, harder, strict=False) if new != old), None
        ),
        "next_is_longer": next_options != options,
        "victory": victory_text(options, language),
        "episodes_to_win": options.episodes_to_win,
        "how_to_play": words.how_to_play(language),
        "legend": [
            {"square": square, "rule": words.square_rule(kind, options, language)}
            for kind, square in sorted(examples.items())
        ],
    }


def _square(square: int, options: Options, language: str) -> dict[str, Any]:
    board = options.board
    x, y = art.corner(board, square)
    row, column = board.cells[square]
    kind, episode = board.kinds[square], board.episodes[square]
    return {
        "x": x,
        "y": y,
        "row": row,
        "column": column,
        "episode": episode,
        "neighbours": board.neighbours[square],
        "name": words.square_name(square, options, language),
        "rule": words.onlookers_effect(square, options, language),
        "emblem": [] if words.is_absent(square, options) else art.emblem(kind, episode),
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
