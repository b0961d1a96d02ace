"""The server's games: a few in memory, all of them on disk."""

import hashlib
import os
import threading
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from tapisserie_cli.hosting.game import HostedGame
from tapisserie_cli.hosting.phrases import RefusalError
from tapisserie_cli.hosting.saves import Save, save_paths
from tapisserie_cli.hosting.seats import shown_names
from tapisserie_env.options import Options
from tapisserie_env.records import Seat

MAX_OPEN_GAMES = 16  # an older one is read back from its save when it is next played
MAX_NEW_GAMES = 500  # in one run of the server, so that a page cannot fill the disk
_NEW_GAME = "/"  # no address can name it


def game_id(path: Path) -> str:
    """The page's name for a save. It is only ever compared, never made into a path."""
    return hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]


class Lobby:
    """Starts games and finds them again. With a `seed`, new games use it, then the next ones."""

    def __init__(self, folder: Path, seed: int | None = None, hints: str | None = None) -> None:
        self.folder, self._seed, self._hints = folder, seed, hints
        self._open: deque[HostedGame] = deque(maxlen=MAX_OPEN_GAMES)
        self._started = 0
        self._game_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()  # for the two collections; never held while a game is loaded

    def lock_of(self, game: str) -> threading.Lock:
        """Held while a request uses a game, so two copies of a move cannot both look current."""
        with self._lock:
            return self._game_locks.setdefault(game, threading.Lock())

    def start(
        self, options: Options, seats: Sequence[Seat], language: str, task: str | None = None
    ) -> HostedGame:
        with self.lock_of(_NEW_GAME):
            if self._started >= MAX_NEW_GAMES:
                raise RefusalError("too_many_games", count=MAX_NEW_GAMES)
            seed = None if self._seed is None else self._seed + self._started
            hosted = HostedGame.start(
                options,
                seats,
                seed=seed,
                folder=self.folder,
                hint_policy=self._hints,
                language=language,
                task=task,
            )
            self._started += 1
        return self._keep(hosted)

    def find(self, wanted: str) -> HostedGame:
        """As its save has it now: the terminal may have played in it."""
        with self._lock:
            hosted = next((t for t in self._open if game_id(t.path) == wanted), None)
            if hosted and hosted.changed_elsewhere:
                self._open.remove(hosted)
                hosted = None
        return self._keep(hosted or self._resume(wanted))

    def reseat(self, wanted: str, substitute: str) -> HostedGame:
        """Open a game with `substitute` in the place of the policies that are gone."""
        return self._keep(self._resume(wanted, substitute))

    def delete(self, wanted: str) -> None:
        self._path_of(wanted).unlink()

    def _keep(self, hosted: HostedGame) -> HostedGame:
        with self._lock:
            if hosted in self._open:
                self._open.remove(hosted)
            self._open.append(hosted)
        return hosted

    def _path_of(self, wanted: str) -> Path:
        path = next((path for path in save_paths(self.folder) if game_id(path) == wanted), None)
        if path is None:
            raise RefusalError("no_game")
        return path

    def _resume(self, wanted: str, substitute: str | None = None) -> HostedGame:
        path = self._path_of(wanted)
        try:
            return HostedGame.resume(path, hint_policy=self._hints, substitute=substitute)
        except RefusalError as error:
            detail = error.detail.replace(str(path), path.name)
            raise RefusalError(error.key, detail, **error.blanks) from None


def listed(save: Save, language: str) -> dict[str, Any]:
    """A line of the page's list of games."""
    return {
        "id": game_id(save.path),
        "saved": save.saved,
        "names": shown_names(save.seats),
        "moves": save.moves,
        "finished": save.finished,
        "players": save.players(language),
        "facts": save.facts(language),
    }
