"""Our workloads. Unless one says otherwise, it is random legal play in the default game."""

import itertools
import random
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from tapisserie_cli.bench.timing import Workload
from tapisserie_env import BatchEnv, tapisserie_v0
from tapisserie_env.mazes import generate_board
from tapisserie_policies import beliefs, load_policy
from tapisserie_policies.arena import evaluate

CHUNK = 2000
BATCH_SIZE = 1024
VECTOR_SIZE, VECTOR_STEPS = 256, 8
DECISIONS_A_CALL = 32_768
OPENING_STEPS = 300
GAMES = 256


def aec(env: Any) -> Workload:
    """`last` and `step` on any PettingZoo environment with masks."""
    chance = random.Random(0).random
    env.reset(seed=0)

    def work() -> int:
        decisions = 0
        for _ in range(CHUNK):
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.reset()
                continue
            legal = observation["action_mask"].view(np.bool_).nonzero()[0]
            env.step(legal.item(int(chance() * len(legal))))
            decisions += 1
        return decisions

    return work


def batch(size: int, reuse: bool = False, **options: Any) -> Workload:
    """Sampling and stepping. `reuse` passes `out=`."""
    env = BatchEnv(size, **options)
    step = env.reset(seed=0)
    steps = max(1, DECISIONS_A_CALL // size)

    def work() -> int:
        nonlocal step
        for _ in range(steps):
            step = env.step(env.sample_actions(), out=step if reuse else None)
        return steps * size

    # Fresh games all draw cards, which costs more: every size is timed past that opening.
    for _ in range(OPENING_STEPS // steps):
        work()
    return work


def plain_copy(size: int) -> Workload:
    """Only writing as many bytes as a step's observations and masks: the limit for any kernel."""
    step = BatchEnv(size).reset(seed=0)
    pairs = [(array.copy(), array) for array in (step.observation, step.action_mask)]

    def work() -> int:
        for target, source in pairs * 32:
            np.copyto(target, source)
        return 32 * size

    return work


def vector(make: Callable[..., Any], **options: Any) -> Workload:
    """A random learner, by default among `expert`. Counts the learner's steps."""
    env = make(**options)
    is_gymnasium = isinstance(env, gymnasium.vector.VectorEnv)
    seen: Any = env.reset(seed=0)[0] if is_gymnasium else (env.seed(0), env.reset())[1]
    all_lots = 1 + np.random.default_rng(0).random((61, seen["action_mask"].shape[1]), np.float32)
    lots = itertools.cycle(all_lots)

    def work() -> int:
        nonlocal seen
        for _ in range(VECTOR_STEPS):
            seen = env.step((seen["action_mask"] * next(lots)).argmax(1))[0]
        return VECTOR_STEPS * VECTOR_SIZE

    for _ in range(0 if make is dummy_vec_env else OPENING_STEPS // VECTOR_STEPS):
        work()
    return work


def vec_env(**options: Any) -> Any:
    from tapisserie_training.vec_env import TapisserieVecEnv

    return TapisserieVecEnv(VECTOR_SIZE, **options)


def dummy_vec_env(**options: Any) -> Any:
    from stable_baselines3.common.vec_env import DummyVecEnv

    return DummyVecEnv([lambda: gymnasium.make("Tapisserie-v0", **options).unwrapped] * VECTOR_SIZE)


def one_seat(task: str) -> Workload:
    """The same through `gymnasium.make`, with its wrappers."""
    env, chance = gymnasium.make(task), random.Random(0).random
    seen = env.reset(seed=0)[0]

    def work() -> int:
        nonlocal seen
        for _ in range(CHUNK):
            legal = (seen["action_mask"] != 0).nonzero()[0]
            seen, _, terminated, truncated, _ = env.step(legal.item(int(chance() * len(legal))))
            if terminated or truncated:
                seen = env.reset()[0]
        return CHUNK

    return work


def arena(task: str) -> Workload:
    """`expert` against itself. Counts games. As by default, there is a new maze for each."""
    seeds = itertools.count(step=GAMES)

    def work() -> int:
        first = next(seeds)
        mazes: Any = {"mazes": (first, first + GAMES - 1)} if task == "mazes" else {}
        return evaluate("expert", "expert", task=task, games=GAMES, seed=first, **mazes).games

    return work


def guesses(task: str) -> Workload:
    """`beliefs`, on positions from the middle of `expert`'s games. Counts rows."""
    env, expert = BatchEnv(BATCH_SIZE, task=task), load_policy("expert")
    step = env.reset(seed=0)
    for _ in range(OPENING_STEPS // 2):
        step = env.step(expert.act_batch(step.observation, step.action_mask))
    return lambda: len(beliefs(step.observation))


def new_mazes() -> Workload:
    """From a seed that has not been met to `expert`'s first move. Counts mazes."""
    seeds = itertools.count()

    def work() -> int:
        for seed in itertools.islice(seeds, 8):
            board = generate_board(seed)
            env = tapisserie_v0.env(board=board)
            env.reset(seed=seed)
            env.step(load_policy("expert", board=board).act(env.last()[0]))
        return 8

    return work


def training(task: str) -> Workload:
    """Iterations of the trainer, with its defaults but without a run's files."""
    from pytorch_optimizer import SOAP

    from tapisserie_training import ppo
    from tapisserie_training.actor_critic import ActorCritic, SeatStates
    from tapisserie_training.config import Config
    from tapisserie_training.graph import GraphNetwork
    from tapisserie_training.modules import NetworkPolicy
    from tapisserie_training.opponents import Opponents
    from tapisserie_training.tables import Table
    from tapisserie_training.team import Team, pick_device, set_up_to_train

    config = Config(task=task)
    env = BatchEnv(config.games, task=task, observation="standard")
    env.reset(seed=0)
    model = ActorCritic(GraphNetwork(), env.options, memory=True)
    opponents = Opponents(config.opponents, env, NetworkPolicy(model.actor, env.options))
    optimiser, table = SOAP(model.parameters()), Table(env, opponents, SeatStates(model, env))

    def work() -> int:
        with set_up_to_train(pick_device("cpu")):
            rollout = ppo.play(model, table, config.steps)
            targets = ppo.judge(rollout, config, progress=0)
            batches = ppo.minibatches(
                table, rollout, targets, config.kept_share, config.minibatches
            )
            ppo.update(model, optimiser, Team(), batches, config, progress=0)
        return config.games * config.steps

    return work


def batch_of_moves(name: str, **options: Any) -> Workload:
    """`act_batch` on positions from all stages of that policy's own games."""
    policy, env = load_policy(name, **options), BatchEnv(BATCH_SIZE // 16, **options)
    step, positions = env.reset(seed=0), []
    for _ in range(16 * 25):
        positions.append((step.observation.copy(), step.action_mask.copy()))
        step = env.step(policy.act_batch(step.observation, step.action_mask))
    observations, masks = map(np.concatenate, zip(*positions[::25], strict=True))
    return lambda: len(policy.act_batch(observations, masks))


def moves(name: str) -> Workload:
    """One move at a time, as a front end asks for them, on the real choices of a game."""
    policy, env, choices = load_policy(name), tapisserie_v0.env(), []
    env.reset(seed=0)
    while not any((last := env.last())[2:4]):
        if last[0]["action_mask"].sum() > 1:
            choices.append(last[0])
        env.step(policy.act(last[0]))
    endless = itertools.cycle(choices)
    return lambda: len([policy.act(choice) for choice in itertools.islice(endless, 20)])


OF_A_PLAYER: dict[str, Callable[[str], Workload]] = {
    "{}, one move": moves,
    "{}, 1024 rows": batch_of_moves,
    "{}, 1024 rows, mazes": partial(batch_of_moves, mazes=(0, 999)),
    "VecEnv among {}, duel": lambda name: vector(vec_env, task="duel", opponents=name),
    "VecEnv among {}, mazes": lambda name: vector(vec_env, task="mazes", opponents=name),
}
PORTABLE: dict[str, Callable[..., Workload]] = {
    "AEC": lambda: aec(tapisserie_v0.env()),
    "AEC, duel": lambda: aec(tapisserie_v0.env(task="duel")),
    "AEC, mazes": lambda: aec(tapisserie_v0.env(task="mazes")),
    "BatchEnv(1024)": partial(batch, 1024),
    "BatchEnv(1024), compact": partial(batch, 1024, observation="compact"),
    "BatchEnv(1024), duel": partial(batch, 1024, task="duel"),
    "BatchEnv(1024), mazes": partial(batch, 1024, task="mazes"),
    "SB3 VecEnv, duel": partial(vector, vec_env, task="duel"),
    "SB3 VecEnv, four": partial(vector, vec_env, task="four"),
    "SB3 VecEnv, mazes": partial(vector, vec_env, task="mazes"),
    "Gymnasium vector, duel": partial(
        vector, partial(gymnasium.make_vec, "Tapisserie-Duel-v0", VECTOR_SIZE)
    ),
    "Gymnasium, duel": partial(one_seat, "Tapisserie-Duel-v0"),
    "evaluate, duel": partial(arena, "duel"),
    "evaluate, mazes": partial(arena, "mazes"),
    "beliefs, duel": partial(guesses, "duel"),
    "beliefs, mazes": partial(guesses, "mazes"),
    "new mazes": new_mazes,
    **{row.format("champion"): partial(make, "champion") for row, make in OF_A_PLAYER.items()},
}
"""Those that the latest release can run too."""
