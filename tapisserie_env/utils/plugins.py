"""Code that is found by name: the policies' package, or a user's own."""

import ast
import functools
import hashlib
import importlib.util
import pkgutil
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from tapisserie_env.utils.errors import InputError, printable, quoted
from tapisserie_env.utils.files import user_path

_folders: list[Path] = []  # of the files that were named, in the order in which imports try them


@functools.cache
def plugin(name: str) -> Callable[..., Any]:
    from importlib.metadata import entry_points

    for found in entry_points(group="tapisserie.plugins", name=name):
        function: Callable[..., Any] = found.load()
        return function
    raise InputError(
        f"{name} is found only where tapisserie is installed: run pip install -e . in its checkout"
    )


def named_object(name: str) -> Any:
    """That of "file.py:name" or "package.module:name". This imports its code."""
    source, _, attribute = name.rpartition(":")
    try:
        if not source.endswith(".py"):
            return pkgutil.resolve_name(name)
        module = _imported(user_path(source).resolve(strict=True))
        if (found := getattr(module, attribute, None)) is None:
            raise InputError(f"the file defines no {quoted(attribute)}")
    except (OSError, ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(printable(f"{name}: {error}")) from error
    return found


def portable(function: Callable[..., Any], cloudpickle: Any) -> Callable[..., Any]:
    """For a worker with its own import path, and perhaps its own disk.

    The named files and the modules beside them will be pickled whole, and not by their names.
    """
    for name, module in list(sys.modules.items()):
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        home = file.parents[1] if file.name == "__init__.py" else file.parent
        if home in _folders and "." not in name and not name.startswith("tapisserie_"):
            cloudpickle.register_pickle_by_value(module)
    return functools.partial(_call_beside, tuple(_folders), function)


def _call_beside(folders: Sequence[Path], function: Callable[..., Any], *arguments: Any) -> Any:
    _search(folders)
    return function(*arguments)


def _search(folders: Sequence[Path]) -> None:
    """After all others, so that a user's `random.py` does not take the place of Python's."""
    sys.path += [str(folder) for folder in folders if str(folder) not in sys.path]
    importlib.invalidate_caches()


def _imported(file: Path) -> ModuleType:
    if file.parent not in _folders:
        _folders.append(file.parent)
    if file.parent != _folders[0]:
        _refuse_namesakes(file)
    _search([file.parent])
    spec = importlib.util.find_spec(file.stem) if "." not in file.stem else None
    if spec and spec.origin and Path(spec.origin).resolve() == file:
        return importlib.import_module(file.stem)
    return _imported_under_an_alias(file)


@functools.cache
def _imported_under_an_alias(file: Path) -> ModuleType:
    """Its own name is another module's, or is one that no module can have."""
    import cloudpickle

    alias = f"file_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(alias, file)
    if not spec or not spec.loader:
        raise InputError("it leads to no Python file")
    module = sys.modules[alias] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    cloudpickle.register_pickle_by_value(module)  # no other process could import it
    return module


def _refuse_namesakes(file: Path) -> None:
    """Python keeps one module for each name, so this file would silently get another's."""
    folder, reached = file.parent, [file]
    for source in reached:  # it grows
        for name in _imports_of(source):
            own = _sources(folder, name)
            for earlier in _folders[: _folders.index(folder)]:
                if own and _sources(earlier, name):
                    raise InputError(f"it imports {name}, and {earlier} has one too: rename either")
            reached += [each for each in own if each not in reached]


def _imports_of(source: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(source.read_bytes(), source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _sources(folder: Path, module: str) -> list[Path]:
    return [*folder.glob(f"{module}.py"), *folder.glob(f"{module}/**/*.py")]
