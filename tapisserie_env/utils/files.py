"""Read files as people save them, and write files that survive a crash."""

import codecs
import math
import os
import re
import stat
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from tapisserie_env.utils.typos import advice, mend_toml

MAX_NESTING = 32

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DIRECTION_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def user_path(path: str | os.PathLike[str]) -> Path:
    """The path with `~` as the home folder, which no shell expands in a file or after `=`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on "~nobody")


def read_text(path: str | os.PathLike[str], *, what: str, max_bytes: int) -> str:
    """Return a regular file's text, with no byte-order mark and with plain newlines.

    `what` names the file in messages ("board"). Every failure is a ValueError.
    """
    name = f"{what} {printable(os.fspath(path))}"
    if "\0" in os.fspath(path):
        raise ValueError(f"cannot read {name}: a path cannot hold a zero byte")
    try:
        # Checked before opening, since opening a named pipe would wait for ever.
        if not stat.S_ISREG(user_path(path).stat().st_mode):
            raise ValueError(f"{name} is not a regular file")
        with user_path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise ValueError(f"cannot read {name}: {error.strerror}") from error
    if len(data) > max_bytes:
        raise ValueError(f"{name} is too large: the limit is {max_bytes:,} bytes")
    return plain_lines(_decode(data, name))


def plain_lines(text: str) -> str:
    """Drop a byte-order mark, and end every line with a plain newline."""
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Write a file, so that a crash leaves either its old content or the new one."""
    target = Path(os.path.realpath(user_path(path)))  # A symbolic link stays one.
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write {printable(os.fspath(path))}: it is not a regular file")
    draft = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        if draft.exists():
            draft.unlink()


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
        raise ValueError(f"{where}: not valid JSON: {error.msg}{slip}") from None
    except RecursionError:
        raise _too_deep(source) from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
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
        raise ValueError(f"{source}: write format = {newest}, not {quoted(found)}")
    if found > newest:
        raise ValueError(
            f"{source}: format {found} is newer than this release reads ({newest}): "
            "upgrade tapisserie"
        )


def fold_keys(section: object, known: Collection[str], *, what: str) -> dict[str, Any]:
    """Return a section under its known keys, however they were capitalised or hyphenated."""
    if not isinstance(section, dict):
        raise ValueError(f"expected a table of {what}s ({', '.join(known)}), not {quoted(section)}")
    spellings: dict[str, str] = {}
    for written in section:
        key = written.strip().lower().replace("-", "_")
        if key not in known:
            raise unknown_key(written, known, what=what)
        if key in spellings:
            raise ValueError(f"{quoted(spellings[key])} and {quoted(written)} are the same key")
        spellings[key] = written
    return {key: section[written] for key, written in spellings.items()}


def is_control(character: str) -> bool:
    """Whether a character steers a terminal, or the direction of text, in place of showing."""
    return (
        unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or character in _DIRECTION_CONTROLS
    )


def printable(text: str) -> str:
    """Spell out control characters, newlines too, so that the text is one harmless line."""
    if text.isprintable():
        return text
    return "".join(ascii(each)[1:-1] if is_control(each) else each for each in text)


def quoted(value: object) -> str:
    """Show a user's value in a message: escaped, and cut if it is long."""
    shown = printable(repr(value))
    return shown if len(shown) <= 60 else shown[:57] + "..."


def unknown_key(key: object, known: Iterable[str], *, what: str) -> ValueError:
    """Make the error for an unknown name: "unknown option 'player': did you mean 'players'?"."""
    import difflib

    names = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(str(key)[:100].casefold(), names, n=1)
    if nearest:
        return ValueError(f"unknown {what} {quoted(key)}: did you mean {names[nearest[0]]!r}?")
    return ValueError(f"unknown {what} {quoted(key)}: choose from {', '.join(names.values())}")


def _decode(data: bytes, name: str) -> str:
    encoding = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        # The legacy code pages cannot be told apart, and a wrong guess would garble names.
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise ValueError(
            f"{name}, line {line}: not {encoding.upper()} text: save the file as UTF-8"
        ) from None
    if "\0" in text:
        raise ValueError(f"{name} holds zero bytes, so it is not plain text: save it as UTF-8")
    return text


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    section: dict[str, Any] = {}
    for key, value in pairs:
        if key in section:
            raise ValueError(f"the key {quoted(key)} is given twice")
        section[key] = value
    return section


def _finite(spelling: str) -> float:
    number = float(spelling)
    if not math.isfinite(number):
        raise ValueError(f"{quoted(spelling)} is not a finite number")
    return number


def _has_long_dotted_key(toml: str) -> bool:
    part = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""
    return any(
        re.search(rf"(?:^|[\[{{,])(?:{part}){{{MAX_NESTING}}}", line)
        for line in toml.split("\n")
        if line.count(".") >= MAX_NESTING
    )


def _toml_error(cause: str, toml: str, source: str) -> ValueError:
    cause = printable(cause).replace("Cannot overwrite a value", "a key is given twice")
    lines = toml.rstrip().split("\n")
    position = re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", cause)
    if position is None:  # it is at the end of the document
        return ValueError(f"{source}: not valid TOML: {cause[:200]}{advice(toml, len(lines))}")
    cause, number, column = position.groups()
    line = toml.split("\n")[int(number) - 1].strip()
    return ValueError(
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


def _too_deep(source: str) -> ValueError:
    return ValueError(f"{source}: nested too deeply: the limit is {MAX_NESTING} levels")
