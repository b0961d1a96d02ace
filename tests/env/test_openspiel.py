"""The game under OpenSpiel's own checks and its Information Set MCTS."""

import copy
import pickle
import random

import numpy as np
import pyspiel
import pytest
from absl import flags
from open_spiel.python.algorithms import generate_playthrough, ismcts, mcts
from open_spiel.python.observation import make_observation

import tapisserie_env.openspiel  # noqa: F401
from support.positions import BOSHAM, Table, cards, square, zoom
from support.stalling import BOARD, ENDLESS, Staller
from tapisserie_env import InputError, fields


def load(**params):
    return pyspiel.load_game("python_tapisserie", {"episodes": 2, "rng_seed": 0} | params)


def decisions(game, seed=0):
    """The states of a random game at which a player acts, and its end."""
    state, rng = game.new_initial_state(), random.Random(seed)
    while not state.is_terminal():
        if not state.is_chance_node():
            yield state.clone()
        state.apply_action(rng.choice(state.legal_actions()))
    yield state


@pytest.mark.parametrize("players", [2, 5])
@pytest.mark.parametrize("episodes", [1, 2])
def test_openspiels_random_simulations_pass(players, episodes):
    game = load(players=players, episodes=episodes, max_turns=60)
    pyspiel.random_sim_test(game, num_sims=2, serialize=False, verbose=False)
    assert game.num_players() == players


def test_the_winner_gets_one_and_the_others_share_its_loss():
    *_, end = decisions(load(players=3, episodes=1))
    leaders = [fields(end.observation_tensor(player))["leader"][0] for player in range(3)]
    assert sorted(leaders) == [0, 0, 1]
    assert end.returns() == [1 if leads else -0.5 for leads in leaders]


def test_a_seed_fixes_the_games_and_clones_meet_their_own_dice():
    first, again = ([str(state) for state in decisions(load(max_turns=9))] for _ in range(2))
    assert first == again
    start = load().new_initial_state()
    assert len({str(start.child(0)) for _ in range(10)}) == 10


def test_a_resampled_state_looks_the_same_to_its_player_and_keeps_no_secret():
    changed = 0
    for state in list(decisions(load(players=3, episodes=4, hand_size=3, max_turns=90)))[:-1:3]:
        for player in range(3):
            other = state.resample_from_infostate(player, lambda: 0.25)
            assert other.current_player() == state.current_player()
            assert other.information_state_string(player) == state.information_state_string(player)
            assert other.observation_tensor(player) == state.observation_tensor(player)
            twice = other.resample_from_infostate(player, lambda: 0.5)
            direct = state.resample_from_infostate(player, lambda: 0.5)
            assert vars(twice) == vars(direct)
            changed += str(other) != str(twice)
    assert changed > 50


def test_play_goes_on_from_a_resampled_state_with_each_player_in_its_place():
    state = next(s for s in decisions(load(players=3)) if s.current_player() == 2)
    other = state.resample_from_infostate(2, lambda: 0.5)
    action = state.legal_actions()[0]
    assert f"move 2 {action}" in other.child(action).child(0).information_state_string(0)


def test_an_information_state_shows_only_the_players_own_draws():
    *_, end = decisions(load(players=2, episodes=11, max_turns=200))
    lines = [line.split() for line in end.information_state_string(0).splitlines()]
    assert {(line[1], len(line)) for line in lines if line[0] == "draw"} == {("0", 3), ("1", 2)}


def test_information_set_mcts_takes_a_win():
    table = Table({"players": 2, "episodes": 1}, hands={0: cards(BOSHAM)}, places={BOSHAM: 0})
    observation = table.approach(zoom(BOSHAM)).env.last()[0]
    assert observation["action_mask"].sum() > 1
    game, chance = load(players=2, episodes=1, max_turns=3), np.random.RandomState(0)
    rollouts = mcts.RandomRolloutEvaluator(random_state=chance)
    bot = ismcts.ISMCTSBot(game, rollouts, 1.0, 40, random_state=chance)
    assert bot.step(game.state_from(observation)) == square(zoom(BOSHAM))


