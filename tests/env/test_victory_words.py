"""What the game says about winning is what its rules then do."""

import pytest

from support.played_games import random_game
from tapisserie_env import tapisserie_v0
from tapisserie_env.text import words
from tapisserie_env.text.victory import about_to_win, ending_text, episodes_needed, victory_text
from tapisserie_policies import load_policy

NAMES = "ABCDEF"


def layings(seed, **options):
    """The table before and after each episode is laid."""
    env, policy = tapisserie_v0.env(**options), load_policy("novice", seed, **options)
    env.reset(seed=seed)
    before = env.view(None)
    while before.phase != "over":
        env.step(policy.act(env.last()[0]))
        if (after := env.view(None)).laid != before.laid:
            yield before, after
        before = after


@pytest.mark.parametrize(
    "options",
    [
        {"players": 2, "episodes": 4},
        {"players": 2, "episodes": 4, "episodes_to_win": 4},
        {"players": 3, "episodes": 5},
        {"players": 4, "episodes": 6, "episodes_to_win": 2},
        {"players": 4, "episodes": 7},
    ],
)
def test_the_rule_the_warning_and_the_ending_are_true(options):
    for seed in range(6):
        for before, after in layings(seed, **options):
            has_won, count = after.winner == before.to_act, len(after.laid[before.to_act])
            assert (before.to_act in about_to_win(before)) == has_won
            assert has_won or count < episodes_needed(after.options)
        count, ending = len(after.laid[after.winner]), ending_text(after, NAMES, "en")
        assert ending.startswith(NAMES[after.winner])
        if count < episodes_needed(after.options):
            assert "nobody can get ahead" in ending
            assert "Fewer will do" in victory_text(after.options, "en")
        else:
            assert f"first to lay {count} episodes" in ending


def test_a_game_that_is_cut_short_says_so():
    view = random_game(50, max_turns=3).view(None)
    assert ending_text(view, NAMES, "fr") == "Cette partie était limitée à 3 tours."


def test_a_square_of_an_absent_episode_names_no_episode():
    options = random_game(0, episodes=2, players=2).env.options
    names = " ".join(words.square_name(s, options, "en") for s in range(options.board.size))
    assert [e for e in range(11) if options.deck.place(e, "en") in names] == [0, 1]
