"""A large batch reuses memory, and its helper threads end with it."""

import gc
import threading

import numpy as np

from tapisserie_env import BatchEnv
from tapisserie_env.envs.buffer_pool import LARGE, BufferPool


def test_memory_is_reused_only_when_no_view_of_it_is_left():
    shelf = BufferPool((LARGE // 8, 8))
    first = shelf.take()
    address, view = first.ctypes.data, first[5:, 2].view(np.uint8)
    del first
    second = shelf.take()
    assert not np.shares_memory(second, view)
    del view
    assert shelf.take().ctypes.data == address


def test_a_row_kept_from_a_large_batch_is_never_overwritten():
    batch = BatchEnv(8192)
    batch.reset(seed=0)
    row = batch.step(batch.sample_actions()).observation[17]
    before = row.copy()
    for _ in range(4):
        batch.step(batch.sample_actions())
    assert (row == before).all()


def test_sampling_ahead_gives_the_actions_of_sampling_on_demand():
    eager, lazy = (BatchEnv(16, players=2, episodes=1, max_turns=9) for _ in range(2))
    eager.reset(seed=0), lazy.reset(seed=0)
    for number in range(100):
        actions = eager.sample_actions()
        if number % 3 == 0:
            assert (lazy.sample_actions() == actions).all()
        eager.step(actions), lazy.step(actions)


def test_helper_threads_end_with_their_batch():
    before = set(threading.enumerate())
    batch = BatchEnv(64, threads=3)
    batch.reset(seed=0)
    batch.step(batch.sample_actions())
    helpers = set(threading.enumerate()) - before
    assert len(helpers) == 2
    del batch
    gc.collect()
    for helper in helpers:
        helper.join(30)
        assert not helper.is_alive()
