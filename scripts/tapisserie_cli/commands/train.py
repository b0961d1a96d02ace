"""`tapisserie train`."""

import argparse
import contextlib
import itertools
from pathlib import Path

from tapisserie_cli.shell import shell_word
from tapisserie_cli.train_extra import needs_train_extra
from tapisserie_env.utils.errors import InputError
from tapisserie_env.utils.files import user_path

RUNS = Path("runs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", help="a TOML file, or a preset such as quick or champion")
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
        help="change a setting, such as seed=3 or league.steps=64; may be repeated",
    )


def run(arguments: argparse.Namespace) -> int:
    with needs_train_extra():
        from tapisserie_training.config import load_config
        from tapisserie_training.recipes import train
        from tapisserie_training.run.loop import can_resume_after

    config = load_config(arguments.config, arguments.overrides)
    if arguments.resume and arguments.out is None:
        raise InputError("--resume needs --out, the folder of the run")
    out = arguments.out or _new_folder(Path(arguments.config).stem)
    try:
        policy = train(config, out, resume=arguments.resume)
    except BaseException as error:
        if can_resume_after(error):
            again = f"{shell_word(out / 'config.toml')} --out {shell_word(out)} --resume"
            print(f"\nStopped. To continue from the last checkpoint:\n  tapisserie train {again}")
        raise
    finally:
        if arguments.out is None and not any(out.iterdir()):
            out.rmdir()
    print(f"Wrote {shell_word(policy)}")
    return 0


def _new_folder(name: str) -> Path:
    """Making the folder claims it, so two runs that start together get one each."""
    RUNS.mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = RUNS / (name if number == 1 else f"{name}-{number}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            break
    return folder
