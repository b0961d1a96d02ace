"""Saving and restoring positions, and refusing those that cannot be."""

import json
import random
from copy import deepcopy

import pytest

from support.drawings import COMB, LARGEST
from support.paths import SAMPLES
from support.positions import (
    BOSHAM,
    DINAN,
    PHASES,
    ROUEN,
    SENLAC,
    Table,
    card,
    cards,
    play_randomly,
    position,
    started,
)
from support.referee import open_facts
from support.refereeing import eager_game, follow, referee_for
from tapisserie_env import InputError, tapisserie_v0

SAMPLE = SAMPLES / "position_v1.json"
OPTIONS = {"players": 3, "episodes": 10}
FACTS = {"hands": {0: [card(BOSHAM)], 1: cards(ROUEN, 2)}, "laid": {2: [DINAN]}}


def sights(env):
    return [array.tobytes() for agent in env.agents for array in env.observe(agent).values()]


@pytest.mark.parametrize("memory", [True, False])
def test_a_position_from_any_phase_survives_json_and_restores_every_byte(memory):
    phases = set()
    for seed, board in enumerate([COMB, LARGEST]):
        options = {"players": 3, "board": {"text": board}, "max_turns": 70, "memory": memory}
        twin = tapisserie_v0.env(**options)
        for env, saved in eager_game(seed, 300, **options):
            twin.restore(json.loads(json.dumps(saved)))
            assert twin.snapshot() == saved
            assert sights(twin) == sights(env)
            assert twin.last()[2:4] == env.last()[2:4]
            phases.add(saved["phase"])
    assert phases == set(PHASES)


def test_a_restored_game_has_the_same_future():
    env, twin = started(0), started(1)
    play_randomly(env, random.Random(0), 100)
    twin.restore(env.snapshot())
    assert (twin.played, twin.history(0)) == ((), [])
    for action in play_randomly(env, random.Random(1), 300):
        twin.step(action)
    assert twin.snapshot() == env.snapshot()


def test_a_snapshot_is_the_callers_own():
    env = started()
    saved, kept = env.snapshot(), env.snapshot()
    saved["options"]["episodes"].clear()
    saved["hands"][0].clear()
    assert env.snapshot() == kept != saved


def test_restore_revives_an_env_whose_seats_have_left():
    env = started(max_turns=3)
    first = env.snapshot()
    play_randomly(env, random.Random(0), 100)
    for _ in env.agent_iter():
        env.step(None)
    env.restore(first)
    assert (env.agents, env.last()[1:4]) == (env.possible_agents, (0, False, False))


def test_a_written_position_may_list_in_any_order_and_leave_options_out():
    env = started(**OPTIONS)
    tidy = position(env, **FACTS)
    untidy = tidy | {"pile": tidy["pile"][::-1], "hands": [hand[::-1] for hand in tidy["hands"]]}
    env.restore(untidy | {"options": {}})
    assert open_facts(env.snapshot()) == open_facts(tidy)


def test_the_sample_of_format_1_restores_and_plays_to_its_end():
    saved = json.loads(SAMPLE.read_text())
    env, referee = tapisserie_v0.env(**saved["options"]), referee_for({"players": 3, "episodes": 4})
    env.restore(saved)
    assert env.snapshot() == saved | {"env": "tapisserie_v0"}
    referee.resume(saved)
    follow(env, referee, random.Random(0), 5000)
    assert referee.winner is not None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "format 2"),
        ({"hand": []}, "hand.*hands"),
        ({"options": {"players": 4}}, "players=4"),
        ({"options": {"exact_roll": False}}, "exact_roll=False"),
        ({"options": {"board": {"text": COMB}}}, "board"),
        ({"options": {"colour": "red"}}, "colour"),
        ({"to_act": 3}, "to_act .*0 to 2"),
        ({"phase": "roll"}, "phase"),
        ({"die": 0}, "die .*1 to 6"),
        ({"die": 7}, "die .*1 to 6"),
        ({"turn": -1}, "turn"),
        ({"turn": 5000}, "max_turns"),
        ({"phase": "over"}, "no winner"),
        ({"target": 1}, "target"),
        ({"phase": "send_where"}, "target"),
        ({"phase": "send_where", "target": 0}, "target"),
        ({"phase": "ask"}, "no legal action in phase 'ask'"),
        ({"phase": "dog"}, "no legal action in phase 'dog'"),
        ({"positions": [40, 40]}, "positions .*3 entries"),
        ({"positions": [40, 40, 81]}, r"positions\[2\] .*0 to 80"),
        ({"skips": [False, False, 2]}, r"skips\[2\]"),
        ({"hands": [[], cards(ROUEN, 2), []]}, "card 0 is missing"),
        ({"hands": [[0], cards(ROUEN, 2), [0]]}, "card 0 is in two places"),
        ({"hands": [[0, 0], cards(ROUEN, 2), []]}, "0 twice"),
        ({"hands": [[0], cards(ROUEN, 2), [55]]}, r"hands\[2\]"),
        ({"hands": [[0], cards(ROUEN, 2), [card(DINAN)]]}, "episode 4, which is laid"),
        ({"hands": [[0], cards(ROUEN, 2), [card(SENLAC)]]}, "episode 10, .*not in play"),
        ({"places": [None] * 10}, "places .*11 entries"),
        ({"places": [0] + [None] * 10}, r"taken\[0\] lacks"),
        ({"places": [None] * 4 + [2] + [None] * 6}, r"places\[4\] must be null"),
        ({"taken": [[], [], []]}, r"taken\[2\] lacks"),
        ({"taken": [[SENLAC], [], [DINAN]]}, "episode 10, which is not in play"),
        ({"laid": [[DINAN], [], [DINAN]], "taken": [[DINAN], [], [DINAN]]}, "two seats"),
        ({"leader": None}, "leader must be 2"),
        ({"leader": 0}, "leader must be 2"),
        ({"winner": 2, "phase": "over"}, "winner must be null"),
        ({"rng": "dice"}, "rng"),
        ({"memory": {}}, "memory"),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_an_impossible_position_names_its_cause_and_changes_nothing(change, cause):
    env = started(**OPTIONS)
    before = env.snapshot(), sights(env)
    with pytest.raises(InputError, match=cause):
        env.restore(position(env, **FACTS) | change)
    assert (env.snapshot(), sights(env)) == before


