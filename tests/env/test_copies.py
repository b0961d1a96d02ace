"""One seed gives one game, in a copy, a pickle and any kind of process."""

import contextlib
import json
import os
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pytest

from support.drawings import COMB
from support.paths import ROOT
from support.positions import play_randomly, started
from support.seeded_play import batch_digest, digests, env_digest
from tapisserie_env import BatchEnv, InputError, tapisserie_v0

COPIERS = {"deepcopy": deepcopy, "pickle": lambda thing: pickle.loads(pickle.dumps(thing))}


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize(
    "options",
    [
        {"render_mode": "ansi"},
        {"board": {"text": COMB}, "memory": False, "episodes": 2, "reward": "episodes"},
    ],
    ids=["default", "own board"],
)
def test_a_copied_env_continues_identically_and_apart(copier, options):
    env = started(**options)
    play_randomly(env, random.Random(0), 60)
    env.history(0)
    twin, before = COPIERS[copier](env), env.snapshot()
    continued = env_digest(twin)
    assert env.snapshot() == before != twin.snapshot()
    assert env_digest(env) == continued


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("threads", [1, 2])
def test_a_copied_batch_continues_identically_and_apart(copier, threads):
    batch = BatchEnv(2048, threads=threads, max_turns=10)
    batch.reset(seed=0)
    batch_digest(batch)
    twin = COPIERS[copier](batch)
    assert batch_digest(twin) == batch_digest(batch)


def test_other_seeds_and_no_seed_give_other_games():
    hands = [started(seed).snapshot()["hands"] for seed in (0, 1, 2**32, 2**64 - 1, None, None)]
    assert len({str(deal) for deal in hands}) == len(hands)


def test_workers_of_every_kind_play_the_same_games_under_another_hash_seed():
    expected = digests()  # first, so that the workers find the kernel compiled
    done = subprocess.run(
        [sys.executable, "-m", "support.seeded_play"],
        cwd=ROOT / "tests",
        env=os.environ | {"PYTHONHASHSEED": "4242"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    assert "spawn" in results
    assert results == dict.fromkeys(results, expected)


@pytest.mark.parametrize("copier", COPIERS)
def test_copies_of_an_env_that_was_never_reset_deal_different_games(copier):
    env, deals = tapisserie_v0.env(), set()
    position = {key: value for key, value in started().snapshot().items() if key != "rng"}
    for _ in range(4):
        dealt, restored = COPIERS[copier](env), COPIERS[copier](env)
        dealt.reset()
        restored.restore(position)
        deals |= {dealt.snapshot()["rng"], restored.snapshot()["rng"]}
    assert len(deals) == 8


def step_from_two_threads(step):
    def keep_stepping():
        for _ in range(150):
            with contextlib.suppress(InputError):  # the other thread has moved meanwhile
                step()

    with ThreadPoolExecutor(2) as pool:
        for done in [pool.submit(keep_stepping) for _ in range(2)]:
            done.result()


def test_two_threads_that_step_one_batch_leave_possible_positions():
    batch, env = BatchEnv(4096, illegal_action="random"), tapisserie_v0.env()
    batch.reset(seed=0)
    step_from_two_threads(lambda: batch.step(np.zeros(4096, int)))
    alone = BatchEnv(4096, illegal_action="random")
    alone.reset(seed=0)
    for _ in range(300):
        alone.step(np.zeros(4096, int))
    assert (batch.state() == alone.state()).all()
    env.restore(batch.snapshot(0))


def test_two_threads_that_step_one_env_play_one_game():
    env, replayed = started(illegal_action="random"), started()
    step_from_two_threads(lambda: env.step(0))
    for action in env.played:
        replayed.step(action)
    assert (len(env.played), env.snapshot()) == (300, replayed.snapshot())


def test_a_copy_whose_arrays_arrive_read_only_plays_on():
    env, buffers = started(), []
    packed = pickle.dumps(env, protocol=5, buffer_callback=buffers.append)
    frozen = [bytes(buffer) for buffer in buffers]
    assert env_digest(pickle.loads(packed, buffers=frozen)) == env_digest(started())
    assert frozen == [bytes(buffer) for buffer in buffers]
