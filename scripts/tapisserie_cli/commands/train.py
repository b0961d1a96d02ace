"""`tapisserie train`."""

import argparse
import contextlib
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tapisserie_cli.game_flags import add_game_flags, game_keywords
from tapisserie_cli.shell import shell_word
from tapisserie_cli.train_extra import needs_train_extra
from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.files import user_path

RUNS = Path("runs")
WITHOUT_A_FLAG = ("task", "game", "mix", "network_arguments", "then")  # the game's flags, or --set


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", nargs="?", help="a TOML file with the settings below; flags win")
    parser.add_argument(
        "--out", type=user_path, help="the run's folder (default: a new one in runs/)"
    )
    parser.add_argument("--resume", action="store_true", help="continue the run in --out")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        dest="overrides",
        help="any setting as a config has it, such as network_arguments.width=8; may be repeated",
    )
    with needs_train_extra():
        from tapisserie_training.config import Config

    group = parser.add_argument_group("the settings", Config.__doc__)
    for name, field in Config.model_fields.items():
        if name not in WITHOUT_A_FLAG:
            meaning = f"{field.description} (default: {_shown(field.default)})".replace("%", "%%")
            group.add_argument("--" + name.replace("_", "-"), help=meaning, **_form(field.default))
    add_game_flags(parser, mazes="training")


def run(arguments: argparse.Namespace) -> int:
    with needs_train_extra():
        from tapisserie_training.config import Config, config_from, read_settings, with_changes
        from tapisserie_training.experiment.folder import RunFolder
        from tapisserie_training.recipes import train
        from tapisserie_training.team import is_launched

    settings, game = read_settings(arguments.config, arguments.overrides), game_keywords(arguments)
    flags = {name: vars(arguments).get(name) for name in Config.model_fields}
    flags = {k: v for k, v in flags.items() if v is not None and k not in WITHOUT_A_FLAG}
    flags |= {"game": game} if game else {}
    config = config_from(with_changes(settings, flags), arguments.config)
    if arguments.out is None and (arguments.resume or is_launched()):
        raise InputError("a resume, or a run under torchrun, needs --out, the folder of the run")
    out = arguments.out or _new_folder(Path(arguments.config or "run").stem)
    try:
        policy = train(config, out, arguments.resume, _print_rating)
    except BaseException as error:
        if RunFolder.at(out).is_started and not isinstance(error, InputError):
            print(f"\nStopped. To go on:\n  tapisserie train --out {shell_word(out)} --resume")
        raise
    finally:
        if arguments.out is None and not any(out.iterdir()):
            out.rmdir()
    print(f"Wrote {shell_word(policy)}")
    return 0


def _form(default: Any) -> dict[str, Any]:
    """The values stay text, which the config checks and converts."""
    if isinstance(default, bool):
        return {"action": argparse.BooleanOptionalAction}
    if isinstance(default, tuple | dict):
        return {"nargs": "+", "metavar": "N" if isinstance(default, tuple) else "NAME=SHARE"}
    return {"metavar": "N" if isinstance(default, int | float) else "NAME"}


def _shown(default: Any) -> str:
    return (
        " ".join(map(str, default)) if isinstance(default, tuple | dict) else str(default).lower()
    )


def _print_rating(measures: Mapping[str, float]) -> None:
    if (wins := measures.get("evaluation/win_rate")) is not None:
        speed = measures.get("decisions_per_second", 0)
        line = f"{measures['decisions']:11,} decisions, {speed:,.0f} a second: wins {wins:.0%}"
        print(f"{line} among expert", flush=True)


def _new_folder(name: str) -> Path:
    """Making the folder claims it, so two runs that start together get one each."""
    RUNS.mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = RUNS / (name if number == 1 else f"{name}-{number}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            break
    return folder
