"""The disk cache of compiled code: it never serves old code, and it never stops a game."""

import ast
import contextlib
import functools
import hashlib
import re
import sys
import zlib
from collections.abc import Collection
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache

# Parsing whole files would add a thirtieth to every start.
_IMPORTS = re.compile(
    rb"^(?:from [\w.]+ )?import (?:\([^)]*\)|[\w., ]+(?=\s*(?:#|$)))", re.MULTILINE
)


def source_digest(module: str, packages: Collection[str]) -> str:
    """A digest of a module and of all that it imports from `packages`, directly or not."""
    modules = [module]
    for name in modules:
        modules += [
            imported
            for imported in _read_module(name)[1]
            if imported.partition(".")[0] in packages and imported not in modules
        ]
    sources = [_read_module(name)[0] for name in modules]
    settings = getattr(numba.config, "BOUNDSCHECK", None)
    return hashlib.sha256(repr((settings, sources)).encode()).hexdigest()[:16]


@functools.cache
def _read_module(name: str) -> tuple[str, list[str]]:
    """The hash of a loaded module's file, and the modules that its top level imports."""
    module, imported = sys.modules[name], []
    source = Path(module.__file__).read_bytes() if module.__file__ else b""
    for node in ast.parse(b"\n".join(_IMPORTS.findall(source))).body:
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), module.__package__)
            members = (f"{origin}.{alias.name}" for alias in node.names)
            imported += [member if member in sys.modules else origin for member in members]
    return hashlib.sha256(source).hexdigest(), sorted(set(imported))


class _CheckedCode(CompileResultCacheImpl):
    """Machine code with a checksum, since damaged code would crash or play by other rules."""

    def reduce(self, result: Any) -> tuple[int, Any]:
        payload = super().reduce(result)  # type: ignore[no-untyped-call]
        return _checksum(payload), payload

    def rebuild(self, context: Any, saved: tuple[int, Any]) -> Any:
        checksum, payload = saved
        if checksum != _checksum(payload):
            raise ValueError("the cached code is damaged")
        return super().rebuild(context, payload)  # type: ignore[no-untyped-call]


def _checksum(payload: Any) -> int:
    _name, _kind, code = payload[0]
    return zlib.crc32(b"".join(code))


class ForgivingCache(FunctionCache):
    """A file that cannot be read or written costs one compile. Damage may raise any error."""

    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)  # type: ignore[no-untyped-call]
        except Exception:
            with contextlib.suppress(OSError):  # a fresh index, so that the next save mends it
                self.flush()  # type: ignore[no-untyped-call]
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, result)  # type: ignore[no-untyped-call]
