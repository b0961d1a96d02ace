"""The features of each legal action."""

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import Observation
from tapisserie_env.kernel.state import HELD, OPPONENTS, PILE, Kind, Phase
from tapisserie_policies.stored.beliefs import Workspace
from tapisserie_policies.stored.v2.holdings import SHARE, SURE, best_hit
from tapisserie_policies.stored.v2.layout import (
    FIRST_ZOOM,
    IDLE,
    SENT,
    Interaction,
    InteractionLinks,
    MoveLinks,
    Sequel,
)
from tapisserie_policies.stored.v2.race import Race
from tapisserie_policies.stored.v2.squares import Square, square_at


@compiled
def kinds_that_act(seen: Observation, work: Workspace) -> int:
    """A bit for each kind of square that would do something for me now, but places and zooms."""
    places = to_ask = takeable = theirs = ready = 0.0
    for episode in range(EPISODES):
        places += work.place[0, episode]
        to_ask += work.place[0, episode] * (work.count[0, episode] < EPISODE_SIZE)
        takeable += work.takeable[0, episode]
        theirs += work.held_by_other[0, episode]
        ready += work.ready[0, episode]
    their_cards = 0
    for seat in range(1, work.players):
        their_cards += seen.hand_size[seat]
    must_wait = seen.draw_needs_place != 0 and places == 0 and takeable > 0
    return (
        (to_ask > 0 and their_cards > 0) << Kind.EXCHANGE.value
        | (seen.pile_size > 0 and not must_wait) << Kind.DRAW.value
        | (theirs > 0) << Kind.DOG.value
        | ((seen.hand_size[0] if seen.crow_robs_self else their_cards) > 0) << Kind.CROW.value
        | (ready > 0) << Kind.ZOOM.value
        | 1 << Kind.CRANE.value
        | 1 << Kind.LION.value
        | 1 << Kind.WOLF.value
        | 1 << Kind.TWO_DOGS.value
    )


@compiled
def link_move(
    seen: Observation, work: Workspace, race: Race, acting: int, square: Square, out: MoveLinks
) -> None:
    """`acting` is what `kinds_that_act` returned."""
    kind, sequel = square.kind, Sequel.WAIT.value
    acts = acting >> kind & 1 != 0
    if kind == Kind.PLACE.value:
        acts, sequel = work.takeable[0, square.episode] > 0, Sequel.PLACE.value
    elif kind == Kind.ZOOM.value:
        acts, sequel = work.ready[0, square.episode] > 0, Sequel.AGAIN.value
    elif kind == Kind.EXCHANGE.value:
        sequel = Sequel.ASK.value
    elif kind == Kind.DRAW.value:
        sequel = Sequel.DRAW.value
    elif kind == Kind.CRANE.value:
        sequel = Sequel.AGAIN.value
    elif kind == Kind.DOG.value:
        sequel = Sequel.DOG.value
    if seen.phase[Phase.SEND_WHERE.value]:
        out.target, out.sequel, out.wins = SENT, Sequel.SEND.value, 0
    elif acts:
        can_win = race.needed[0] == 1 and acting >> Kind.ZOOM.value & 1 != 0
        out.target, out.sequel = square.target, sequel
        out.wins = can_win * (2 * (kind == Kind.ZOOM.value) + (kind == Kind.LION.value))
    else:
        out.target, out.sequel, out.wins = IDLE, Sequel.WAIT.value, 0


@compiled
def write_interaction(
    squares: Bytes,
    seen: Observation,
    work: Workspace,
    race: Race,
    action: int,
    out: Interaction,
    links: InteractionLinks,
) -> None:
    """`action` counts from the first ask, and `out` starts as zeros."""
    opponent, card = divmod(action, CARDS)
    if opponent < OPPONENTS:
        seat, episode, out.is_ask = opponent + 1, card // EPISODE_SIZE, 1
        if seat < race.players:
            _write_ask(seen, work, seat, card, out)
    elif card < OPPONENTS:
        links.seat, links.episode = card + 1, 0
        out.is_crow = seen.phase[Phase.CROW.value]
        out.is_two_dogs = 1 - out.is_crow
        return
    else:
        seat, episode, out.is_dog = 1, card - OPPONENTS, 1
        for holder in range(1, race.players):
            seat = holder if seen.places[holder, episode] else seat
    links.seat, links.episode = seat, episode
    if seat < race.players:
        square, at_least = square_at(squares, race.square[seat]), seen.at_least[seat - 1, episode]
        out.their_share, out.their_whole = work.share[seat, episode], work.whole[seat, episode]
        out.their_at_least = at_least * SHARE
        out.their_room = (seen.at_most[seat - 1, episode] - at_least) * SHARE
        out.they_took_place = seen.taken[seat, episode]
        out.they_to_place = 2 * square.to[episode]
        out.they_near_zoom = 2 * square.near[FIRST_ZOOM + episode] - 1


@compiled
def _write_ask(seen: Observation, work: Workspace, seat: int, card: int, out: Interaction) -> None:
    hit, clue, holders = work.probs[seat, card], seen.clues[seat - 1, card], 0
    for opponent in range(work.players - 1):
        holders += seen.may_hold[opponent, card]
    out.hit, out.sure_hit = 2 * hit, hit > SURE
    out.hit_less_best = 2 * (hit - best_hit(work, card))
    out.in_pile, out.holders = work.probs[PILE, card], 1 / max(holders, 1)
    out.clue = min(max(clue, 0) / max(seen.hand_size[seat], 1), 2.0)
    out.was_shown = clue == HELD
