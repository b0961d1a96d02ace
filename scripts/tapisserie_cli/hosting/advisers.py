"""A policy beside a hosted game, as a player or for hints."""

from collections.abc import Container, Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tapisserie_cli.agents import player_named
from tapisserie_cli.hosting.phrases import RefusalError, refused_as
from tapisserie_cli.hosting.seats import PERSON, policy_source
from tapisserie_env.core.games import Games
from tapisserie_env.core.journal import Journal
from tapisserie_env.envs.agents import AgentError
from tapisserie_env.envs.policy_adapter import PolicyAdapter, SeatedPolicy
from tapisserie_env.options import Options, make_options
from tapisserie_env.records import Record, RecordedGame
from tapisserie_env.utils.errors import InputError, printable, quoted
from tapisserie_policies.arena import adapters
from tapisserie_policies.loader import known_name, lasting_name
from tapisserie_policies.policy import Observation, Policy, State

WARM_UP_MOVES = 20  # enough for `master` to meet a move that it searches
_ANY_KEY = np.zeros(1, np.uint64)  # its moves in the replay are not played


class Adviser:
    """It judges the decisions of some seats, each with a state of its own.

    States follow from a replay of the moves so far. So a save need not hold them, a move that was
    taken back leaves no trace, and hints may begin at any time.
    """

    def __init__(self, source: str, start: Record, seats: Container[int]) -> None:
        self._adapter = _adapter(source, start.options, start.task)
        self._start, self._seats = start, seats
        self.is_agent = self._adapter.is_agent
        self.was_replaced = False  # whether a random move stood in for the agent's last answer
        self._decided: int | None
        self._restart()

    def probabilities(self, moves: list[int]) -> NDArray[np.float64]:
        """Of each action, for the seat that is to act after these moves."""
        seen, state = self._after(moves)
        if self.is_agent:
            return np.eye(1, len(seen["action_mask"]), self._decision()).ravel()
        found: NDArray[np.float64] = self._adapter.policy.probabilities(seen, state)
        return found

    def advice(self, moves: list[int]) -> tuple[NDArray[np.float64], NDArray[np.float64] | None]:
        """Those probabilities, and the chance of winning after each action if it knows that."""
        if self.is_agent:
            return self.probabilities(moves), None
        policy: Policy = self._adapter.policy
        return policy.advice(*self._after(moves))

    def _decision(self) -> int:
        """An agent that has answered is not asked again, however often its move is shown."""
        if self._decided is None or self.was_replaced:
            games, seated = self._replay, self._seated
            seated.begin(games.rows)
            try:
                self._decided = int(seated.choose(games, games.rows, _ANY_KEY, self._journal)[0])
            except (AgentError, InputError) as error:
                raise RefusalError("agent_failed", str(error)) from error
            self.was_replaced = bool(seated.replaced.any())
        return self._decided

    def _restart(self) -> None:
        self._seated, self._replayed = SeatedPolicy(self._adapter, 1), list[int]()
        self._replay = Games(1, self._start.options)
        self._replay.seed(self._start.seed)
        self._journal = Journal(self._replay) if self.is_agent else None
        self._decided = None
        (self._journal or self._replay).deal(self._replay.rows)

    def _after(self, moves: list[int]) -> tuple[Observation, State | None]:
        if moves[: len(self._replayed)] != self._replayed:
            self._restart()
        games, rows = self._replay, self._replay.rows
        for action in moves[len(self._replayed) :]:
            if self._adapter.stateful and games.to_act(rows)[0] in self._seats:
                self._seated.choose(games, rows, _ANY_KEY)
            (self._journal or games).play(rows, np.array([action]))
            self._decided = None
            self._replayed.append(action)
        seat, states = games.to_act(rows)[0], self._seated.states
        seen = games.observe_one(0, seat, self._adapter.memory)
        return seen, None if states is None else states[0, seat]


def checked_source(word: str, options: Options) -> str:
    """The policy that a flag names, loaded once so that a wrong one stops the command."""
    if word.partition(":")[0].strip().lower() == PERSON:
        raise RefusalError("person", word=quoted(word))
    source = policy_source(word)
    _adapter(source, options)
    return source


def _adapter(source: str, options: Options, task: str | None = None) -> PolicyAdapter:
    with refused_as("bad_policy", name=printable(Path(source).name)):
        return adapters([player_named(source)], options.keywords() | {"task": task})[0]


def warm_up(sources: Iterable[str]) -> None:
    """Compile or load all that a game with these policies will run, so that no move waits."""
    game = RecordedGame(make_options(players=2), 0)
    # A file was run when it was loaded, and may be tied to another board.
    names = {lasting_name(source) for source in sources if known_name(source)}
    advisers = [Adviser(name, game.record(), (0, 1)) for name in names]
    for _ in range(WARM_UP_MOVES):
        for adviser in advisers:
            adviser.probabilities(game.actions)
        game.step(game.view(game.to_act).legal[0])
    game.env.history(0)
