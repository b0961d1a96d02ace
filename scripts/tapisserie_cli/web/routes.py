"""What each route under /api does. A later release may add fields, and removes none."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.ladder import step_up, suggested_game
from tapisserie_cli.hosting.phrases import RefusalError
from tapisserie_cli.hosting.saves import read_saves
from tapisserie_cli.web.coaching import hint, review
from tapisserie_cli.web.guard import checked
from tapisserie_cli.web.lobby import Lobby, listed
from tapisserie_cli.web.offer import Offer
from tapisserie_cli.web.scene import scene
from tapisserie_cli.web.state import LOG_LINES, state, thought
from tapisserie_env.utils.errors import InputError, quoted

REVIEWED_AT_ONCE = 200  # positions, between two steps of the page's progress bar
Answer = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """One request, read and ready for its handler."""

    lobby: Lobby
    offer: Offer
    language: str
    game: str
    query: Mapping[str, str]
    body: object

    def hosted(self) -> HostedGame:
        return self.lobby.find(self.game)

    def current_game(self, **kinds: type) -> tuple[HostedGame, dict[str, Any]]:
        """The game and the body's fields, if the page has seen every move so far."""
        fields, hosted = checked(self.body, moves=int, **kinds), self.hosted()
        is_current = self.number("take_backs") in (None, hosted.take_backs)
        if fields["moves"] != hosted.moves or not is_current:
            raise RefusalError("stale")
        return self.as_shown(hosted), fields

    def as_shown(self, hosted: HostedGame) -> HostedGame:
        """Follow the page on whose cards are up: another tab or a restart may have changed that."""
        if "shown" in self.query and (seat := self.number("shown")) != hosted.viewer:
            hosted.look_away()
            if seat is not None and seat == hosted.next_person:
                hosted.hand_over()
        return hosted

    def number(self, name: str) -> int | None:
        text = self.query.get(name, "")
        if text and not (text.isdecimal() and len(text) < 20):
            raise InputError(f"{name} must be a whole number, not {quoted(text)}")
        return int(text) if text else None

    def state(self, hosted: HostedGame) -> Answer:
        first = self.number("log_from")
        log_from = max(len(hosted.events()) - LOG_LINES, 0) if first is None else first
        return state(hosted, self.language, log_from)


def _setup(call: Call) -> Answer:
    saves = list(read_saves(call.lobby.folder))
    games = [listed(save, call.language) for save in saves]
    return call.offer.form(call.language) | {
        **suggested_game(saves)._asdict(),
        "has_played": any(save.finished for save in saves),
        "unfinished": [game for game in games if not game["finished"]],
        "finished": [game for game in games if game["finished"]],
    }


def _start(call: Call) -> Answer:
    if call.query.get("offer", call.offer.fingerprint) != call.offer.fingerprint:
        raise RefusalError("other_offer")
    options, seats = call.offer.read(call.body, call.language)
    return call.state(call.lobby.start(options, seats, call.language, call.offer.task))


def _again(call: Call) -> Answer:
    harder, hosted = checked(call.body, harder=bool)["harder"], call.hosted()
    same = hosted.options, hosted.seats
    options, seats = (harder and step_up(*same)) or same
    return call.state(call.lobby.start(options, seats, call.language, hosted.task))


def _reseat(call: Call) -> Answer:
    call.lobby.reseat(call.game, call.offer.policy(checked(call.body, player=str)["player"]))
    return {}


def _delete(call: Call) -> Answer:
    call.lobby.delete(call.game)
    return {}


def _state(call: Call) -> Answer:
    return call.state(call.as_shown(call.hosted()))


def _scene(call: Call) -> Answer:
    return scene(call.hosted(), call.language)


def _language(call: Call) -> Answer:
    call.hosted().speak(call.language)
    return {}


def _move(call: Call) -> Answer:
    hosted, fields = call.current_game(action=int)
    hosted.play(fields["action"])
    return call.state(hosted)


def _advance(call: Call) -> Answer:
    hosted, _ = call.current_game()
    before = hosted.view()
    move = hosted.play_policy()
    return call.state(hosted) | {"thought": thought(move, before, hosted.names, call.language)}


def _after(step: Callable[[HostedGame], None]) -> "Handler":
    def handler(call: Call) -> Answer:
        hosted, _ = call.current_game()
        step(hosted)
        return call.state(hosted)

    return handler


def _hint(call: Call) -> Answer:
    return hint(call.current_game()[0], call.language)


def _review(call: Call) -> Answer:
    hosted, fields = call.current_game(seat=int)
    found = hosted.review(fields["seat"])
    found.advance(REVIEWED_AT_ONCE)
    return review(found, hosted.names, call.language)


Handler = Callable[[Call], Answer]
ROUTES: tuple[tuple[str, str, Handler], ...] = (
    ("GET", "/api/setup", _setup),
    ("POST", "/api/games", _start),
    ("GET", "/api/games/{game}", _state),
    ("GET", "/api/games/{game}/scene", _scene),
    ("POST", "/api/games/{game}/move", _move),
    ("POST", "/api/games/{game}/advance", _advance),
    ("POST", "/api/games/{game}/hide", _after(HostedGame.look_away)),
    ("POST", "/api/games/{game}/reveal", _after(HostedGame.hand_over)),
    ("POST", "/api/games/{game}/take_back", _after(HostedGame.take_back)),
    ("POST", "/api/games/{game}/hint", _hint),
    ("POST", "/api/games/{game}/review", _review),
    ("POST", "/api/games/{game}/again", _again),
    ("POST", "/api/games/{game}/reseat", _reseat),
    ("POST", "/api/games/{game}/language", _language),
    ("POST", "/api/games/{game}/delete", _delete),
)
