"""Prompts, answers, `TextAgent` and `TextEnv`."""

import re
import threading
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from urllib.error import HTTPError

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from hypothesis import given, settings
from hypothesis import strategies as st

from support.positions import PHASES, started
from support.refereeing import eager_game
from support.web_tools import corridor
from tapisserie_env import InputError
from tapisserie_env.core.events import Event
from tapisserie_env.core.journal import SeatHistory
from tapisserie_env.deck import LANGUAGES, MAX_LENGTHS, Deck, load_deck, parse_deck
from tapisserie_env.text.words import default_names, move_text
from tapisserie_policies import AgentError, CutOffError, TextAgent, TextEnv
from tapisserie_policies.arena import evaluate
from tapisserie_policies.text import agent as agent_module
from tapisserie_policies.text.answers import action_in
from tapisserie_policies.text.prompts import MAX_BOARD, MAX_EVENTS, MAX_PROMPT, prompt_of

# On the built-in board: a draw, the lion, two dogs, another draw, and the dog.
WALK = replace(started(players=2).view(0), legal=(9, 10, 16, 17, 28))


@pytest.fixture(scope="module")
def choices():
    """By phase: a view with several moves, and its history."""
    found = {}
    for env, position in eager_game(1, 900, players=3):
        if len((view := env.view(position["to_act"])).legal) > 1:
            found[view.phase] = view, env.history(view.seat)
    assert found.keys() == set(PHASES) - {"over"}
    return found


SECOND = [
    *("2", " **2**.\r\n", "Move: 2", "move:2.", "**MOVE:** 2", "**Move**: `2`", "### Move: _2_"),
    *("Coup : 2", "Coup\u202f:\u00a02.", "“Move: 2”", "« Coup : 2 »", "```\nMove: 2\n```"),
    "Move: 2\nI avoided move 3.",
    "Let me weigh each move:\n1. A draw.\n3. Dogs.\nMove: 2\nMove: 2",
    "<think>\nMove: 1\n</think>Move: 2",
    "<think>Move: 1</think>\n2",
    "Move: 1\n</think>\nMove: 2",
    "<Thinking>\nMove: 1\n</Thinking>\nMove: 2\n<think>\nMove: 3",
    "[THINK]\nMove: 1\n[/THINK]Move: 2",
    "<|channel|>analysis<|message|>\nMove: 1\n<|channel|>final<|message|>Move: 2",
]
UNREADABLE = [
    *("", "lion", "I play 2", "Option 1 is weak.\n2", "2. Lion", '{"move": 2}', "-1", "1\n2"),
    *(f"Move: {n}" for n in ("0", "6", "N", "-1", "−1", "1 or 2", "1, 2", "2.5", "1-3", "*1*2")),
    *("Move: 2?", "Move: ²", "~~Move: 2~~", "Remove: 2", "Not Move: 2", "Move: " + "9" * 5000),
    *("Move: 1\nMove: 2", "Move: 1\nCoup : 2", "Move: 1\nNo, Move: 2", "Move: 1\nMove: lion"),
    "Move: 1\n" + "Hmm. " * 5000 + "\nMove: 2",
    "<think>\nMove: 2",
    "<think>" + "Hmm. " * 5000 + "\nMove: 2",
    "<think>\nMove: 2\n</think>",
    "Move: 2\n</think>",
    "<think><reasoning></reasoning>\nMove: 2",
    "<think></think><think>\nMove: 2",
]


@pytest.mark.parametrize("answer", SECOND + UNREADABLE, ids=lambda answer: answer[:30])
def test_an_answer_plays_the_move_that_it_states_or_none(answer):
    assert action_in(answer, WALK) == (WALK.legal[1] if answer in SECOND else None)


@settings(max_examples=60)
@given(st.text() | st.from_regex(r"(move:|\W|\d|</?think>|\n){0,30}", fullmatch=True))
def test_any_answer_gives_a_legal_move_or_none(answer):
    assert action_in(answer, WALK) in (None, *WALK.legal)


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_move_of_a_prompt_is_played_by_the_line_that_it_asks_for(choices, language):
    for view, history in choices.values():
        question = prompt_of(view, history, language, notebook=True).rpartition("\n\n")[2]
        form = re.search(r"[“«](.*?)N", question.splitlines()[-1])[1]
        moves = re.findall(r"(?m)^(\d+)\. (.*)", question)
        for action, (number, words) in zip(view.legal, moves, strict=True):
            assert move_text(view, action, default_names(3, language), language) in words
            assert action_in(form + number, view) == action


