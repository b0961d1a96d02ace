"""Game records: a game's options, seed and actions, as a JSON file that replays exactly."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from tapisserie_env.board import Kind
from tapisserie_env.core.actions import Actions
from tapisserie_env.core.games import Games
from tapisserie_env.deck import LANGUAGES
from tapisserie_env.envs.aec import TapisserieEnv
from tapisserie_env.layout import ENV_VERSION, check_env_version
from tapisserie_env.options import (
    EXTRA_ROLLS,
    FILE_OPTIONS,
    LATER_OPTIONS,
    OPTION_NAMES,
    Options,
    make_options,
)
from tapisserie_env.policy_names import fixed_name
from tapisserie_env.stored.releases import name_in_a_record
from tapisserie_env.tasks import task_name
from tapisserie_env.utils.arguments import MAX_SEED, seed_number, whole_number
from tapisserie_env.utils.errors import InputError, printable, quoted, unknown_key
from tapisserie_env.utils.files import read_text, write_atomically
from tapisserie_env.utils.parsing import check_format, fold_keys, parse_json

if TYPE_CHECKING:
    from tapisserie_env.core.view import SeatView

__all__ = ["Record", "Seat", "load_record", "record_game", "replay", "save_record"]

FORMAT = 4
MAX_BYTES = 4 * 2**20
MAX_MOVES = 200_000
MAX_NAME = 40
MAX_POLICY = 4096
_KEYS = ("format", "env", "options", "seed", "seats", "finished", "actions", "checks")
_LATER_KEYS = ("language", "take_backs", "task")
# Part of the format. The notebook and the random stream are left out, so that a release may
# store them in another way; a different stream shows in the next roll or draw.
_CHECKED = ("to_act", "phase", "turn", "positions", "skips", "places", "leader", "winner")
_CHECKED_SETS = ("hands", "taken", "laid")


@dataclass(frozen=True)
class Seat:
    """Who plays a seat: a policy's version or path, or None for a person."""

    name: str
    policy: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not 0 < len(self.name) <= MAX_NAME:
            raise InputError(f"a player's name must be a text of 1 to {MAX_NAME} characters")
        if self.policy is not None and (
            not isinstance(self.policy, str) or not 0 < len(self.policy) <= MAX_POLICY
        ):
            raise InputError(f"a seat's policy must be a text of 1 to {MAX_POLICY} characters")
        if self.policy is not None:
            object.__setattr__(self, "policy", fixed_name(self.policy))


@dataclass(frozen=True)
class Record:
    """One game, finished or not. `checks` has a value for the deal, then one for each move."""

    options: Options
    seed: int
    actions: tuple[int, ...] = ()
    checks: tuple[str, ...] = ()
    seats: tuple[Seat, ...] = ()
    finished: bool = False
    language: str | None = None  #: in which people played it
    take_backs: int = 0  #: how often a person took a move back
    task: str | None = None  #: the task whose settings its agents play under

    def __post_init__(self) -> None:
        if self.language is not None and self.language not in LANGUAGES:
            raise unknown_key(self.language, LANGUAGES, what="language")
        if self.task is not None:
            object.__setattr__(self, "task", task_name(self.task))
        whole_number(self.take_backs, "take_backs", 0, MAX_SEED)
        if type(self.seed) is not int or not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"the seed must be a whole number from 0 to {MAX_SEED}")
        if len(self.actions) > MAX_MOVES or len(self.checks) > MAX_MOVES + 1:
            raise InputError(f"a record holds at most {MAX_MOVES:,} moves")
        if self.seats and len(self.seats) != self.options.players:
            raise InputError(
                f"{len(self.seats)} seats are named for {self.options.players} players"
            )


def on_its_board(record: Record) -> Record:
    """The same game, with the one maze that it was dealt on as its `board`."""
    if record.options.mazes is None:
        return record
    games = Games(1, record.options)
    games.seed(record.seed)
    games.deal(games.rows)
    return replace(record, options=games.options_of(0))


