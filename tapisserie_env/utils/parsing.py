"""JSON and TOML within our limits, with errors that give the line and the cause."""

import math
import re
from collections.abc import Collection
from typing import Any

from tapisserie_env.utils.errors import (
    InputError,
    NewerReleaseError,
    printable,
    quoted,
    unknown_key,
)
from tapisserie_env.utils.files import plain_lines
from tapisserie_env.utils.typos import advice, mend_toml

MAX_NESTING = 32


def parse_json(text: str, *, source: str) -> Any:
    """Parse JSON, refusing repeated keys, numbers that are not finite and deep nesting."""
    import json

    try:
        value = json.loads(
            plain_lines(text),
            object_pairs_hook=_without_repeats,
            parse_constant=_finite,
            parse_float=_finite,
        )
    except json.JSONDecodeError as error:
        where = f"{source}, line {error.lineno}, column {error.colno}"
        slip = advice(error.doc, error.lineno)
        raise InputError(f"{where}: not valid JSON: {error.msg}{slip}") from None
    except RecursionError:
        raise _too_deep(source) from None
    except ValueError as error:  # ours, or Python's for a number of thousands of digits
        raise InputError(f"{source}: {error}") from None
    _check_nesting(value, source)
    return value


def parse_toml(text: str, *, source: str) -> dict[str, Any]:
    """Parse TOML, refusing repeated keys and deep nesting."""
    import tomllib

    text = mend_toml(plain_lines(text))
    if _has_long_dotted_key(text):  # tomllib would take quadratic time and memory over it.
        raise _too_deep(source)
    try:
        value = tomllib.loads(text)
    except RecursionError:
        raise _too_deep(source) from None
    except ValueError as error:
        raise _toml_error(str(error), text, source) from None
    _check_nesting(value, source)
    return value


def parse_versioned_toml(text: str, *, newest: int, source: str) -> dict[str, Any]:
    """Parse TOML, and check and remove its `format`. A file without one is format 1."""
    document = parse_toml(text, source=source)
    for key in [key for key in document if key.lower() == "format"]:
        check_format(document.pop(key), newest=newest, source=source)
    return document


def check_format(found: object, *, newest: int, source: str) -> None:
    """Refuse a format version that this release cannot read."""
    if type(found) is not int or found < 1:
        raise InputError(f"{source}: write format = {newest}, not {quoted(found)}")
    if found > newest:
        raise NewerReleaseError(
            f"{source}: format {found} is newer than this release reads ({newest}): "
            "upgrade tapisserie"
        )


def fold_keys(section: object, known: Collection[str], *, what: str) -> dict[str, Any]:
    """Return a section under its known keys, however they were capitalised or hyphenated."""
    if not isinstance(section, dict):
        raise InputError(f"expected a table of {what}s ({', '.join(known)}), not {quoted(section)}")
    spellings: dict[str, str] = {}
    for written in section:
        key = written.strip().lower().replace("-", "_")
        if key not in known:
            raise unknown_key(written, known, what=what)
        if key in spellings:
            raise InputError(f"{quoted(spellings[key])} and {quoted(written)} are the same key")
        spellings[key] = written
    return {key: section[written] for key, written in spellings.items()}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    section: dict[str, Any] = {}
    for key, value in pairs:
        if key in section:
            raise InputError(f"the key {quoted(key)} is given twice")
        section[key] = value
    return section


def _finite(spelling: str) -> float:
    number = float(spelling)
    if not math.isfinite(number):
        raise InputError(f"{quoted(spelling)} is not a finite number")
    return number


def _has_long_dotted_key(toml: str) -> bool:
    part = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""
    return any(
        re.search(rf"(?:^|[\[{{,])(?:{part}){{{MAX_NESTING}}}", line)
        for line in toml.split("\n")
        if line.count(".") >= MAX_NESTING
    )


def _toml_error(cause: str, toml: str, source: str) -> InputError:
    cause = printable(cause).replace("Cannot overwrite a value", "a key is given twice")
    lines = toml.rstrip().split("\n")
    position = re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", cause)
    if position is None:  # it is at the end of the document
        return InputError(f"{source}: not valid TOML: {cause[:200]}{advice(toml, len(lines))}")
    cause, number, column = position.groups()
    line = toml.split("\n")[int(number) - 1].strip()
    return InputError(
        f"{source}, line {number}, column {column}: "
        f"not valid TOML: {cause[:200]} in {quoted(line)}{advice(toml, int(number))}"
    )


def _check_nesting(value: object, source: str) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            return
        level = [
            child
            for each in containers
            for child in (each.values() if isinstance(each, dict) else each)
        ]
    raise _too_deep(source)


def _too_deep(source: str) -> InputError:
    return InputError(f"{source}: nested too deeply: the limit is {MAX_NESTING} levels")
