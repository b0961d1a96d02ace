"""What the critic sees: features of the true state by seat, and how lucky the last roll was."""

from tapisserie_env.jit.decorators import compiled, entry
from tapisserie_env.jit.intrinsics import count, lowest
from tapisserie_env.jit.structs import Bytes, Integers
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES, cards_of
from tapisserie_env.kernel.observation_layout import State, state_at
from tapisserie_env.kernel.state import FACES, PILE, SEATS, Game, Kind, Phase, game_at
from tapisserie_policies.features.routes import Routes, routes_at
from tapisserie_policies.features.squares import pawn_square
from tapisserie_policies.features.summaries import open_episodes
from tapisserie_training.network.rows import Array, clear, put

SEAT_FEATURES = 72
IS_FIXED = (
    SEAT_FEATURES - 1
)  # the caller sets this feature, on seats that the learner does not play
LUCK_FEATURES = 16
_COUNTED = 3 * EPISODE_SIZE  # episodes by my count, with the place card mine, free or another's


@entry
def write_critic_features(
    routes_array: Bytes,
    games: Bytes,
    rows: Integers,
    states: Bytes,
    counts: Array,
    seats: Array,
    luck: Array,
) -> None:
    """Fill `seats` [game, seat, feature] and `luck` [game, feature]. `counts` is scratch space."""
    routes = routes_at(routes_array, 0)
    for row in range(len(states)):
        state = state_at(states, row)
        players = _count_cards(state, counts)
        clear(luck[row])
        for seat in range(SEATS):
            clear(seats[row, seat])
            if seat < players:
                features = seats[row, seat]
                at = _write_knowledge(routes, game_at(games, rows[row]), seat, players, features)
                to_ask = _write_seat(routes, state, counts, seat, players, features[at:])
                if state.to_act[seat] and state.phase[Phase.MOVE.value]:
                    _write_luck(routes, state, counts, seat, to_ask, luck[row])


# Rows of `counts` after one for each seat's cards, all by episode but the last.
_IN_HANDS, _HELD, _LAID = range(SEATS, SEATS + 3)
COUNT_ROWS = _LAID + 1


@compiled
def _count_cards(state: State, counts: Array) -> int:
    players = 0
    for row in (_IN_HANDS, _HELD, _LAID):
        clear(counts[row])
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
def _write_knowledge(routes: Routes, game: Game, seat: int, players: int, row: Array) -> int:
    """Cards are worth more to a seat that knows whom to ask. The first feature says "seated"."""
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
            near_hits += found * routes.turn_prob[square, routes.place[episode]]
            near_haul = max(near_haul, haul * routes.nearness[square, routes.place[episode]])
        else:
            hits, best_prob, best_haul = hits + found, max(best_prob, probs), max(best_haul, haul)
            for other in range(players):
                contested += other != seat and cards & game.cards[other] != 0
    asking = best_prob * routes.roll_prob[square, Kind.EXCHANGE.value]
    now = best_prob * (seat == game.to_act and game.phase == Phase.ASK.value)
    at = put(row, 0, (1.0, hits / 3, best_prob, best_haul, asking, now))
    return put(row, at, (contested / 4, near_hits / 2, near_haul))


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
def _write_seat(
    routes: Routes, state: State, counts: Array, seat: int, players: int, row: Array
) -> float:
    """Returns how many cards the seat could win by asking."""
    square = pawn_square(state, seat, routes.squares)
    to_ask = gatherable = ready = near_zoom = to_zoom = best_place = to_place = to_places = 0.0
    places = their_places = rich_place = 0.0
    for episode in range(EPISODES):
        cards, mine = counts[seat, episode], state.places[seat, episode]
        held, share = counts[_HELD, episode], cards / EPISODE_SIZE
        if cards:
            row[EPISODE_SIZE * (held + (held and not mine)) + cards - 1] += 0.5
        places += mine
        their_places += held - mine
        to_ask += mine * (counts[_IN_HANDS, episode] - cards)
        gatherable += mine * (counts[_IN_HANDS, episode] == EPISODE_SIZE)
        if cards == EPISODE_SIZE and state.taken[seat, episode]:
            ready += 1
            near_zoom = max(near_zoom, routes.nearness[square, routes.zoom[episode]])
            to_zoom = max(to_zoom, routes.turn_prob[square, routes.zoom[episode]])
        elif cards and not held:
            probs = routes.turn_prob[square, routes.place[episode]]
            best_place = max(best_place, share)
            to_place = max(to_place, share * probs)
            to_places += share * probs
            rich_place += probs * counts[_IN_HANDS, episode] / EPISODE_SIZE
    lion, dog = routes.kind_prob[square, Kind.LION.value], routes.kind_prob[square, Kind.DOG.value]
    asking = routes.roll_prob[square, Kind.EXCHANGE.value] * min(to_ask, 3.0) / 3
    drawing = routes.roll_prob[square, Kind.DRAW.value] * min(state.pile_size, 1.0)
    at = put(row, _COUNTED, (places / 2, to_ask / 5, min(to_ask, 1.0), gatherable / 2))
    at = put(row, at, (ready, min(ready, 1.0), near_zoom, to_zoom, to_place, to_places, rich_place))
    at = put(row, at, (2.0 * lion, 2.0 * dog, asking, drawing, dog * min(their_places, 1.0)))
    at = put(row, at, (lion * best_place, lion * min(ready, 1.0), best_place))
    at = _write_standing(state, counts, seat, players, row, at)
    if state.to_act[seat]:
        for phase in range(Phase.OVER.value):
            row[at + phase] = state.phase[phase]
        row[at] += state.phase[Phase.OVER.value]  # a truncated game is valued as if it went on
        put(row, at + Phase.OVER.value, (1.0, to_zoom, asking, to_place, 2.0 * lion))
    return to_ask