class RecordedGame:
    """An env that is played one legal action at a time, and notes a check value after each."""

    def __init__(self, options: Options, seed: int, seats: Sequence[Seat] = ()) -> None:
        self._start = Record(options, seed, seats=tuple(seats))
        self.env = TapisserieEnv.under(options)
        self.env.reset(seed=seed)
        self.actions: list[int] = []
        self.checks: list[str] = []
        self.choosers: list[int | None] = []  # by move: its seat, or None if it was forced
        self.phase: str
        self.over: bool
        self.to_act: int | None
        self.legal: tuple[int, ...]
        self._note(None)

    def view(self, seat: int | None) -> SeatView:
        return self.env.view(seat)

    def step(self, action: int) -> None:
        if self.over:
            raise InputError("the game is already over")
        if action not in self.legal:
            raise InputError(f"action {action} is not legal in phase {self.phase!r}")
        self.env.step(action)
        self.actions.append(int(action))
        self.choosers.append(self.to_act if len(self.legal) > 1 else None)
        self._note(int(action))

    def rewind(self, moves: int) -> None:
        """Go back to where so many moves had been played."""
        del self.actions[moves:], self.choosers[moves:], self.checks[moves:]
        self.env.reset(seed=self._start.seed)
        for action in self.actions:
            self.env.step(action)
        self._note(self.actions[-1] if self.actions else None)

    def record(self) -> Record:
        actions, checks = tuple(self.actions), tuple(self.checks)
        return replace(self._start, actions=actions, checks=checks, finished=self.over)

    def _note(self, action: int | None) -> None:
        position = self.env.snapshot(memory=False)
        self.phase = position["phase"]
        self.over = self.phase == "over"
        self.to_act = None if self.over else position["to_act"]
        mask = self.env.observe(self.env.agent_selection)["action_mask"]
        self.legal = tuple(mask.nonzero()[0].tolist())
        self.checks.append(_check_value(action, position))


def _check_value(action: int | None, position: dict[str, Any]) -> str:
    facts = [action, position["die"] if position["phase"] == "move" else None]
    facts += [position[key] for key in _CHECKED]
    facts += [[sorted(items) for items in position[key]] for key in _CHECKED_SETS]
    return f"{zlib.crc32(json.dumps(facts).encode()):08x}"


def record_game(actions: Iterable[int | None], *, seed: int, **options: Any) -> Record:
    """The record of the game that `env(**options)` plays from `reset(seed=seed)`."""
    env = TapisserieEnv(**options | {"render_mode": None})
    env.reset(seed=seed_number(seed))
    for action in actions:
        if not env.agents:
            raise InputError("the game is already over")
        env.step(action)  # under illegal_action="random", it plays a substitute
    game = RecordedGame(env.options, seed_number(seed))
    for played in env.played:
        game.step(played)
    return game.record()


def replay(record: Record) -> Iterator[TapisserieEnv]:
    """Yield the same env after the deal and after each move. Read it, but do not step it.

    Raises `InputError` at the first move where the record stops agreeing with the game.
    """
    for game in replay_game(record):
        yield game.env


def replay_game(record: Record) -> Iterator[RecordedGame]:
    """As `replay`, for a caller that goes on playing."""
    game = RecordedGame(record.options, record.seed, record.seats)
    if record.checks and record.checks[0] != game.checks[0]:
        raise InputError("the record stops agreeing at the deal: its seed or options have changed")
    yield game
    for move, action in enumerate(record.actions, start=1):
        try:
            game.step(action)
        except InputError as error:
            raise _disagreement(move, str(error)) from None
        if record.checks and move >= len(record.checks):
            raise _disagreement(move, "this move has no check value")
        if record.checks and record.checks[move] != game.checks[move]:
            raise _disagreement(move, f"action {action} does not lead to the recorded position")
        yield game
    if len(record.checks) > len(game.checks) or (record.finished and not game.over):
        raise _disagreement(len(record.actions) + 1, "the game went on, but this move is missing")


def _disagreement(move: int, cause: str) -> InputError:
    return InputError(f"the record stops agreeing at move {move}: {cause}")


