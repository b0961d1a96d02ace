"""The game in plain English and French. The sentences themselves are in `data/words.toml`.

Results are plain text that may hold a player's name or a deck's words: whoever writes one
into a page or a terminal escapes it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tapisserie_env.board import Kind
from tapisserie_env.core.actions import Actions
from tapisserie_env.kernel.cards import EPISODE_SIZE
from tapisserie_env.text.advice import (
    WALKS,
    cards_of,
    goal,
    is_futile_exchange,
    may_get_a_card,
    outcome,
)
from tapisserie_env.text.phrasebook import Phrasebook

if TYPE_CHECKING:
    from tapisserie_env.core.events import Event
    from tapisserie_env.core.view import SeatView
    from tapisserie_env.options import Options

WORDS = Phrasebook("tapisserie_env", "data/words.toml")
say = WORDS.say


def default_names(players: int, language: str = "en") -> tuple[str, ...]:
    """Player 1, Player 2, and so on."""
    return tuple(say("name.player", language, number=seat + 1) for seat in range(players))


def square_name(square: int, options: Options, language: str = "en") -> str:
    """Such as "Crane" or "Place: Rouen". An episode that is left out is not named."""
    if is_absent(square, options):
        return say("square.absent", language)
    return _name_on_board(square, options, language)


def is_absent(square: int, options: Options) -> bool:
    """Whether a square belongs to an episode that was left out of this game."""
    return options.board.episodes[square] not in (-1, *options.episodes)


def located_square(square: int, options: Options, language: str = "en") -> str:
    """With its row and column, since many squares share a name."""
    name, (row, column) = square_name(square, options, language), options.board.cells[square]
    return say("square.located", language, name=name, row=row + 1, column=column + 1)


def square_rule(kind: Kind, options: Options, language: str = "en") -> str:
    """What this kind of square does, whoever lands there."""
    is_trap = kind is Kind.CROW and options.crow_victim == "self"
    return say("rule.crow_self" if is_trap else f"rule.{kind.name.lower()}", language)


def onlookers_effect(square: int, options: Options, language: str = "en") -> str:
    if is_absent(square, options):
        return say("outcome.not_in_game", language)
    return square_rule(options.board.kinds[square], options, language)


def square_effect(view: SeatView, square: int, language: str = "en") -> str:
    """What the square would do for the view's seat now. An onlooker gets the general rule."""
    if view.seat is None:
        return onlookers_effect(square, view.options, language)
    count = len(cards_of(view, view.options.board.episodes[square]))
    return say(f"outcome.{outcome(view, square).name.lower()}", language, count=count)


def square_worth(view: SeatView, square: int, language: str = "en") -> str:
    """The same for people, who are also told what follows from their notebook."""
    if view.seat is not None and is_futile_exchange(view, square):
        return say("reason.futile", language)
    return square_effect(view, square, language)


def goal_text(view: SeatView, language: str = "en") -> str:
    """One sentence that tells a beginner what to aim for. Empty for an onlooker and at the end."""
    if view.seat is None or view.phase == "over":
        return ""
    if view.legal and view.phase == "ask" and not may_get_a_card(view):
        return say("tip.futile", language)
    if view.legal and view.phase not in WALKS:
        return say(f"tip.{view.phase}", language)
    step, episode = goal(view)
    place = "" if episode is None else view.options.deck.place(episode, language)
    return say(f"goal.{step}", language, place=place)


def question_text(view: SeatView, names: Sequence[str], language: str = "en") -> str:
    """What the seat to act is asked. Empty once the game is over."""
    if view.phase == "over":
        return ""
    other = "" if view.target is None else names[view.target]
    seat = names[view.to_act]
    return say(f"question.{view.phase}", language, seat=seat, other=other, die=view.die)


def how_to_play(language: str = "en") -> list[str]:
    """The rules in a few short paragraphs."""
    return [say(f"how_to_play.{part}", language) for part in WORDS.sections["how_to_play"]]


def event_text(event: Event, options: Options, names: Sequence[str], language: str = "en") -> str:
    """One sentence of the env's history, whose words programs may rely on."""
    things = _things(options, language, event.square, event.card, event.episode)
    return _sentence(event, names, language, things)


def log_text(event: Event, options: Options, names: Sequence[str], language: str = "en") -> str:
    """The same for people: with where a pawn went, and how the crow chose."""
    things = _things(options, language, None, event.card, event.episode)
    if event.square is not None:
        things["square"] = located_square(event.square, options, language)
    sentence = _sentence(event, names, language, things)
    return f"{sentence} {say('event.at_random', language)}" if event.kind == "crow" else sentence


def action_text(
    action: int,
    actor: int,
    phase: str,
    options: Options,
    names: Sequence[str],
    language: str = "en",
) -> str:
    """An action of `actor` in words, whether or not it is legal in this phase."""
    choice = Actions(options.board.size).decode(action)
    if choice.square is not None:
        key = phase if phase in ("move", "lion", "send_where") else "square"
    elif choice.card is not None:
        key = "ask"
    elif choice.opponent is not None:
        key = phase if phase in ("crow", "send_who") else "pick"
    else:
        key = "dog"
    blanks = _things(options, language, choice.square, choice.card, choice.episode)
    if choice.opponent is not None:
        blanks["other"] = _opponent_name(choice.opponent, actor, options.players, names, language)
    return say(f"action.{key}", language, number=choice.square, **blanks)


def move_text(view: SeatView, action: int, names: Sequence[str], language: str = "en") -> str:
    """A legal action for a person, who sees no square's number."""
    if action < view.options.board.size:
        return located_square(action, view.options, language)
    return action_text(action, view.to_act, view.phase, view.options, names, language)


def _name_on_board(square: int, options: Options, language: str) -> str:
    kind, episode = options.board.kinds[square], options.board.episodes[square]
    place = options.deck.place(episode, language) if episode >= 0 else ""
    return say(f"square.{kind.name.lower()}", language, place=place)


def _sentence(event: Event, names: Sequence[str], language: str, things: dict[str, str]) -> str:
    key = f"event.{event.kind}"
    if event.kind == "crow" and event.other == event.seat:
        key += "_self"
    if event.kind in ("draw", "crow") and event.card is not None:
        key += "_seen"
    other = None if event.other is None else names[event.other]
    return say(key, language, seat=names[event.seat], other=other, die=event.die, **things)


def _opponent_name(
    opponent: int, actor: int, players: int, names: Sequence[str], language: str
) -> str:
    if opponent + 1 >= players:  # action ids cover six seats, whatever the table's size
        return say("name.opponent", language, number=opponent)
    return names[(actor + opponent + 1) % players]


def _things(
    options: Options, language: str, square: int | None, card: int | None, episode: int | None
) -> dict[str, str]:
    blanks = {}
    if square is not None:
        blanks["square"] = _name_on_board(square, options, language)
    if card is not None:
        blanks["card"] = options.deck.card(card, language)
        episode = card // EPISODE_SIZE
    if episode is not None:
        blanks["place"] = options.deck.place(episode, language)
        blanks["title"] = options.deck.title(episode, language)
    return blanks
