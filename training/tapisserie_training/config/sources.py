"""The settings that name something outside a config: a policy, trained weights or a module."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tapisserie_env.utils.files import user_path
from tapisserie_policies.loader import known_name, looks_like_a_name
from tapisserie_policies.shipped import champion_named

Change = Callable[[str, str], str]  # takes a setting's key and its value
_WEIGHTS = "init", "critic_init"
_KEYS = {
    None: ("init", "network"),
    "league": ("fixed_opponents", "teacher", "critic_init"),
    "maskable_ppo": ("opponents",),
}


def change_sources(document: dict[str, Any], change: Change) -> None:
    """In a document that may yet be invalid. The key of a list's item is like "opponents[0]"."""
    for name, keys in _KEYS.items():
        table = document if name is None else document.get(name)
        for key in table.keys() & keys if isinstance(table, dict) else ():
            assert table is not None
            table[key] = _changed(key, table[key], change)


def _changed(key: str, value: Any, change: Change) -> Any:
    if isinstance(value, list):
        return [_changed(f"{key}[{index}]", each, change) for index, each in enumerate(value)]
    return change(key, value) if isinstance(value, str) else value


def found_from(folder: Path, key: str, written: str) -> str:
    """With its path made absolute, as a run's own config needs it."""
    if key == "network":
        file, _, name = written.strip().rpartition(":")
        return (
            f"{(folder / user_path(file)).absolute()}:{name}" if file.endswith(".py") else written
        )
    is_ours = champion_named(written) if key in _WEIGHTS else known_name(written)
    if is_ours:
        return known_name(written) or written
    beside = (folder / user_path(written)).absolute()
    return str(beside) if key in _WEIGHTS else _policy_file(written, beside)


def _policy_file(written: str, beside: Path) -> str:
    """Earlier releases sought it in the working folder, so it is still found there."""
    here = user_path(written).absolute()
    found = [path for path in (beside, here) if os.path.exists(path)]  # noqa: PTH110
    if not found:
        return written if looks_like_a_name(written) else str(beside)
    if not found[0].samefile(found[-1]):
        warnings.warn(f"{beside} is used, beside its config, and not {here}", stacklevel=2)
    return str(found[0])


def file_of(key: str, source: str) -> str | None:
    """The path in a setting that `found_from` has been through, if it has one."""
    file = source.rpartition(":")[0] if key == "network" else source
    return file if Path(file).is_absolute() else None
