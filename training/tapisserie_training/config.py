"""A run's settings: one flat set, for flags, TOML and Python alike."""

import json
import os
import warnings
from collections.abc import Collection, Iterable
from functools import cached_property, reduce
from pathlib import Path
from typing import Annotated, Any, Self

import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from tapisserie_configs import find_config
from tapisserie_env.mazes import TEST_SEEDS
from tapisserie_env.options import (
    FILE_OPTIONS,
    OPTIONS,
    Options,
    read_game_section,
    read_piece,
    split_keywords,
)
from tapisserie_env.tasks import task_name, with_task
from tapisserie_env.utils.errors import InputError, quoted, unknown_key
from tapisserie_env.utils.files import read_text, user_path
from tapisserie_env.utils.parsing import check_format, parse_toml
from tapisserie_policies.loader import known_name, lasting_name, looks_like_a_name
from tapisserie_training.mix.shares import Mix
from tapisserie_training.stored.configs import is_earlier_config, upgraded_config

__all__ = ["Config", "load_config"]

FORMAT = 2
MAX_BYTES = 1024 * 1024
MAX_ROLLOUT = 2**22  # decisions, at about 2 KB each
SELF, SNAPSHOTS = "self", "snapshots"
# Trained weights need neither large steps nor much exploring.
FINE_TUNING = {"learning_rate": 5e-4, "entropy": 0.004, "discount": 0.998, "shaping": 0.5}
_OF_BOTH_STAGES = {"width", "hops", "network", "network_arguments", "init", "then"}


def _whole(value: Any) -> Any:
    """People write a budget as 6e6."""
    if isinstance(value, bool):
        raise InputError(f"it takes an integer, not {str(value).lower()}")
    return float(value) if isinstance(value, str) and "e" in value.lower() else value


def _ramp(value: Any) -> Any:
    listed = value if isinstance(value, list | tuple) else [value]
    return 2 * list(listed) if len(listed) == 1 else listed


def _shares(value: Any) -> Any:
    """From words such as "expert" and "self=0.8"."""
    words = [value] if isinstance(value, str) else value
    if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
        return value
    return dict(word.rsplit("=", 1) if "=" in word else (word, 1) for word in words)


def _spelled_out(mix: Any) -> Any:
    """In Python a value may be 2 or None, where TOML has only text for a key."""
    if not isinstance(mix, dict) or not all(isinstance(each, dict) for each in mix.values()):
        return mix
    named = _respelled({str(name): shares for name, shares in mix.items()})
    return {name: {str(value): named[name][value] for value in named[name]} for name in named}


Whole = Annotated[int, BeforeValidator(_whole)]
Amount = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Ramp = Annotated[tuple[Amount, Amount], BeforeValidator(_ramp)]
ShareRamp = Annotated[tuple[Share, Share], BeforeValidator(_ramp)]
Shares = Annotated[dict[str, Amount], BeforeValidator(_shares)]


def _setting(default: Any, meaning: str, **limits: Any) -> Any:
    return Field(default, description=meaning, **limits)


