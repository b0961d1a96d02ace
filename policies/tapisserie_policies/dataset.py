"""Games of any policies as a Minari dataset, for offline learning."""

import contextlib
import dataclasses
import inspect
import json
import os
import re
import shutil
import types
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from tapisserie_env.envs.policy_adapter import PolicyAdapter, SeatedPolicy
from tapisserie_env.envs.single_agent_games import Observation, SingleAgentGames
from tapisserie_env.options import split_keywords
from tapisserie_env.policy_names import fixed_name
from tapisserie_env.tasks import ENV_ID
from tapisserie_env.utils.arguments import MAX_SEED, whole_number
from tapisserie_env.utils.errors import InputError, quoted, unknown_key
from tapisserie_policies.loader import lasting_name

__all__ = ["export_dataset"]

MAX_GAMES = 1_000_000
GAMES_AT_ONCE = 64
REFERENCE_GAMES = 100  # as in Minari

_DATASET_ID = re.compile(r"([-\w]{2,100}/){0,8}[-\w]{1,100}-v\d{1,9}")
_SET_BY_US = ("dataset_id", "buffer", "env", "observation_space", "action_space")


def export_dataset(
    dataset_id: str,
    policy: Any,
    opponents: Any = None,
    *,
    games: int = 100,
    seed: int = 0,
    seat: int | None = None,
    metadata: Mapping[str, Any] | None = None,
    **game_options: Any,
) -> Any:
    """Record `policy` in the Gymnasium view, and return the new local Minari dataset.

    Episode i is the game of seed `seed + i`, against `opponents` (by default, `policy` itself).
    `metadata` goes to Minari: `author`, `description`, `code_permalink` and so on.
    """
    minari = _import_minari()
    folder = _new_folder(minari, dataset_id)
    games = whole_number(games, "games", 1, MAX_GAMES)
    seed = whole_number(seed, "seed", 0, MAX_SEED - games + 1)
    opponents = policy if opponents is None else opponents
    options, settings = split_keywords(game_options)
    player, size = PolicyAdapter(policy, options, settings), min(games, GAMES_AT_ONCE)
    views = SingleAgentGames(
        size, opponents, seat, options, settings, keeps_history=player.is_agent
    )

    def mean_return(other: Any, count: int) -> float:
        played = _episodes(views, PolicyAdapter(other, options, settings), range(count), Counter())
        return float(np.mean([episode["rewards"].sum() for episode in played]))

    described = {
        "algorithm_name": fixed_name(player.name) if hasattr(player.policy, "name") else None
    }
    described |= _checked_metadata(minari, metadata or {})
    scores = {} if described.get("eval_env") else _take_reference_scores(described, mean_return)
    with _draft_of(folder) as draft:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"`?\w+`? is (set to )?None")  # optional metadata
            minari.create_dataset_from_buffers(
                dataset_id,
                [],
                env=_env_spec(views.keywords()),
                observation_space=views.observation_space,
                action_space=views.action_space,
                **described,
            )
        folder.rename(draft)  # out of sight until it is whole, however the process ends
        storage = minari.MinariDataset(draft / "data").storage
        caveats: Counter[str] = Counter()
        episodes = _episodes(views, player, range(seed, seed + games), caveats)
        storage.update_episodes(minari.data_collector.EpisodeBuffer(**each) for each in episodes)
        storage.update_metadata(scores | caveats)
        draft.rename(folder)
    return minari.load_dataset(dataset_id)


