"""Nothing that a seat can read depends on what it may not know."""

import random
from collections import Counter
from copy import deepcopy
from itertools import islice

import pytest

from support.drawings import COMB
from support.positions import PHASES, is_over, legal_actions, play_randomly, started
from support.referee import open_facts
from support.refereeing import eager_game
from tapisserie_env.compact.view import standard_of
from tapisserie_env.layout import observation_length
from tapisserie_env.render.text import render_text
from tapisserie_policies import TextAgent, beliefs
from tapisserie_policies.stored.features_v1 import FeatureView

# Every kind of square is near the start of this board, so short games meet them all.
SMALL = {"board": {"text": COMB}, "episodes": 6, "hand_size": 4, "render_mode": "ansi"}
VARIANTS = [
    {"players": 2, "observation": "compact", "reward": "progress"},
    {"players": 3, "draw_needs_place": True, "reward": "episodes"},
    {"players": 4, "crow_victim": "self", "exact_roll": False, "reward": "progress"},
    {"players": 6},
    {"players": 3, "episodes": 3, "hand_size": 5},  # with no pile, what a crow returns stands out
]
ON_MAZES = {"players": 3, "board": None, "mazes": (0, 999), "maze_size": (6, 6)}
FOR_LEARNING = {"observation": "compact", "reward": "progress"}


def transcripts(view, history):
    """With the prompts, in one language with the notebook and in the other without."""
    agents = [
        TextAgent(lambda _: "1", language=language, notebook=language == "en", transcript=True)
        for language in ("en", "fr")
    ]
    return [(agent.decide(view, history), agent.transcript) for agent in agents if view.legal]


def readable(env, seat):
    agent, game = f"player_{seat}", env.unwrapped
    seen = env.observe(agent)
    has_memory = len(standard_of(seen["observation"])) == observation_length(game.options, True)
    features = FeatureView(**game.options.keywords())(*seen.values()) if has_memory else ()
    return {
        **{key: array.tobytes() for key, array in seen.items()},
        "features": [array.tobytes() for array in features],
        "beliefs": has_memory and beliefs(seen["observation"], game.options.board).tobytes(),
        "transcripts": transcripts(game.view(seat), game.history(seat)),
        "to act": env.agent_selection,
        "outcome": (env.rewards[agent], env.terminations[agent], env.truncations[agent]),
        "info": repr(env.infos[agent]),
        "view": repr(game.view(seat)),
        "history": repr(game.history(seat)),
        "text": game.history_text(seat),
        "onlooker": repr((game.view(None), game.history(None), game.played)),
        "render": (env.render(), render_text(game.view(seat))),
    }


def may_know(position, seat):
    """What the rules show a seat of a position. The test's own judgement, not the env's."""
    sizes = [len(hand) for hand in position["hands"]]
    return open_facts(position) | {"hands": (sizes, position["hands"][seat]), "pile": None}


def bare(position):
    return {key: value for key, value in position.items() if key != "memory"}


def reshuffled(position, seat, rng, swaps):
    """The position without memory, and with cards swapped among the holders that seat can't see."""
    twin = deepcopy(bare(position))
    hidden = [hand for other, hand in enumerate(twin["hands"]) if other != seat] + [twin["pile"]]
    slots = [(cards, index) for cards in hidden for index in range(len(cards))]
    for _ in range(swaps if slots else 0):
        (one, i), (other, j) = rng.choices(slots, k=2)
        one[i], other[j] = other[j], one[i]
    for cards in hidden:
        cards.sort()
    return twin


def restored(env, position):
    env.unwrapped.restore(position)
    return env


@pytest.mark.parametrize("memory", [True, False])
def test_reshuffling_hidden_cards_and_future_dice_shows_in_no_phase(memory):
    rng, compared = random.Random(0), Counter()
    for variant in [*VARIANTS[:4], ON_MAZES | {"players": 5}]:
        options = SMALL | variant | {"memory": memory, "max_turns": 60}
        env, twin = started(**options), started(**options)
        for _, position in eager_game(1, 300, **options):
            if compared[variant["players"], position["phase"]] >= 2:
                continue
            compared[variant["players"], position["phase"]] += 1
            for seat in range(variant["players"]):
                other = reshuffled(position, seat, rng, swaps=40) | {"rng": rng.randrange(2**64)}
                assert other["hands"] != position["hands"]
                expected = readable(restored(env, bare(position)), seat)
                assert readable(restored(twin, other), seat) == expected
    assert {phase for _, phase in compared} == set(PHASES)


