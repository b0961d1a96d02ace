"""Game records replay exactly, and say where an edited one stops agreeing."""

import json
import random
from collections import deque

import numpy as np
import pytest

from support.paths import SAMPLES
from support.played_games import random_game, random_play
from tapisserie_env import InputError, tapisserie_v0
from tapisserie_env.board import load_board
from tapisserie_env.deck import load_deck
from tapisserie_env.records import (
    MAX_BYTES,
    MAX_MOVES,
    Seat,
    load_record,
    record_game,
    replay,
    save_record,
)

SAMPLE = SAMPLES / "record-v1.json"


def last_env(record):
    return deque(replay(record), maxlen=1)[0]


@pytest.fixture
def sample():
    return json.loads(SAMPLE.read_text())


@pytest.fixture
def reread(tmp_path):
    def write_and_load(document):
        (tmp_path / "game.json").write_text(json.dumps(document))
        return load_record(tmp_path / "game.json")

    return write_and_load


def test_the_sample_of_format_1_still_replays_to_its_end():
    record = load_record(SAMPLE)
    view = last_env(record).view(None)
    assert record.seats == (Seat("Player 1"), Seat("Turold", "novice"))
    assert record.finished
    assert view.laid[view.winner]


def test_the_sample_of_format_2_keeps_its_language_and_its_take_backs(tmp_path):
    record = load_record(SAMPLES / "record-v2.json")
    assert (record.language, record.take_backs, record.finished) == ("fr", 1, True)
    assert last_env(record).view(None).winner is not None
    save_record(record, tmp_path / "game.json")
    assert load_record(tmp_path / "game.json") == record


def test_a_record_that_needs_no_newer_format_is_written_in_the_first(tmp_path):
    save_record(load_record(SAMPLE), tmp_path / "game.json")
    assert json.loads((tmp_path / "game.json").read_text())["format"] == 1


@pytest.mark.parametrize("players", [2, 6])
def test_a_saved_game_replays_every_position(players, tmp_path):
    options = {"players": players, "exact_roll": False, "crow_victim": "self"}
    positions = [game.env.snapshot() for game in random_play(150, seed=5, **options)]
    played = random_game(150, seed=5, **options).env.played
    save_record(record_game(played, seed=5, **options), tmp_path / "game.json")
    assert [env.snapshot() for env in replay(load_record(tmp_path / "game.json"))] == positions


def test_a_record_carries_its_own_board_and_deck(tmp_path):
    board, deck = tmp_path / "board.txt", tmp_path / "deck.toml"
    board.write_text(load_board().text.replace("WLF", "CRN"))
    deck.write_text(load_deck().text.replace("Bosham", "Bosanham"), encoding="utf-8")
    game = random_game(30, board=board, deck=deck)
    save_record(game.record(), tmp_path / "game.json")
    board.unlink()
    deck.unlink()
    assert last_env(load_record(tmp_path / "game.json")).snapshot() == game.env.snapshot()


@pytest.mark.parametrize("key", ["board", "deck", "Board"])
def test_a_path_inside_a_record_is_never_opened(key, sample, reread, tmp_path):
    valid = load_deck().text if key == "deck" else load_board().text
    (tmp_path / "valid").write_text(valid, encoding="utf-8")
    sample["options"] = {key: str(tmp_path / "valid")}
    with pytest.raises(InputError, match="never as a path"):
        reread(sample)


def test_any_other_legal_move_is_caught_at_that_move(sample, reread):
    legal = [env.view(env.agent_selection).legal for env in replay(load_record(SAMPLE))]
    edited = 0
    for index, action in enumerate(sample["actions"][:25]):
        for other in [a for a in legal[index] if a != action][:1]:
            actions = [*sample["actions"][:index], other, *sample["actions"][index + 1 :]]
            with pytest.raises(InputError, match=f"stops agreeing at move {index + 1}:"):
                last_env(reread(sample | {"actions": actions}))
            edited += 1
    assert edited > 15


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda r: r.update(seed=r["seed"] + 1), "at the deal"),
        (lambda r: r["options"].update(hand_size=1), "at the deal"),
        (lambda r: r["actions"].insert(4, 371), "at move 5: action 371 is not legal"),
        (lambda r: r["actions"].insert(4, -1), "at move 5: action -1 is not legal"),
        (lambda r: r["actions"].insert(0, 10**40), "at move 1"),
        (lambda r: r["actions"].pop(6), "at move 7"),
        (lambda r: r["actions"].append(0), "the game is already over"),
        (lambda r: r.update(actions=r["actions"][:9]), "at move 10: .* missing"),
        (lambda r: r.update(actions=r["actions"][:9], checks=[]), "at move 10: .* missing"),
        (lambda r: r.update(checks=r["checks"][:9]), "at move 9: .* no check value"),
    ],
)
def test_an_edited_record_says_where_it_stops_agreeing(edit, message, sample, reread):
    edit(sample)
    with pytest.raises(InputError, match=message):
        last_env(reread(sample))