def test_a_missing_key_is_named():
    env = started()
    for key in set(env.snapshot()) - {"env", "memory", "rng"}:
        with pytest.raises(InputError, match=f"lacks {key}"):
            env.restore({name: value for name, value in env.snapshot().items() if name != key})


def test_a_won_game_cannot_go_on():
    with pytest.raises(InputError, match="seat 1 has won"):
        Table({"episodes": 2}, laid={1: [BOSHAM]})


def test_a_memory_that_the_cards_contradict_is_refused():
    env = started()
    swapped = env.snapshot()
    swapped["hands"].reverse()
    with pytest.raises(InputError, match="leave memory out"):
        env.restore(swapped)


def test_a_written_position_may_name_its_board_by_path(tmp_path):
    (tmp_path / "board.txt").write_text(COMB)
    env = started(board={"text": COMB})
    saved = env.snapshot()
    env.restore(saved | {"options": {"board": str(tmp_path / "board.txt")}})
    with pytest.raises(InputError, match=r"absent\.txt"):
        env.restore(saved | {"options": {"board": str(tmp_path / "absent.txt")}})
    assert env.snapshot() == saved


ODD_VALUES = [
    *(-129, -2, -1, 0, 1, 2, 3, 5, 6, 7, 11, 54, 55, 127, 128, 255, 256, 2**31, 2**63, 2**64),
    *(None, True, False, 1.0, float("nan"), "", "1", "\x1b[2J", "win", "draw", "send", *PHASES),
    *([], [0], [[]], [None], {}, {"text": ""}, {"text": 1}),
]


def mutate(document, rng):
    """Replace, remove or repeat one entry, at any depth."""
    while True:
        key = rng.choice(list(document) if isinstance(document, dict) else range(len(document)))
        inner = document[key]
        if not (isinstance(inner, list | dict) and inner and rng.random() < 0.9):
            break
        document = inner
    match rng.randrange(8):
        case 0:
            del document[key]
        case 1 if isinstance(document, list):
            document.append(deepcopy(inner))
        case 2 | 3 | 4 if isinstance(inner, int):
            document[key] += rng.choice([-1, 1])
        case _:
            document[key] = deepcopy(rng.choice(ODD_VALUES))


@pytest.mark.parametrize(
    "options",
    [
        {"players": 2, "episodes": 2, "board": {"text": COMB}, "max_turns": 40},
        {"players": 6, "episodes": 4, "crow_victim": "self", "memory": False},
        {"players": 3, "episodes": 3, "episodes_to_win": 2, "draw_needs_place": True},
    ],
    ids=lambda options: f"{options['players']} players",
)
def test_a_mangled_position_is_refused_cleanly_or_plays_by_the_rules(
    options, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # a mangled board or deck is read as a file name
    rng, env, referee = random.Random(0), started(**options), referee_for(options)
    seeds = [json.dumps(saved) for _, saved in eager_game(0, 200, **options)]
    accepted, refused = 0, 0
    for _ in range(500):
        mangled, before = json.loads(rng.choice(seeds)), env.snapshot()
        if rng.random() < 0.5:
            del mangled["memory"]
        for _ in range(rng.choice([1, 1, 2])):
            mutate(mangled, rng)
        if (message := refusal(env, mangled)) is not None:
            refused += 1
            assert message.isprintable()
            assert env.snapshot() == before
            continue
        accepted += 1
        referee.resume(env.snapshot())
        follow(env, referee, rng, 6)
        assert all(env.observation_space(a).contains(env.observe(a)) for a in env.agents)
        env.restore(env.snapshot())
    assert min(accepted, refused) > 50


def refusal(env, written):
    try:
        env.restore(written)
    except InputError as error:
        return str(error)
    return None


def test_a_position_of_another_version_of_the_game_is_refused():
    env = started()
    with pytest.raises(InputError, match="was made by 'tapisserie_v1'"):
        env.restore(env.snapshot() | {"env": "tapisserie_v1"})
