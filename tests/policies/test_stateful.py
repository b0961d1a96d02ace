"""A policy's state: one for each game and seat, new when a game begins, wherever it plays."""

import copy
import pickle

import gymnasium
import minari
import numpy as np
import pytest

from support.onnx_models import counting_model, saved
from tapisserie_cli.hosting.game import HostedGame, UnsavedMoveError
from tapisserie_cli.hosting.saves import SaveFile
from tapisserie_cli.hosting.seats import make_seats
from tapisserie_env import BatchEnv, InputError
from tapisserie_env.options import make_options
from tapisserie_env.records import replay
from tapisserie_policies import Policy, Prediction, load_policy
from tapisserie_policies.arena import evaluate
from tapisserie_policies.dataset import export_dataset

GAME = {"players": 3, "episodes": 1, "max_turns": 15}


class Diarist:
    """Its state is the list of all that the seat was shown."""

    def __init__(self):
        self.diaries = []

    def initial_state(self):
        return []

    def act(self, observation, state):
        if not state:
            self.diaries.append(state)
        state.append(observation["observation"].tobytes())
        return observation["action_mask"].argmax(), state


class BatchDiarist(Diarist):
    def act_batch(self, observations, masks, state):
        rows = zip(observations, masks, state, strict=True)
        moves = [
            self.act({"observation": seen, "action_mask": mask}, own) for seen, mask, own in rows
        ]
        return [action for action, _ in moves], [own for _, own in moves]


class Counter(Policy):
    """The twin of `counting_model`."""

    def initial_state(self):
        return np.zeros(1, np.float32)

    def predict(self, observations, masks, state):
        return Prediction(10 * np.cos(state * np.arange(372)), state + 1, 1 / (state[:, 0] + 1))


@pytest.fixture
def counter_file(tmp_path):
    return saved(counting_model(), tmp_path)


def decisions_of(record):
    """For each seat, the observations at which it acted."""
    by_seat = {}
    for env, _ in zip(replay(record), record.actions, strict=False):
        by_seat.setdefault(env.agent_selection, []).append(env.last()[0]["observation"].tobytes())
    return list(by_seat.values())


@pytest.mark.parametrize("kind", [Diarist, BatchDiarist])
def test_in_the_arena_a_state_holds_what_one_seat_saw_of_one_game_and_nothing_else(kind):
    policy, games = kind(), []
    evaluate(policy, policy, games=7, batch_size=4, on_game=games.append, **GAME)
    expected = [diary for game in games for diary in decisions_of(game.record())]
    assert len(expected) == 21
    assert sorted(policy.diaries) == sorted(expected)


def test_a_file_keeps_its_state_as_its_twin_does_at_any_batch_size(counter_file):
    def moves(policy, batch_size):
        games = []
        evaluate(policy, policy, games=6, batch_size=batch_size, on_game=games.append, **GAME)
        return [game.actions for game in games]

    assert moves(counter_file, 1) == moves(counter_file, 6) == moves(Counter(), 4)


def test_gymnasium_opponents_start_each_game_afresh():
    def diaries(size, seed):
        policy = Diarist()
        envs = gymnasium.make_vec("Tapisserie-v0", size, opponents=policy, **GAME)
        seen, games = envs.reset(seed=seed)[0], 0
        for _ in range(20):
            seen, _, terminated, truncated, _ = envs.step(seen["action_mask"].argmax(1))
            games += (terminated | truncated).sum()
        assert 2 * size <= 2 * games <= len(policy.diaries) <= 2 * (games + size)
        return policy.diaries

    assert sorted(diaries(3, 0)) == sorted(diaries(1, 0) + diaries(1, 1) + diaries(1, 2))


def test_a_copy_of_an_env_has_its_opponents_states(counter_file):
    env = gymnasium.make("Tapisserie-v0", opponents=counter_file, players=2)

    def go_on(env):
        return [
            env.step(env.unwrapped.action_masks().argmax())[0]["observation"].tobytes()
            for _ in range(10)
        ]

    env.reset(seed=0)
    first = go_on(env)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert go_on(env) == go_on(twins[0]) == go_on(twins[1])
    env.reset(seed=0)
    assert go_on(env) == first


