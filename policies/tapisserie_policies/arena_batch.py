"""Playing one batch of a match's games to their ends."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapisserie_env import BatchEnv
from tapisserie_env.core.games import IllegalActionError
from tapisserie_env.envs.policy_adapter import PolicyAdapter, SeatedPolicy
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_policies.game_results import GameResult, Scoresheet


@dataclass(frozen=True)
class Tally:
    """Of one batch of games."""

    won: NDArray[np.bool_]  # by game
    turns: int
    seat_wins: Integers
    replaced: int
    opponents_replaced: int


def ignore(_news: object) -> None:
    """Nobody is watching."""


def play_batch(
    sides: Sequence[PolicyAdapter],
    seed: int,
    keeps_results: bool,
    numbers: range,
    report: Callable[[int], object] = ignore,
) -> tuple[Tally, list[GameResult]]:
    """Play the games of these numbers, each to its end."""
    options, settings = sides[0].options, replace(sides[0].settings, dtype="int8")
    shown = asdict(settings) | {"memory": sides[-1].memory}  # the opponents make most moves
    batch = BatchEnv(len(numbers), autoreset=False, **options.keywords(), **shown)
    batch.labels.update({row: f"game {n} (seed {seed + n})" for row, n in enumerate(numbers)})
    step, rows = batch.reset(seed + numbers.start), np.arange(len(numbers))
    seated = [SeatedPolicy(side, len(numbers)) for side in sides]
    own_seats = np.array(numbers) % options.players
    keys = np.array([_first_key(seed + number) for number in numbers], np.uint64)
    side_at = np.minimum(np.arange(options.players), len(sides) - 1)  # by seat, from the own one
    sheet = Scoresheet(batch) if keeps_results else None
    replaced = np.zeros((len(numbers), options.players), np.int64)  # moves, by game and seat
    # These have a row for each game that goes on, as `rows` and `keys` do.
    observations, masks, seats, own = step.observation, step.action_mask, step.to_act, own_seats
    while len(rows):
        to_move, actions = side_at[seats - own], np.empty_like(rows)
        for number, side in enumerate(seated):
            if not len(its := (to_move == number).nonzero()[0]):
                continue
            if side.adapter.memory == shown["memory"]:
                seen = observations.take(its, axis=0)
            else:
                seen = batch.observe(games=rows[its], memory=side.adapter.memory)["observation"]
            actions[its] = side.act(seen, masks.take(its, axis=0), rows[its], seats[its], keys[its])
        if settings.illegal_action == "random":
            given, actions = actions, _or_random(actions, masks, batch.sample_actions()[rows])
            replaced[rows, seats] += given != actions
        try:
            step = batch.step(actions, games=rows)
        except IllegalActionError as error:
            raise sides[to_move[rows == error.row][0]].blamed(error) from None
        if sheet:
            sheet.note(rows, actions)
        keys += np.uint64(1)
        observations, masks, seats = step.observation, step.action_mask, step.to_act
        if ended := np.count_nonzero(over := step.terminated | step.truncated):
            report(int(ended))
            each: list[Any] = [rows, keys, own, observations, masks, seats]
            rows, keys, own, observations, masks, seats = (array[~over] for array in each)
    winners, own_replaced = batch.winners, int(replaced[np.arange(len(numbers)), own_seats].sum())
    tally = Tally(
        won=winners == own_seats,
        turns=int(batch.turns.sum()),
        seat_wins=np.bincount(winners[winners >= 0], minlength=options.players),
        replaced=own_replaced,
        opponents_replaced=int(replaced.sum()) - own_replaced,
    )
    names = [sides[side].name for side in side_at]
    return tally, sheet.results(seed + numbers.start, own_seats, names, replaced) if sheet else []


def _or_random(actions: Integers, masks: Bytes, samples: Integers) -> Integers:
    """What the batch would play for an illegal action, which a record must hold."""
    within = actions.clip(0, masks.shape[1] - 1)
    return np.where(
        (within == actions) & (masks[np.arange(len(masks)), within] != 0), actions, samples
    )


def _first_key(game_seed: int) -> int:
    """Hashed, so that a policy's chance has nothing in common with the dice and the deal."""
    return int.from_bytes(hashlib.sha256(f"arena {game_seed}".encode()).digest()[:8])
