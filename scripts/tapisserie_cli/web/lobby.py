"""The server's games: a few in memory, all of them on disk."""

import hashlib
import os
import threading
from collections import deque
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.seats import shown_names
from tapisserie_cli.web.guard import RefusedError
from tapisserie_env.options import Options
from tapisserie_env.records import Seat, load_record
from tapisserie_env.utils.errors import InputError

MAX_OPEN_GAMES = 16  # an older one is read back from its save when it is next played
MAX_NEW_GAMES = 500  # in one run of the server, so that a page cannot fill the disk
MAX_LISTED = 5
MAX_SEARCHED = 30
_NEW_GAME = "/"  # no address can name it


def game_id(path: Path) -> str:
    """The page's name for a save. It is only ever compared, never made into a path."""
    return hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]


class Lobby:
    """Starts games and finds them again. With a `seed`, new games use it, then the next ones."""

    def __init__(self, folder: Path, seed: int | None = None, hints: str | None = None) -> None:
        self._folder, self._seed, self._hints = folder, seed, hints
        self._open: deque[HostedGame] = deque(maxlen=MAX_OPEN_GAMES)
        self._started = 0
        self._game_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()  # for the two collections; never held while a game is loaded

    def lock_of(self, game: str) -> threading.Lock:
        """Held while a request uses a game, so two copies of a move cannot both look current."""
        with self._lock:
            return self._game_locks.setdefault(game, threading.Lock())

    def start(self, options: Options, seats: Sequence[Seat]) -> HostedGame:
        with self.lock_of(_NEW_GAME):
            if self._started >= MAX_NEW_GAMES:
                message = f"{MAX_NEW_GAMES} games were started: restart the server to start more"
                raise RefusedError(HTTPStatus.TOO_MANY_REQUESTS, message)
            seed = None if self._seed is None else self._seed + self._started
            folder, hints = self._folder, self._hints
            hosted = HostedGame.start(options, seats, seed=seed, folder=folder, hint_policy=hints)
            self._started += 1
        return self._keep(hosted)

    def find(self, wanted: str) -> HostedGame:
        with self._lock:
            hosted = next((t for t in self._open if game_id(t.path) == wanted), None)
        return self._keep(hosted or self._resume(wanted))

    def _keep(self, hosted: HostedGame) -> HostedGame:
        with self._lock:
            if hosted in self._open:
                self._open.remove(hosted)
            self._open.append(hosted)
        return hosted

    def unfinished(self) -> list[dict[str, Any]]:
        """The latest games that can go on."""
        saves = sorted(self._saves(), key=lambda path: path.stat().st_mtime_ns, reverse=True)
        summaries = (_summary(path) for path in saves[:MAX_SEARCHED])
        return [summary for summary in summaries if summary][:MAX_LISTED]

    def _saves(self) -> list[Path]:
        return [path for path in self._folder.glob("game-*.json") if path.is_file()]

    def _resume(self, wanted: str) -> HostedGame:
        path = next((path for path in self._saves() if game_id(path) == wanted), None)
        if path is None:
            raise RefusedError(HTTPStatus.NOT_FOUND, "there is no such game")
        try:
            return HostedGame.resume(path, hint_policy=self._hints)
        except InputError as error:
            raise InputError(str(error).replace(str(path), path.name)) from None


def _summary(path: Path) -> dict[str, Any] | None:
    summary = {"id": game_id(path), "saved": path.stat().st_mtime}
    try:
        record = load_record(path)
    except InputError:  # listed all the same: opening it says what is wrong
        return summary | {"names": [], "moves": None}
    names = shown_names(record.seats)
    return None if record.finished else summary | {"names": names, "moves": len(record.actions)}
