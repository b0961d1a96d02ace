"""Our workloads on the code of another checkout, in a process that waits for its turn."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from tapisserie_cli.bench import ours
from tapisserie_cli.bench.timing import Workload
from tapisserie_env.utils.errors import InputError, printable

_PACKAGE_FOLDERS = (".", "policies", "training", "scripts")
_SERVE = """
import functools, runpy, sys
makers = runpy.run_path(sys.argv[1])["PORTABLE"]
workload = functools.cache(lambda name: makers[name]())
for name in sys.stdin:
    print(workload(name.strip())(), flush=True)
"""


def environment_of(checkout: Path) -> dict[str, str]:
    """The variables under which Python imports that checkout's packages."""
    if not (checkout / "tapisserie_env" / "__init__.py").is_file():
        raise InputError(f"{printable(str(checkout))} is not a checkout of Tapisserie")
    folders = (str((checkout / name).resolve()) for name in _PACKAGE_FOLDERS)
    return os.environ | {"PYTHONPATH": os.pathsep.join(folders)}


@contextlib.contextmanager
def workloads_of(checkout: Path) -> Iterator[Callable[[str], Workload]]:
    """Gives each workload of `ours.PORTABLE` by its name."""
    command, pipe = [sys.executable, "-P", "-c", _SERVE, ours.__file__], subprocess.PIPE
    environment = environment_of(checkout)
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, text=True) as server:

        def work(name: str) -> int:
            assert server.stdout is not None
            print(name, file=server.stdin, flush=True)
            if not (decisions := server.stdout.readline()):
                raise InputError(f"{printable(str(checkout))} cannot run {name!r}: see above")
            return int(decisions)

        yield lambda name: lambda: work(name)
