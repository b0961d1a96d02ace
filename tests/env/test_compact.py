"""The compact view says what the standard observation does, in every env, and never changes."""

import hashlib
import json

import gymnasium
import numpy as np
import pytest

from support.paths import SAMPLES
from support.positions import started
from tapisserie_env import BatchEnv, InputError, fields
from tapisserie_env.board import Kind, load_board
from tapisserie_env.compact.view import standard_of, with_plan
from tapisserie_env.graphs import graph_of
from tapisserie_env.mazes import board_of, generate_board

GAMES = {
    "default": {},
    "listed episodes": {"players": 6, "episodes": [9, 1, 5], "episodes_to_win": 2},
    "rules": {"players": 3, "exact_roll": False, "draw_needs_place": True, "crow_victim": "self"},
    "mazes": {"players": 2, "episodes": 2, "mazes": (0, 9), "maze_size": (6, 7)},
    "no memory": {"players": 3, "episodes": 4, "memory": False},
}
every_game = pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)


def both_views(game, steps=400, every=20):
    """Rows of the same games, in the standard view and in the compact one."""
    envs = [BatchEnv(8, observation=view, **game) for view in ("standard", "compact")]
    seen = [[env.reset(seed=0).observation for env in envs]]
    for number in range(1, steps):
        actions = envs[0].sample_actions()
        rows = [env.step(actions).observation for env in envs]
        seen += [rows] * (number % every == 0)
    return [np.concatenate(view) for view in zip(*seen, strict=True)]


def digest(game):
    return hashlib.sha256(both_views(game)[1].round(5).tobytes()).hexdigest()


@pytest.mark.parametrize("name", GAMES)
def test_the_view_is_the_released_one(name):
    assert digest(GAMES[name]) == json.loads((SAMPLES / "compact_v1.json").read_text())[name]


@every_game
def test_each_field_restates_the_standard_observation(game):
    standard, compact = map(fields, both_views(game))
    options = BatchEnv(1, **game).options
    seats, episodes = slice(options.players), list(options.episodes)
    hand = standard["hand"].reshape(-1, 11, 5)[:, episodes]

    assert (compact["hand"] == hand).all()
    assert (compact["count"] == np.eye(6)[hand.sum(2)]).all()
    assert (compact["die"] == np.eye(6)[standard["die"] - 1]).all()
    squares = standard["square"][:, seats].astype(int) @ [16, 1]
    assert (compact["square"] == np.eye(options.board.size)[squares]).all()
    assert (compact["score"].argmax(2) == standard["laid"][:, seats].sum(2)).all()
    assert (compact["places"] == standard["places"][:, seats][:, :, episodes]).all()
    sizes = standard["hand_size"][:, seats]
    assert np.allclose(compact["hand_size"], sizes / (sizes + 7.0))
    if game.get("memory", True):
        most = standard["at_most"][:, : options.players - 1][:, :, episodes]
        assert (compact["at_most"] == np.eye(6)[most]).all()


@pytest.mark.parametrize("name", [name for name in GAMES if name != "no memory"])
def test_with_memory_nothing_is_lost(name):
    standard, compact = both_views(GAMES[name])
    assert np.array_equal(standard_of(compact), standard)


