"""Games of any policies as a Minari dataset, for offline learning."""

import dataclasses
import re
import shutil
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np

from tapisserie_env.arguments import shown, whole_number
from tapisserie_env.opponents import Opponent
from tapisserie_env.options import split_keywords
from tapisserie_env.solo_games import Observation, SoloGames

MAX_GAMES = 1_000_000
MAX_SEED = 2**63 - 1  # HDF5 stores it
GAMES_AT_ONCE = 64

_DATASET_ID = re.compile(r"([-\w]{2,100}/){0,8}[-\w]{1,100}-v\d{1,9}")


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
    tables = SoloGames(min(games, GAMES_AT_ONCE), opponents, seat, game_options)
    player = Opponent(policy, *split_keywords(game_options))
    episodes = _episodes(tables, player, range(seed, seed + games))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"`?\w+`? is (set to )?None")  # optional metadata
            return minari.create_dataset_from_buffers(
                dataset_id,
                (minari.data_collector.EpisodeBuffer(**episode) for episode in episodes),
                env=_env_spec(opponents, seat, game_options),
                observation_space=tables.observation_space,
                action_space=tables.action_space,
                **{"algorithm_name": getattr(player.policy, "name", None), **(metadata or {})},
            )
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)  # half a dataset would block a second try
        raise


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


def _episodes(tables: SoloGames, player: Opponent, seeds: range) -> Iterator[dict[str, Any]]:
    """Every game to its end, in the order of the seeds: long games count like short ones."""
    waiting, keys = iter(seeds), np.zeros(len(tables.rows), np.uint64)
    traces: dict[int, _Trace] = {}
    finished: dict[int, dict[str, Any]] = {}

    def deal(row: int) -> None:
        seed = next(waiting, None)  # with none left, the table plays on unrecorded
        tables.reset(tables.rows[row : row + 1], [seed])
        if seed is not None:
            keys[row] = np.random.default_rng([seed, 0, 1]).bit_generator.random_raw()
            traces[row] = _Trace(seed, [tables.observe_one(row)])

    for row in tables.rows.tolist():
        deal(row)
    for seed in seeds:
        while seed not in finished:
            actions = tables.stand_in(player, keys)
            keys += np.uint64(1)
            outcome, seen = tables.step(actions), tables.observe(tables.rows)
            for row, trace in traces.items():
                trace.observations.append({name: rows[row].copy() for name, rows in seen.items()})
                trace.actions.append(int(actions[row]))
                trace.rewards.append(float(outcome.rewards[row]))
            for row in np.flatnonzero(outcome.terminated | outcome.truncated).tolist():
                if ended := traces.pop(row, None):
                    finished[ended.seed] = ended.finished(bool(outcome.truncated[row]))
                deal(row)
        yield finished.pop(seed)


def _env_spec(opponents: Any, seat: int | None, game_options: dict[str, Any]) -> Any:
    """What `recover_environment` makes. Opponents that are objects cannot be written down."""
    listed = opponents if isinstance(opponents, list | tuple) else [opponents]
    if not all(isinstance(opponent, str) for opponent in listed):
        return None
    options, settings = split_keywords(game_options)
    keywords = {"opponents": list(listed), "seat": None if seat is None else int(seat)}
    keywords |= options.to_json() | dataclasses.asdict(settings)
    return dataclasses.replace(gymnasium.spec("Tapisserie-v0"), kwargs=keywords)


def _new_folder(minari: Any, dataset_id: object) -> Any:
    if not isinstance(dataset_id, str) or not _DATASET_ID.fullmatch(dataset_id):
        raise ValueError(f'a dataset id looks like "tapisserie/expert-v0", not {shown(dataset_id)}')
    folder = minari.storage.get_dataset_path(dataset_id)
    if not folder.is_absolute():  # Minari would fail, but only after the last game
        raise ValueError("MINARI_DATASETS_PATH must be an absolute path")
    if folder.exists():
        raise ValueError(f"the dataset {dataset_id} exists already: choose another name or version")
    return folder


def _import_minari() -> Any:
    try:
        import minari
    except ImportError:
        raise ValueError(
            "datasets need Minari: install the project with its data extra, '.[data]'"
        ) from None
    return minari
