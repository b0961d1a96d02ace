"""Devices other than the CPU, as far as a CPU can show them."""

import pickle

import numpy as np
import pytest
import torch

from support.league_tools import descend_evenly, tiny_config
from tapisserie_env import BatchEnv, InputError
from tapisserie_env.graphs import graph_of
from tapisserie_training.architectures.precision import has_bfloat16, reduced_precision
from tapisserie_training.graph.inputs import unpacked_walks
from tapisserie_training.league.learner import Learner
from tapisserie_training.ray_internals import pack
from tapisserie_training.run.devices import pick_device, repeatable
from tapisserie_training.run.helpers import helper_processes

CUDA = torch.device("cuda")


@pytest.fixture(scope="module")
def other_device():
    """Torch's lazy backend: a device in every build, which lacks the CPU's and CUDA's shortcuts."""
    pytest.importorskip("torch._lazy.ts_backend").init()
    return torch.device("lazy")


def test_a_learners_networks_reach_ray_workers_on_the_cpu(other_device):
    pytest.importorskip("ray")
    learner = Learner(tiny_config(), other_device)
    for network in pickle.loads(pack((learner.actor, learner.critic_ema))):
        assert {tensor.device.type for tensor in [*network.parameters(), *network.buffers()]} == {
            "cpu"
        }


def test_an_update_needs_neither_foreach_nor_fused_kernels_nor_autocast(other_device):
    learner = Learner(tiny_config(minibatches=1), other_device)
    weights = [*learner.actor.parameters(), *learner.critic.parameters()]
    with reduced_precision(other_device, wanted=True):
        descend_evenly(learner, 1)
    assert [state["step"] for state in learner.optimiser.inner.state.values()] == [1] * len(weights)


@pytest.mark.parametrize("boards", [{}, {"mazes": (0, 2)}], ids=["one board", "mazes"])
def test_walks_reach_a_device_as_they_are_on_the_cpu(boards):
    graph = graph_of(BatchEnv(7, **boards).reset(seed=0).observation)
    np.testing.assert_array_equal(unpacked_walks(graph, torch.device("cpu")), graph.floats("walks"))


def test_a_helper_asks_for_deterministic_kernels_if_its_run_does(monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    with repeatable(CUDA), helper_processes(1, threads=1) as [helper]:
        helper.ask(lambda _kept: torch.are_deterministic_algorithms_enabled())
        assert helper.answer()


@pytest.mark.parametrize("is_native", [True, False])
def test_bfloat16_is_not_used_on_a_gpu_that_only_emulates_it(is_native, monkeypatch):
    def supported(including_emulation=True):
        return is_native or including_emulation

    monkeypatch.setattr(torch.cuda, "is_bf16_supported", supported)
    assert has_bfloat16(CUDA) == is_native


def test_a_run_on_cuda_asks_for_deterministic_kernels_while_it_lasts(monkeypatch):
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    with repeatable(CUDA):
        assert torch.are_deterministic_algorithms_enabled()
    with repeatable(torch.device("cpu")):
        assert not torch.are_deterministic_algorithms_enabled()


@pytest.mark.parametrize("name", ["meta", "xpu:99", "gpu"])
def test_a_device_that_cannot_compute_is_refused(name):
    with pytest.raises(InputError, match="cannot be used"):
        pick_device(name)
