"""Rollouts by a policy, and the two ways to judge where they lead."""

from collections.abc import Callable

import numpy as np

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Floats, Integers
from tapisserie_policies.features.privileged.view import read_positions
from tapisserie_policies.policy import Policy
from tapisserie_policies.policy_file.onnx_model import OnnxModel

OUTPUTS = ["before_roll", "after_roll"]  # chances of winning, by game and seat
Judge = Callable[[Games], tuple[Floats, Floats]]
"""Seat 0's chance in each game, before the roll and after it."""


class CriticJudge:
    """A critic as an ONNX model. It sees every card, so it is only ever given sampled deals."""

    def __init__(self, data: bytes) -> None:
        self._model = OnnxModel(data)

    def __call__(self, games: Games) -> tuple[Floats, Floats]:
        before, after = self._model.run(OUTPUTS, read_positions(games)._asdict())
        over, won = games.over(games.rows), games.winners(games.rows) == 0
        return np.where(over, won, before[:, 0]), np.where(over, won, after[:, 0])


def own_judge(policy: Policy) -> Judge:
    """The policy's chance on what seat 0 sees. It cannot tell the luck of a roll apart."""

    def judge(games: Games) -> tuple[Floats, Floats]:
        seen = games.observe(games.rows, np.zeros_like(games.rows))
        chances = policy.win_chance_batch(*seen).astype(np.float32)
        return chances, chances

    return judge


def chances_after(
    actions: Integers, deals: Games, policy: Policy, judge: Judge, depth: int
) -> Floats:
    """[action, deal]: seat 0's chance once it has played, as the mean of the later estimates.

    All actions meet the same deals and streams of chance. Each seat plays on what it sees.
    """
    games = deals.holding(np.tile(deals.data, (len(actions), 1)))
    keys = games.records["rng"].copy()
    games.play(games.rows, np.repeat(actions, len(deals)))
    estimates, luck = np.zeros((depth, len(games)), np.float32), np.zeros(len(games), np.float32)
    for step in range(depth):
        if step and len(rows := np.flatnonzero(~games.over(games.rows))):
            seen = games.observe(rows, games.to_act(rows))
            games.play(rows, policy.act_batch(*seen, keys[rows] + np.uint64(step)))
        before, after = judge(games)
        estimates[step] = before - luck
        luck += after - before
    # The first ones say little that the policy has not learned from this same critic.
    chances: Floats = estimates[depth // 4 :].mean(axis=0).reshape(len(actions), -1)
    return chances
