"""`search`: `expert`, looking ahead on deals that agree with its memory."""

import dataclasses
import functools
import json
from importlib import resources

import numpy as np

from tapisserie_env.core.actions import Actions
from tapisserie_env.core.games import build_rules_array
from tapisserie_env.jit.structs import Bytes, Floats, aligned_rows
from tapisserie_env.kernel.state import GAME, SEATS
from tapisserie_env.layout import OBSERVATION, observation_length
from tapisserie_env.mazes import board_of
from tapisserie_env.options import MAX_TURNS, Options
from tapisserie_env.utils.arguments import whole_number
from tapisserie_policies.features.route_lookup import ROUTE_LOOKUPS
from tapisserie_policies.heuristic.policies import Expert
from tapisserie_policies.heuristic.reading import READING
from tapisserie_policies.heuristic.weights import tuned_weights
from tapisserie_policies.policy import Prediction, State
from tapisserie_policies.reading import without_maze
from tapisserie_policies.search.determinization import BELIEFS
from tapisserie_policies.search.evaluation import FEATURES
from tapisserie_policies.search.lookahead import CANDIDATES, Workspace, search_rows
from tapisserie_policies.search.shown import shown_numbers, shown_options

BUDGET = 1000
MAX_BUDGET = 10**6


class Search(Expert):
    """It simulates up to about `budget` decisions for a move, and none for an obvious one."""

    def __init__(
        self, name: str, options: Options, seed: int | None = 0, budget: int = BUDGET
    ) -> None:
        super().__init__(name, options, seed)
        self.budget = whole_number(budget, "budget", 1, MAX_BUDGET)

    def _predict_chances(self, observations: Bytes, masks: Bytes, state: State) -> Prediction:
        return Prediction(masks)  # it has none, which takes no search to say

    def _judge(self, observations: Bytes, masks: Bytes) -> Floats:
        logits = super()._judge(observations, masks)
        shown = np.hstack([shown_numbers(observations), observations[:, OBSERVATION.itemsize :]])
        _, firsts, game_of_row = np.unique(shown, True, return_inverse=True, axis=0)
        plain = without_maze(observations)
        for index, first in enumerate(firsts):
            rows = np.flatnonzero(game_of_row.ravel() == index)
            workspace = make_workspace(options_at(self.options, observations[first]))
            search_rows(workspace, plain, masks, rows, self.budget, logits)
        return logits


def make_workspace(options: Options) -> Workspace:
    """The lookups for this game, and fresh scratch space, so that threads can share a policy."""
    actions = Actions(options.board.size).size
    return Workspace(
        rules=build_rules_array(options),
        routes=ROUTE_LOOKUPS.of_board(options.board, options.exact_roll),
        expert=tuned_weights()[options.players][None].view(np.int8),
        evaluation=evaluation_weights()[options.players],
        games=aligned_rows(2, GAME.itemsize),
        beliefs=aligned_rows(1, BELIEFS.itemsize),
        reading=aligned_rows(1, READING.itemsize),
        observations=aligned_rows(1, observation_length(options, memory=True)),
        mask=np.zeros(actions, np.int8),
        legal=np.zeros(actions, np.int64),
        logits=np.zeros(actions, np.float32),
        candidates=np.zeros(CANDIDATES, np.int64),
        features=np.zeros((CANDIDATES, FEATURES), np.float32),
        leads=np.zeros(CANDIDATES),
    )


@functools.cache
def evaluation_weights() -> Floats:
    """A row of weights for each number of players, from 0."""
    fitted = json.loads((resources.files("tapisserie_policies") / "data/search.json").read_bytes())
    weights = np.zeros((SEATS + 1, FEATURES), np.float32)
    for players, row in fitted.items():
        weights[int(players)] = row
    return weights


def options_at(options: Options, observation: Bytes) -> Options:
    """On the board, and under the rules, that an observation shows."""
    options = options.on(board_of(observation))
    shown = shown_numbers(observation[None])[0].tolist()
    unlimited = dataclasses.replace(options, max_turns=MAX_TURNS, max_extra_rolls=MAX_TURNS)
    return dataclasses.replace(unlimited, **shown_options(shown))
