"""What the critic sees: features of the true state by seat, and how lucky the last roll was."""

from tapisserie_env.jit.decorators import compiled, entry
from tapisserie_env.jit.intrinsics import count, lowest
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES, cards_of
from tapisserie_env.kernel.observation_layout import State, state_at
from tapisserie_env.kernel.state import FACES, PILE, SEATS, Game, Kind, Phase, game_at
from tapisserie_policies.features.routes import ZOOM, Routes, routes_at, way_from
from tapisserie_policies.features.squares import pawn_square
from tapisserie_policies.features.v1.summaries import open_episodes
from tapisserie_training.architectures.actions.critic_layout import (
    Luck,
    TrueSeat,
    luck_at,
    true_seat_at,
)


@entry
def write_critic_features(
    all_routes: Bytes,
    slots: Integers,
    games: Bytes,
    states: Bytes,
    counts: Integers,
    seats: Floats,
    luck: Floats,
) -> None:
    """Fill in `seats` and `luck`, which start as zeros. `counts` is scratch space."""
    for row in range(len(states)):
        routes, state = routes_at(all_routes, slots[row]), state_at(states, row)
        players = _count_cards(state, counts)
        for seat in range(players):
            out = true_seat_at(seats[row], seat)
            _write_knowledge(routes, game_at(games, row), seat, players, out)
            _write_standing(state, counts, seat, players, out)
            to_ask = _write_seat(routes, state, counts, seat, out)
            if state.to_act[seat] and state.phase[Phase.MOVE.value]:
                _write_luck(routes, state, counts, seat, to_ask, luck_at(luck, row))


# Rows of `counts` after one for each seat's cards, all by episode but the last.
_IN_HANDS, _HELD, _LAID = range(SEATS, SEATS + 3)
COUNT_ROWS = _LAID + 1


@compiled
def _count_cards(state: State, counts: Integers) -> int:
    players = 0
    for episode in range(EPISODES):
        counts[_IN_HANDS, episode] = counts[_HELD, episode] = counts[_LAID, episode] = 0
    while players < SEATS and state.seated[players]:
        for episode in range(EPISODES):
            cards = 0
            for index in range(EPISODE_SIZE):
                cards += state.hands[players, EPISODE_SIZE * episode + index]
            counts[players, episode] = cards
            counts[_IN_HANDS, episode] += cards
            counts[_HELD, episode] += state.places[players, episode]
            counts[_LAID, players] += state.laid[players, episode]
        players += 1
    return players


@compiled
def _write_knowledge(routes: Routes, game: Game, seat: int, players: int, out: TrueSeat) -> None:
    """Cards are worth more to a seat that knows whom to ask."""
    square, mine = game.square[seat], game.cards[seat]
    in_other_hands, free = game.open & ~game.cards[PILE] & ~mine, game.open
    for other in range(players):
        free &= ~game.places[other]
    hits = best_prob = contested = near_hits = best_haul = near_haul = 0.0
    for episode in range(EPISODES):
        cards = cards_of(episode)
        if not cards & (game.places[seat] | free * (cards & mine != 0)):
            continue
        found, probs = _ease(game, seat, players, cards & in_other_hands)
        haul = ((count(cards & mine) + found) / EPISODE_SIZE) ** 2
        if cards & free:
            near_hits += found * way_from(routes, square).to[episode]
            near_haul = max(near_haul, haul * way_from(routes, square).near[episode])
        else:
            hits, best_prob, best_haul = hits + found, max(best_prob, probs), max(best_haul, haul)
            for other in range(players):
                contested += other != seat and cards & game.cards[other] != 0
    out.hits, out.best_hit, out.best_haul = hits / 3, best_prob, best_haul
    out.hit_next_roll = best_prob * routes.to_exchange[square]
    out.hit_now = best_prob * (seat == game.to_act and game.phase == Phase.ASK.value)
    out.contested, out.near_hits, out.near_haul = contested / 4, near_hits / 2, near_haul


@compiled
def _ease(game: Game, observer: int, players: int, cards: int) -> tuple[float, float]:
    """The sum and the best of the chances that a blind pick among holders finds each card."""
    found = best = 0.0
    while cards:
        card = lowest(cards)
        holders = game.may_hold[observer, PILE] >> card & 1
        for seat in range(players):
            holders += game.may_hold[observer, seat] >> card & 1
        found, best = found + 1 / holders, max(best, 1 / holders)
        cards &= cards - 1
    return found, best


