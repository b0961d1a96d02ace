"""Landing on a square (rule 4): carrying out its outcome, and noting what that shows to all."""

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.kernel import memory
from tapisserie_env.kernel.cards import cards_of, episode_count
from tapisserie_env.kernel.chance import random_card
from tapisserie_env.kernel.deduction import deduce
from tapisserie_env.kernel.ground import episode_at
from tapisserie_env.kernel.log import NO_VALUE, log
from tapisserie_env.kernel.outcomes import Outcome, outcome_of
from tapisserie_env.kernel.queries import (
    leader_has_won,
    opponents_with_cards,
    places_on_table,
    seats,
)
from tapisserie_env.kernel.state import NOBODY, PILE, Game, Happening, Phase, Rules
from tapisserie_env.kernel.turns import move_card

PASS = -1
AGAIN = Phase.MOVE.value


@compiled
def land(rules: Rules, game: Game, square: int) -> int:
    """Returns what comes next: a phase to choose in, or `PASS` or `AGAIN`."""
    seat, episode = game.to_act, episode_at(rules, game, square)
    game.square[seat] = square
    outcome = outcome_of(rules, game, seat, square)
    if outcome == Outcome.ASK:
        return Phase.ASK.value
    if outcome == Outcome.JUMP:
        return Phase.LION.value
    if outcome == Outcome.ROB:
        return Phase.CROW.value
    if outcome == Outcome.FREE_PLACE:
        return Phase.DOG.value
    if outcome == Outcome.SEND:
        return Phase.SEND_WHO.value
    if outcome == Outcome.LAY:
        return _lay(rules, game, seat, episode)
    if outcome == Outcome.PLAY_AGAIN:
        log(game, Happening.CRANE, seat, NOBODY, NO_VALUE)
        return AGAIN
    if outcome == Outcome.MISS_TURN:
        game.skips[seat] = True
        log(game, Happening.WOLF, seat, NOBODY, NO_VALUE)
        return PASS
    if outcome == Outcome.LOSE_CARD:
        rob(rules, game, seat)
        return PASS

    if outcome == Outcome.DRAW:
        _draw(rules, game, seat)
    elif outcome == Outcome.TAKE_PLACE:
        game.places[seat] |= cards_of(episode)
        game.taken[seat] |= cards_of(episode)
        log(game, Happening.PLACE, seat, NOBODY, episode)
        memory.note_holds_some(game, rules.players, seat, episode)
    # Where nothing happens, everyone may still learn why.
    elif outcome == Outcome.NO_CARD:
        memory.note_lacks(game, rules.players, seat, cards_of(episode))
    elif outcome == Outcome.NEEDS_CARDS and game.taken[seat] & cards_of(episode):
        memory.note_lacks_some(game, rules.players, seat, episode)
    elif outcome == Outcome.NOTHING_TO_ASK and opponents_with_cards(rules, game):
        memory.note_holds(game, rules.players, seat, game.places[seat])
    else:
        return PASS
    deduce(game, rules.players)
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
def _draw(rules: Rules, game: Game, seat: int) -> None:
    if rules.draw_needs_place and not game.places[seat]:  # so it could not have taken one
        memory.note_lacks(game, rules.players, seat, places_on_table(rules, game))
        deduce(game, rules.players)
    card = random_card(game, game.cards[PILE])
    move_card(game, card, PILE, seat)
    log(game, Happening.DRAW, seat, NOBODY, card)
    memory.note_draw(game, rules.players, seat, card)


@compiled
def _lay(rules: Rules, game: Game, seat: int, episode: int) -> int:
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
    if not leader_has_won(rules, game):
        return AGAIN
    game.winner = game.leader
    log(game, Happening.WIN, game.winner, NOBODY, NO_VALUE)
    return Phase.OVER.value
