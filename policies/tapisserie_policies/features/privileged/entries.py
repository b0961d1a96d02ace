"""Writing the critic's features of a batch of games."""

from tapisserie_env.jit.decorators import compiled, entry
from tapisserie_env.jit.intrinsics import count, lowest
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES, cards_of, episode_count
from tapisserie_env.kernel.observation_layout import open_table_at
from tapisserie_env.kernel.observe import write_open_table
from tapisserie_env.kernel.queries import places_on_table
from tapisserie_env.kernel.state import FACES, PILE, Game, Phase, Rules, game_at, rules_at
from tapisserie_policies.features.privileged.knowledge import (
    Knowledge,
    knowledge_at,
    work_out_knowledge,
)
from tapisserie_policies.features.privileged.layout import (
    RANKED_PLACES,
    Holding,
    TrueSeat,
    face_at,
    holding_at,
    true_seat_at,
)
from tapisserie_policies.features.v2 import squares as targets
from tapisserie_policies.features.v2.holdings import SHARE
from tapisserie_policies.features.v2.layout import FIRST_ZOOM
from tapisserie_policies.features.v2.race import (
    Race,
    count_race,
    prefetch_squares,
    race_at,
    write_standing,
    write_table,
)
from tapisserie_policies.features.v2.squares import Square, overview_at, square_at

_EPISODE_BITS = 4


@entry
def write_positions(
    rules_array: Bytes,
    all_squares: Bytes,
    slots: Integers,
    games: Bytes,
    scratch: Bytes,
    seats: Floats,
    holdings: Floats,
    faces: Floats,
    rolls: Floats,
) -> None:
    """The last four start as zeros. `scratch` has three rows, each of a `Knowledge`'s size."""
    rules, table = rules_at(rules_array, 0), open_table_at(scratch, 0)
    race, known = race_at(scratch, 1), knowledge_at(scratch, 2)
    for row in range(len(games)):
        game, squares = game_at(games, row), all_squares[slots[row]]
        write_open_table(rules, game, 0, scratch, 0)
        count_race(squares, table, race)
        if len(all_squares) > 1:
            prefetch_squares(squares, race)
        work_out_knowledge(game, rules.players, known)
        write_table(squares, table, race, true_seat_at(seats[row], 0).table)
        for seat in range(rules.players):
            out = true_seat_at(seats[row], seat)
            out.table = true_seat_at(seats[row], 0).table
            write_standing(squares, table, race, seat, out)
            _write_seat(
                rules, squares, game, race, known, seat, out, holdings[row, seat], faces[row, seat]
            )
        if game.phase == Phase.MOVE.value:
            for face in range(FACES):
                rolls[row, game.to_act, face] = (face + 1 == game.die) - 1 / FACES


@compiled
def _write_seat(
    rules: Rules,
    squares: Bytes,
    game: Game,
    race: Race,
    known: Knowledge,
    seat: int,
    out: TrueSeat,
    holdings: Floats,
    faces: Floats,
) -> None:
    free, mine = places_on_table(rules, game), game.cards[seat]
    square, ranked = square_at(squares, race.square[seat]), _rank_holdings(game, known, seat)
    _write_kinds(square, faces)
    for rank in range(min(ranked, len(holdings))):
        episode = known.ranks[rank] & (1 << _EPISODE_BITS) - 1
        holding = holding_at(holdings, rank)
        best = _write_cards(game, known, seat, episode, free, holding)
        _write_routes(squares, game, race, seat, episode, holding)
        _write_rival(squares, game, race, known, seat, episode, holding)
        out.best_hit = max(out.best_hit, best * holding.own_place)
        out.ready_part += holding.ready * EPISODE_SIZE / max(count(mine), 1)
        if holding.takeable and rank < RANKED_PLACES:
            for face in range(FACES):
                face_at(faces, face).place[rank] = square.faces[face, episode]
        if holding.ready:
            for face in range(FACES):
                if square.faces[face, FIRST_ZOOM + episode]:
                    face_at(faces, face).lay = 1
    out.asks_now = seat == game.to_act and game.phase == Phase.ASK.value
    out.jumps_now = seat == game.to_act and game.phase == Phase.LION.value
    out.best_hit_now = out.best_hit * out.asks_now
    out.their_places = episode_count(game.open & ~free & ~game.places[seat]) / 2
    out.unread = max(ranked - len(holdings), 0) / 2
    out.useful_draw = count(game.cards[PILE] & game.places[seat]) / max(count(game.cards[PILE]), 1)