def test_a_dataset_gives_its_policy_a_new_state_for_each_game(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setattr("tapisserie_policies.dataset.GAMES_AT_ONCE", 2)
    policy = Diarist()
    export_dataset("diary-v0", policy, "random", games=5, **GAME)
    for episode in minari.load_dataset("diary-v0"):
        assert [row.tobytes() for row in episode.observations["observation"][:-1]] in policy.diaries


def hosted_moves(hosted, moves):
    while hosted.moves < moves:
        yield hosted.play_policy()


def test_a_hosted_game_keeps_a_state_by_seat_through_a_failed_save_and_a_resume(
    counter_file, tmp_path, monkeypatch
):
    def start():
        seats = make_seats([str(counter_file)] * 2)
        return HostedGame.start(make_options(players=2), seats, seed=3, folder=tmp_path)

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    unbroken = list(hosted_moves(start(), 30))
    batch, states, twin = BatchEnv(1, players=2), np.zeros((2, 1)), Counter()
    batch.reset(seed=3)
    for move in unbroken:
        expected = twin.probabilities_batch(*batch.observe().values(), states[[move.seat]])[0]
        assert move.top[0].probability == pytest.approx(expected.max(), abs=1e-3)
        states[move.seat] += 1
        batch.step([move.action])

    hosted = start()
    found = list(hosted_moves(hosted, 9))
    with monkeypatch.context() as patch, pytest.raises(UnsavedMoveError):  # noqa: PT012
        patch.setattr(SaveFile, "write", full_disk)
        hosted.play_policy()
    found += hosted_moves(hosted, 19)
    assert [*found, *hosted_moves(HostedGame.resume(hosted.path), 30)] == unbroken


def test_a_first_hint_in_mid_game_knows_all_that_the_person_saw(counter_file, tmp_path):
    seats, hints = make_seats(["human", "random"]), str(counter_file)
    hosted = HostedGame.start(
        make_options(players=2), seats, seed=0, folder=tmp_path, hint_policy=hints
    )
    own_moves = 0
    while hosted.policy_to_act or own_moves < 7:
        own_moves += not hosted.policy_to_act
        hosted.play_policy() if hosted.policy_to_act else hosted.play(hosted.view().legal[0])
    best = max(hosted.view().legal, key=lambda action: np.cos(own_moves * action))
    assert hosted.hint() == hosted.hint()
    assert hosted.hint()[0].action == best


@pytest.mark.parametrize("from_file", [False, True])
def test_a_state_goes_in_and_the_next_comes_out(from_file, counter_file):
    policy, now = load_policy(counter_file) if from_file else Counter(), BatchEnv(2).reset(seed=0)
    forced = {"observation": now.observation[0], "action_mask": np.arange(372) == 9}
    state = policy.initial_state()
    action, after = policy.act(forced, state)
    assert (action, state.tolist(), after.tolist()) == (9, [0], [1])
    assert policy.win_chance(forced, after) == 0.5
    batch, states = (now.observation, now.action_mask), np.array([[3], [0]])
    assert policy.act_batch(*batch, state=states)[1].tolist() == [[4], [1]]
    assert policy.win_chance_batch(*batch, states).tolist() == [0.25, 1]
    with pytest.raises(InputError, match="keeps a state: pass state="):
        policy.act(forced)
    with pytest.raises(InputError, match=r"states of shape \(2, 1\)"):
        policy.act_batch(*batch, state=state)


def test_a_policy_without_a_state_takes_the_same_calls_and_has_no_win_chance():
    policy, now = load_policy("expert"), BatchEnv(1).reset(seed=0)
    seen = {"observation": now.observation[0], "action_mask": now.action_mask[0]}
    action, state = policy.act(seen, policy.initial_state())
    assert (action, state.size) == (load_policy("expert").act(seen), 0)
    with pytest.raises(InputError, match="expert does not estimate its chance"):
        policy.win_chance(seen)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda masks, state: masks.argmax(1), "its choice and the next state"),
        (lambda masks, state: (masks.argmax(1), state[:, :1]), "returned int64 of shape"),
        (lambda masks, state: (masks.argmax(1), state + 0.5), "returned float64"),
    ],
)
def test_an_object_that_mishandles_its_state_is_named(answer, reason):
    class Clumsy:
        def initial_state(self):
            return np.zeros(2, np.int64)

        def act_batch(self, observations, masks, state):
            return answer(masks, state)

    with pytest.raises(InputError, match=f"Clumsy cannot move: .*{reason}"):
        evaluate(Clumsy(), "random", games=2, **GAME)


@pytest.mark.parametrize(
    ("prediction", "reason"),
    [
        (lambda masks, state: masks, "must return a Prediction"),
        (lambda masks, state: Prediction(masks[:, :5], state), "logits of shape"),
        (lambda masks, state: Prediction(masks), "a state of shape .* not none"),
    ],
)
def test_a_wrong_prediction_is_named(prediction, reason):
    class Clumsy(Counter):
        def predict(self, observations, masks, state):
            return prediction(masks, state)

    with pytest.raises(InputError, match=f"Clumsy.*{reason}"):
        evaluate(Clumsy(), "random", games=2, **GAME)


def test_an_object_that_would_share_its_state_gets_a_warning():
    class Hoarder(Diarist):
        def act(self, observation):
            return observation["action_mask"].argmax()

    with pytest.warns(UserWarning, match="Hoarder has an initial_state but"):
        evaluate(Hoarder(), "random", games=1, **GAME)


@pytest.mark.parametrize(
    ("ports", "reason"),
    [
        ({"returned": "other"}, "no output named next_state"),
        ({"state": ("batch", "any")}, "axes of fixed size"),
        ({"state": ("batch", 2**10, 2**10, 1)}, "state is too large"),
    ],
)
def test_wrong_state_ports_are_refused(ports, reason, tmp_path):
    with pytest.raises(InputError, match=reason):
        load_policy(saved(counting_model(**ports), tmp_path))
