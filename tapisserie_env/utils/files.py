"""Read files as people save them, and write files that survive a crash."""

import codecs
import os
import stat
from pathlib import Path

from tapisserie_env.utils.errors import InputError, printable

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def user_path(path: str | os.PathLike[str]) -> Path:
    """The path with `~` as the home folder, which no shell expands in a file or after `=`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on "~nobody")


def read_text(path: str | os.PathLike[str], *, what: str, max_bytes: int) -> str:
    """Return a regular file's text, with no byte-order mark and with plain newlines.

    `what` names the file in messages ("board"). Every failure is an InputError.
    """
    name = f"{what} {printable(os.fspath(path))}"
    if "\0" in os.fspath(path):
        raise InputError(f"cannot read {name}: a path cannot hold a zero byte")
    try:
        # Checked before opening, since opening a named pipe would wait for ever.
        if not stat.S_ISREG(user_path(path).stat().st_mode):
            raise InputError(f"{name} is not a regular file")
        with user_path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from error
    if len(data) > max_bytes:
        raise InputError(f"{name} is too large: the limit is {max_bytes:,} bytes")
    return plain_lines(_decode(data, name))


def plain_lines(text: str) -> str:
    """Drop a byte-order mark, and end every line with a plain newline."""
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Write a file, so that a crash leaves either its old content or the new one."""
    target = Path(os.path.realpath(user_path(path)))  # A symbolic link stays one.
    if target.exists() and not target.is_file():
        raise InputError(f"cannot write {printable(os.fspath(path))}: it is not a regular file")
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


def _decode(data: bytes, name: str) -> str:
    encoding = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        # The legacy code pages cannot be told apart, and a wrong guess would garble names.
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{name}, line {line}: not {encoding.upper()} text: save the file as UTF-8"
        ) from None
    if "\0" in text:
        raise InputError(f"{name} holds zero bytes, so it is not plain text: save it as UTF-8")
    return text
