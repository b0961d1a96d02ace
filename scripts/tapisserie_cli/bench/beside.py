"""For maintainers: our workloads here and in another checkout, timed in turns.

python -m tapisserie_cli.bench.beside FOLDER [TEXT ...]
"""

import argparse
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from tapisserie_cli.bench import ours
from tapisserie_cli.bench.timing import Workload, ratio, time_in_turns

_PACKAGE_FOLDERS = (".", "policies", "training", "scripts")
_SERVE = """
import functools, runpy, sys
makers = runpy.run_path(sys.argv[1])["PORTABLE"]
workload = functools.cache(lambda name: makers[name]())
for name in sys.stdin:
    print(workload(name.strip())(), flush=True)
"""


def main(given: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Time this checkout beside another.")
    parser.add_argument("checkout", type=Path)
    parser.add_argument("only", nargs="*", default=[""], help="parts of the workloads' names")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.2, help="a repeat")
    arguments = parser.parse_args(given)
    if not (arguments.checkout / "tapisserie_env" / "__init__.py").is_file():
        parser.error(f"{arguments.checkout} is not a checkout of Tapisserie")
    folders = (str((arguments.checkout / name).resolve()) for name in _PACKAGE_FOLDERS)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
    command, pipe = [sys.executable, "-P", "-c", _SERVE, ours.__file__], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, text=True) as server:
        for name, make in ours.PORTABLE.items():
            if any(text.lower() in name.lower() for text in arguments.only):
                pair: dict[str, Workload] = {"here": make(), "there": partial(_ask, server, name)}
                rates = time_in_turns(pair, arguments.repeats, arguments.seconds, lambda: None)
                here, there = rates.values()
                gain = ratio(here, there, "per_second")
                print(f"{name}: {gain:.2f} times as quick, at {here.per_second:,.0f} a second")


def _ask(server: "subprocess.Popen[str]", name: str) -> int:
    assert server.stdout is not None
    print(name, file=server.stdin, flush=True)
    return int(server.stdout.readline() or sys.exit(f"the other checkout cannot run {name!r}"))


if __name__ == "__main__":
    main()
