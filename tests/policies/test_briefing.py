"""What `GraphNetwork` is told of a position agrees with the rules."""

import numpy as np
import pytest

from support.games_in_play import positions, seen_by_movers, wins_at_once
from tapisserie_env import fields
from tapisserie_env.kernel.outcomes import Outcome
from tapisserie_env.layout import PHASES
from tapisserie_env.mazes import generate_board
from tapisserie_policies.features.briefing import briefing
from tapisserie_policies.features.choices import WINS, Effect
from tapisserie_policies.features.prospects import Boards

GAMES = [
    {"players": 2, "episodes": 2, "draw_needs_place": True, "exact_roll": False},
    {"players": 6, "episodes_to_win": 1, "crow_victim": "self"},
    {"players": 3, "episodes": 4, "board": generate_board(0, 12, 12)},
]


@pytest.fixture(scope="module", params=GAMES, ids=lambda game: "+".join(game))
def briefed(request):
    games = positions(steps=400, every=3, **request.param)
    seen, masks = seen_by_movers(games)
    phases = np.array(PHASES)[fields(seen)["phase"].argmax(1)]
    return games, masks != 0, phases, briefing(seen, masks, Boards(seen))


def test_each_square_has_the_effect_that_the_rules_give_it(briefed):
    games, _, _, given = briefed
    names = ["TAKE_PLACE"] * 11 + ["LAY"] * 11 + [effect.name for effect in Effect]
    for row, seat in enumerate(games.to_act(games.rows).tolist()):
        outcomes = (Outcome(each).name for each in games.outcomes(row, seat))
        expected = [name if name in names else "NOTHING" for name in outcomes]
        assert [names[effect] for effect in given["effects"][row]] == expected


def test_the_choices_that_it_foresees_are_those_that_come(briefed):
    games, masks, phases, given = briefed
    at, faces = games.actions, games.records["die"] - 1
    for phase, first, allowed in (
        ("move", 0, given["rolls"][games.rows, faces] == 1),
        ("ask", at.ask(0, 0), given["ask_bars"].reshape(len(masks), -1) == 0),
        ("dog", at.dog(0), given["dog_bars"] == 0),
        ("lion", 0, given["lions"] == 0),
    ):
        rows = phases == phase
        assert rows.any()
        assert (masks[rows, first : first + allowed.shape[1]] == allowed[rows]).all()


def test_just_the_moves_that_win_at_once_are_marked(briefed):
    games, _, _, given = briefed
    assert ((given["action_bars"] == WINS) == wins_at_once(games)).all()


def test_every_true_holder_of_an_unseen_card_has_some_odds(briefed):
    games, _, _, given = briefed
    holders = games.holders(games.rows, games.to_act(games.rows))
    rows, cards = np.nonzero(holders > 0)
    assert given["card_odds"][rows, holders[rows, cards] % 6, cards].all()
    assert not given["card_odds"].sum(1)[holders <= 0].any()
