"""A training config: TOML, with overrides, checked whole before anything runs."""

import copy
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import Field, ValidationError, model_validator

from tapisserie_configs import find_config
from tapisserie_env.options import OPTION_NAMES, Options, make_options
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_env.utils.files import read_text, user_path
from tapisserie_env.utils.parsing import check_format, fold_keys, parse_toml
from tapisserie_training.config.ignored import ignored_settings
from tapisserie_training.config.league import LeagueSettings
from tapisserie_training.config.maskable_ppo import MaskableSettings
from tapisserie_training.config.section import AnyCase, Section

FORMAT = 1
MAX_BYTES = 1024 * 1024
# Either name is read. The released one is written, since programs may read a run's config.
RENAMED_KEYS = {
    "trace": "gae_lambda",
    "average": "weight_ema",
    "sharpness": "inverse_temperature",
    "outsiders": "fixed_opponents",
    "outsider_share": "fixed_opponent_share",
}
_RELEASED_KEYS = {new: released for released, new in RENAMED_KEYS.items()}
_FILE_OPTIONS = {"board", "deck"}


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

    @model_validator(mode="before")
    @classmethod
    def _read_files_once(cls, given: Any) -> Any:
        """A run must not depend on a board or deck file that may change under it."""
        if not isinstance(given, dict):
            return given
        document = _respelled(given)
        for game in _games_in(document):
            for key in game.keys() & _FILE_OPTIONS:
                game[key] = {"text": getattr(make_options(**{key: game[key]}), key).text}
                if (
                    game is document.get("game")
                    and make_options(**{key: game[key]}) == make_options()
                ):
                    del game[key]
        return document

    @model_validator(mode="after")
    def _check_games(self) -> Self:
        starts = [0, *(stage.after for stage in self.league.stages)]
        if any(t.board != self.options.board for at in starts for t in self.game_options(at)):
            raise InputError("a network plays one board: name it in [game], not in a table")
        if self.ray is not None and self.recipe != "league":
            raise InputError('only recipe = "league" runs on Ray')
        return self

    @property
    def options(self) -> Options:
        return _options(self.game)

    def game_options(self, iteration: int = 0) -> list[Options]:
        return [_options(self.game, table.game) for table in self.league.at(iteration).tables]

    def resolved(self) -> dict[str, Any]:
        """Every setting in force. An own board or deck is written out, so it needs no file."""
        unused = {"league", "maskable_ppo"} - {self.recipe}
        document: dict[str, Any] = _respelled(
            self.model_dump(exclude=unused, exclude_none=True),
            lambda key: _RELEASED_KEYS.get(key, key),
        )
        return document

    def to_toml(self) -> str:
        return tomli_w.dumps(self.resolved(), multiline_strings=True)


def load_config(name_or_path: str | os.PathLike[str], overrides: Iterable[str] = ()) -> Config:
    """Read a file or preset. An override is `key=value` or `table.key=value`, the value in TOML.

    A setting that will have no effect gets a warning.
    """
    config = read_config(find_config(name_or_path), list(overrides))
    for message in ignored_settings(config):
        warnings.warn(message, stacklevel=2)
    return config


def read_config(path: Path, overrides: Sequence[str] = ()) -> Config:
    """An InputError names the file or the override that is at fault."""
    document = parse_toml(read_text(path, what="config", max_bytes=MAX_BYTES), source=str(path))
    sources = [str(path), *(f"--set {quoted(override)[1:-1]}" for override in overrides)]
    drafts: list[dict[str, Any]] = []  # the file, then the same after each override
    try:
        drafts.append(_with_paths_from(path.parent, _respelled(document)))
        for index, override in enumerate(overrides):
            drafts.append(_overridden(drafts[-1], override, overrides[:index]))
    except InputError as error:
        raise InputError(f"{sources[len(drafts)]}: {error}") from None
    config, faults = _checked(drafts[-1])
    if config is None:
        earlier = [_checked(draft)[1] for draft in drafts[:-1]]
        blamed = (f"{sources[_brought_by(fault, earlier)]}: {fault}" for fault in faults[:5])
        raise InputError("; ".join(blamed))
    return config


def _checked(document: dict[str, Any]) -> tuple[Config | None, list[str]]:
    try:
        check_format(document.get("format", FORMAT), newest=FORMAT, source="format")
        return Config.model_validate(document), []
    except ValidationError as error:
        return None, [_explain(problem) for problem in error.errors()]
    except InputError as error:
        return None, [str(error)]


def _brought_by(fault: str, earlier_faults: list[list[str]]) -> int:
    """The first of the drafts from which on the fault stays."""
    clean = [index for index, faults in enumerate(earlier_faults) if fault not in faults]
    return clean[-1] + 1 if clean else 0


def _options(*layers: dict[str, Any]) -> Options:
    spelled = (fold_keys(game, OPTION_NAMES, what="game option") for game in layers)
    return make_options(**{key: value for game in spelled for key, value in game.items()})


def _plain(key: str) -> str:
    word = key.strip().lower().replace("-", "_")
    return RENAMED_KEYS.get(word, word)


def _respelled(value: Any, spell: Callable[[str], str] = _plain) -> Any:
    """One spelling for each key, so that an override finds the setting that it replaces."""
    if isinstance(value, list):
        return [_respelled(item, spell) for item in value]
    if not isinstance(value, dict):
        return value
    written: dict[str, str] = {}
    for key in value:
        if written.setdefault(spell(key), key) != key:
            raise InputError(f"{quoted(written[spell(key)])} and {quoted(key)} are the same key")
    return {key: _respelled(value[given], spell) for key, given in written.items()}


def _games_in(value: Any) -> Iterator[dict[str, Any]]:
    """`[game]`, and the `game` of each table in each stage."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if key == "game" and isinstance(item, dict):
            yield item
        elif isinstance(item, dict | list):
            yield from _games_in(item)


def _with_paths_from(folder: Path, document: dict[str, Any]) -> dict[str, Any]:
    """A board or deck named in a file is found from that file."""
    for game in _games_in(document):
        for key in game.keys() & _FILE_OPTIONS:
            if isinstance(game[key], str):
                game[key] = str(folder / user_path(game[key]))
    return document


def _overridden(original: dict[str, Any], override: str, earlier: Sequence[str]) -> dict[str, Any]:
    name, equals, text = override.partition("=")
    if not equals:
        raise InputError("an override looks like league.steps=64")
    document = section = copy.deepcopy(original)
    *sections, key = map(_plain, name.split("."))
    for part in sections:
        section = section.setdefault(part, {})
        if not isinstance(section, dict):
            raise InputError(f"{quoted(part)} is not a table")
    try:
        section[key] = _respelled(parse_toml(f"value = {text}", source="value")["value"])
    except InputError:
        if text.strip().lower() in ("true", "false"):
            raise InputError("write true or false in lower case") from None
        section[key] = text.strip()  # a word, which the shell has robbed of its quotes
    set_earlier = {_plain(each.partition("=")[0]) for each in earlier}
    if (sections, key) == (["league"], "iterations") and "league.minutes" not in set_earlier:
        section.pop("minutes", None)  # a budget that is given now replaces the file's
    return document


def _explain(problem: Any) -> str:
    where = ".".join(map(str, problem["loc"]))
    if released := _RELEASED_KEYS.get(where.rpartition(".")[2]):
        where += f" (or {released})"
    message: str = problem["msg"].removeprefix("Value error, ")
    if problem["type"] not in ("value_error", "missing"):
        message += f", not {quoted(problem['input'])}"
    return f"{where}: {message}" if where else message
