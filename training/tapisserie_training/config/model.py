"""A whole run's settings, checked before anything runs."""

import json
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

import tomli_w
from pydantic import Field, field_validator, model_validator

from tapisserie_env.options import (
    FILE_OPTIONS,
    OPTIONS,
    Options,
    make_options,
    read_game_section,
    read_piece,
    written_out,
)
from tapisserie_env.policy_names import fixed_name
from tapisserie_env.tasks import with_task
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_training.config.league import Count, LeagueSettings
from tapisserie_training.config.maskable_ppo import MaskableSettings
from tapisserie_training.config.section import AnyCase, Section
from tapisserie_training.config.sources import Change, change_sources, file_of, found_from

FORMAT = 1
FIRST_ARCHITECTURE: Final = "actions"  # the default, and the only one for any recipe
USERS_OWN = "network_arguments"  # its keys stay as they are spelled
# Either name is read. The released one is written, since programs may read a run's config.
RENAMED_KEYS = {
    "trace": "gae_lambda",
    "average": "weight_ema",
    "sharpness": "inverse_temperature",
    "outsiders": "fixed_opponents",
    "outsider_share": "fixed_opponent_share",
}
RELEASED_KEYS = {new: released for released, new in RENAMED_KEYS.items()}


class Config(Section):
    """A whole run. Only the table that `recipe` names is used."""

    format: int = FORMAT
    recipe: Annotated[Literal["league", "maskable_ppo"], AnyCase]
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    device: Annotated[str, AnyCase] = "auto"
    threads: Annotated[int, Field(ge=1, le=1024)] = 1
    processes: Annotated[int, Field(ge=1, le=256)] = 1
    ray: str | None = None
    architecture: Annotated[Literal["actions", "episodes", "graph"], AnyCase] = FIRST_ARCHITECTURE
    width: Annotated[int, Field(ge=4, le=2048)] = 64
    compiled_features: bool = True
    network: str | None = None  # only training imports it: to read a config runs no code
    network_arguments: dict[str, Any] | None = None
    init: str | None = None
    export_every: Count | None = None
    game: dict[str, Any] = Field(default_factory=dict)
    league: LeagueSettings = LeagueSettings()
    maskable_ppo: MaskableSettings = MaskableSettings()

    @model_validator(mode="before")
    @classmethod
    def _read_files_once(cls, given: Any) -> Any:
        """A run must not depend on a board or deck file that may change under it."""
        if not isinstance(given, dict):
            return given
        document = respelled(given)
        change_sources(document, partial(found_from, Path()))
        if type(count := document.get("processes")) is int and count > 1:
            league = document.setdefault("league", {})
            if isinstance(league, dict):
                league.setdefault("shards", count)
            if document.get("device", "auto") == "auto":
                document["device"] = "cpu"
        if "task" in document and isinstance(document.setdefault("game", {}), dict):
            document["game"]["task"] = document.pop("task")
        for game in games_in(document):
            _spell_out_task(game)
            for key in read_game_section(game, Path()).keys() & FILE_OPTIONS:
                piece = read_piece(key, game[key])
                game[key] = {"text": piece.text}
                if game is document.get("game") and written_out(key, piece) is None:
                    del game[key]
        return document

    @field_validator("network_arguments")
    @classmethod
    def _can_be_stored(cls, arguments: dict[str, Any] | None) -> dict[str, Any] | None:
        """In the run's TOML, and in the JSON of its checkpoint and its policy file."""
        try:
            tomli_w.dumps(json.loads(json.dumps(arguments or {}, allow_nan=False)))
        except (TypeError, ValueError):
            raise InputError("give only finite numbers, text, booleans, lists and tables") from None
        return arguments

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        for start in (0, *(stage.after for stage in self.league.stages)):
            self.game_options(start)
        if self.processes > 1 and (self.recipe, self.ray) != ("league", None):
            raise InputError('processes is for recipe = "league", without Ray')
        if self.processes > (shards := max(stage.shards for stage in self.league.by_stage())):
            raise InputError(f"each process needs a shard, and league.shards is {shards}")
        if self.architecture != FIRST_ARCHITECTURE and not (
            self.recipe == "league" and self.compiled_features
        ):
            raise InputError(
                f'architecture = "{self.architecture}" is for recipe = "league", '
                "with compiled_features = true"
            )
        if self.network is not None and self.recipe != "league":
            raise InputError('only recipe = "league" trains a network of your own')
        if self.network is not None and not all(self.network.rpartition(":")):
            raise InputError(
                'network looks like "nets.py:Class" or "package.module:Class", '
                f"not {quoted(self.network)}"
            )
        if self.ray is not None and self.recipe != "league":
            raise InputError('only recipe = "league" runs on Ray')
        return self

    @property
    def settings(self) -> LeagueSettings | MaskableSettings:
        """Those of the recipe in use."""
        return self.league if self.recipe == "league" else self.maskable_ppo

    @cached_property
    def options(self) -> Options:
        return make_options(**self.game)

    def game_options(self, iteration: int = 0) -> list[Options]:
        """Of each of `league.tables`, once so many iterations are done."""
        shared = self.game | {name: self.options.keywords()[name] for name in FILE_OPTIONS}
        return [each.options(shared) for each in self.league.at(iteration).tables]

    def sources(self) -> dict[str, str]:
        """By key: each policy, set of weights and module that it names."""
        found: dict[str, str] = {}
        change_sources(self._in_force(), found.setdefault)
        return found

    def files(self) -> list[str]:
        """The paths among those."""
        return [file for pair in self.sources().items() if (file := file_of(*pair))]

    def with_sources(self, change: Change) -> Self:
        document = self.model_dump(exclude_unset=True)
        change_sources(document, change)
        return self.model_validate(document)

    def resolved(self) -> dict[str, Any]:
        """Every setting in force, for good: a board or deck written out, a policy by version."""
        document = self._in_force()
        change_sources(document, lambda _key, source: fixed_name(source))
        released: dict[str, Any] = respelled(document, lambda key: RELEASED_KEYS.get(key, key))
        return released

    def _in_force(self) -> dict[str, Any]:
        unused = {"league", "maskable_ppo"} - {self.recipe}
        return self.model_dump(exclude=unused, exclude_none=True)

    def to_toml(self) -> str:
        return tomli_w.dumps(self.resolved(), multiline_strings=True)