def test_a_game_survives_pickling_and_its_own_name():
    game = load(players=3, crow_victim="self", episodes_to_win=1)
    for twin in (pickle.loads(pickle.dumps(game)), pyspiel.load_game(str(game))):
        assert twin.options == game.options


def test_refusals():
    with pytest.raises(InputError, match="players must be"):
        load(players=7)
    state = load().new_initial_state()
    with pytest.raises(InputError, match="a player is to act"):
        state.resample_from_infostate(0, lambda: 0.5)
    with pytest.raises(InputError, match="illegal action 371"):
        state.child(0).apply_action(371)


@pytest.mark.parametrize(
    "copied", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_a_state_is_copied_with_its_history_and_plays_on_alone(copied):
    state = list(decisions(load(max_turns=9)))[5]
    twin, before = copied(state), str(state)
    assert (str(twin), twin.history()) == (before, state.history())
    assert twin.information_state_string(1) == state.information_state_string(1)
    twin.apply_action(twin.legal_actions()[0])
    twin.apply_action(0)
    assert str(twin) != before == str(state)


def test_a_copy_of_a_game_goes_on_with_its_dice():
    game = load()
    game.next_seed()
    assert copy.deepcopy(game).next_seed() == game.next_seed() != load().next_seed()


def test_a_playthrough_is_written_and_replays(tmp_path):
    flags.FLAGS.mark_as_parsed()  # `replay` reads one of absl's
    text = generate_playthrough.playthrough(str(load(players=2, max_turns=6)), None, seed=1)
    assert "PublicObservationString" in text
    (tmp_path / "game.txt").write_text(text)
    assert generate_playthrough.replay(str(tmp_path / "game.txt")) == (text, text)


@pytest.mark.parametrize("recall", [False, True])
def test_what_is_public_is_the_same_for_all_and_shows_no_hand(recall):
    game, none = load(episodes=11, max_turns=60), pyspiel.PrivateInfoType.NONE
    public = make_observation(game, pyspiel.IIGObservationType(True, recall, none))
    own = make_observation(game, pyspiel.IIGObservationType(False, recall))
    state = list(decisions(game))[-2]
    other = state.resample_from_infostate(0, lambda: 0.5)
    assert len({public.string_from(s, player) for s in (state, other) for player in range(4)}) == 1
    assert own.string_from(state, 0) == own.string_from(other, 0)
    assert own.string_from(state, 1) != own.string_from(other, 1)


def test_mcts_searches_with_fixed_dice_and_says_so_without():
    def search(**params):
        game, chance = load(players=2, max_turns=4, **params), np.random.RandomState(0)
        rollouts = mcts.RandomRolloutEvaluator(random_state=chance)
        state = game.new_initial_state().child(0)
        return mcts.MCTSBot(game, 1, 400, rollouts, random_state=chance).step(state), state

    action, state = search(fixed_dice=True)
    assert len({str(state.child(action).child(0)) for _ in range(9)}) == 1
    with pytest.raises(InputError, match="the parameter fixed_dice"):
        search()


@pytest.mark.parametrize(("hops", "max_turns"), [(np.inf, 3), (12, 200)])
def test_no_game_is_longer_than_it_says(hops, max_turns, tmp_path):
    (tmp_path / "board.txt").write_text(BOARD.text)
    game = load(**ENDLESS | {"board": str(tmp_path / "board.txt"), "max_turns": max_turns})
    state, staller = game.new_initial_state(), Staller(hops)
    while not state.is_terminal():
        player = state.current_player()
        state.apply_action(0 if player < 0 else staller.act(state.seen_by(player)))
    assert 2000 < len(state.history()) <= game.max_game_length()


def test_the_longest_game_can_be_counted():
    game = load(max_turns=10**9, max_extra_rolls=10**9)
    rolls = 11 * game.options.max_turns + game.options.max_extra_rolls
    assert 8 * rolls < game.max_game_length() < game.max_history_length() < 2**31