def test_without_memory_it_sums_up_what_happened_since_the_seat_acted():
    env, met = started(players=3, episodes=3, memory=False, observation="compact"), set()
    since, rng = [0, 0, 0], np.random.default_rng(0)
    for _ in range(400):
        seat, seen = int(env.agent_selection[-1]), env.last()[0]
        events, named = env.history(seat)[since[seat] :], fields(seen["observation"])
        asked, stopped, draws = np.zeros((3, 15)), np.zeros((3, 81)), np.zeros(3)
        for event in events:
            who = (event.seat - seat) % 3
            if event.kind in ("hit", "miss"):
                asked[who, event.card] = 1
                last = who, *divmod(event.card, 5)
            elif event.kind in ("move", "jump"):
                stopped[who, event.square] = 1
            draws[who] += event.kind == "draw"
        assert (named["asked_for"].reshape(3, 15) == asked).all()
        assert (named["stopped"] == stopped).all()
        assert np.allclose(named["draws"], draws / (draws + 7))
        if asks := [event.kind for event in events if event.kind in ("hit", "miss")]:
            held = asks[-1] == "hit"
            assert (named["shown_held"][last], named["shown_lacking"][last]) == (held, not held)
            met.add(asks[-1])
        since[seat] += len(events)
        env.step(rng.choice(seen["action_mask"].nonzero()[0]))
    assert met == {"hit", "miss"}


@every_game
def test_every_env_gives_the_same_rows_inside_its_space(game):
    game = game | {"observation": "compact", "max_turns": 6}
    env, batch = started(3, **game), BatchEnv(1, **game)
    step = batch.reset(seed=3)
    solo = gymnasium.make("Tapisserie-v0", seat=0, **game)
    assert np.array_equal(solo.reset(seed=3)[0]["observation"], step.observation[0])
    while not step.truncated[0]:
        assert env.observation_space("player_0").contains(env.last()[0])
        assert np.array_equal(env.last()[0]["observation"], step.observation[0])
        assert np.array_equal(
            env.observe("player_1")["observation"], batch.observe(1)["observation"][0]
        )
        env.step((actions := batch.sample_actions())[0])
        step = batch.step(actions, out=step)
    last = step.final_observation(0, 1)["observation"]
    assert np.array_equal(env.observe("player_1")["observation"], last)
    assert np.array_equal(step.observation, batch.observe()["observation"])


def test_what_is_not_the_compact_view_is_refused():
    rows = both_views({}, steps=1)[1]
    with pytest.raises(InputError, match="compact view's dtype"):
        BatchEnv(1, observation="compact", dtype="int8")
    with pytest.raises(InputError, match="observation must be one of"):
        BatchEnv(1, observation="small")
    for damage in (0.3, np.nan, np.inf, -1):
        rows[1, 40:] = damage
        with pytest.raises(InputError, match="without scaling or normalising"):
            standard_of(rows)
    rows[1, 5] = 1
    with pytest.raises(InputError, match="same seats and episodes"):
        standard_of(rows)


@pytest.mark.parametrize("view", ["standard", "compact"])
@pytest.mark.parametrize("exact_roll", [True, False])
def test_the_graph_is_each_games_own_board(view, exact_roll):
    env = BatchEnv(5, mazes=(0, 2), maze_size=(6, 6), observation=view, exact_roll=exact_roll)
    rows = env.reset(seed=0).observation
    assert len(set(map(board_of, rows))) > 1
    for graph in (env.graph(), graph_of(rows)):
        for game, board in enumerate(map(board_of, rows)):
            assert [*map(Kind, graph.kinds[game])] == list(board.kinds)
            assert graph.episodes[game].tolist() == list(board.episodes)
            for square in range(board.size):
                assert {*graph.passages[game, square].nonzero()[0]} == {*board.neighbours[square]}
                for die, ends in enumerate(graph.walks[game, square], start=1):
                    assert {*ends.nonzero()[0]} == {*board.walk_ends(square, die, exact_roll)}


def test_the_graph_of_rows_that_were_stored_without_their_board_must_be_told_it():
    maze = generate_board(0, 6, 6)
    rows = BatchEnv(2, board=maze, observation="compact").reset(seed=0).observation
    rows = with_plan(rows, b"")
    assert graph_of(rows, maze).kinds.tolist() == 2 * [list(maze.kinds)]
    with pytest.raises(InputError, match="of 36 squares, and the board has 81"):
        graph_of(rows)
    assert graph_of(both_views({}, 1)[1]).kinds[7].tolist() == list(load_board().kinds)