def _spell_out_task(game: dict[str, Any]) -> None:
    """A recipe has its own view and rewards, so it takes a task's options."""
    spelled = with_task(game)
    if spelled.get("memory") is False and "task" in game:
        raise InputError("the recipes' networks read the notebook, so they cannot learn that task")
    game |= {key: value for key, value in spelled.items() if key in OPTIONS}
    if isinstance(game.get("mazes"), range):
        game["mazes"] = [game["mazes"][0], game["mazes"][-1]]
    game.pop("task", None)


def plain_key(key: str) -> str:
    word = key.strip().lower().replace("-", "_")
    return RENAMED_KEYS.get(word, word)


def respelled(value: Any, spell: Callable[[str], str] = plain_key) -> Any:
    """One spelling for each key, so that an override finds the setting that it replaces."""
    if isinstance(value, list):
        return [respelled(item, spell) for item in value]
    if not isinstance(value, dict):
        return value
    written: dict[str, str] = {}
    for key in value:
        if written.setdefault(spell(key), key) != key:
            raise InputError(f"{quoted(written[spell(key)])} and {quoted(key)} are the same key")
    return {
        key: value[given] if key == USERS_OWN else respelled(value[given], spell)
        for key, given in written.items()
    }


def games_in(value: Any) -> Iterator[dict[str, Any]]:
    """`[game]`, and the `game` of each table in each stage."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if key == "game" and isinstance(item, dict):
            yield item
        elif key != USERS_OWN and isinstance(item, dict | list):
            yield from games_in(item)
