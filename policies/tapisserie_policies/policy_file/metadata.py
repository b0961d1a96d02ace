"""The entries that say which game an ONNX model plays, and what it reads."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from tapisserie_env.board import Board
from tapisserie_env.board.plans import plan_of
from tapisserie_env.compact.layout import VERSION as COMPACT_VERSION
from tapisserie_env.envs.policy_adapter import OtherBoardError, OtherGameError
from tapisserie_env.layout import ENV_VERSION
from tapisserie_env.options import Options
from tapisserie_env.utils.arguments import flag, one_of
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_env.utils.parsing import check_format, parse_json

FORMAT = 4
# A file has the oldest format that can say what it reads. The last adds own boards and prospects.
_STANDARD, FEATURES_FORMAT, _COMPACT, _WITH_BOARD = 1, 2, 3, 4
VIEWS = ("standard", "compact", "graph")
MAX_RECORD_LENGTH = 2**20
WHOLE_ROLL = "tapisserie.whole_roll"


class Metadata(NamedTuple):
    memory: bool
    record: dict[str, Any]
    view: str | None  # None in format 2, whose models read features
    plan: bytes | None  # what must end its rows, where that is not what the game gives
    whole_roll: bool  # whether it is a `RollPlayer`


def policy_metadata(
    options: Options,
    *,
    memory: bool = True,
    record: Mapping[str, Any] | None = None,
    view: str = "standard",
) -> dict[str, str]:
    """The ONNX metadata that makes a model a policy file. `record` says how it was trained.

    `view` is "standard", "compact", or "graph" for the compact fields and the board.
    """
    if one_of(view, "view", VIEWS) != "standard":
        tie = {"graph": "true"} if view == "graph" else {"graph": "false", **_game_of(options)}
        entries = {"format": str(_COMPACT), "view": COMPACT_VERSION, **tie}
    elif options.mazes:
        raise InputError(
            "a network that reads the standard observation is tied to one board, and not to mazes"
        )
    else:
        entries = {"format": str(_STANDARD), "board": options.board.fingerprint}
    if view == "graph" or options.own_plan:
        entries["format"] = str(_WITH_BOARD)
    return with_common_entries(entries, memory, record)


def with_common_entries(
    entries: dict[str, str], memory: bool, record: Mapping[str, Any] | None
) -> dict[str, str]:
    """A file's whole metadata, from the entries of its format."""
    try:
        written = json.dumps(dict(record or {}), allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the training record must be a dict of JSON values: {error}") from None
    _parse_record(written)
    reads = "true" if flag(memory, "memory") else "false"
    common = {"observation": ENV_VERSION, "memory": reads, "record": written}
    return {f"tapisserie.{key}": value for key, value in (entries | common).items()}


def read_metadata(metadata: dict[str, str], options: Options) -> Metadata:
    """Refuse a file that is not for this game."""
    version = _entry(metadata, "format")
    number = int(version) if version.isdecimal() and len(version) < 10 else version
    check_format(number, newest=FORMAT, source="its metadata")
    known_version(metadata, "observation", [ENV_VERSION])
    view: str | None = "standard"
    if number == _COMPACT or (number == _WITH_BOARD and "tapisserie.view" in metadata):
        known_version(metadata, "view", [COMPACT_VERSION])
        view = "graph" if _switch(metadata, "graph") else "compact"
        if view == "compact":
            _check_same_game(metadata, options)
    elif number == FEATURES_FORMAT:
        view = None
    elif options.mazes:
        raise OtherBoardError(
            "it is tied to one board, and with mazes each game has its own: "
            "only a policy that reads the graph plays such games"
        )
    elif (board := _entry(metadata, "board")).lower() != options.board.fingerprint:
        raise OtherBoardError(
            f"it was made for another board (fingerprint {quoted(board)}, and this game's is "
            f"{options.board.fingerprint!r}): play on that board, or train a policy on this one"
        )
    is_flat = view in ("standard", "compact")
    plan = _plan_read(metadata, options, number == _WITH_BOARD) if is_flat else None
    whole_roll = WHOLE_ROLL in metadata and _switch(metadata, "whole_roll")
    return Metadata(_switch(metadata, "memory"), record_of(metadata), view, plan, whole_roll)


def record_of(metadata: dict[str, str]) -> dict[str, Any]:
    return _parse_record(metadata.get("tapisserie.record", "{}"))


def _plan_read(metadata: dict[str, str], options: Options, reads_own: bool) -> bytes | None:
    """A model for mazes must be shown even the built-in board. An older one was shown no board."""
    if _entry(metadata, "board").lower() == _mazes_like(options.board):
        return None if options.plan_bytes else plan_of(options.board)
    return b"" if options.own_plan and not reads_own else None


def _mazes_like(board: Board) -> str | None:
    size = board.rows, board.columns
    return f"mazes of {board.rows}x{board.columns}" if board.fills(size) else None


def _game_of(options: Options) -> dict[str, str]:
    """All that a row of the compact view is sized to."""
    return {
        "board": str(_mazes_like(options.board)) if options.mazes else options.board.fingerprint,
        "players": str(options.players),
        "episodes": ",".join(map(str, options.episodes)),
    }


def _check_same_game(metadata: dict[str, str], options: Options) -> None:
    for key, ours in _game_of(options).items():
        fitting = (ours, _mazes_like(options.board)) if key == "board" else (ours,)
        if (its := _entry(metadata, key)).lower() not in fitting:
            raise (OtherBoardError if key == "board" else OtherGameError)(
                f"it was made for a game with the {key} {quoted(its)}, and this one has {ours!r}: "
                "give the task or the options that it was trained on"
            )


def _switch(metadata: dict[str, str], key: str) -> bool:
    return one_of(_entry(metadata, key), f"tapisserie.{key}", ("true", "false")) == "true"


def known_version(metadata: dict[str, str], key: str, ours: list[str]) -> str:
    if (found := _entry(metadata, key)) not in ours:
        known = " and ".join(map(repr, ours))
        raise InputError(f"it reads the {key} of {quoted(found)}, and this release has {known}")
    return found


def _entry(metadata: dict[str, str], key: str) -> str:
    if f"tapisserie.{key}" not in metadata:
        raise InputError(
            f"its metadata has no tapisserie.{key}: add the entries that "
            "tapisserie_policies.policy_file.policy_metadata returns"
        )
    return metadata[f"tapisserie.{key}"].strip()


def _parse_record(text: str) -> dict[str, Any]:
    if len(text) > MAX_RECORD_LENGTH:
        raise InputError(
            f"the training record is too long: the limit is {MAX_RECORD_LENGTH:,} characters"
        )
    record = parse_json(text, source="the training record")
    if not isinstance(record, dict):
        raise InputError(f"the training record must be a JSON object, not {quoted(record)}")
    return record