class Config(BaseModel):
    """The settings of a training run, each of which is a keyword and an attribute.

    The manual's page on training explains them.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    task: str | None = _setting(None, "a named task, such as mini or mazes")
    game: dict[str, Any] = _setting({}, "options of the rules, which win over the task's")
    mix: Annotated[dict[str, dict[str, Amount]], BeforeValidator(_spelled_out)] = _setting(
        {}, "how often each board, and each value of an option, is drawn for a game"
    )
    decisions: Whole = _setting(6_000_000, "the budget, in the learner's decisions", ge=1)
    seed: Whole = _setting(0, "fixes the first weights, the games and the choices", ge=0, lt=2**32)
    opponents: Shares = _setting(
        {SELF: 1}, "how often each is met: self, snapshots or any policy, as in self=4 expert=1"
    )
    ratings: Whole = _setting(5, "how often the policy is rated among expert, for the curve", ge=0)
    snapshots: Whole = _setting(0, "how many copies of the policy are kept on the way", ge=0)

    width: Whole = _setting(32, "units in a layer of our network", ge=1, le=4096)
    hops: Whole = _setting(3, "horizons of the board that it is shown; 0 hides it", ge=0, le=3)
    network: str | None = _setting(None, "a module of your own to train, as FILE.py:NAME")
    network_arguments: dict[str, Any] = _setting({}, "the keywords that it is built with")
    init: str | None = _setting(None, "a champion, run or snapshot whose weights it starts from")
    algorithm: str = _setting("tapisserie_training.ppo:learn", "your copy of it, as FILE.py:NAME")
    then: dict[str, Any] = _setting({}, "the settings that change for a second stage, if any")

    games: Whole = _setting(500, "played at once, in each process", ge=1, le=100_000)
    steps: Whole = _setting(40, "decisions in each game between two rounds of updates", ge=2)
    minibatches: Whole = _setting(12, "updates in a round", ge=1, le=10_000)
    kept_share: float = _setting(0.22, "about this share of decisions is learned from", gt=0)
    learning_rate: Amount = _setting(5e-3, "the size of a step at first; it falls to 3% of that")
    critic_learning_rate: Amount = _setting(5e-3, "the same for our network as another's critic")
    entropy: Ramp = _setting((0.04, 0.004), "the bonus for keeping choices open")
    clip: Amount = _setting(0.2, "how far a round may move a move's probability, as a share")
    value_weight: Amount = _setting(1.0, "the weight of the value's error in the loss")
    fit_moves: bool = _setting(True, "whether returns teach each move's score, beside the value")

    discount: ShareRamp = _setting(
        (0.994, 0.998), "what each roll of a duel leaves of later rewards; it stops stalling"
    )
    gae_lambda: Share = _setting(0.7, "at each roll, trust in what happened over the next value")
    shaping: Ramp = _setting((1.0, 0.5), "the weight of the progress reward beside a win")
    rivalry: Amount = _setting(0.5, "the share of its rivals' progress that a seat loses")
    cancel_luck: bool = _setting(True, "whether later dice and choices are taken out of returns")

    weight_ema: Share = _setting(0.9, "what the policy that plays keeps of its weights each round")
    sharpness: float = _setting(10.0, "multiplies its logits, since it need not explore", gt=0)
    processes: Whole = _setting(1, "cores that train together on this machine", ge=1, le=256)
    device: str = _setting("auto", "a torch device; auto takes a CUDA GPU if there is one")

    @model_validator(mode="before")
    @classmethod
    def _for_good(cls, given: Any) -> Any:
        """A run must not depend on the working folder, nor on a board's file that may change."""
        if not isinstance(given, dict):
            return given
        document = _found_from(Path(), given)
        if isinstance(game := document.get("game"), dict):
            pieces = {key: read_piece(key, game[key]) for key in game.keys() & FILE_OPTIONS}
            game |= {key: {"text": piece.text} for key, piece in pieces.items()}
            if "task" in game:
                document["task"] = game.pop("task")
        if document.get("task") is not None:
            document["task"] = task_name(document["task"])
        return (FINE_TUNING if document.get("init") else {}) | document

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        _ = self.options, self.mix and self.drawn
        if self.games * self.steps > MAX_ROLLOUT:
            raise InputError(f"games x steps must be at most {MAX_ROLLOUT:,}, to fit in memory")
        if not sum(self.opponents.values()):
            raise InputError("opponents must give one of them a share above 0")
        if self.opponents.get(SNAPSHOTS) and not self.snapshots:
            raise InputError("to meet snapshots, say how many to take: snapshots = 20")
        if self.network_arguments and not self.network:
            raise InputError("network_arguments are for a module of your own: name a network")
        if self.options.mazes and self.options.mazes[0] < TEST_SEEDS[0] <= self.options.mazes[1]:
            warnings.warn(
                "this run trains on the test mazes too, which then test nothing", stacklevel=2
            )
        try:
            tomli_w.dumps(json.loads(json.dumps(self.network_arguments, allow_nan=False)))
        except (TypeError, ValueError):
            raise InputError("network_arguments takes numbers, text, lists and tables") from None
        if fixed := sorted(self.then.keys() & _OF_BOTH_STAGES):
            raise InputError(f"then: a second stage cannot change {fixed[0]}")
        if self.then:
            config_from(second_stage(self.settings()), "then")
        return self

    @cached_property
    def options(self) -> Options:
        return split_keywords(self.game | {"task": self.task})[0]

    @cached_property
    def drawn(self) -> Mix:
        given = with_task(self.game | {"task": self.task})
        return Mix(self.mix, {name: given[name] for name in given.keys() & OPTIONS})

    def settings(self) -> dict[str, Any]:
        """For our own code: all of them, as a run stores them."""
        return {"format": FORMAT} | self.model_dump(mode="json", exclude_none=True)

    def to_toml(self) -> str:
        """All the settings, as a file that `load_config` reads."""
        return tomli_w.dumps(self.settings(), multiline_strings=True)


def load_config(name_or_path: str | os.PathLike[str], overrides: Iterable[str] = ()) -> Config:
    """Read a TOML file. An override is `key=value` or `table.key=value`, the value in TOML."""
    return config_from(read_settings(name_or_path, overrides), os.fspath(name_or_path))


