"""Prompts, answers, `TextAgent` and `TextEnv`."""

import re
import threading
from dataclasses import replace

import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from support.positions import PHASES, started
from support.refereeing import eager_game
from support.web_tools import corridor
from tapisserie_env import InputError
from tapisserie_env.core.events import Event
from tapisserie_env.core.journal import SeatHistory
from tapisserie_env.deck import LANGUAGES, MAX_LENGTHS, Deck
from tapisserie_env.text.words import default_names, move_text
from tapisserie_policies import TextAgent, TextEnv
from tapisserie_policies.arena import evaluate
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


@pytest.mark.parametrize(
    ("answer", "number"),
    [
        ("2", 2),
        (" 2.\r\n", 2),
        ("**(2)**", 2),
        ("Move: 2", 2),
        ("MOVE #2!", 2),
        ("Coup : 2", 2),
        ("Ma réponse est le numéro 2.", 2),
        ('{"reason": "I rolled 3", "move": 2}', 2),
        ("<answer>2</answer>", 2),
        ("So $\\boxed{2}$", 2),
        ("Option 1 only draws, and option 3 is no use.\n\n**Final answer:**\n2", 2),
        ("<think>Move: 1? No.</think>\nI will go with the lion", 2),
        ("Move: 1\nWait, that is wrong.\nMove: 2", 2),
        ("2. Lion (row 2, column 2): go to any square\nIt is better than a draw.", 2),
        ("I rolled a 4, so I move 4 steps to the LION.", 2),
        ("lion!", 2),
        ("The draw is weak.\nThe dog does nothing.\nAnswer: two dogs", 3),
        ("draw (row 2, column 9)", 4),
        ("Row 2, Column 1", 1),
        ("dog", 5),
        ("1. The draw is weak.\n2. So is the dog.\n3", 3),
        ("1. Draw (row 2, column 1): draw a card\n2. Lion (row 2,", None),
        ("", None),
        ("draw", None),
        ("Move: 6", None),
        ("Move: 0", None),
        ("Move: N", None),
        ("Move: 1 or 2", None),
        ("the lion or the dog", None),
        ("I rolled a 3 and I like cranes", None),
        ("9" * 5000, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_answers_as_models_write_them(answer, number):
    assert action_in(answer, WALK, "en") == (number and WALK.legal[number - 1])


@settings(max_examples=60)
@given(st.text() | st.from_regex(r"(move|\W|\d|lion|\n){0,30}", fullmatch=True))
def test_any_answer_gives_a_legal_move_or_none(answer):
    assert action_in(answer, WALK, "fr") in (None, *WALK.legal)


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_move_of_a_prompt_reads_back_by_its_line_and_by_its_words(choices, language):
    for view, history in choices.values():
        question = prompt_of(view, history, language, notebook=True).rpartition("\n\n")[2]
        for action, line in zip(view.legal, re.findall(r"(?m)^\d+\. .*", question), strict=True):
            words = move_text(view, action, default_names(3, language), language)
            assert words in line
            assert action_in(line, view, language) == action
            assert action_in(words.upper(), view, language) == action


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


def test_a_failure_is_retried_once_then_replaced_and_counted():
    script = iter([OSError("down"), "2", "eh?", "Move: 1", "eh?", OSError("down")])

    def function(prompt):
        if isinstance(answer := next(script, "1"), Exception):
            raise answer
        return answer

    agent, games = TextAgent(function, transcript=True), []
    result = evaluate(agent, "novice", task="mini", games=1, on_game=games.append)
    assert (result.replaced, agent.errors, agent.unreadable) == (1, 2, 2)
    choices = agent.transcript[6:]
    assert agent.calls == 6 + len(choices)
    assert all("\n2. " in each.prompt for each in choices)  # no forced move
    first, second, third, fourth = agent.transcript[:4]
    assert (first.error, first.prompt) == ("OSError: down", second.prompt)
    assert fourth.prompt.startswith(third.prompt + "\nYour last answer")
    assert games[0].actions[0] == second.action


def test_many_games_wait_on_the_function_at_once():
    gate = threading.Barrier(4, timeout=30)
    agent = TextAgent(lambda prompt: f"Move: {gate.wait() + 1}", workers=4)
    assert sorted(agent.decide_batch(4 * [WALK], 4 * [[]])) == list(WALK.legal[:4])
    assert agent.transcript == []


@pytest.mark.filterwarnings("error")
def test_the_text_env_passes_gymnasiums_check():
    check_env(TextEnv(task="mini", language="fr", dense=True), skip_render_check=True)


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
    with pytest.raises(InputError, match="text of an answer"):
        TextEnv().step(3)
