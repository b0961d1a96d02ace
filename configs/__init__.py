"""TOML presets for games."""

import os
from pathlib import Path

from tapisserie_env.utils.arguments import run_together
from tapisserie_env.utils.errors import InputError

__all__ = ["find_config"]


def find_config(name_or_path: str | os.PathLike[str]) -> Path:
    """Return the file at this path, or else the preset of this name.

    "short", "short.toml" and "configs/short.toml" all name one preset, from any folder.
    """
    written = os.fspath(name_or_path)
    path = Path(os.path.expanduser(written))  # noqa: PTH111 (Path's raises on "~nobody")
    if path.is_file():
        return path
    presets = {each.stem: each for each in sorted(Path(__file__).parent.glob("*.toml"))}
    name = path.as_posix().replace("\\", "/").lower().removeprefix("configs/").removesuffix(".toml")
    for preset, file in presets.items():
        if run_together(preset) == run_together(name):
            return file
    raise InputError(
        f"{written!r} is neither a config file nor a preset: the presets are {', '.join(presets)}"
    )
