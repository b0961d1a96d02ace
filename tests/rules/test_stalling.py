"""Whatever the board and the moves, a game ends."""

import numpy as np
import pytest

from support.positions import is_over, legal_actions, started
from support.refereeing import assert_same_position, referee_for
from support.stalling import BOARD, ENDLESS, Staller
from tapisserie_env import BatchEnv, InputError
from tapisserie_env.records import load_record, record_game, replay, save_record
from tapisserie_env.text.victory import ending_text
from tapisserie_policies.arena import evaluate
from tapisserie_policies.shipped import CHAMPIONS


def stalled(hops=np.inf, steps=10**5, **options):
    env, staller = started(**ENDLESS | options), Staller(hops)
    while not is_over(env) and len(env.played) < steps:
        env.step(staller.act(env.last()[0]))
    return env


def test_an_endless_turn_is_truncated_at_its_thousandth_extra_roll():
    env = stalled()
    end, events = env.snapshot(), [event.kind for event in env.history(None)]
    assert (end["extra_rolls"], end["winner"], end["turn"] < 9) == (1000, None, True)
    assert events[-3001:] == ["roll", "move", "crane"] * 1000 + ["truncate"]
    assert (set(env.truncations.values()), set(env.terminations.values())) == ({True}, {False})
    assert (legal_actions(env), set(env.rewards.values())) == ([], {0})
    assert "the turn would not end" in ending_text(env.view(None), ["A", "B"], "en")


@pytest.mark.parametrize(("hops", "goes_on"), [(10, True), (11, False), (99, False)])
def test_a_seat_gains_nothing_by_ending_each_turn_short_of_the_limit(hops, goes_on):
    env = stalled(hops, max_extra_rolls=100, max_turns=400)
    assert (env.view(None).turn == 400) == goes_on
    assert len(env.played) <= 4 * (11 * env.view(None).turn + 100)


def test_the_referee_agrees_on_when():
    options = ENDLESS | {"max_extra_rolls": 40, "board": {"text": BOARD.text.partition("\n")[2]}}
    env, referee, staller = started(**options), referee_for(options), Staller(17)
    referee.deal(env.snapshot())
    while referee.phase != "over":
        env.step(action := staller.act(env.last()[0]))
        referee.play(action, env.snapshot())
        assert_same_position(env, referee, env.snapshot())
    assert referee.seen["end: stalled"] == 1


def test_a_position_keeps_the_count():
    whole, half = stalled(), stalled(steps=600)
    batch = BatchEnv(1, autoreset=False, **ENDLESS)
    batch.restore(0, half.snapshot())
    for action in whole.played[600:]:
        step = batch.step([action])
    assert step.truncated.all()
    half.restore(whole.snapshot())
    assert is_over(half)
    with pytest.raises(InputError, match="extra_rolls is max_extra_rolls"):
        half.restore(whole.snapshot() | {"extra_rolls": 999})


@pytest.mark.parametrize("limit", [30, 1000])
def test_a_record_replays_to_the_same_end(limit, tmp_path):
    env = stalled(max_extra_rolls=limit)
    record = record_game(env.played, seed=0, max_extra_rolls=limit, **ENDLESS)
    save_record(record, tmp_path / "game.json")
    assert load_record(tmp_path / "game.json") == record
    *_, end = replay(record)
    assert record.finished
    assert end.snapshot() == env.snapshot()


@pytest.mark.parametrize("name", ["expert", *CHAMPIONS])
def test_the_arena_returns_where_our_own_players_stall(name):
    result = evaluate(name, "expert", games=4, **ENDLESS | {"episodes": 11})
    assert result.truncated > 0
    assert result.mean_turns < 1000
