"""The features of each legal action."""

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.structs import Floats
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import Observation
from tapisserie_env.kernel.state import OPPONENTS, PILE, Kind, Phase
from tapisserie_policies.stored.v1.layout import (
    Goals,
    Interaction,
    Move,
    Prospects,
    Seat,
    Send,
    episode_at,
    goals_at,
    seat_at,
)
from tapisserie_policies.stored.v1.squares import Square
from tapisserie_policies.stored.v1.workspace import Workspace


@compiled
def weigh_goals(work: Workspace, mover: int) -> None:
    """How much the pawn that moves wants each episode's place and zoom."""
    for episode in range(EPISODES):
        share, elsewhere = work.share[mover, episode], work.elsewhere[mover, episode]
        takeable, ready = work.takeable[mover, episode], work.ready[mover, episode]
        wants = goals_at(work.wants, episode)
        wants.any_place = takeable / 2
        wants.good_place = wants.near_good_place = takeable * share
        wants.nearly_whole_place = takeable * share**3
        wants.rich_place = takeable * elsewhere
        wants.whole_place = takeable * (work.whole[mover, episode] - ready)
        wants.blocked_place = work.held_by_other[mover, episode] * share
        wants.ready_zoom = wants.near_ready_zoom = ready
        wants.hopeful_zoom = work.place[mover, episode] * share * share * (share + elsewhere)


@compiled
def write_move(
    square: Square, work: Workspace, prospects: Prospects, episodes: Floats, out: Move
) -> None:
    for kind in range(len(out.kind)):
        out.kind[kind] = square.is_kind[kind + 1]
    out.reach, out.goals = square.reach, work.no_goals
    _weigh_prospects(prospects, square.is_kind, out.here)
    _weigh_prospects(prospects, square.to_kind, out.next)
    _add_goals(square, work, out.goals)
    out.episode = work.no_episode if square.episode < 0 else episode_at(episodes, square.episode)


@compiled
def write_send(square: Square, work: Workspace, victim: Seat, out: Send) -> None:
    out.reach, out.goals, out.seat = square.reach, work.no_goals, victim
    _add_goals(square, work, out.goals)


@compiled
def write_interaction(
    seen: Observation,
    work: Workspace,
    seats: Floats,
    episodes: Floats,
    action: int,
    out: Interaction,
) -> None:
    """`action` counts from the first ask."""
    opponent, card = divmod(action, CARDS)
    is_ask = opponent < OPPONENTS
    is_pick = not is_ask and card < OPPONENTS
    hit = in_pile = 0.0
    if is_ask:
        seat, episode = opponent + 1, card // EPISODE_SIZE
        hit, in_pile = work.probs[seat, card], work.probs[PILE, card]
    elif is_pick:
        seat, episode = card + 1, 0
    else:
        seat, episode = 0, card - OPPONENTS
        for holder in range(work.players):
            seat = holder if seen.places[holder, episode] else seat
    out.is_ask, out.is_dog = is_ask, not (is_ask or is_pick)
    out.is_crow = seen.phase[Phase.CROW.value]
    out.is_two_dogs = is_pick - out.is_crow
    out.hit, out.hit_squared, out.in_pile = 2 * hit, hit * hit, in_pile
    out.their_share = 0 if is_pick else work.share[seat, episode]
    out.their_whole = 0 if is_pick else work.whole[seat, episode]
    out.they_took_place = 0 if is_pick else seen.taken[seat, episode]
    out.episode = work.no_episode if is_pick else episode_at(episodes, episode)
    out.seat = seat_at(seats, seat)


@compiled
def _weigh_prospects(prospects: Prospects, by_kind: Floats, out: Prospects) -> None:
    """Each prospect, times the weight of the kind of square that it speaks of."""
    exchange, draw = by_kind[Kind.EXCHANGE.value], by_kind[Kind.DRAW.value]
    dog, lion, crow = by_kind[Kind.DOG.value], by_kind[Kind.LION.value], by_kind[Kind.CROW.value]
    out.hit = exchange * prospects.hit
    out.useful_hit = exchange * prospects.useful_hit
    out.to_ask = exchange * prospects.to_ask
    out.can_draw = draw * prospects.can_draw
    out.useful_draw = draw * prospects.useful_draw
    out.any_dog = dog * prospects.any_dog
    out.harmful_dog = dog * prospects.harmful_dog
    out.useful_dog = dog * prospects.useful_dog
    out.can_lay = lion * prospects.can_lay
    out.good_place = lion * prospects.good_place
    out.rich_place = lion * prospects.rich_place
    out.crow = crow * prospects.crow


@compiled
def _add_goals(square: Square, work: Workspace, out: Goals) -> None:
    for episode in range(EPISODES):
        wants = goals_at(work.wants, episode)
        to_place, to_zoom = square.to_place[episode], square.to_zoom[episode]
        out.any_place += wants.any_place * to_place
        out.good_place += wants.good_place * to_place
        out.nearly_whole_place += wants.nearly_whole_place * to_place
        out.rich_place += wants.rich_place * to_place
        out.whole_place += wants.whole_place * to_place
        out.blocked_place += wants.blocked_place * to_place
        out.near_good_place += wants.near_good_place * square.near_place[episode]
        out.ready_zoom += wants.ready_zoom * to_zoom
        out.hopeful_zoom += wants.hopeful_zoom * to_zoom
        out.near_ready_zoom += wants.near_ready_zoom * square.near_zoom[episode]