def save_record(record: Record, path: str | os.PathLike[str]) -> None:
    """Write the file whole or not at all, in the oldest format that holds the record."""
    newer = {key: getattr(record, key) for key in _LATER_KEYS if getattr(record, key)}
    options = record.options.to_json()
    if _implied_extra_rolls(record) != EXTRA_ROLLS:
        options["max_extra_rolls"] = record.options.max_extra_rolls
    oldest = 3 if options.keys() & LATER_OPTIONS else 2 if newer else 1
    values = {
        "format": FORMAT if record.task else oldest,
        "env": ENV_VERSION,
        "options": options,
        "seed": record.seed,
        "seats": [{"name": seat.name, "policy": seat.policy} for seat in record.seats],
        "finished": record.finished,
        **newer,
        "actions": record.actions,
        "checks": record.checks,
    }
    lines = ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in values.items())
    write_atomically(path, f"{{\n{lines}\n}}\n".encode())


def load_record(path: str | os.PathLike[str]) -> Record:
    """Read a record and check its form. `replay` checks its moves."""
    text = read_text(path, what="game record", max_bytes=MAX_BYTES)
    source = printable(os.fspath(path))
    document = parse_json(text, source=source)
    by_key = {key.lower(): v for key, v in document.items()} if isinstance(document, dict) else {}
    if "format" in by_key:  # first, since a newer format may have other keys
        check_format(by_key["format"], newest=FORMAT, source=source)
    check_env_version(by_key, source)
    if not by_key.keys() >= {"format", "seed", "actions"}:
        raise InputError(f'{source} is not a game record, which has "format", "seed" and "actions"')
    try:
        return _from_json(document)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _from_json(document: dict[str, Any]) -> Record:
    values = fold_keys(document, _KEYS + _LATER_KEYS, what="record key")
    language = values.get("language")
    if not isinstance(values.get("finished", False), bool):
        raise InputError('"finished" must be true or false')
    options = fold_keys(values.get("options", {}), OPTION_NAMES, what="option")
    seats = _list(values, "seats", dict, "objects")
    record = Record(
        options=_options(options),
        seed=values["seed"],
        actions=tuple(_list(values, "actions", int, "whole numbers")),
        checks=tuple(check.lower() for check in _list(values, "checks", str, "texts")),
        seats=tuple(_seat(seat, values) for seat in seats),
        finished=values.get("finished", False),
        language=language.strip().lower() if isinstance(language, str) else language,
        take_backs=values.get("take_backs", 0),
        task=values.get("task"),
    )
    if "max_extra_rolls" in options:
        return record
    limit = _implied_extra_rolls(record)
    return replace(record, options=replace(record.options, max_extra_rolls=limit))


def _implied_extra_rolls(record: Record) -> int:
    """Formats 1 and 2 knew no `max_extra_rolls`, so the limit must lie beyond all their moves."""
    board = on_its_board(record).options.board
    rolls_again = {s for s, kind in enumerate(board.kinds) if kind in (Kind.CRANE, Kind.ZOOM)}
    asks = range(board.size, Actions(board.size).pick(0))
    at_most = sum(action in rolls_again or action in asks for action in record.actions)
    return EXTRA_ROLLS if at_most < EXTRA_ROLLS else EXTRA_ROLLS + at_most


def _options(values: dict[str, Any]) -> Options:
    for key in FILE_OPTIONS:
        given = values.get(key)
        # A record may come from anyone, so it never gets to name a file for us to open.
        if given is not None and not (isinstance(given, dict) and given.keys() == {"text"}):
            raise InputError(f'a record holds its {key} as {{"text": ...}}, never as a path')
    return make_options(**values)


def _seat(written: object, record: dict[str, Any]) -> Seat:
    values = fold_keys(written, ("name", "policy"), what="seat key")
    policy = values.get("policy")
    meant = name_in_a_record(policy, record) if isinstance(policy, str) else policy
    return Seat(values.get("name", ""), meant)


def _list(values: dict[str, Any], key: str, kind: type, kind_name: str) -> list[Any]:
    items = values.get(key, [])
    if not isinstance(items, list):
        raise InputError(f'"{key}" must be a list of {kind_name}')
    for number, item in enumerate(items, start=1):
        if type(item) is not kind:
            raise InputError(f'"{key}" must hold {kind_name}, but item {number} is {quoted(item)}')
    return items
