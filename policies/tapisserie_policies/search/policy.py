"""`search` and `master`: a policy with chances, looking one roll ahead as backgammon programs do.

1. It shortlists up to three moves whose chances are close. With only one, it plays that at once.
2. It deals the unseen cards in several ways that agree with its memory.
3. On each deal it plays every candidate, and then the best reply to each face of the next roll.
4. It plays the best blend of the chances found there and the policy's own chance for the move.
"""

import dataclasses
import os

import numpy as np

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.layout import PHASES, fields
from tapisserie_env.mazes import board_of
from tapisserie_env.options import MAX_TURNS, Options
from tapisserie_env.policy_names import CHAMPION
from tapisserie_env.utils.arguments import whole_number
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.loader import build_policy
from tapisserie_policies.policy import Policy, Prediction, State
from tapisserie_policies.reading import without_maze
from tapisserie_policies.search.lookahead import POSITIONS, chances_after
from tapisserie_policies.search.sampler import make_workspace, sample_games
from tapisserie_policies.search.shown import shown_numbers, shown_options

MAX_BUDGET = 10**6
CANDIDATES = 3
MARGIN = 0.004  # a move whose chance is so far below the best is not worth trying
TRUST = 0.3  # in the lookahead; the rest goes to the policy's own chance for the move
MAX_DEALS = 240  # at once
DROPPED = -1e4  # the logit of every action but the chosen one


class Search(Policy):
    """A player that looks one roll ahead, over `policy`, which is `champion` by default.

    `policy` judges about `budget` positions for a move, and none for an obvious one.
    """

    usual_budget = 300

    def __init__(
        self,
        name: str,
        options: Options,
        seed: int | None = 0,
        budget: int | None = None,
        policy: Policy | str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(name, options, seed)
        budget = self.usual_budget if budget is None else budget
        self.budget = whole_number(budget, "budget", 1, MAX_BUDGET)
        if not isinstance(policy, Policy):
            policy = build_policy(policy or name.partition("@")[2] or CHAMPION, options)
        if policy.memory is False or policy.initial_state().size:
            raise InputError(
                f"a search cannot guess what {policy.name} remembers in the other seats: "
                "give it a policy that reads the notebook, and has no state"
            )
        self.policy, self._plays_any_board = policy, policy._plays_any_board

    def predict(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        first = self._predict_chances(observations, masks, state)
        if first.move_chances is None or first.win_chance is None:
            raise InputError(f"a search needs chances, and {self.policy.name} estimates none")
        chosen = np.full(masks.shape, DROPPED, np.float32)
        # An ask turns on who holds the card, which the policy judges better than our deals do.
        is_ask = fields(observations)["phase"][:, PHASES.index("ask")]
        for row in np.flatnonzero(masks.any(axis=1)):
            candidates = _shortlist(first.logits[row], first.move_chances[row], masks[row])
            worth = first.move_chances[row, candidates[: 1 if is_ask[row] else None]]
            if len(worth) > 1 and worth[0] < 1:
                found = self._search(observations[row], masks[row], candidates)
                worth = worth if found is None else worth + TRUST * (found - worth)
            chosen[row, candidates[worth.argmax()]] = 0
        return first._replace(logits=chosen)

    def _predict_chances(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        return self.policy._predict(observations, masks, None, self.policy._predict_chances)

    def _search(self, observation: Bytes, mask: Bytes, candidates: Integers) -> Floats | None:
        """Each candidate's chance of winning, or None if no game gives this observation."""
        options, plain = _options_at(self.options, observation), without_maze(observation[None])
        workspace, found = make_workspace(options), []
        deals = max(round(self.budget / (POSITIONS * len(candidates))), 1)
        for start in range(0, deals, MAX_DEALS):
            games = Games(min(deals - start, MAX_DEALS), options)
            if not sample_games(workspace, plain, np.uint64(start), games.data):
                return None
            if not np.array_equal(games.observe_one(0, 0)["action_mask"] != 0, mask != 0):
                return None
            found.append(chances_after(candidates, games, self.policy))
        mean: Floats = np.concatenate(found, axis=1).mean(axis=1)
        return mean


class Master(Search):
    """`Search`, with a larger budget by default."""

    usual_budget = 1200


def _shortlist(logits: Floats, chances: Floats, mask: Bytes) -> Integers:
    """The policy's own choice first."""
    legal = np.flatnonzero(mask)
    ranked = legal[np.argsort(-logits[legal], kind="stable")[:CANDIDATES]]
    is_far = chances[ranked] < chances[ranked[0]] - MARGIN
    close: Integers = ranked[~is_far]
    return close


def _options_at(options: Options, observation: Bytes) -> Options:
    """On the board, and under the rules, that an observation shows."""
    options = options.on(board_of(observation))
    shown = shown_numbers(observation[None])[0].tolist()
    unlimited = dataclasses.replace(options, max_turns=MAX_TURNS, max_extra_rolls=MAX_TURNS)
    return dataclasses.replace(unlimited, **shown_options(shown))
