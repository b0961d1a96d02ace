"""The features of each seat and of each episode, under one seat's beliefs."""

from tapisserie_env.jit.decorators import compiled, inlined
from tapisserie_env.jit.structs import Bytes
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import Observation
from tapisserie_env.kernel.state import NOBODY, PILE
from tapisserie_policies.stored.beliefs import Workspace
from tapisserie_policies.stored.v2.layout import FIRST_ZOOM, Episode, Seat
from tapisserie_policies.stored.v2.race import Race, margin_of
from tapisserie_policies.stored.v2.squares import DOG, EXCHANGE, LION, overview_at, square_at

SURE = 0.999  # a belief this high is knowledge
SHARE = 1 / EPISODE_SIZE  # of one card


@compiled
def write_sums(
    squares: Bytes, seen: Observation, work: Workspace, race: Race, seat: int, out: Seat
) -> None:
    square = square_at(squares, race.square[seat])
    in_place = nearly_whole = to_ask = ready = near_zoom = concentration = takeable = 0.0
    to_place = exposed = exposed_whole = known = overlap = 0.0
    for episode in range(EPISODES):
        if not seen.open[episode]:
            continue
        share, place = work.share[seat, episode], work.place[seat, episode]
        free, lost = work.takeable[seat, episode], work.held_by_other[seat, episode] * share
        in_place += place * share
        nearly_whole += place * share * share * share
        to_ask += place * work.elsewhere[seat, episode]
        ready += work.ready[seat, episode]
        near_zoom += work.ready[seat, episode] * square.near[FIRST_ZOOM + episode]
        concentration += share * share
        takeable += free * share * share
        to_place += free * (share + work.elsewhere[seat, episode]) * square.to[episode]
        exposed += lost
        exposed_whole += lost * share * share
        if seat:
            known += seen.at_least[seat - 1, episode]
            overlap += share * work.share[0, episode]
    per_card = 1 / max(seen.hand_size[seat], 1)
    out.place_share, out.place_nearly_whole, out.to_ask = in_place, nearly_whole, to_ask
    out.ready, out.ready_part, out.near_zoom = ready, ready * EPISODE_SIZE * per_card, near_zoom
    out.concentration, out.takeable, out.to_place = concentration / 2, takeable, to_place / 2
    out.exposed, out.exposed_nearly_whole = exposed, exposed_whole
    out.known_part, out.overlap = known * per_card, overlap


@compiled
def write_episode(
    squares: Bytes, seen: Observation, work: Workspace, race: Race, episode: int, out: Episode
) -> None:
    """`out` starts as zeros."""
    mine = int(work.count[0, episode])
    out.open = 1
    if 0 < mine <= EPISODE_SIZE:
        out.cards[mine - 1] = 1
    out.my_place, out.their_place = work.place[0, episode], work.held_by_other[0, episode]
    out.takeable, out.ready = work.takeable[0, episode], work.ready[0, episode]
    out.i_took_place = seen.taken[0, episode]
    _write_missing_cards(seen, work, episode, out)
    _write_routes(squares, race, episode, out)

    holder, rival, holders, first = NOBODY, 1, 0.0, 0.0
    for seat in range(1, race.players):
        some = work.some[seat, episode]
        holder = seat if seen.places[seat, episode] else holder
        is_larger = work.share[seat, episode] > work.share[rival, episode]
        rival = seat if seen.target[seat] or (is_larger and not seen.target[rival]) else rival
        holders += some
        first = max(first, some * square_at(squares, race.square[seat]).to[episode])
    out.holders, out.opponent_to_place = holders / 2, 2 * first
    if holder != NOBODY:
        out.holder_share = work.share[holder, episode]
        out.holder_at_least = seen.at_least[holder - 1, episode] * SHARE
        out.holder_to_exchange = square_at(squares, race.square[holder]).to[EXCHANGE]
        out.holder_margin = margin_of(seen, race, holder) / 2
        out.holder_wait = holder / race.players
    if race.players > 1:
        _write_rival(squares, seen, work, race, episode, rival, out)


@inlined
def best_hit(work: Workspace, card: int) -> float:
    """The chance of getting the card from the opponent who is likeliest to hold it."""
    return float(work.best_hit[card])


@inlined
def _write_missing_cards(seen: Observation, work: Workspace, episode: int, out: Episode) -> None:
    hits = best = sure = in_pile = 0.0
    sweep = 1.0
    for card in range(EPISODE_SIZE * episode, EPISODE_SIZE * (episode + 1)):
        hit = best_hit(work, card)
        hits, best, sweep = hits + hit, max(best, hit), sweep * (hit + seen.hand[card])
        sure += hit > SURE
        in_pile += work.probs[PILE, card] > SURE
    out.with_opponents, out.in_pile = work.elsewhere[0, episode], work.count[PILE, episode] * SHARE
    out.surely_in_pile, out.surely_held = in_pile / 2, sure / 2
    out.hits, out.best_hit, out.sweep = hits / 2, best, sweep
    out.haul = (work.share[0, episode] + hits * SHARE) ** 2


@inlined
def _write_routes(squares: Bytes, race: Race, episode: int, out: Episode) -> None:
    board, mine = overview_at(squares, len(squares) - 1), square_at(squares, race.square[0])
    place, zoom = square_at(squares, board.place[episode]), FIRST_ZOOM + episode
    out.to_place, out.near_place = 2 * mine.to[episode], 2 * mine.near[episode] - 1
    out.to_zoom, out.near_zoom = 2 * mine.to[zoom], 2 * mine.near[zoom] - 1
    out.dog_to_place = 2 * board.dog_to_place[episode]
    out.place_to_lion, out.place_to_dog = 2 * place.to[LION], 2 * place.to[DOG]
    out.place_to_exchange, out.place_to_zoom = 2 * place.to[EXCHANGE] - 1.5, 2 * place.to[zoom]
    out.zoom_to_lion = 2 * square_at(squares, board.zoom[episode]).to[LION]


@inlined
def _write_rival(
    squares: Bytes,
    seen: Observation,
    work: Workspace,
    race: Race,
    episode: int,
    rival: int,
    out: Episode,
) -> None:
    square, zoom = square_at(squares, race.square[rival]), FIRST_ZOOM + episode
    out.rival_share, out.rival_whole = work.share[rival, episode], work.whole[rival, episode]
    out.rival_at_least = seen.at_least[rival - 1, episode] * SHARE
    out.rival_at_most = seen.at_most[rival - 1, episode] * SHARE
    out.rival_took_place = seen.taken[rival, episode]
    out.rival_holds_place = seen.places[rival, episode]
    out.rival_to_place, out.rival_near_place = 2 * square.to[episode], 2 * square.near[episode] - 1
    out.rival_to_zoom, out.rival_near_zoom = 2 * square.to[zoom], 2 * square.near[zoom] - 1
    out.rival_margin, out.rival_wait = margin_of(seen, race, rival) / 2, rival / race.players