def test_a_prompt_has_the_rules_in_play_and_only_them():
    usual = prompt_of(WALK, [], "en", notebook=True)
    changed = started(players=2, exact_roll=False, crow_victim="self", episodes_to_win=2)
    other = prompt_of(changed.view(0), [], "en", notebook=True)
    for ours, theirs in (
        ("as many steps as the die", "may stop short"),
        ("an opponent loses a random card to the pile", "you lose a random card to the pile"),
        ("first to lay 6", "first to lay 2"),
    ):
        assert [ours in usual, theirs in usual, ours in other, theirs in other] == [1, 0, 0, 1]


def test_earlier_asks_take_the_place_of_the_notebook():
    card = next(each for each in range(55) if each not in WALK.hand)
    view = replace(WALK, may_hold=(WALK.hand, tuple(set(WALK.may_hold[1]) - {card})))
    history = SeatHistory([Event("miss", 0, 1, card=card), Event("roll", 1, die=6)], chose_at=1)
    noted, bare = (prompt_of(view, history, "en", notebook) for notebook in (True, False))
    name = view.options.deck.card(card, "en")
    assert re.search(rf"{name}.*: the pile\n", noted)
    assert re.search(rf"{name}.*: no luck", bare)
    assert "no luck" not in noted
    assert "notebook" not in bare
    assert all("last choice:\nPlayer 2 rolls a 6.\n\n" in each for each in (noted, bare))


@pytest.mark.parametrize("notebook", [True, False])
def test_the_longest_lists_with_the_longest_names_fit_the_bound(notebook, monkeypatch):
    for method, field in (("place", "place"), ("title", "title"), ("card", "cards")):
        monkeypatch.setattr(Deck, method, lambda *_, n=MAX_LENGTHS[field], **__: "x" * n)
    view = started(players=6, board={"text": corridor(256)}).view(0)
    held = (tuple(range(55)),) * 6
    view = replace(view, may_hold=held, may_be_in_pile=(), at_least=((5,) * 11,) * 6)
    history = SeatHistory(4 * MAX_EVENTS * [Event("hit", 1, 2, card=0)], 2 * MAX_EVENTS)
    for phase, legal in (("lion", range(256)), ("ask", range(256, 256 + 275))):
        prompt = prompt_of(replace(view, phase=phase, legal=legal), history, "fr", notebook)
        assert len(prompt) + MAX_BOARD < MAX_PROMPT


def scripted(*script, workers=16):
    """An agent that gives or raises each of these, and from then on answers "1"."""
    remaining = iter(script)

    def function(prompt):
        if isinstance(answer := next(remaining, "1"), Exception):
            raise answer
        return answer

    return TextAgent(function, transcript=True, workers=workers)


def test_an_unreadable_answer_is_asked_again_then_replaced_and_counted():
    agent, games = scripted("eh?", "Move: 2", "eh?", "1 or 2"), []
    result = evaluate(agent, "novice", task="mini", games=1, on_game=games.append)
    assert (result.replaced, agent.errors, agent.unreadable) == (1, 0, 3)
    assert agent.calls == len(agent.transcript)
    assert all("\n2. " in each.prompt for each in agent.transcript)  # no forced move
    first, second = agent.transcript[:2]
    assert second.prompt.startswith(first.prompt + "\nYour last answer")
    assert games[0].actions[0] == second.action


@pytest.fixture
def waits(monkeypatch):
    found = []
    monkeypatch.setattr(agent_module, "pause", lambda seconds=0: seconds and found.append(seconds))
    return found


def refusal(status, after=None):
    error = OSError(f"{status} says the service")
    error.response = SimpleNamespace(status_code=status, headers={"retry-after": after})
    return error


def test_a_busy_service_is_waited_for_as_long_as_it_asks(waits, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 0)
    dated = HTTPError("", 503, "", {"Retry-After": "Thu, 01 Jan 1970 00:00:30 GMT"}, None)
    agent = scripted(refusal(429, "7"), refusal(503), dated, refusal(429, "nan"), "2")
    assert agent.decide(WALK, []) == WALK.legal[1]
    assert (waits, agent.errors, agent.unreadable) == ([7, 2, 30, 8], 4, 0)


@pytest.mark.parametrize(
    ("script", "cause", "waited"),
    [
        ([refusal(401, "1")], r"OSError: 401 says the service \(test_text.py, line", 0),
        ([refusal(429, "3600")], "429", 0),
        (20 * [refusal(429)], "429", 63),
        (["eh?", KeyError("lost")], "KeyError", 0),
        ([None], "must return text, not None", 0),
        ([OSError("\x1b[2J\n")], r"\\x1b\[2J\\n", 0),
        (2 * [CutOffError("Move: 1")], "cut off twice", 0),
    ],
)
def test_any_other_failure_stops_with_its_cause(script, cause, waited, waits):
    agent = scripted(*script)
    with pytest.raises(AgentError, match=f"^text agent failed: .*{cause}"):
        agent.decide(WALK, [])
    assert sum(waits) == waited
    assert agent.transcript[-1].error


