"""What needs a process of its own: start-up, compile time and memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FIRST_STEP = """
from tapisserie_env import tapisserie_v0
env = tapisserie_v0.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""
BARE = """
import numba, pettingzoo

@numba.njit(cache=True)
def double(number):
    return 2 * number

double(1)
"""
GROWTH = """
import psutil
from tapisserie_env import BatchEnv
batch = BatchEnv(1024)
batch.reset(seed=0)

def resident_after(decisions):
    for _ in range(decisions // 1024):
        step = batch.step(batch.sample_actions())
    return psutil.Process().memory_info().rss

before = resident_after(5_000_000)
print(resident_after(10_000_000) - before)
"""


def start_up_seconds(repeats: int) -> dict[str, float]:
    """A whole process to our first step, with an empty cache and a warm one, and a bare one."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cold = _run(FIRST_STEP, folder)
        _run(BARE, folder)
        pairs = [(_run(FIRST_STEP, folder), _run(BARE, folder)) for _ in range(repeats)]
    warm, bare = map(statistics.median, zip(*pairs, strict=True))
    return {"cold": cold, "warm": warm, "bare": bare}


def growth_bytes() -> int:
    """How much ten million steps grow a process that has warmed up."""
    ran = subprocess.run([sys.executable, "-c", GROWTH], check=True, capture_output=True)
    return int(ran.stdout)


def _run(program: str, folder: Path) -> float:
    """Run a program from a file, as numba caches no other, with its cache in `folder`."""
    script = folder / ("bare.py" if program is BARE else "first_step.py")
    if not script.exists():
        script.write_text(program, encoding="utf-8")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    started = time.perf_counter()
    subprocess.run([sys.executable, script], check=True, capture_output=True, env=environment)
    return time.perf_counter() - started
