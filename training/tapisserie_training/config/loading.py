"""Reading a config: a TOML file, with overrides."""

import copy
import functools
import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tapisserie_configs import find_config
from tapisserie_env.options import read_game_section
from tapisserie_env.stored.releases import name_in_a_run
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_env.utils.files import read_text
from tapisserie_env.utils.parsing import check_format, parse_toml
from tapisserie_training.config.ignored import ignored_settings
from tapisserie_training.config.model import (
    FORMAT,
    RELEASED_KEYS,
    USERS_OWN,
    Config,
    games_in,
    plain_key,
    respelled,
)
from tapisserie_training.config.sources import change_sources, found_from

MAX_BYTES = 1024 * 1024
RUNS_CONFIG, RUNS_CHECKPOINT = "config.toml", "checkpoint.safetensors"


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
        is_a_runs = path.name == RUNS_CONFIG and path.with_name(RUNS_CHECKPOINT).exists()
        plain = _as_a_run_meant(document) if is_a_runs else respelled(document)
        drafts.append(_with_paths_from(path.parent, plain))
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


def config_from(document: dict[str, Any], source: Path) -> Config:
    """For settings that a run's checkpoint holds."""
    config, faults = _checked(_as_a_run_meant(document))
    if config is None:
        raise InputError(f"{source}: {faults[0]}")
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


def _as_a_run_meant(document: dict[str, Any]) -> dict[str, Any]:
    """Earlier releases stored bare names, and the paths of opponents from the working folder."""
    plain: dict[str, Any] = respelled(document)

    def meant(key: str, source: str) -> str:
        if key in ("init", "network"):
            return source
        return found_from(Path(), key, name_in_a_run(source, plain))

    change_sources(plain, meant)
    return plain


def _with_paths_from(folder: Path, document: dict[str, Any]) -> dict[str, Any]:
    change_sources(document, functools.partial(found_from, folder))
    for game in games_in(document):
        game |= read_game_section(game, folder)
    return document


def _overridden(original: dict[str, Any], override: str, earlier: Sequence[str]) -> dict[str, Any]:
    name, equals, text = override.partition("=")
    if not equals:
        raise InputError("an override looks like league.steps=64")
    document = section = copy.deepcopy(original)
    first, *inner = name.split(".")
    spell = str.strip if plain_key(first) == USERS_OWN else plain_key
    *sections, key = plain_key(first), *map(spell, inner)
    for part in sections:
        section = section.setdefault(part, {})
        if not isinstance(section, dict):
            raise InputError(f"{quoted(part)} is not a table")
    try:
        value = parse_toml(f"value = {text}", source="value")["value"]
        section[key] = value if plain_key(first) == USERS_OWN else respelled(value)
    except InputError:
        if text.strip().lower() in ("true", "false"):
            raise InputError("write true or false in lower case") from None
        section[key] = text.strip()  # a word, which the shell has robbed of its quotes
    set_earlier = {plain_key(each.partition("=")[0]) for each in earlier}
    if (sections, key) == (["league"], "iterations") and "league.minutes" not in set_earlier:
        section.pop("minutes", None)  # a budget that is given now replaces the file's
    return document


def _explain(problem: Any) -> str:
    where = ".".join(map(str, problem["loc"]))
    if released := RELEASED_KEYS.get(where.rpartition(".")[2]):
        where += f" (or {released})"
    message: str = problem["msg"].removeprefix("Value error, ")
    if problem["type"] not in ("value_error", "missing"):
        message += f", not {quoted(problem['input'])}"
    return f"{where}: {message}" if where else message
