"""Where games are saved: a file for each game, never written over by another game."""

import difflib
import itertools
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs

from tapisserie_cli.hosting.phrases import RefusalError, say
from tapisserie_cli.hosting.seats import seats_of, shown_names, titles
from tapisserie_env.board import load_board
from tapisserie_env.core.games import Games
from tapisserie_env.options import Options
from tapisserie_env.records import Record, Seat, load_record, save_record
from tapisserie_env.utils.errors import InputError, NewerReleaseError, printable, quoted

Stamp = tuple[int, int, int]  # changes whenever a file is written


@dataclass(frozen=True)
class Save:
    """What a list tells of a saved game. One that cannot be read has no options."""

    path: Path
    saved: float
    options: Options | None = None
    seats: tuple[Seat, ...] = ()
    moves: int | None = None
    take_backs: int = 0
    finished: bool = False
    to_act: int | None = None
    winner: int | None = None
    is_newer: bool = False  # than this release
    task: str | None = None

    def players(self, language: str) -> str:
        return ", ".join(titles(self.seats, language)) or printable(self.path.name)

    def facts(self, language: str) -> list[str]:
        """Whose turn it is or who won, the board, and the length."""
        if self.options is None:
            return [say("label.newer" if self.is_newer else "label.damaged", language)]
        board, seat = self.options.board, self.winner if self.finished else self.to_act
        status = "to_act" if not self.finished else "stopped" if seat is None else "won"
        kind = "built_in" if board == load_board() else "own_board"
        return [
            say(f"label.{status}", language, name=shown_names(self.seats)[seat or 0]),
            say(f"label.{kind}", language, rows=board.rows, columns=board.columns),
            say("label.episodes", language, count=len(self.options.episodes)),
            say("label.moves", language, count=self.moves),
            *([say("label.take_backs", language, count=self.take_backs)] * bool(self.take_backs)),
            *([say("label.task", language, task=self.task)] * bool(self.task)),
        ]


def default_folder() -> Path:
    return platformdirs.user_data_path("tapisserie", appauthor=False) / "saves"


def save_paths(folder: Path | None = None) -> list[Path]:
    return [path for path in (folder or default_folder()).glob("game-*.json") if path.is_file()]


def read_saves(folder: Path | None = None) -> Iterator[Save]:
    """Every game, damaged or not, from the latest back."""
    stamps = [(stamp, path) for path in save_paths(folder) if (stamp := _stamp(path))]
    for stamp, path in sorted(stamps, reverse=True):
        is_being_created = not stamp[1]
        if not is_being_created:
            yield _summary(path, stamp)


def _latest(saves: Iterable[Save]) -> Path | None:
    """A game with no move yet gives way to any other: it may have been opened by a slip."""
    unmoved = None
    for save in saves:
        if save.moves != 0:
            return save.path
        unmoved = unmoved or save.path
    return unmoved


def latest_unfinished(folder: Path | None = None) -> Path | None:
    """The save to resume. A damaged one counts, so that it is reported and not passed over."""
    return _latest(save for save in read_saves(folder) if not save.finished)


def find_save(named: Path | None, folder: Path | None = None) -> Path:
    """A file, the save of that name, or by default the latest save."""
    folder = folder or default_folder()
    if named is not None:
        for path in filter(Path.exists, (named, folder / named)):
            return path
        is_a_name = str(named).lower().startswith("game") and len(named.parts) == 1
        return save_named(named.name, folder) if is_a_name else named
    if latest := _latest(read_saves(folder)):
        return latest
    raise RefusalError("no_save", folder=printable(str(folder)))


def save_named(name: str, folder: Path) -> Path:
    """In any letter case, and with or without its suffix."""
    paths = {path.stem.lower(): path for path in save_paths(folder)}
    stem, blanks = name.strip().lower().removesuffix(".json"), {"name": quoted(name)}
    blanks["folder"] = printable(str(folder))
    if stem in paths:
        return paths[stem]
    for near in difflib.get_close_matches(stem[:100], paths, n=1):
        raise RefusalError("near_save", **blanks, near=printable(paths[near].name))
    raise RefusalError("not_listed", **blanks)


_summaries: dict[Path, tuple[Stamp, Save]] = {}  # one for each file, so that a list is read once


def _summary(path: Path, stamp: Stamp) -> Save:
    if path not in _summaries or _summaries[path][0] != stamp:
        _summaries[path] = stamp, _read_summary(path, stamp)
    return _summaries[path][1]


def _read_summary(path: Path, stamp: Stamp) -> Save:
    saved = stamp[0] / 1e9
    try:
        record = load_record(path)
        games = Games(1, record.options)
        games.seed(record.seed)
        games.deal(games.rows)
        for action in record.actions:  # without the checks of `replay`, which cost far more
            games.play(games.rows, games.checked(games.rows, np.array([action]))[0])
    except InputError as error:
        return Save(path, saved, is_newer=isinstance(error, NewerReleaseError))
    over, winner = bool(games.over(games.rows)[0]), int(games.winners(games.rows)[0])
    return Save(
        path,
        saved,
        games.options_of(0),
        seats_of(record),
        len(record.actions),
        record.take_backs,
        finished=over,
        to_act=None if over else int(games.to_act(games.rows)[0]),
        winner=None if winner < 0 else winner,
        task=record.task,
    )


def _stamp(path: Path) -> Stamp | None:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size, status.st_ino
    return None


class SaveFile:
    """The file of one game in progress."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._last_seen = _stamp(path)

    @classmethod
    def create(cls, record: Record, folder: Path | None = None) -> "SaveFile":
        return cls(_save_in_new_file(record, folder or default_folder()))

    @property
    def changed_elsewhere(self) -> bool:
        return _stamp(self.path) != self._last_seen

    def write(self, record: Record) -> None:
        if self.changed_elsewhere:  # resumed in two places: keep both games
            self.path = _save_in_new_file(record, self.path.parent)
        else:
            save_record(record, self.path)
        self._last_seen = _stamp(self.path)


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