def _checked_metadata(minari: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(minari.create_dataset_from_buffers).parameters
    known = [name for name in parameters if name not in _SET_BY_US]
    for key in given.keys() - known:
        raise unknown_key(key, known, what="metadata key")
    people = {key for key in ("author", "author_email") if isinstance(given.get(key), list | tuple)}
    return {key: set(value) if key in people else value for key, value in given.items()}


def _take_reference_scores(
    metadata: dict[str, Any], mean_return: Callable[[Any, int], float]
) -> dict[str, Any]:
    """Move the scores out of `metadata`, and complete them. Minari's own play ignores masks."""
    low, high, expert = (
        metadata.pop(key, None) for key in ("ref_min_score", "ref_max_score", "expert_policy")
    )
    key = "num_episodes_average_score"
    count = whole_number(metadata.pop(key, REFERENCE_GAMES), key, 1, MAX_GAMES)
    if expert is not None:
        if high is not None:
            raise InputError("give ref_max_score or expert_policy, not both")
        high = mean_return(types.SimpleNamespace(act=expert, name="expert_policy"), count)
    if high is None:
        return {} if low is None else {"ref_min_score": float(low)}
    low = mean_return("random", count) if low is None else low
    return {"ref_min_score": float(low), "ref_max_score": float(high), key: count}


@contextlib.contextmanager
def _draft_of(folder: Path) -> Iterator[Path]:
    """A hidden place to write a dataset. It clears what an export that was killed has left."""
    from filelock import FileLock, Timeout

    workplace = folder.with_name(f".{folder.name}.draft")
    workplace.mkdir(parents=True, exist_ok=True)
    lock = FileLock(workplace / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"another process is writing the dataset in {folder}") from None
    try:
        _refuse_to_replace(folder)  # again: another export may have ended since the first look
        for leftover in (workplace / "dataset", folder):
            shutil.rmtree(leftover, ignore_errors=True)
        yield workplace / "dataset"
    finally:
        lock.release()
        shutil.rmtree(workplace, ignore_errors=True)


@dataclasses.dataclass
class _Trace:
    """One episode as it is played."""

    seed: int
    observations: list[Observation]
    actions: list[int] = dataclasses.field(default_factory=list)
    rewards: list[float] = dataclasses.field(default_factory=list)

    def finished(self, truncated: bool) -> dict[str, Any]:
        is_last = np.arange(len(self.actions)) == len(self.actions) - 1
        return {
            "seed": self.seed,
            "observations": {
                name: np.stack([seen[name] for seen in self.observations])
                for name in self.observations[0]
            },
            "actions": np.array(self.actions),
            "rewards": np.array(self.rewards),
            "terminations": is_last & (not truncated),
            "truncations": is_last & truncated,
        }


def _episodes(
    views: SingleAgentGames, player: PolicyAdapter, seeds: range, caveats: Counter[str]
) -> Iterator[dict[str, Any]]:
    """Every game to its end, in the order of the seeds: long games count like short ones."""
    waiting, keys = iter(seeds), np.zeros(len(views.rows), np.uint64)
    seated = SeatedPolicy(player, len(views.rows))
    traces: dict[int, _Trace] = {}
    finished: dict[int, dict[str, Any]] = {}

    def deal(row: int) -> None:
        seed = next(waiting, None)  # with none left, the game goes on unrecorded
        views.labels[row] = "a spare game" if seed is None else f"the game of seed {seed}"
        views.reset(views.rows[row : row + 1], [seed])
        seated.begin(views.rows[row : row + 1])
        if seed is not None:
            keys[row] = np.random.default_rng([seed, 0, 1]).bit_generator.random_raw()
            traces[row] = _Trace(seed, [views.observe_one(row)])

    for row in views.rows.tolist():
        deal(row)
    for seed in seeds:
        while seed not in finished:
            actions = views.stand_in(seated, keys)
            keys += np.uint64(1)
            outcome, seen = views.step(views.rows, actions), views.observe(views.rows)
            for row, trace in traces.items():
                trace.observations.append({name: rows[row].copy() for name, rows in seen.items()})
                trace.actions.append(int(actions[row]))
                trace.rewards.append(float(outcome.rewards[row]))
            for row in np.flatnonzero(outcome.terminated | outcome.truncated).tolist():
                if ended := traces.pop(row, None):
                    finished[ended.seed] = ended.finished(bool(outcome.truncated[row]))
                    caveats["truncated_games"] += int(outcome.truncated[row])
                    caveats["replaced_moves"] += int(seated.replaced[row].sum())
                    caveats["opponents_replaced_moves"] += views.opponents_replaced(row)
                deal(row)
        yield finished.pop(seed)


def _env_spec(keywords: dict[str, Any]) -> Any:
    """What `recover_environment` makes. Opponents that are objects cannot be written down."""
    opponents = keywords["opponents"]
    listed = opponents if isinstance(opponents, list | tuple) else [opponents]
    if not all(isinstance(opponent, str | os.PathLike) for opponent in listed):
        return None
    stored = keywords | {"opponents": [*map(lasting_name, listed)]}
    return dataclasses.replace(gymnasium.spec(ENV_ID), kwargs=stored)


def _new_folder(minari: Any, dataset_id: object) -> Any:
    if not isinstance(dataset_id, str) or not _DATASET_ID.fullmatch(dataset_id):
        raise InputError(
            f'a dataset id looks like "tapisserie/expert-v0", not {quoted(dataset_id)}'
        )
    folder = minari.storage.get_dataset_path(dataset_id)
    if not folder.is_absolute():  # Minari would fail, but only after the last game
        raise InputError("MINARI_DATASETS_PATH must be an absolute path")
    _refuse_to_replace(folder)
    return folder


def _refuse_to_replace(folder: Path) -> None:
    """A dataset of no episodes is not one to keep: it is what a killed export can leave."""
    try:
        is_free = json.loads((folder / "data/metadata.json").read_bytes())["total_episodes"] == 0
    except (OSError, ValueError, KeyError):
        is_free = not any(path.is_file() for path in folder.rglob("*"))
    if not is_free:
        raise InputError(f"the dataset in {folder} exists already: choose another name or version")


def _import_minari() -> Any:
    try:
        import minari
    except ImportError:
        raise InputError(
            "datasets need Minari: install the project with its data extra, '.[data]'"
        ) from None
    return minari
