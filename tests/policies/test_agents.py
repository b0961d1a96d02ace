"""Players that get a view and a history, in the arena and as opponents."""

import copy
import signal
import subprocess
import sys
import threading

import gymnasium
import pytest

from tapisserie_env import InputError, tapisserie_v0
from tapisserie_env.kernel.state import LOG_LENGTH
from tapisserie_env.solo import SoloEnv
from tapisserie_policies import AgentError, TextEnv
from tapisserie_policies.arena import evaluate
from tapisserie_policies.comparison import compare
from tapisserie_policies.dataset import export_dataset
from tapisserie_policies.protocols import score
from tapisserie_policies.ratings import round_robin


class Witness:
    def __init__(self, choose=lambda view: view.legal[view.turn % len(view.legal)]):
        self.choose, self.shown = choose, []

    def decide(self, view, history):
        self.shown.append((view, history))
        return self.choose(view)


def owed(actions, seed, seat, **options):
    """What the AEC env shows that seat at each of its choices, and the events since the last."""
    env, chose_at = tapisserie_v0.env(**options), 0
    env.reset(seed=seed)
    for action in actions:
        if len(env.view(seat).legal) > 1:
            history = env.history(seat)
            yield env.view(seat), history, history[chose_at:]
            chose_at = len(history)
        env.step(action)


@pytest.mark.parametrize("options", [{"players": 6, "exact_roll": False}, {"mazes": (0, 9)}])
def test_an_agent_is_shown_just_what_the_env_shows_its_seat(options):
    agent, games, options = Witness(), [], options | {"max_turns": 150}
    evaluate(agent, "expert", games=1, seed=3, on_game=games.append, **options)
    shown = [(view, history, history.since_choice) for view, history in agent.shown]
    assert shown == list(owed(games[0].actions, 3, 0, **options))
    assert len(shown[-1][1]) > LOG_LENGTH


def test_the_games_are_those_of_any_batch_size_and_all_wait_at_once():
    class Crowd:
        sizes = []  # noqa: RUF012

        def decide_batch(self, views, histories):
            self.sizes.append(len(views))
            return [view.legal[len(each) % 2] for view, each in zip(views, histories, strict=True)]

    def games(size):
        found, match = [], {"task": "duel", "max_turns": 30, "games": 20, "batch_size": size}
        evaluate(Crowd(), "novice", on_game=found.append, **match)
        return [game.actions for game in found]

    together = games(20)
    assert min(Crowd.sizes[:10]) >= 15
    assert games(3) == together


def test_no_answer_is_replaced_and_counted_but_a_wrong_one_is_refused():
    silent, match = Witness(lambda view: None), {"players": 2, "games": 3, "max_turns": 10}
    assert evaluate(silent, "random", **match).replaced == len(silent.shown) > 0
    for wrong in (371, "crane", 1.5):
        with pytest.raises(InputError, match="Witness cannot move"):
            evaluate(Witness(lambda view, wrong=wrong: wrong), "random", **match)


@pytest.mark.parametrize(
    "door",
    [
        lambda agent: evaluate("novice", agent),
        lambda agent: compare(agent, "novice", games=2),
        lambda agent: score(agent),
        lambda agent: round_robin({"a": agent, "b": "novice"}, games=2),
        lambda agent: export_dataset("failed/agent-v0", agent, "novice", games=2),
        lambda agent: SoloEnv(opponents=agent, seat=3, players=4).reset(seed=0),
        lambda agent: TextEnv(opponents=agent, seat=3, players=4).reset(seed=0),
    ],
)
def test_a_failure_stops_whatever_drives_the_agent(door, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    with pytest.raises(AgentError, match="Witness failed: ZeroDivisionError") as raised:
        door(Witness(lambda view: 1 / 0))
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


class Tiring:
    """It plays until the 12th turn of a game, and then calls `stop`."""

    def __init__(self, stop=lambda: None):
        self.stop = stop

    def decide_batch(self, views, histories):
        if min(view.turn for view in views) >= 12:
            self.stop()
        return [view.legal[0] for view in views]


def ended(agent, games, **keywords):
    match = {"players": 2, "episodes": 1, "games": 12, "max_turns": 40}
    evaluate(agent, "expert", on_game=games.append, **match, **keywords)


@pytest.mark.parametrize("where", [{}, {"map_tasks": map}, {"threads": 2, "batch_size": 12}])
def test_a_failure_keeps_the_games_that_had_ended_in_its_batch(where):
    ended(Tiring(), whole := [])
    with pytest.raises(AgentError):
        ended(Tiring(lambda: 1 / 0), kept := [], **where)
    assert [game for game in whole if game.turns < 12] == [g for g in kept if g.turns < 12] != []
    assert all(game in whole for game in kept)
    assert len(kept) < len(whole)


def test_ctrl_c_keeps_the_games_of_threads_that_have_stalled():
    gate, release = threading.Barrier(2, timeout=30), threading.Event()

    def stall():
        if gate.wait() == 0:
            signal.raise_signal(signal.SIGINT)
        release.wait(30)

    with pytest.raises(KeyboardInterrupt):
        ended(Tiring(stall), kept := [], threads=2)
    release.set()
    seeds = [game.seed for game in kept]
    assert seeds == sorted(set(seeds))
    assert seeds[0] < 6 <= seeds[-1]


STALLED_REQUEST = """
from threading import Event, Thread
from tapisserie_policies.threads import in_threads

Thread(target=list, args=[in_threads(Event.wait, [Event()], 1, grace=0)]).start()
"""


def test_a_stalled_call_in_a_servers_thread_does_not_outlive_the_program():
    ran = subprocess.run([sys.executable, "-c", STALLED_REQUEST], capture_output=True, timeout=120)
    assert b"the program is ending" in ran.stderr


@pytest.mark.parametrize("memory", [True, False])
def test_an_agent_is_an_opponent_beside_a_script_and_each_game_has_its_own_history(memory):
    env = gymnasium.make("Tapisserie-v0", opponents=[Witness(), "expert"], players=3, memory=memory)
    env.reset(seed=5)
    env.step(env.unwrapped.action_masks().argmax())
    env = copy.deepcopy(env)
    agent = env.unwrapped._games._opponents[0]
    for _ in range(2):
        agent.shown.clear()
        env.reset(seed=1)
        for _ in range(12):
            env.step(env.unwrapped.action_masks().argmax())
        (_, first), (view, last) = agent.shown[0], agent.shown[-1]
        assert len(first) < 20 < len(last)
        assert {event.seat for event in last if event.kind == "move"} == {0, 1, 2}
        assert bool(view.may_hold) == memory