def test_the_comparison_notices_what_a_seat_does_know():
    env = started(players=3, render_mode="ansi")
    position = bare(env.unwrapped.snapshot())
    before = readable(restored(env, position), 1)
    after = readable(restored(env, reshuffled(position, 0, random.Random(0), swaps=40)), 1)
    changed = {key for key in before if before[key] != after[key]}
    assert changed == {"observation", "features", "beliefs", "view", "render"}
    prompts = [
        readable(restored(env, each), 0)["transcripts"]
        for each in (position, reshuffled(position, 1, random.Random(0), swaps=40))
    ]
    assert prompts[0] != prompts[1]


def step_alike(twins, scratch, seat, rng):
    """Play in both games an action whose results look the same to `seat`, if there is one."""
    positions = [bare(env.unwrapped.snapshot()) for env in twins]
    shared = sorted(set(legal_actions(twins[0])) & set(legal_actions(twins[1])))

    def outcome(position, action):
        restored(scratch, position).step(action)
        return may_know(scratch.unwrapped.snapshot(), seat)

    for action in rng.sample(shared, len(shared)):
        if outcome(positions[0], action) == outcome(positions[1], action):
            for env in twins:
                env.step(action)
            return True
    return False


@pytest.mark.parametrize("memory", [True, False])
def test_games_with_other_hidden_cards_and_one_public_history_read_the_same_throughout(memory):
    rng, phases, events = random.Random(0), Counter(), set()
    for seed, variant in enumerate([*VARIANTS * 2, ON_MAZES, ON_MAZES | FOR_LEARNING]):
        options = SMALL | variant | {"memory": memory, "max_turns": 40}
        *twins, scratch = (started(seed, **options) for _ in range(3))
        seat, deal = rng.randrange(variant["players"]), scratch.unwrapped.snapshot()
        restored(twins[0], bare(deal))
        restored(twins[1], reshuffled(deal, seat, rng, swaps=3 if seed < len(VARIANTS) else 40))
        while not is_over(twins[0]) and step_alike(twins, scratch, seat, rng):
            assert readable(twins[0], seat) == readable(twins[1], seat)
            if (twins[0].state() != twins[1].state()).any():
                phases[twins[0].unwrapped.view(seat).phase] += 1
        events |= {(event.kind, event.card is None) for event in twins[0].unwrapped.history(seat)}
    assert set(phases) == set(PHASES)
    assert phases.total() > 200
    assert events >= {("hit", False), ("miss", False), ("place", True)}
    assert events >= {(kind, hidden) for kind in ("draw", "crow") for hidden in (True, False)}


def secret_steps(options):
    """Draws and crows of random play: the position before, the action, the kind, and who sees."""
    env, rng = started(**options), random.Random(0)
    after = env.unwrapped.snapshot()
    while actions := play_randomly(env, rng, 1):
        before, after = after, env.unwrapped.snapshot()
        if before["pile"] != after["pile"]:
            kind = "draw" if len(after["pile"]) < len(before["pile"]) else "crow"
            (witness,) = (s for s, hand in enumerate(after["hands"]) if hand != before["hands"][s])
            yield before, actions[0], kind, witness


@pytest.mark.parametrize("memory", [True, False])
def test_which_card_chance_picks_shows_to_no_other_seat_whatever_it_remembers(memory):
    compared = Counter()
    for variant in ({"crow_victim": "self"}, {"hand_size": 4}, {"hand_size": 4} | FOR_LEARNING):
        options = SMALL | VARIANTS[-1] | variant | {"memory": memory}
        env = started(**options)
        for position, action, kind, witness in islice(secret_steps(options), 8):
            first_by_roll = {}
            for stream in range(10):
                restored(env, position | {"rng": stream}).step(action)
                others = [readable(env, seat) for seat in range(3) if seat != witness]
                state = env.state().tobytes()
                first, first_state = first_by_roll.setdefault(env.view(None).die, (others, state))
                assert others == first
                compared[kind] += state != first_state
    assert min(compared["draw"], compared["crow"]) >= 5


def test_only_the_seat_to_act_gets_a_mask():
    for env, position in eager_game(0, 150, players=3, max_turns=50):
        masked = [agent for agent in env.agents if env.observe(agent)["action_mask"].any()]
        assert masked == ([] if position["phase"] == "over" else [env.agent_selection])
