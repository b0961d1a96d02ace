"""Processes that train together, on one machine or under torchrun."""

import socket
import subprocess
import sys

import psutil
import pytest
import torch

from support.networks import Flat
from support.tiny_runs import at_iteration, fail, lines_of, outcome, tiny_config
from tapisserie_env import InputError
from tapisserie_training.experiment.saved import read_saved
from tapisserie_training.recipes import train
from tapisserie_training.team import Team, run_together, set_up_to_train


def test_they_average_gradients_and_the_leader_sets_the_weights():
    def work():
        team, layer = Team(), torch.nn.Linear(1, 1)
        layer.weight.grad = torch.full((1, 1), 1.0 + team.rank)
        team.average_gradients([*layer.parameters()])
        team.share_weights([*layer.parameters()])
        hosts = {link.laddr.ip for link in psutil.Process().net_connections()}
        return team.gathered((layer.weight.grad.item(), layer.weight.item(), team.total(2), hosts))

    first, second = run_together(work, 2)
    assert first[:3] == second[:3] == (1.5, first[1], 4)
    assert second[3] == {"127.0.0.1"}


def test_two_play_different_games_and_may_go_on_as_one(tmp_path, no_export):
    config = tiny_config(processes=2, decisions=900)
    train(config, tmp_path / "whole", network=Flat())
    assert [line["decisions"] for line in lines_of(tmp_path / "whole")][:2] == [192, 384]
    one, other = read_saved(tmp_path / "whole").states()["games"]
    assert one != other
    train(
        config.model_copy(update={"decisions": 1000, "processes": 1}),
        tmp_path / "whole",
        True,
        network=Flat(),
    )
    assert lines_of(tmp_path / "whole")[-1]["decisions"] == 960 + 96


@pytest.mark.slow  # each new process imports torch
def test_two_resume_exactly(tmp_path, no_export):
    config = tiny_config(processes=2, decisions=900)
    train(config, tmp_path / "whole")
    with pytest.raises(ArithmeticError):
        train(config, tmp_path / "run", on_iteration=at_iteration(2, fail))
    train(None, tmp_path / "run", resume=True)
    assert outcome(tmp_path / "run") == outcome(tmp_path / "whole")


@pytest.mark.slow
def test_an_error_in_another_process_is_shown():
    def work():
        if not Team().leads:
            raise InputError("its own cause")
        return Team().total(1)

    with pytest.raises(Exception, match="its own cause"):
        run_together(work, 2)


@pytest.mark.slow
def test_two_nodes_of_torchrun_train_together(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    (tmp_path / "tiny.toml").write_text(tiny_config(decisions=900).to_toml())
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    launch = f"-m torch.distributed.run --nnodes 2 --master-addr 127.0.0.1 --master-port {port}"
    words = "-m tapisserie_cli train ../tiny.toml --out run"
    nodes = []
    for rank in range(2):
        (home := tmp_path / str(rank)).mkdir()
        command = [sys.executable, *f"{launch} --node-rank {rank} {words}".split()]
        nodes.append(subprocess.Popen(command, cwd=home))
    assert [node.wait(300) for node in nodes] == [0, 0]
    assert lines_of(tmp_path / "0" / "run")[0]["decisions"] == 192
    assert not list((tmp_path / "1").iterdir())


def test_the_callers_settings_and_generator_are_put_back():
    before = torch.get_num_threads(), torch.random.get_rng_state()
    with set_up_to_train(torch.device("cuda")):
        assert torch.are_deterministic_algorithms_enabled()
        torch.rand(1)
    assert (torch.get_num_threads(), torch.are_deterministic_algorithms_enabled()) == (
        before[0],
        False,
    )
    assert torch.equal(torch.random.get_rng_state(), before[1])
    assert torch.tensor(1e-40) * 1 > 0
