"""Play an env under the referee's eye."""

import random

import pytest

from support.drawings import BUILT_IN
from support.positions import legal_actions, started
from support.referee import Referee, cards_of, open_facts


def referee_for(options):
    return Referee(options["board"]["text"] if options.get("board") else BUILT_IN, **options)


def eager_game(seed, steps, **options):
    """Yield an env and its position, at the deal and after each of at most `steps` decisions."""
    env, referee, rng = started(seed, **options), referee_for(options), random.Random(seed)
    for _ in range(steps + 1):
        position = env.unwrapped.snapshot()
        referee.resume(position)
        yield env, position
        if referee.phase == "over":
            return
        env.step(eager_action(referee, rng))


def follow(env, referee, rng, steps):
    """Play to the end, or for `steps` decisions, and compare everything after each."""
    assert_same_position(env, referee, env.unwrapped.snapshot())
    for _ in range(steps):
        if referee.phase == "over":
            return
        action = eager_action(referee, rng)
        env.step(action)
        claimed = env.unwrapped.snapshot()
        rewards = referee.play(action, claimed)
        assert_same_position(env, referee, claimed)
        paid = [env.rewards[agent] for agent in env.possible_agents]
        assert paid == rewards or paid == pytest.approx(rewards)


def assert_same_position(env, referee, claimed):
    assert open_facts(claimed) == referee.position()
    assert legal_actions(env) == referee.legal()
    over, won = referee.phase == "over", referee.winner is not None
    assert set(env.terminations.values()) == {won}
    assert set(env.truncations.values()) == {over and not won}
    assert over or env.agent_selection == f"player_{referee.to_act}"


def eager_action(referee, rng):
    """Mostly a move that makes progress, seeing all hands, so that games end soon."""
    legal = referee.legal()
    if rng.random() < 0.25:
        return rng.choice(legal)
    if referee.phase == "ask":
        return rng.choice([a for a in legal if _hits(referee, a)] or legal)
    if referee.phase in ("move", "lion"):
        for names in _wishes(referee):
            if wanted := [a for a in legal if referee.maze.names[a] in names]:
                return rng.choice(wanted)
    return rng.choice(legal)


def _hits(referee, action):
    opponent, card = divmod(action - len(referee.maze.names), 55)
    return card in referee.hands[(referee.to_act + 1 + opponent) % referee.players]


def _wishes(referee):
    hand = set(referee.hands[referee.to_act])
    begun = {card // 5 for card in hand}
    yield {f"Z{e:02}" for e in begun if hand.issuperset(cards_of(e))}
    yield {f"P{e:02}" for e in begun if referee.places[e] is None}
    yield {"LIO", "EXC", "DRW"} if referee.pile else {"LIO", "EXC"}