def test_a_record_written_by_hand_needs_no_checks_or_seats(sample, reread):
    bare = {key: sample[key] for key in ("format", "options", "seed", "actions")}
    assert last_env(reread(bare)).snapshot() == last_env(load_record(SAMPLE)).snapshot()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 5, "novelty": 1}, "format 5 is newer"),
        ({"language": "de"}, "unknown language 'de'"),
        ({"language": ["fr"]}, "unknown language"),
        ({"take_backs": -1}, "take_backs"),
        ({"seeds": 1}, "did you mean 'seed'"),
        ({"seed": True}, "seed must be a whole number"),
        ({"actions": [1, "2"]}, "item 2 is '2'"),
        ({"actions": [0] * (MAX_MOVES + 1)}, "at most 200,000 moves"),
        ({"finished": "x" * MAX_BYTES}, "too large"),
        ({"options": {"render_mode": "human"}}, "unknown option 'render_mode'"),
        ({"seats": [{"name": "Ann"}]}, "1 seats are named for 2 players"),
        ({"seats": [{"name": "A" * 41}, {"name": "B"}]}, "1 to 40 characters"),
    ],
)
def test_a_malformed_record_names_the_cause(change, message, sample, reread):
    with pytest.raises(InputError, match=message):
        reread(sample | change)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_saved_on_windows_reads_the_same(encoding, tmp_path):
    path = tmp_path / "game.json"
    path.write_bytes(("\n" + SAMPLE.read_text()).replace("\n", " \r\n").encode(encoding))
    assert load_record(path) == load_record(SAMPLE)


def _damage(value, chance):
    junk = [None, True, -1, 0, 3, 2**70, 1.5, "", "x\x1b", [], [[]], {}, {"text": ""}, {"text": 1}]
    if not isinstance(value, dict | list) or not value or chance.random() < 0.15:
        return chance.choice(junk)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value = value.copy()
    if chance.random() < 0.2:
        del value[key]
    else:
        value[key] = _damage(value[key], chance)
    return value


def test_a_damaged_record_only_ever_raises_a_clean_value_error(sample, tmp_path):
    sample |= {"actions": sample["actions"][:6], "checks": sample["checks"][:7], "finished": False}
    chance, path, messages = random.Random(0), tmp_path / "game.json", []
    for round_number in range(500):
        data = bytearray(json.dumps(_damage(sample, chance)).encode())
        if round_number % 4 == 0:
            data[chance.randrange(len(data))] = chance.randrange(256)
        path.write_bytes(data)
        try:
            last_env(load_record(path))
        except InputError as error:
            messages.append(str(error))
    assert 300 < len(messages) < 500
    assert all(message.isprintable() for message in messages)


@pytest.mark.parametrize("seed", [2**64 - 1, np.int64(5), None])
def test_any_game_that_was_dealt_can_be_recorded(seed, tmp_path):
    options = {"players": 2, "max_turns": 9, "memory": False, "reward": "zero_sum"}
    options |= {"illegal_action": "random", "render_mode": "ansi", "dtype": "float32"}
    env, given = tapisserie_v0.env(**options), []
    env.reset(seed=1)
    env.reset(seed=seed)
    for _ in env.agent_iter():
        given.append(None if any(env.last()[2:4]) else 0)
        env.step(given[-1])
    assert seed in (None, env.game_seed)
    save_record(record_game(given, seed=env.game_seed, **options), tmp_path / "game.json")
    *_, replayed = replay(load_record(tmp_path / "game.json"))
    assert replayed.snapshot() == env.snapshot()


def test_a_record_names_the_version_of_the_game_and_another_is_refused(tmp_path):
    save_record(load_record(SAMPLE), path := tmp_path / "game.json")
    path.write_text(path.read_text().replace('"tapisserie_v0"', '"tapisserie_v1"'))
    with pytest.raises(InputError, match=r"game\.json was made by 'tapisserie_v1'"):
        load_record(path)