def test_a_cut_off_answer_is_never_read_and_is_counted_apart():
    agent = scripted(CutOffError("Move: 1"), "Move: 2")
    assert agent.decide(WALK, []) == WALK.legal[1]
    assert (agent.cut_off, agent.unreadable, agent.errors) == (1, 0, 0)
    assert (agent.transcript[0].answer, agent.transcript[0].error) == ("Move: 1", "cut off")


def test_a_failure_ends_the_others_waits_and_begins_no_new_call():
    agent = scripted(refusal(429, "100"), refusal(401), workers=2)
    before = set(threading.enumerate())
    with pytest.raises(AgentError, match="401"):
        agent.decide_batch(50 * [WALK], 50 * [[]])
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()
    assert agent.calls == 2


def test_many_games_wait_on_the_function_at_once():
    gate = threading.Barrier(4, timeout=30)
    agent = TextAgent(lambda prompt: f"Move: {gate.wait() + 1}", workers=4)
    assert sorted(agent.decide_batch(4 * [WALK], 4 * [[]])) == list(WALK.legal[:4])
    assert agent.transcript == []


@pytest.mark.filterwarnings("error")
def test_the_text_env_passes_gymnasiums_check():
    check_env(TextEnv(task="mini", language="fr", dense=True), skip_render_check=True)


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_prompt_is_in_the_space_and_flattens_whatever_the_deck(language, choices):
    deck = parse_deck(load_deck().text.replace("Bosham", "博瑟姆🐺"))
    env = TextEnv(deck=deck, language=language, players=2, max_turns=30, render_mode=None)
    first, space = env.reset(seed=np.int64(2))[0], env.observation_space
    prompts = played(env, "1")[0]
    assert first == prompts[0]
    assert "🐺" in first
    prompts += [prompt_of(*each, language, False) for each in choices.values()]
    assert all(map(space.contains, prompts))
    assert spaces.unflatten(space, spaces.flatten(space, first)) == first


@pytest.mark.parametrize("keywords", [{}, {"copy": False}, {"shared_memory": False}])
def test_workers_give_the_prompts_of_one_process(keywords):
    def prompts(envs):
        found = [tuple(envs.reset(seed=1)[0]), tuple(envs.step(("Move: 1", "eh?"))[0])]
        envs.close()
        return found

    makers = [partial(TextEnv, task="mini", language=language) for language in LANGUAGES]
    assert prompts(AsyncVectorEnv(makers, **keywords)) == prompts(SyncVectorEnv(makers))


def played(env, answer):
    prompts, steps = [env.reset(seed=2)[0]], []
    while not steps or not any(steps[-1][1:3]):
        prompt, *step = env.step(answer)
        prompts.append(prompt)
        steps.append(step)
    return prompts, steps


def test_the_text_env_gives_the_agents_prompts_and_pays_a_win():
    game = {"players": 2, "episodes": 2, "max_turns": 400}
    opponent, agent, games = Laziest(), TextAgent(lambda _: "2", transcript=True), []
    evaluate(agent, opponent, games=1, seed=2, on_game=games.append, **game)
    env = TextEnv(opponents=opponent, seat=0, **game)
    prompts, steps = played(env, "Move: 2")
    assert prompts[:-1] == [each.prompt for each in agent.transcript]
    assert sum(step[0] for step in steps) == steps[-1][3]["is_success"] == (games[0].winner == 0)
    with pytest.raises(RuntimeError, match="reset"):
        env.step("1")


class Laziest:
    def decide(self, view, history):
        return view.legal[0]


def test_the_dense_reward_is_nothing_for_the_best_move_and_least_for_no_move():
    env = TextEnv(players=2, dense=True)

    def step(answer):
        env.reset(seed=1)
        return env.step(answer)

    moves = len(re.findall(r"(?m)^\d+\. ", env.reset(seed=1)[0].rpartition("\n\n")[2]))
    rewards, chances = zip(
        *((s[1], s[4]["chance"]) for s in map(step, map(str, range(1, moves + 1)))), strict=True
    )
    assert rewards == pytest.approx([chance - max(chances) for chance in chances])
    _, reward, *_, info = step("pass")
    assert info["unreadable"]
    assert reward == min(rewards) < 0


def test_mistakes_are_named():
    with pytest.raises(InputError, match="needs a function"):
        TextAgent("a model")
    with pytest.raises(InputError, match="language must be"):
        TextEnv(language="de")
    with pytest.raises(InputError, match="before the learner has a choice"):
        TextEnv(players=2, seat=1, max_turns=1).reset(seed=0)
    with pytest.raises(InputError, match="no mode 'human'"):
        TextEnv(render_mode="human")
    with pytest.raises(InputError, match="text of an answer"):
        TextEnv().step(3)