@compiled
def _write_standing(
    state: State, counts: Array, seat: int, players: int, row: Array, start: int
) -> int:
    laid, left = counts[_LAID, seat], open_episodes(state)
    rival = wait = 0
    for other in range(players):
        rival = max(rival, counts[_LAID, other] * (other != seat))
        wait += state.to_act[other] * ((seat - other) % players)
    margin = laid - rival + state.leader[seat] - 0.5  # a tie goes to whoever got there first
    standing = (
        laid / 3,
        margin / 2,
        margin / (left + 1),
        1.0 * (margin + left > 0),  # it can still win
        1.0 * (margin + 2 > left),  # one more episode wins
        1.0 * state.leader[seat],
        1.0 * state.skips[seat],
        1.0 * state.target[seat],
        state.hand_size[seat] / 12,
        wait / players,
        2 / players,
        state.pile_size / 20,
        min(state.pile_size, 3) / 3,
        left / EPISODES,
        1 / (left + 1),
    )
    return put(row, start, standing)


@compiled
def _write_luck(
    routes: Routes, state: State, counts: Array, seat: int, to_ask: float, row: Array
) -> None:
    """What the roll allows, less the mean over all rolls: it averages exactly zero."""
    square = pawn_square(state, seat, routes.squares)
    for face in range(FACES):
        kinds, zoom, place, rich_place, lion_next, dog_next = 0, 0.0, 0.0, 0.0, 0.0, 0.0
        for index in range(routes.end_count[square, face]):
            end = routes.ends[square, face, index]
            kind, episode = routes.kind[end], routes.episode[end]
            kinds |= 1 << kind
            lion_next = max(lion_next, routes.kind_prob[end, Kind.LION.value])
            dog_next = max(dog_next, routes.kind_prob[end, Kind.DOG.value])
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
        allowed = (
            *(lion, zoom * (1 - lion), plain * dog, plain * place, plain * rich_place),
            *(plain * ask, plain * draw, plain * _has(kinds, Kind.CRANE.value), idle, idle * draw),
            *(plain * ask * min(to_ask, 4.0) / 4, plain * dog * place, lion_next, dog_next),
            *(plain * _has(kinds, Kind.CROW.value), plain * _has(kinds, Kind.TWO_DOGS.value)),
        )
        weight = (face + 1 == state.die) - 1 / FACES
        for index in range(LUCK_FEATURES):
            row[index] += weight * allowed[index]


@compiled
def _has(kinds: int, kind: int) -> float:
    return 1.0 * (kinds >> kind & 1)
