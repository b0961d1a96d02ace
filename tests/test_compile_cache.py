"""The compile cache, tried on a copy of the package with a tiny function added to its kernel."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tapisserie_env

CALLEE = """
from tapisserie_env.kernel.jit import compiled

@compiled
def callee():
    return {}
"""
CALLER = """
from tapisserie_env.kernel.jit import entry
from tapisserie_env.kernel.probe_callee import callee

@entry
def probe():
    return callee()

@entry
def second_probe():
    return callee()
"""
PROBE = """
from tapisserie_env.kernel.probe import probe, second_probe
print(probe(), second_probe(), "cached" if probe.stats.cache_hits else "compiled")
"""
WHOLE_GAME = """
from tapisserie_env import BatchEnv
batch = BatchEnv(2, max_turns=1)
batch.reset(seed=0)
print(batch.step(batch.sample_actions()).observation.shape[0])
"""


@pytest.fixture
def kernel(tmp_path):
    source, copy = Path(tapisserie_env.__file__).parent, tmp_path / "tapisserie_env"
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "kernel" / "probe_callee.py").write_text(CALLEE.format(1))
    (copy / "kernel" / "probe.py").write_text(CALLER)
    return copy / "kernel"


def run(kernel, program=PROBE):
    """Run on the copy. The user's cache folder is a file, so only `__pycache__` can serve."""
    root = kernel.parents[1]
    (root / "home").touch()
    variables = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    variables |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(root / "home"))
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=root, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


def make_unwritable(kernel):
    """Put a file where each cache folder would go: permissions would not stop root."""
    for package in kernel.parent.rglob("__init__.py"):
        package.with_name("__pycache__").touch()


def test_a_compile_is_announced_once_then_cached_until_a_callee_changes(kernel):
    output, messages = run(kernel)
    assert output == "1 1 compiled"
    assert messages.count("compiling") == 1
    assert run(kernel) == ("1 1 cached", "")
    (kernel / "probe_callee.py").write_text(CALLEE.format(22))
    assert run(kernel)[0] == "22 22 compiled"


def test_it_compiles_where_nothing_is_writable(kernel):
    make_unwritable(kernel)
    assert run(kernel)[0] == "1 1 compiled"
    assert not list(kernel.parents[1].rglob("*.nb[ci]"))


@pytest.mark.slow
def test_the_whole_kernel_plays_where_nothing_is_writable(kernel):
    make_unwritable(kernel)
    output, messages = run(kernel, WHOLE_GAME)
    assert output == "2"
    assert messages.count("compiling") == 1
