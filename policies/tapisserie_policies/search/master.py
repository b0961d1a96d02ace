"""`master`: a champion, looking ahead on deals that agree with its memory.

1. It shortlists up to three moves. It plays at once one that is forced, wins or is far ahead, and
   any ask, where search was not seen to help.
2. On each deal it plays every candidate, and the champion plays the next few decisions.
3. The champion gives its chance of winning after each, and these are averaged.
4. It plays the best blend of that estimate (30%) and the champion's own chance for the move.
"""

import numpy as np

from tapisserie_env.core.games import Games
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.layout import PHASES, fields
from tapisserie_env.options import Options
from tapisserie_env.policy_names import CHAMPION, fixed_name
from tapisserie_env.utils.arguments import whole_number
from tapisserie_policies.policy import Policy, Prediction, State
from tapisserie_policies.policy_file import PolicyFile
from tapisserie_policies.reading import without_maze
from tapisserie_policies.search.lookahead import DROPPED, sample_games
from tapisserie_policies.search.policy import MAX_BUDGET, make_workspace, options_at
from tapisserie_policies.search.rollouts import chances_after
from tapisserie_policies.shipped import shipped_file

_BUDGETS = {  # by players: with more, a step is dearer and more moves are close
    "champion-2": {2: 576, 3: 288, 4: 180, 5: 144, 6: 108},
    "champion-3": {2: 72, 3: 63, 4: 54, 5: 45, 6: 36},
}
DEPTH = 3  # decisions in a rollout, the candidate included
CANDIDATES = 3
MARGIN = 12.0  # an action so many logits below the champion's best is not worth trying
TRUST = 0.3  # in the rollouts; the rest goes to the champion's own chance for the move
MAX_DEALS = 256  # at once


class Master(Policy):
    """It simulates about `budget` decisions for a move, and none for an obvious one or an ask."""

    _plays_any_board = True

    def __init__(
        self, name: str, options: Options, seed: int | None = 0, budget: int | None = None
    ) -> None:
        super().__init__(name, options, seed)
        self.budget = None if budget is None else whole_number(budget, "budget", 1, MAX_BUDGET)
        named = fixed_name(name).partition("@")[2]
        network = named if named in _BUDGETS else CHAMPION
        self._champion = PolicyFile(shipped_file(network), options, name=network)
        self._budgets = _BUDGETS[network]

    def predict(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        first = self._champion.predict(observations, masks, state)
        assert first.move_chances is not None
        # An ask turns on who holds the card, which the champion judges better than our deals do.
        is_ask = fields(observations)["phase"][:, PHASES.index("ask")]
        for row, logits in enumerate(first.logits):
            candidates = _shortlist(logits, masks[row])[: 1 if is_ask[row] else None]
            prior = first.move_chances[row, candidates]
            is_open = len(candidates) > 1 and prior.max() < 1
            found = self._search(observations[row], masks[row], candidates) if is_open else None
            worth = prior if found is None else TRUST * found + (1 - TRUST) * prior
            if len(candidates):
                logits[:] = DROPPED
                logits[candidates[worth.argmax()]] = 0
        return first

    def _predict_chances(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        return self._champion.predict(observations, masks, state)

    def _search(self, observation: Bytes, mask: Bytes, candidates: Integers) -> Floats | None:
        """Each candidate's chance of winning, or None if no game gives this observation."""
        options, plain = options_at(self.options, observation), without_maze(observation[None])
        workspace, found = make_workspace(options), []
        budget = self.budget or self._budgets[options.players]
        deals = max(budget // (DEPTH * len(candidates)), 1)
        for start in range(0, deals, MAX_DEALS):
            games = Games(min(deals - start, MAX_DEALS), options)
            if not sample_games(workspace, plain, np.uint64(start), games.data):
                return None
            if not np.array_equal(games.observe_one(0, 0)["action_mask"] != 0, mask != 0):
                return None
            found.append(chances_after(candidates, games, self._champion, DEPTH))
        mean: Floats = np.concatenate(found, axis=1).mean(axis=1)
        return mean


def _shortlist(logits: Floats, mask: Bytes) -> Integers:
    """The best first."""
    legal = np.flatnonzero(mask)
    ranked = legal[np.argsort(-logits[legal], kind="stable")[:CANDIDATES]]
    close: Integers = ranked[logits[ranked] >= logits[ranked[:1]] - MARGIN]
    return close
