"""Playing one action, unchecked: the caller has made sure that it is legal (see `legal.py`)."""

from tapisserie_env.jit.decorators import announced, compiled, pasted, shared
from tapisserie_env.kernel import memory
from tapisserie_env.kernel.cards import CARDS, cards_of
from tapisserie_env.kernel.deduction import deduce
from tapisserie_env.kernel.ground import find_reach
from tapisserie_env.kernel.log import NO_VALUE, log
from tapisserie_env.kernel.queries import opponent_seat, seats
from tapisserie_env.kernel.squares import AGAIN, PASS, land, rob
from tapisserie_env.kernel.state import NOBODY, Game, Happening, Phase, Rules
from tapisserie_env.kernel.turns import move_card, pass_turn, play_again


@announced("the rules")
@shared
def play(rules: Rules, game: Game, action: int) -> None:
    """Play `action`, and all that follows by itself, up to the next decision."""
    game.acted_at[game.to_act] = game.logged
    game.just_laid = False
    following = _act(rules, game, action)
    if following == PASS:
        pass_turn(rules, game)
    elif following == AGAIN:
        play_again(rules, game)
    else:
        game.phase = following
    if rules.plan_bytes:
        find_reach(rules, game)


@pasted
def _act(rules: Rules, game: Game, action: int) -> int:
    phase = game.phase
    if phase == Phase.MOVE.value or phase == Phase.LION.value:
        how = Happening.MOVE if phase == Phase.MOVE.value else Happening.JUMP
        log(game, how, game.to_act, NOBODY, action)
        return land(rules, game, action)
    if phase == Phase.ASK.value:
        opponent, card = divmod(action - rules.first_ask, CARDS)
        return _ask(rules, game, opponent_seat(rules, game, opponent), card)
    if phase == Phase.CROW.value:
        rob(rules, game, opponent_seat(rules, game, action - rules.first_pick))
        return PASS
    if phase == Phase.DOG.value:
        return _return_place(rules, game, action - rules.first_dog)
    if phase == Phase.SEND_WHO.value:
        return _pick(game, opponent_seat(rules, game, action - rules.first_pick))
    return _send(game, action)


@compiled
def _ask(rules: Rules, game: Game, asked: int, card: int) -> int:
    seat = game.to_act
    hit = game.cards[asked] >> card & 1
    log(game, Happening.HIT if hit else Happening.MISS, seat, asked, card)
    if hit:
        move_card(game, card, asked, seat)
        memory.note_handover(game, rules.players, asked, seat, card)
    else:
        memory.note_lacks(game, rules.players, seat, 1 << card)
        memory.note_lacks(game, rules.players, asked, 1 << card)
    deduce(game, rules.players)
    return AGAIN if hit else PASS


@compiled
def _return_place(rules: Rules, game: Game, episode: int) -> int:
    for holder in seats(rules.players):
        if game.places[holder] & cards_of(episode):
            game.places[holder] &= ~cards_of(episode)
            log(game, Happening.DOG, game.to_act, holder, episode)
    return PASS


@compiled
def _pick(game: Game, target: int) -> int:
    game.target = target
    log(game, Happening.PICK, game.to_act, target, NO_VALUE)
    return Phase.SEND_WHERE.value


@compiled
def _send(game: Game, square: int) -> int:
    game.square[game.target] = square
    log(game, Happening.SEND, game.to_act, game.target, square)
    game.target = NOBODY
    return PASS
