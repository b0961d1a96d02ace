"""The arena on a Ray cluster of two nodes, both on loopback.

Functions that go to workers are closures, since workers cannot import this file.
"""

import ipaddress
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from unittest import mock

import numpy as np
import pytest

from tapisserie_cli.main import main
from tapisserie_env import InputError
from tapisserie_policies.arena import evaluate
from tapisserie_training.ray_internals import loopback_only
from tapisserie_training.workers import task_runner

ray = pytest.importorskip("ray")

MATCH = {"games": 30, "players": 3, "episodes": 3}


@pytest.fixture(scope="module")
def map_tasks():
    from ray.cluster_utils import Cluster

    # Not pytest's folder: its path is too long for Ray's sockets.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
        mock.patch.dict(os.environ, {"HOME": home, "RAY_TMPDIR": home}),
        loopback_only(),
    ):
        cluster = Cluster()
        try:
            cluster.add_node(include_dashboard=False, no_monitor=True, include_log_monitor=False)
            cluster.add_node()
            with task_runner(cluster.address) as runner:
                yield runner
            assert not ray.is_initialized()
        finally:
            cluster.shutdown()


@pytest.mark.slow
def test_a_killed_worker_loses_no_game_and_counts_none_twice(map_tasks, tmp_path):
    def with_a_death(function, tasks):
        def play(numbers):
            tally = function(numbers)
            with (tmp_path / "finished").open("a") as log:
                log.write(f"{numbers.start}\n")
            if numbers.start == 10 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return tally

        return map_tasks(play, tasks)

    result = evaluate("expert", "novice", batch_size=10, map_tasks=with_a_death, **MATCH)
    assert sorted((tmp_path / "finished").read_text().split()) == ["0", "10", "10", "20"]
    assert result == evaluate("expert", "novice", **MATCH)


@pytest.mark.slow
def test_tasks_run_on_both_nodes_and_come_back_in_order(map_tasks, tmp_path):
    def meet(number):
        (tmp_path / ray.get_runtime_context().get_node_id()).touch()
        for _ in range(1200):
            if len(list(tmp_path.iterdir())) == 2:
                break
            time.sleep(0.05)
        return number

    assert map_tasks(meet, range(4)) == [0, 1, 2, 3]
    assert {path.name for path in tmp_path.iterdir()} == {node["NodeID"] for node in ray.nodes()}


@pytest.mark.slow
def test_the_cluster_stays_on_loopback_and_has_no_dashboard(map_tasks):
    import psutil  # Ray brings its own

    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"] * 2
    ours = psutil.Process().children(recursive=True)
    alive = [process for process in ours if process.status() != psutil.STATUS_ZOMBIE]
    links = [link for process in alive for link in process.net_connections()]
    hosts = {
        end.ip.removeprefix("::ffff:") for link in links for end in (link.laddr, link.raddr) if end
    }
    assert {ipaddress.ip_address(host).is_loopback for host in hosts} == {True}
    assert not [process for process in alive if "dashboard.py" in " ".join(process.cmdline())]


@pytest.mark.slow
def test_the_command_prints_the_same_with_and_without_ray(map_tasks, capsys):
    words = ["evaluate", "novice", "random", "--games", "130", "--episodes", "1", "--json"]
    assert main(words) == main([*words, "--ray", "auto"]) == 0
    here, there = capsys.readouterr().out.splitlines()
    assert here == there
    assert json.loads(there)["games"] == 130


@pytest.mark.slow
def test_arrays_arrive_writable_at_both_ends(map_tasks):
    def bump(array):
        array += 1
        return array

    (array,) = map_tasks(bump, [np.zeros(200_000)])
    assert (bump(array) == 2).all()


@pytest.mark.slow
def test_an_error_in_a_task_is_raised_as_it_was(map_tasks):
    with pytest.raises(ValueError, match=r"^invalid literal"):
        map_tasks(int, ["1", "one"])


@pytest.mark.slow
def test_a_second_connection_is_refused(map_tasks):
    with pytest.raises(InputError, match="connected to Ray already"), task_runner("local"):
        pass
    assert map_tasks(abs, [-1]) == [1]


def test_without_ray_tasks_run_here():
    with task_runner(None) as here:
        assert here(lambda task: (task, os.getpid()), "ab") == [(c, os.getpid()) for c in "ab"]


@pytest.mark.parametrize("address", ["", "locl", "127.0.0.1:port", "http://127.0.0.1:1", True])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"), task_runner(address):
        pass


def test_an_address_where_nothing_listens_is_refused():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match="no Ray cluster answers"), task_runner(address):
            pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"tapisserie\[ray\]"), task_runner("local"):
        pass


@pytest.mark.slow
def test_the_command_starts_an_instance_of_its_own():
    words = ["evaluate", "expert", "novice", "--games", "70", "--json", "--ray", "local"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        environment = os.environ | {"HOME": home, "RAY_TMPDIR": home}
        command = [sys.executable, "-m", "tapisserie_cli", *words]
        printed = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    assert json.loads(printed)["mean_turns"] == evaluate("expert", "novice", games=70).mean_turns
