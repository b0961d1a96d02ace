"""`determinize`: the games that `search` samples, as a batch for a search of your own."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tapisserie_env import BatchEnv
from tapisserie_env.compact.layout import layout_shown
from tapisserie_env.compact.view import standard_of
from tapisserie_env.jit.structs import Bytes, Floats
from tapisserie_env.kernel.cards import CARDS
from tapisserie_env.kernel.state import PILE
from tapisserie_env.layout import OBSERVATION, PHASES, as_bytes, fields, plan_width
from tapisserie_env.mazes import board_of
from tapisserie_env.tasks import with_task
from tapisserie_env.utils.arguments import seed_number
from tapisserie_env.utils.errors import InputError, quoted
from tapisserie_policies.reading import without_maze
from tapisserie_policies.search.sampler import make_workspace, sample_games, sample_games_by
from tapisserie_policies.search.shown import shown_numbers, shown_options


def determinize(
    observation: Mapping[str, Any],
    games: int,
    seed: int | None = 0,
    *,
    beliefs: ArrayLike | None = None,
    **options: Any,
) -> BatchEnv:
    """Games that a seat cannot tell from the real one, with that seat as seat 0.

    `options` are those of `BatchEnv`. Those that the observation shows may be left out, and
    `autoreset` is False unless given. `beliefs` [card, holder] weigh the deals that memory allows.
    """
    seen, mask = _read(observation)
    shown, board, asked_for = _options_shown(seen), board_of(seen), with_task(options)
    defaults: dict[str, Any] = {"autoreset": False, "board": board}
    if asked_for.get("mazes") is not None:
        if len(seen) == OBSERVATION.itemsize:
            raise InputError("give the option mazes only for an observation that shows a maze")
        defaults["board"], shown["maze_size"] = None, tuple(fields(seen)["maze_size"].tolist())
    if layout_shown(np.asarray(observation["observation"])):
        defaults["observation"] = "compact"
    batch = BatchEnv(games, **defaults | shown | asked_for)
    if not batch.options.mazes and batch.options.board != board:
        raise InputError("the observation is of another board than the one given")
    for name, value in shown.items():
        if (asked := getattr(batch.options, name)) != value:
            raise InputError(f"the observation has {name}={quoted(value)}, not {quoted(asked)}")

    # Hashed, so that the dice owe nothing to a real game with the same seed.
    entropy = np.random.SeedSequence(None if seed is None else seed_number(seed))
    deals_seed, dice_seed = entropy.generate_state(2, np.uint64)
    filled = batch.raw_games(to_fill=True)
    workspace = make_workspace(batch.options.on(board))
    given = workspace, without_maze(seen[None])
    if beliefs is None:
        is_possible = sample_games(*given, deals_seed, filled.data)
    else:
        is_possible = sample_games_by(*given, _weights(beliefs), deals_seed, filled.data)
    if not is_possible:
        raise InputError("no game gives that observation")
    if batch.options.mazes:
        filled.put_on_mazes(filled.rows, seen[OBSERVATION.itemsize :].tobytes())
    first = filled.observe_one(0, 0)
    if not np.array_equal(first["action_mask"], mask):
        raise InputError("that action mask does not fit that observation")
    if not np.array_equal(first["observation"], seen):
        raise InputError("no game gives that observation: its fields contradict each other")
    filled.seed(int(dice_seed))
    return batch


def _read(observation: Mapping[str, Any]) -> tuple[Bytes, Bytes]:
    if not isinstance(observation, Mapping) or {"observation", "action_mask"} - observation.keys():
        raise InputError("an observation is a dict with 'observation' and 'action_mask'")
    seen = standard_of(observation["observation"])
    if seen.ndim != 1 or len(seen) - plan_width(len(seen)) != OBSERVATION.itemsize:
        raise InputError(
            f"determinize reads one observation of memory=True, {OBSERVATION.itemsize} numbers, "
            f"not an array of shape {seen.shape}"
        )
    if fields(seen)["phase"][PHASES.index("over")]:
        raise InputError("that game is over")
    return seen, as_bytes(observation["action_mask"], "masks")


def _weights(beliefs: ArrayLike) -> Floats:
    probs, shape = np.asarray(beliefs), (CARDS, PILE + 1)
    if (
        probs.shape != shape
        or probs.dtype.kind not in "fiu"
        or not (abs(probs - 0.5) <= 0.51).all()
    ):
        raise InputError(f"beliefs must be probabilities of shape {shape}, as beliefs() gives them")
    # No deal that memory allows is ruled out, or the walk between deals could not leave it.
    return np.ascontiguousarray(probs.clip(1e-6), np.float32)


def _options_shown(seen: Bytes) -> dict[str, Any]:
    in_play = fields(seen)["open"] | fields(seen)["laid"].any(axis=0)
    episodes = tuple(np.flatnonzero(in_play).tolist())
    return shown_options(shown_numbers(seen[None])[0].tolist()) | {"episodes": episodes}