def read_settings(
    source: str | os.PathLike[str] | None, overrides: Iterable[str]
) -> dict[str, Any]:
    """Those that a file and the overrides give, under today's names, and not yet checked."""
    path = None if source is None else find_config(source)
    document: dict[str, Any] = {}
    try:
        if path is not None:
            text = read_text(path, what="config", max_bytes=MAX_BYTES)
            document = _respelled(parse_toml(text, source=str(path)))
            check_format(document.pop("format", FORMAT), newest=FORMAT, source="format")
        if path is not None and is_earlier_config(document):
            document = reduce(_overridden, overrides, document)
            return _found_from(path.parent, upgraded_config(document, path))
        document = _found_from(path.parent, document) if path else document
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None
    return reduce(_overridden, overrides, document)


def config_from(settings: dict[str, Any], source: str | None = None) -> Config:
    """Any fault is an InputError of one line."""
    try:
        return Config.model_validate({key: settings[key] for key in settings if key != "format"})
    except ValidationError as error:
        faults = "; ".join(map(_explained, error.errors()[:5]))
        raise InputError(f"{source}: {faults}" if source else faults) from None


def with_changes(
    settings: dict[str, Any], changes: dict[str, Any], tables: Collection[str] = ("game", "mix")
) -> dict[str, Any]:
    """The `tables` change line by line. A change holds in the second stage too."""
    changed = settings | changes
    for name in settings.keys() & changes.keys() & set(tables):
        if isinstance(settings[name], dict) and isinstance(changes[name], dict):
            changed[name] = settings[name] | changes[name]
    if isinstance(then := settings.get("then"), dict) and "then" not in changes:
        repeated = {key: changes[key] for key in changes if key in then}
        changed["then"] = with_changes(then, repeated, tables)
    return changed


def second_stage(settings: dict[str, Any]) -> dict[str, Any]:
    return with_changes(settings | {"then": {}}, settings.get("then", {}))


def _plain(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _respelled(document: dict[str, Any]) -> dict[str, Any]:
    plain = {_plain(key): value for key, value in document.items()}
    if len(plain) < len(document):
        raise InputError("it has one setting twice, in two spellings")
    return plain


def _overridden(document: dict[str, Any], override: str) -> dict[str, Any]:
    name, equals, text = override.partition("=")
    first, dot, inner = name.partition(".")
    key = _plain(first)
    if not equals or (dot and not isinstance(document.get(key, {}), dict)):
        raise InputError(f"an override looks like seed=3 or game.players=2, not {quoted(override)}")
    if dot and key == "then":
        return document | {key: _overridden(document.get(key, {}), f"{inner}={text}")}
    try:
        value = parse_toml(f"value = {text}", source="value")["value"]
    except InputError:
        value = text.strip()  # a word, which the shell has robbed of its quotes
    if dot:
        return with_changes(document, {key: {inner.strip(): value}}, tables=[key])
    return with_changes(document, {key: value}, tables=[])


def _found_from(folder: Path, given: dict[str, Any]) -> dict[str, Any]:
    """With each path made absolute, and each policy named by its version."""
    document = dict(given)
    if "game" in document:
        document["game"] = read_game_section(document["game"], folder)
    for key in document.keys() & {"network", "algorithm"}:
        file, _, name = str(document[key]).strip().rpartition(":")
        if file.endswith(".py"):
            document[key] = f"{(folder / user_path(file)).absolute()}:{name}"
    if isinstance(then := document.get("then"), dict):
        document["then"] = _found_from(folder, _respelled(then))
    if isinstance(document.get("init"), str | os.PathLike):
        document["init"] = _policy(folder, document["init"])
    if isinstance(shares := _shares(document.get("opponents")), dict):
        document["opponents"] = {_policy(folder, name): share for name, share in shares.items()}
    return document


def _policy(folder: Path, name: Any) -> str:
    if _plain(str(name)) in (SELF, SNAPSHOTS):
        return _plain(name)
    if known_name(name):
        return lasting_name(name)
    path = folder / user_path(name)
    return str(name if looks_like_a_name(name) and not os.path.exists(path) else path.absolute())  # noqa: PTH110


def _explained(problem: Any) -> str:
    where = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return str(unknown_key(where, Config.model_fields, what="setting"))
    message: str = problem["msg"].removeprefix("Value error, ")
    if problem["type"] != "value_error":
        message += f", not {quoted(problem['input'])}"
    return f"{where}: {message}" if where else message
