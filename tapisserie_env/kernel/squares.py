"""What each square does to the seat that lands on it.

Each function returns what comes next: a phase to choose in, or `PASS` or `AGAIN`.
"""

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.kernel import memory
from tapisserie_env.kernel.cards import cards_of, episode_count
from tapisserie_env.kernel.chance import random_card
from tapisserie_env.kernel.deduction import deduce
from tapisserie_env.kernel.log import NO_VALUE, log
from tapisserie_env.kernel.queries import (
    cards_to_ask,
    leader_has_won,
    opponents_places,
    opponents_with_cards,
    places_on_table,
    seats,
)
from tapisserie_env.kernel.state import NOBODY, PILE, Game, Happening, Kind, Phase, Rules
from tapisserie_env.kernel.turns import move_card

PASS = -1
AGAIN = Phase.MOVE.value


@compiled
def land(rules: Rules, game: Game, square: int) -> int:
    seat = game.to_act
    game.square[seat] = square
    kind = rules.kind[square]
    if kind == Kind.EXCHANGE.value:
        return _exchange(rules, game, seat)
    if kind == Kind.DRAW.value:
        return _draw(rules, game, seat)
    if kind == Kind.PLACE.value:
        return _place(rules, game, seat, rules.episode[square])
    if kind == Kind.ZOOM.value:
        return _zoom(rules, game, seat, rules.episode[square])
    if kind == Kind.CRANE.value:
        log(game, Happening.CRANE, seat, NOBODY, NO_VALUE)
        return AGAIN
    if kind == Kind.WOLF.value:
        game.skips[seat] = True
        log(game, Happening.WOLF, seat, NOBODY, NO_VALUE)
        return PASS
    if kind == Kind.CROW.value:
        return _crow(rules, game, seat)
    if kind == Kind.LION.value:
        return Phase.LION.value
    if kind == Kind.DOG.value and opponents_places(rules, game):
        return Phase.DOG.value
    if kind == Kind.TWO_DOGS.value:
        return Phase.SEND_WHO.value
    return PASS


@compiled
def rob(rules: Rules, game: Game, victim: int) -> None:
    """The crow puts one of the victim's cards back in the pile."""
    card = random_card(game, game.cards[victim])
    move_card(game, card, victim, PILE)
    log(game, Happening.CROW, game.to_act, victim, card)
    memory.note_theft(game, rules.players, victim, card)
    deduce(game, rules.players)


@compiled
def _exchange(rules: Rules, game: Game, seat: int) -> int:
    if not game.places[seat] or not opponents_with_cards(rules, game):
        return PASS
    if cards_to_ask(game):
        return Phase.ASK.value
    # Everyone sees that the seat, though free to ask, has nothing to ask for.
    memory.note_holds(game, rules.players, seat, game.places[seat])
    deduce(game, rules.players)
    return PASS


@compiled
def _draw(rules: Rules, game: Game, seat: int) -> int:
    if not game.cards[PILE]:
        return PASS
    if rules.draw_needs_place and not game.places[seat]:
        within_reach = places_on_table(rules, game)
        if game.cards[seat] & within_reach:
            return PASS
        memory.note_lacks(game, rules.players, seat, within_reach)
        deduce(game, rules.players)
    card = random_card(game, game.cards[PILE])
    move_card(game, card, PILE, seat)
    log(game, Happening.DRAW, seat, NOBODY, card)
    memory.note_draw(game, rules.players, seat, card)
    deduce(game, rules.players)
    return PASS


@compiled
def _place(rules: Rules, game: Game, seat: int, episode: int) -> int:
    cards = cards_of(episode)
    if not cards & places_on_table(rules, game):
        return PASS
    if cards & game.cards[seat]:
        game.places[seat] |= cards
        game.taken[seat] |= cards
        log(game, Happening.PLACE, seat, NOBODY, episode)
        memory.note_holds_some(game, rules.players, seat, episode)
    else:
        memory.note_lacks(game, rules.players, seat, cards)
    deduce(game, rules.players)
    return PASS


@compiled
def _zoom(rules: Rules, game: Game, seat: int, episode: int) -> int:
    cards = cards_of(episode)
    if not cards & game.open & game.taken[seat]:
        return PASS
    if cards & ~game.cards[seat]:
        memory.note_lacks_some(game, rules.players, seat, episode)
        deduce(game, rules.players)
        return PASS
    _lay(rules, game, seat, episode)
    if not leader_has_won(rules, game):
        return AGAIN
    game.winner = game.leader
    log(game, Happening.WIN, game.winner, NOBODY, NO_VALUE)
    return Phase.OVER.value


@compiled
def _crow(rules: Rules, game: Game, seat: int) -> int:
    if not rules.crow_robs_self:
        return Phase.CROW.value if opponents_with_cards(rules, game) else PASS
    if game.cards[seat]:
        rob(rules, game, seat)
    return PASS


@compiled
def _lay(rules: Rules, game: Game, seat: int, episode: int) -> None:
    cards = cards_of(episode)
    game.cards[seat] &= ~cards
    game.open &= ~cards
    game.laid[seat] |= cards
    game.just_laid = True
    for holder in seats(rules.players):
        game.places[holder] &= ~cards
    lead = 0 if game.leader == NOBODY else episode_count(game.laid[game.leader])
    if episode_count(game.laid[seat]) > lead:
        game.leader = seat
    log(game, Happening.LAY, seat, NOBODY, episode)
    memory.note_laid(game, rules.players, episode)
    deduce(game, rules.players)