@compiled
def _write_seat(routes: Routes, state: State, counts: Integers, seat: int, out: TrueSeat) -> float:
    """Returns how many cards the seat could win by asking."""
    square = pawn_square(state, seat, routes.squares)
    to_ask = gatherable = ready = near_zoom = to_zoom = best_place = to_place = to_places = 0.0
    places = their_places = rich_place = 0.0
    for episode in range(EPISODES):
        cards, mine = counts[seat, episode], state.places[seat, episode]
        held, share = counts[_HELD, episode], cards / EPISODE_SIZE
        if cards:
            out.episodes[held + (held and not mine), cards - 1] += 0.5
        places += mine
        their_places += held - mine
        to_ask += mine * (counts[_IN_HANDS, episode] - cards)
        gatherable += mine * (counts[_IN_HANDS, episode] == EPISODE_SIZE)
        if cards == EPISODE_SIZE and state.taken[seat, episode]:
            ready += 1
            near_zoom = max(near_zoom, way_from(routes, square).near[ZOOM + episode])
            to_zoom = max(to_zoom, way_from(routes, square).to[ZOOM + episode])
        elif cards and not held:
            probs = way_from(routes, square).to[episode]
            best_place = max(best_place, share)
            to_place = max(to_place, share * probs)
            to_places += share * probs
            rich_place += probs * counts[_IN_HANDS, episode] / EPISODE_SIZE
    lion, dog = routes.to_lion[square], routes.to_dog[square]
    asking = routes.to_exchange[square] * min(to_ask, 3.0) / 3
    drawing = way_from(routes, square).in_a_roll[Kind.DRAW.value] * min(state.pile_size, 1.0)
    out.places, out.gatherable, out.best_place = places / 2, gatherable / 2, best_place
    out.to_ask, out.can_ask = to_ask / 5, min(to_ask, 1.0)
    out.ready, out.any_ready = ready, min(ready, 1.0)
    out.near_zoom, out.to_zoom = near_zoom, to_zoom
    out.to_place, out.to_places, out.rich_place = to_place, to_places, rich_place
    out.lion, out.dog, out.asking, out.drawing = 2.0 * lion, 2.0 * dog, asking, drawing
    out.harmful_dog = dog * min(their_places, 1.0)
    out.lion_to_place, out.lion_to_zoom = lion * best_place, lion * min(ready, 1.0)
    if state.to_act[seat]:
        for phase in range(Phase.OVER.value):
            out.phase[phase] = state.phase[phase]
        out.phase[0] += state.phase[Phase.OVER.value]  # a truncated game is valued as if it went on
        out.to_act, out.to_zoom_now, out.to_place_now = 1, to_zoom, to_place
        out.asking_now, out.lion_now = asking, 2.0 * lion
    return to_ask


@compiled
def _write_standing(state: State, counts: Integers, seat: int, players: int, out: TrueSeat) -> None:
    laid, left = counts[_LAID, seat], open_episodes(state)
    rival = wait = 0
    for other in range(players):
        rival = max(rival, counts[_LAID, other] * (other != seat))
        wait += state.to_act[other] * ((seat - other) % players)
    margin = laid - rival + state.leader[seat] - 0.5  # a tie goes to whoever got there first
    out.seated, out.laid = 1, laid / 3
    out.margin, out.margin_per_episode = margin / 2, margin / (left + 1)
    out.can_win, out.one_more_wins = margin + left > 0, margin + 2 > left
    out.leader, out.skips, out.target = state.leader[seat], state.skips[seat], state.target[seat]
    out.hand_size, out.wait = state.hand_size[seat] / 12, wait / players
    out.equal_share = 2 / players
    out.pile_size, out.pile_left = state.pile_size / 20, min(state.pile_size, 3) / 3
    out.open_episodes, out.lateness = left / EPISODES, 1 / (left + 1)


@compiled
def _write_luck(
    routes: Routes, state: State, counts: Integers, seat: int, to_ask: float, out: Luck
) -> None:
    way = way_from(routes, pawn_square(state, seat, routes.squares))
    for face in range(FACES):
        kinds, zoom, place, rich_place, lion_next, dog_next = 0, 0.0, 0.0, 0.0, 0.0, 0.0
        for index in range(way.end_count[face]):
            end = way.ends[way.first_end[face] + index]
            kind, episode = routes.kind[end], routes.episode[end]
            kinds |= 1 << kind
            lion_next = max(lion_next, routes.to_lion[end])
            dog_next = max(dog_next, routes.to_dog[end])
            if kind == Kind.ZOOM.value and counts[seat, episode] == EPISODE_SIZE:
                zoom = max(zoom, state.taken[seat, episode])
            if kind == Kind.PLACE.value and counts[seat, episode] and not counts[_HELD, episode]:
                place = max(place, counts[seat, episode] / EPISODE_SIZE)
                rich_place = max(rich_place, counts[_IN_HANDS, episode] / EPISODE_SIZE)
        lion, dog = _has(kinds, Kind.LION.value), _has(kinds, Kind.DOG.value)
        ask = _has(kinds, Kind.EXCHANGE.value) * min(to_ask, 1.0)
        draw = _has(kinds, Kind.DRAW.value) * min(state.pile_size, 1)
        plain = (1 - lion) * (1 - zoom)  # nothing better is on offer
        idle = plain * (1 - ask) * (place == 0) * (1 - dog)
        weight = (face + 1 == state.die) - 1 / FACES
        out.lion += weight * lion
        out.zoom += weight * (zoom * (1 - lion))
        out.dog += weight * (plain * dog)
        out.place += weight * (plain * place)
        out.rich_place += weight * (plain * rich_place)
        out.ask += weight * (plain * ask)
        out.draw += weight * (plain * draw)
        out.crane += weight * (plain * _has(kinds, Kind.CRANE.value))
        out.idle += weight * idle
        out.idle_draw += weight * (idle * draw)
        out.rich_ask += weight * (plain * ask * min(to_ask, 4.0) / 4)
        out.dog_and_place += weight * (plain * dog * place)
        out.lion_next += weight * lion_next
        out.dog_next += weight * dog_next
        out.crow += weight * (plain * _has(kinds, Kind.CROW.value))
        out.two_dogs += weight * (plain * _has(kinds, Kind.TWO_DOGS.value))


@compiled
def _has(kinds: int, kind: int) -> float:
    return 1.0 * (kinds >> kind & 1)
