"""Properties of the parsers and of positions, on inputs that Hypothesis makes up."""

import copy
import json
import random
import re
import tomllib

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from support.positions import is_over, play_randomly, started
from tapisserie_env import InputError, tapisserie_v0
from tapisserie_env.board import parse_board
from tapisserie_env.deck import load_deck, parse_deck
from tapisserie_env.mazes import generate_board
from tapisserie_env.records import load_record, record_game, save_record
from tapisserie_env.utils.parsing import parse_json, parse_toml
from tapisserie_training.config import Config, load_config

SCALARS = st.booleans() | st.integers(-3, 300) | st.integers() | st.text(max_size=8)
KEYS = st.text("abc_-. ", min_size=1, max_size=4)
TRICKY_TEXT = st.text("aB.=[]#\"'\\\n \xa0”", max_size=12)
MAZES = st.builds(generate_board, st.integers(0, 20), st.just(6), st.sampled_from([6, 7]))
OPTIONS = st.fixed_dictionaries(
    {
        "players": st.integers(2, 6),
        "episodes": st.lists(st.integers(0, 10), min_size=1, max_size=4, unique=True),
        "exact_roll": st.booleans(),
        "draw_needs_place": st.booleans(),
        "crow_victim": st.sampled_from(["self", "opponent"]),
        "max_turns": st.sampled_from([20, 5000]),
    }
)


def nested(leaves):
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
        max_leaves=8,
    )


VALUES = nested(SCALARS | st.none() | st.floats())


def with_one_value_changed(data, document):
    changed = inner = copy.deepcopy(document)
    while True:
        key = data.draw(
            st.sampled_from(list(inner) if isinstance(inner, dict) else range(len(inner)))
        )
        if not (
            inner[key] and isinstance(inner[key], dict | list) and data.draw(st.integers(0, 4))
        ):
            inner[key] = data.draw(st.integers(-1, 60) | VALUES)
            return changed
        inner = inner[key]


def outcome(read, *arguments):
    """What was read, or None after a refusal, which must be a ValueError of one harmless line."""
    try:
        return read(*arguments)
    except InputError as error:
        message = str(error)
    assert message.isprintable()
    return None


@given(st.dictionaries(KEYS, nested(SCALARS | TRICKY_TEXT)), st.booleans())
def test_mending_toml_changes_no_value(document, multiline):
    text = tomli_w.dumps(document, multiline_strings=multiline)
    assert parse_toml(text, source="mine") == tomllib.loads(text)


@given(
    nested(SCALARS | st.none()), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"])
)
def test_json_reads_back_however_it_was_saved(value, newline, mark):
    text = mark + json.dumps(value, indent=1, ensure_ascii=False).replace("\n", newline)
    assert parse_json(text, source="mine") == value


@given(MAZES, st.data())
def test_a_board_that_lost_leading_spaces_never_reads_as_another(board, data):
    lines = board.text.splitlines()
    lost = data.draw(st.sets(st.integers(0, len(lines))) | st.just(range(len(lines))))
    text = "\n".join(line.lstrip() if index in lost else line for index, line in enumerate(lines))
    assert outcome(parse_board, text) in (None, board)


@given(MAZES, st.randoms(use_true_random=False), st.integers(0, 5))
@settings(max_examples=20)
def test_a_board_reads_the_same_in_any_letter_case_and_indent(board, rng, indent):
    text = re.sub(r"\w+", lambda word: rng.choice([str.lower, str.title])(word[0]), board.text)
    assert parse_board(re.sub("(?m)^", " " * indent, text)) == board


@given(st.text(max_size=30))
def test_any_name_on_a_card_is_refused_or_survives_being_written_out(name):
    typed = load_deck().text.replace('"Bosham"', json.dumps(name, ensure_ascii=False))
    if deck := outcome(parse_deck, typed):
        assert parse_deck(deck.text) == deck


@pytest.mark.filterwarnings("ignore:.*(no effect|cut down)")
@given(st.data())
def test_a_config_with_any_value_is_refused_or_reads_back(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "any.toml"
    document = with_one_value_changed(
        data, Config(task="mini", opponents=["self", "expert"]).settings()
    )
    path.write_text(tomli_w.dumps(json.loads(json.dumps(document).replace("null", "0"))), "utf-8")
    if config := outcome(load_config, path):
        path.write_text(config.to_toml(), "utf-8")
        assert load_config(path).settings() == config.settings()


@given(st.data())
def test_a_record_with_any_value_is_refused_or_reads_back(tmp_path_factory, data):
    path, env = tmp_path_factory.getbasetemp() / "any.json", started()
    save_record(record_game(play_randomly(env, random.Random(0), 3), seed=0), path)
    path.write_text(json.dumps(with_one_value_changed(data, json.loads(path.read_text()))))
    if record := outcome(load_record, path):
        save_record(record, path)
        assert load_record(path) == record


@given(OPTIONS, st.integers(0, 2**64 - 1), st.integers(0, 150))
@settings(max_examples=40)
def test_a_position_restores_to_a_game_that_goes_on_the_same(options, seed, steps):
    env, twin = started(seed, **options), tapisserie_v0.env(**options)
    assert env.game_seed == seed
    play_randomly(env, random.Random(seed), steps)
    twin.restore(json.loads(json.dumps(env.snapshot())))
    for action in play_randomly(env, random.Random(0), 20):
        twin.step(action)
    assert twin.snapshot() == env.snapshot()


@given(OPTIONS, st.integers(0, 100), st.booleans(), st.data())
@settings(max_examples=200)
def test_a_position_with_any_value_is_refused_whole_or_plays_on(options, steps, memory, data):
    env = started(**options)
    play_randomly(env, random.Random(0), steps)
    before = env.snapshot()
    position = with_one_value_changed(data, env.snapshot(memory))
    if outcome(lambda: env.restore(position) or True) is None:
        assert env.snapshot() == before
    else:
        assert len(play_randomly(env, random.Random(0), 30)) == 30 or is_over(env)
        env.restore(env.snapshot())  # and what it has led to is possible too
