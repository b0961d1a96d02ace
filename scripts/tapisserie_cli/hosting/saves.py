"""Where games are saved: a file for each game, never written over by another game."""

import itertools
import time
from pathlib import Path

import platformdirs

from tapisserie_env.records import Record, load_record, save_record
from tapisserie_env.utils.errors import InputError


def default_folder() -> Path:
    return platformdirs.user_data_path("tapisserie", appauthor=False) / "saves"


def latest_unfinished(folder: Path | None = None) -> Path | None:
    """The save to resume: the last one played that is not finished.

    A damaged save counts, so that resuming reports it instead of opening an older game.
    """
    saves = [(path.stat(), path) for path in (folder or default_folder()).glob("game-*.json")]
    for status, path in sorted(saves, key=lambda s: (s[0].st_mtime_ns, s[1]), reverse=True):
        try:
            if status.st_size and not load_record(path).finished:
                return path
        except InputError:
            return path
    return None


class SaveFile:
    """The file of one game in progress."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._last_seen = self._stamp()

    @classmethod
    def create(cls, record: Record, folder: Path | None = None) -> "SaveFile":
        return cls(_save_in_new_file(record, folder or default_folder()))

    def write(self, record: Record) -> None:
        if self._stamp() != self._last_seen:  # resumed in two places: keep both games
            self.path = _save_in_new_file(record, self.path.parent)
        else:
            save_record(record, self.path)
        self._last_seen = self._stamp()

    def _stamp(self) -> tuple[int, int, int] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size


def _save_in_new_file(record: Record, folder: Path) -> Path:
    path = _claim_new_file(folder)
    try:
        save_record(record, path)
    except OSError:
        path.unlink()
        raise
    return path


def _claim_new_file(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    stem = time.strftime("game-%Y%m%d-%H%M%S")
    for number in itertools.count(1):
        path = folder / (f"{stem}.json" if number == 1 else f"{stem}-{number}.json")
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return path