@compiled
def _rank_holdings(game: Game, known: Knowledge, seat: int) -> int:
    """Sort the seat's holdings into `known.ranks`, the best first. Returns how many it has."""
    mine, ranked = game.cards[seat], 0
    for episode in range(EPISODES):
        cards = cards_of(episode)
        if cards & (mine | game.places[seat]):
            promise = 3 * count(cards & mine) + 9 * (cards & game.places[seat] != 0)
            promise += count(cards & ~game.cards[PILE]) + count(
                cards & known.sure[seat] & ~mine & ~game.cards[PILE]
            )
            key, rank = promise << _EPISODE_BITS | episode, ranked
            while rank and known.ranks[rank - 1] < key:
                known.ranks[rank], rank = known.ranks[rank - 1], rank - 1
            known.ranks[rank], ranked = key, ranked + 1
    return ranked


@compiled
def _write_cards(
    game: Game, known: Knowledge, seat: int, episode: int, free: int, out: Holding
) -> float:
    """Returns the best chance of a hit."""
    cards = cards_of(episode)
    mine, in_pile = count(cards & game.cards[seat]), cards & game.cards[PILE]
    if mine:
        out.cards[mine - 1] = 1
    out.own_place, out.takeable = cards & game.places[seat] != 0, cards & free != 0
    out.their_place = 1 - out.own_place - out.takeable
    out.took_place = cards & game.taken[seat] != 0
    out.ready = out.took_place * (mine == EPISODE_SIZE)
    theirs = cards & ~game.cards[seat] & ~in_pile
    out.in_pile, out.all_in_hands = count(in_pile) / 2, not in_pile
    out.surely_held = count(theirs & known.sure[seat]) / 2
    out.decoys = count(in_pile & ~known.sure[seat]) / 2
    hits, best, sweep = 0.0, 0.0, 1.0 * (not in_pile)
    while theirs:
        hit = known.ease[seat, lowest(theirs)]
        hits, best, sweep, theirs = hits + hit, max(best, hit), sweep * hit, theirs & theirs - 1
    out.hits, out.haul, out.sweep = hits / 2, ((mine + hits) * SHARE) ** 2, sweep
    return best


@compiled
def _write_routes(
    squares: Bytes, game: Game, race: Race, seat: int, episode: int, out: Holding
) -> None:
    """Each only where it matters, which spares the network a layer."""
    board, square = overview_at(squares, len(squares) - 1), square_at(squares, race.square[seat])
    lacks, zoom = 1 - out.own_place, FIRST_ZOOM + episode
    out.to_place = 2 * square.to[episode] * lacks
    out.near_place = (4 * square.near[episode] - 2) * lacks
    out.to_zoom = 2 * square.to[zoom] * out.sweep
    out.near_zoom = (4 * square.near[zoom] - 2) * out.sweep
    out.dog_to_place = 2 * board.dog_to_place[episode]
    out.place_to_lion = 2 * square_at(squares, board.place[episode]).to[targets.LION]
    out.to_exchange = square.to[targets.EXCHANGE] * out.own_place
    out.to_dog = 2 * square.to[targets.DOG] * out.their_place
    out.to_act = seat == game.to_act


@compiled
def _write_rival(
    squares: Bytes, game: Game, race: Race, known: Knowledge, seat: int, episode: int, out: Holding
) -> None:
    cards, rival, claim, to_place, to_dog = cards_of(episode), seat, -1, 0.0, 0.0
    for other in range(race.players):
        if other != seat:
            square, theirs = (
                square_at(squares, race.square[other]),
                count(cards & game.cards[other]),
            )
            its_claim = theirs + EPISODE_SIZE * (cards & game.places[other] != 0)
            rival, claim = (other, its_claim) if its_claim > claim else (rival, claim)
            to_place = max(to_place, square.to[episode] * (theirs > 0))
            to_dog = max(to_dog, square.to[targets.DOG])
    out.others_to_place, out.others_to_dog = 2 * to_place * out.takeable, 2 * to_dog * out.own_place
    if claim:
        mine, knows = cards & game.cards[seat], 0.0
        while mine:
            knows, mine = knows + known.ease[rival, lowest(mine)], mine & mine - 1
        out.rival_share, out.rival_knows = count(cards & game.cards[rival]) / 2, knows / 2
        to_exchange = square_at(squares, race.square[rival]).to[targets.EXCHANGE]
        out.rival_to_exchange = to_exchange * out.their_place
        out.rival_plays_first = race.wait[rival] < race.wait[seat]


@compiled
def _write_kinds(square: Square, faces: Floats) -> None:
    for face in range(FACES):
        out = face_at(faces, face)
        out.lion, out.dog = square.faces[face, targets.LION], square.faces[face, targets.DOG]
        out.exchange = square.faces[face, targets.EXCHANGE]
        out.draw, out.crane = square.faces[face, targets.DRAW], square.faces[face, targets.CRANE]
        out.crow = square.faces[face, targets.CROW]
        out.two_dogs = square.faces[face, targets.TWO_DOGS]
        out.next_to_lion, out.next_to_dog = square.next_to_lion[face], square.next_to_dog[face]
