"""The compile cache, tried on a copy of the package with a tiny function added to its kernel."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tapisserie_env
from tapisserie_env.jit import cache
from tapisserie_env.jit import decorators as jit
from tapisserie_policies.features import routes
from tapisserie_policies.stored.v2 import entries

CALLEE = """
from tapisserie_env.jit.decorators import compiled

@compiled
def callee():
    return {}
"""
CALLER = """
from tapisserie_env.jit.decorators import announced, entry
from tapisserie_env.kernel.probe_callee import callee

@announced("a probe")
@entry
def probe():
    return callee()

@announced("a probe")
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


def run(kernel, program=PROBE, **more_variables):
    """Run on the copy. The user's cache folder is a file, so only `__pycache__` can serve."""
    root = kernel.parents[1]
    (root / "home").touch()
    variables = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    variables |= dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(root / "home")) | more_variables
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
    assert messages == "tapisserie: compiling a probe for this machine\n"
    assert run(kernel) == ("1 1 cached", "")
    (kernel / "probe_callee.py").write_text(CALLEE.format(22))
    assert run(kernel)[0] == "22 22 compiled"


def test_an_edit_in_another_package_or_to_a_constant_is_a_cache_miss(kernel):
    elsewhere = kernel.parents[1] / "elsewhere"
    (elsewhere / "deep").mkdir(parents=True)
    (elsewhere / "deep" / "callee.py").write_text("from .. import facts" + CALLEE.format("facts.N"))
    (kernel / "probe_callee.py").write_text("from elsewhere.deep.callee import callee")
    for number in (1, 22):
        (elsewhere / "facts.py").write_text(f"N = {number}")
        assert run(kernel)[0] == f"{number} {number} compiled"


def test_the_digest_of_the_features_kernel_covers_the_policies_routes(monkeypatch):
    packages, read = jit._packages, cache._read_module
    before = cache.source_digest(entries.__name__, packages)
    assert entries.write_features.py_func.__qualname__.endswith(before)

    def edited(name):
        return ("edited", []) if name == routes.__name__ else read(name)

    monkeypatch.setattr(cache, "_read_module", edited)
    assert cache.source_digest(entries.__name__, packages) != before


def blank_the_machine_code(data):
    start = data.index(b"\x7fELF") + 64
    return data[:start] + bytes(64) + data[start + 64 :]


DAMAGE = {
    "empty index": ("*.nbi", lambda _: b""),
    "short code": ("*.nbc", lambda data: data[:100]),
    "garbled code": ("*.nbc", blank_the_machine_code),
}


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param(kind, marks=() if kind == "garbled code" else pytest.mark.slow)
        for kind in DAMAGE
    ],
)
def test_a_damaged_cache_costs_one_compile(kernel, kind):
    run(kernel)
    pattern, damage = DAMAGE[kind]
    for file in kernel.rglob(pattern):
        file.write_bytes(damage(file.read_bytes()))
    assert [run(kernel)[0] for _ in range(2)] == ["1 1 compiled", "1 1 cached"]


def test_it_plays_on_when_the_cache_disk_is_full(kernel):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert run(kernel, PROBE.replace("print", no_room + "\nprint"))[0] == "1 1 compiled"
    assert not list(kernel.rglob("*.nb[ci]"))


def test_switching_numba_off_is_refused_by_the_variables_name(kernel):
    command = "from tapisserie_cli.main import main; print(main(['evaluate', 'expert', 'novice']))"
    status, messages = run(kernel, command, NUMBA_DISABLE_JIT="1")
    assert status == "2"
    assert messages.startswith("tapisserie: NUMBA_DISABLE_JIT is set")


def test_it_compiles_where_nothing_is_writable(kernel):
    make_unwritable(kernel)
    assert run(kernel)[0] == "1 1 compiled"
    assert not list(kernel.parents[1].rglob("*.nb[ci]"))


@pytest.mark.slow
def test_the_whole_kernel_plays_where_nothing_is_writable(kernel):
    make_unwritable(kernel)
    output, messages = run(kernel, WHOLE_GAME)
    assert output == "2"
    assert messages == "tapisserie: compiling the rules for this machine\n"
