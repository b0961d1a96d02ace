"""Which actions the seat to act may take: as a test, as a mask, and as a random pick."""

import numpy as np

from tapisserie_env.jit.decorators import compiled, inlined
from tapisserie_env.jit.intrinsics import count
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.jit.vectors import unpacker
from tapisserie_env.kernel.cards import (
    CARDS,
    EPISODE_SIZE,
    ONE_EACH,
    cards_of,
    nth_member,
    write_cards,
    write_episodes,
)
from tapisserie_env.kernel.chance import below, nth_key
from tapisserie_env.kernel.ground import squares_offered
from tapisserie_env.kernel.queries import cards_to_ask, opponents_places, opponents_with_cards
from tapisserie_env.kernel.state import OPPONENTS, SQUARE_WORDS, Game, Phase, Rules

_write_squares = unpacker(64, stride=1, mask=1)
_write_opponents = unpacker(OPPONENTS, stride=1, mask=1)


@compiled
def is_legal(rules: Rules, game: Game, action: int) -> bool:
    if not 0 <= action < rules.actions or game.phase == Phase.OVER.value:
        return False
    if action < rules.first_ask:
        if not _chooses_square(game):
            return False
        return squares_offered(rules, game, action >> 6) >> (action & 63) & 1 != 0
    if action < rules.first_pick:
        opponent, card = divmod(action - rules.first_ask, CARDS)
        allowed = _opponents(rules, game) >> opponent & cards_to_ask(game) >> card & 1
        return game.phase == Phase.ASK.value and allowed != 0
    if action < rules.first_dog:
        allowed = _opponents(rules, game) >> action - rules.first_pick & 1
        return _chooses_opponent(game) and allowed != 0
    allowed = opponents_places(rules, game) & cards_of(action - rules.first_dog)
    return game.phase == Phase.DOG.value and allowed != 0


@inlined
def write_mask(rules: Rules, game: Game, seat: int, mask: Bytes) -> None:
    """The mask of `seat`: all zeros unless it is to act, for the actor's would show its hand."""
    for action in range(len(mask)):
        mask[action] = 0
    if seat != game.to_act:
        return
    if _chooses_square(game):
        # A last, partial word spills zeros into the asks, which are zeros anyway.
        for word in range(rules.first_ask + 63 >> 6):
            _write_squares(squares_offered(rules, game, word), mask, 64 * word)
    elif game.phase == Phase.ASK.value:
        askable = _opponents(rules, game)
        for opponent in range(OPPONENTS):
            cards = cards_to_ask(game) * (askable >> opponent & 1)
            write_cards(cards, mask, rules.first_ask + CARDS * opponent)
    elif _chooses_opponent(game):
        _write_opponents(_opponents(rules, game), mask, rules.first_pick)
    elif game.phase == Phase.DOG.value:
        write_episodes(opponents_places(rules, game), mask, rules.first_dog)


@compiled
def random_action(rules: Rules, game: Game) -> int:
    """A legal action, all equally likely. The game's own stream stays as it is."""
    key = nth_key(~game.rng, game.logged)
    if _chooses_square(game):
        return _random_square(rules, game, key)
    if game.phase == Phase.DOG.value:
        first_cards = opponents_places(rules, game) & ONE_EACH
        card = nth_member(first_cards, below(key, count(first_cards)))
        return rules.first_dog + card // EPISODE_SIZE
    opponents = _opponents(rules, game)
    opponent = nth_member(opponents, below(key, count(opponents)))
    if _chooses_opponent(game):
        return rules.first_pick + opponent
    cards = cards_to_ask(game)
    card = nth_member(cards, below(key << np.uint64(24), count(cards)))
    return rules.first_ask + CARDS * opponent + card


@compiled
def _random_square(rules: Rules, game: Game, key: np.uint64) -> int:
    choices = 0
    for word in range(SQUARE_WORDS):
        choices += count(squares_offered(rules, game, word))
    n = below(key, choices)
    chosen = 0
    for _ in range(SQUARE_WORDS - 1):
        in_word = count(squares_offered(rules, game, chosen))
        is_further = n >= in_word
        n -= in_word * is_further
        chosen += is_further
    return 64 * chosen + nth_member(squares_offered(rules, game, chosen), n)


@compiled
def _chooses_square(game: Game) -> bool:
    phase = game.phase
    return phase == Phase.MOVE.value or phase == Phase.LION.value or phase == Phase.SEND_WHERE.value


@compiled
def _chooses_opponent(game: Game) -> bool:
    return game.phase == Phase.CROW.value or game.phase == Phase.SEND_WHO.value


@compiled
def _opponents(rules: Rules, game: Game) -> int:
    """A bit for each opponent who can be asked, robbed or sent away."""
    if game.phase == Phase.SEND_WHO.value:
        return (1 << rules.players - 1) - 1
    return opponents_with_cards(rules, game)
