"""What `--results` and `--records` keep of each arena game."""

import csv
import dataclasses
import io
import warnings
from pathlib import Path
from typing import Any

from tapisserie_cli.outputs import output_path
from tapisserie_env.records import save_record
from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.files import user_path, write_atomically
from tapisserie_policies.evaluation.game_results import GameResult, SeatResult

_ABSENT: Any = SeatResult._make(dict.fromkeys(SeatResult._fields).values())


class GameFiles:
    """The row and the record of each game, numbered in the order of play."""

    def __init__(self, results: str | None, records: str | None, seats: int = 0) -> None:
        """`seats` is the most that a game will have, if the first one has fewer."""
        self.results = None if results is None else output_path(results, "--results", [".csv"])
        self.records = None if records is None else _folder_for_records(records)
        self._games, self._seats = 0, seats
        self._lost: list[str] = []  # why, for each record that could not be saved
        self._text = io.StringIO()
        self._rows = csv.writer(self._text)

    def add(self, game: GameResult) -> None:
        seats = game.seats + (_ABSENT,) * (self._seats - len(game.seats))
        row = {"game": self._games} | dataclasses.replace(game, seats=seats).row()
        if not self._games:
            self._rows.writerow(row)
        self._rows.writerow(map(_inert, row.values()))
        if self.records:
            try:
                save_record(game.record(), self.records / f"game-{self._games}.json")
            except (OSError, InputError) as error:
                self._lost.append(str(error))
        self._games += 1

    def finish(self) -> None:
        """Call this after printing the result, which a full disk must not cost."""
        if self.results:
            write_atomically(self.results, self._text.getvalue().encode())
        if self._lost:
            count = f"{len(self._lost):,} of {self._games:,}"
            raise OSError(f"{count} records could not be saved: {self._lost[0]}")

    def finish_early(self) -> None:
        """Keep the games of a match that was stopped. A full disk must not hide why it was."""
        if self._games:
            try:
                self.finish()
                news = f"the games that had ended are kept: {self._games:,}"
            except (OSError, InputError) as error:
                news = str(error)
            warnings.warn(news, stacklevel=2)


def _inert(value: Any) -> Any:
    """A spreadsheet would run a policy's name that begins as a formula does."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _folder_for_records(name: str) -> Path:
    folder = user_path(name)
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.glob("game-*.json")):
        raise InputError(f"{name} holds records already: give --records another folder")
    return folder
