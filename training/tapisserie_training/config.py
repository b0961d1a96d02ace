"""A training config: TOML, with overrides, checked whole before anything runs."""

import os
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import Field, ValidationError, model_validator

from tapisserie_configs import find_config
from tapisserie_env.files import check_format, fold_keys, parse_toml, quoted, read_text
from tapisserie_env.options import OPTION_NAMES, Options, make_options
from tapisserie_training.league_settings import LeagueSettings
from tapisserie_training.maskable_settings import MaskableSettings
from tapisserie_training.section import AnyCase, Section

FORMAT = 1
MAX_BYTES = 1024 * 1024


class Config(Section):
    """A whole run. Only the table that `recipe` names is used."""

    format: int = FORMAT
    recipe: Annotated[Literal["league", "maskable_ppo"], AnyCase]
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    device: Annotated[str, AnyCase] = "auto"
    threads: Annotated[int, Field(ge=1, le=1024)] = 1
    ray: str | None = None
    width: Annotated[int, Field(ge=4, le=2048)] = 64
    compiled_features: bool = True
    game: dict[str, Any] = Field(default_factory=dict)
    league: LeagueSettings = LeagueSettings()
    maskable_ppo: MaskableSettings = MaskableSettings()

    @model_validator(mode="after")
    def _check_games(self) -> Self:
        starts = [0, *(stage.after for stage in self.league.stages)]
        if any(t.board != self.options.board for at in starts for t in self.table_options(at)):
            raise ValueError("a network plays one board: name it in [game], not in a table")
        if self.ray is not None and self.recipe != "league":
            raise ValueError('only recipe = "league" runs on Ray')
        return self

    @property
    def options(self) -> Options:
        return _options(self.game)

    def table_options(self, iteration: int = 0) -> list[Options]:
        return [_options(self.game, table.game) for table in self.league.at(iteration).tables]

    def resolved(self) -> dict[str, Any]:
        """Every setting in force. An own board or deck is written out, so it needs no file."""
        unused = {"league", "maskable_ppo"} - {self.recipe}
        document = self.model_dump(exclude=unused, exclude_none=True)
        written = self.options.to_json()
        document["game"] = {
            key: written[key] if key in ("board", "deck") else value
            for key, value in _spelled(self.game).items()
            if written[key] is not None
        }
        return document

    def to_toml(self) -> str:
        return tomli_w.dumps(self.resolved(), multiline_strings=True)


def load_config(name_or_path: str | os.PathLike[str], overrides: Iterable[str] = ()) -> Config:
    """Read a file or preset. An override is `key=value` or `table.key=value`, the value in TOML."""
    path = find_config(name_or_path)
    document = parse_toml(read_text(path, what="config", max_bytes=MAX_BYTES), source=str(path))
    try:
        document = _lower_keys(document)
        _anchor_paths(document, path.parent)
        for override in overrides:
            _apply(document, override)
        check_format(document.get("format", FORMAT), newest=FORMAT, source="format")
        return Config.model_validate(document)
    except ValidationError as error:
        raise ValueError(f"{path}: {_explain(error)}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _spelled(game: dict[str, Any]) -> dict[str, Any]:
    return fold_keys(game, OPTION_NAMES, what="game option")


def _options(*layers: dict[str, Any]) -> Options:
    return make_options(**{key: value for game in layers for key, value in _spelled(game).items()})


def _plain(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    """One spelling for each key, so that an override finds the setting that it replaces."""
    folded = fold_keys(table, {_plain(key) for key in table}, what="key")
    return {key: _lower_keys(v) if isinstance(v, dict) else v for key, v in folded.items()}


def _anchor_paths(document: dict[str, Any], folder: Path) -> None:
    """A board or deck named in a file is found from that file."""
    game = document.get("game")
    for key in ("board", "deck"):
        if isinstance(game, dict) and isinstance(game.get(key), str):
            game[key] = str(folder / game[key])


def _apply(document: dict[str, Any], override: str) -> None:
    name, equals, text = override.partition("=")
    if not equals:
        raise ValueError(f"an override looks like league.steps=64, not {quoted(override)}")
    *tables, key = map(_plain, name.split("."))
    for table in tables:
        document = document.setdefault(table, {})
        if not isinstance(document, dict):
            raise ValueError(f"{quoted(table)} in {quoted(override)} is not a table")
    try:
        document[key] = tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        document[key] = text.strip()  # a word, which the shell has robbed of its quotes


def _explain(error: ValidationError) -> str:
    lines = []
    for problem in error.errors()[:5]:
        where = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] not in ("value_error", "missing"):
            message += f", not {quoted(problem['input'])}"
        lines.append(f"{where}: {message}" if where else message)
    return "; ".join(lines)
