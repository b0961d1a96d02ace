"""The features of the table, of each seat and of each episode."""

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.jit.structs import Bytes, Floats
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import Observation, OpenTable
from tapisserie_env.kernel.state import PILE, SEATS, Phase
from tapisserie_policies.features.routes import pawn_square
from tapisserie_policies.stored.beliefs import Workspace
from tapisserie_policies.stored.v1.layout import Prospects, Seat, Table, episode_at, seat_at
from tapisserie_policies.stored.v1.squares import Square, square_at


@compiled
def open_episodes(seen: OpenTable) -> float:
    left = 0.0
    for episode in range(EPISODES):
        left += seen.open[episode]
    return left


@compiled
def write_table(seen: Observation, work: Workspace, out: Table) -> None:
    for phase in range(Phase.OVER.value):
        out.phase[phase] = seen.phase[phase]
    for seat in range(2, SEATS):
        out.seated[seat - 2] = seen.seated[seat]
    left = open_episodes(seen)
    out.equal_share = 2 / work.players
    out.pile_size, out.pile_left = seen.pile_size / 20, min(seen.pile_size, 3) / 3
    out.open_episodes, out.episodes_left = left / EPISODES, min(left, 4.0) / 4
    out.crow_robs_self, out.draw_needs_place = seen.crow_robs_self, seen.draw_needs_place
    _write_prospects(seen, work, out.prospects)


@compiled
def write_seats(squares: Bytes, seen: Observation, work: Workspace, seats: Floats) -> None:
    left, best = open_episodes(seen), 0.0
    for seat in range(work.players):
        best = max(best, work.laid[seat])
    for seat in range(SEATS):
        for column in range(seats.shape[1]):
            seats[seat, column] = 0
        if seat >= work.players:
            continue
        out, laid = seat_at(seats, seat), work.laid[seat]
        square = square_at(squares, pawn_square(seen, seat, len(squares)))
        _add_episodes(work, seat, square, out)
        out.seated, out.is_next, out.order = 1, seat == 1, seat / work.players
        out.laid, out.behind_best = laid / 3, (laid - best) / 2
        out.ahead_of_me = (laid - work.laid[0]) / 2
        out.can_catch_up = min(max(laid + left - best, -1.0), 3.0) / 3
        out.leader, out.skips = seen.leader[seat], seen.skips[seat]
        out.hand_size = seen.hand_size[seat] / 12
        out.reach = square.reach


@compiled
def _add_episodes(work: Workspace, seat: int, square: Square, out: Seat) -> None:
    for episode in range(EPISODES):
        share, place = work.share[seat, episode], work.place[seat, episode]
        takeable, ready = work.takeable[seat, episode], work.ready[seat, episode]
        exposed = work.held_by_other[seat, episode] * share
        out.places += place / 2
        out.place_share += place * share
        out.place_nearly_whole += place * share**3
        out.to_ask += place * work.elsewhere[seat, episode]
        out.ready += ready
        out.whole_untaken += work.whole[seat, episode] - ready
        out.concentration += share * share / 2
        out.takeable += takeable * share * share
        out.exposed += exposed
        out.exposed_nearly_whole += exposed * share * share
        out.to_place += takeable * share * square.to_place[episode]
        out.near_zoom += ready * square.near_zoom[episode]


@compiled
def write_episodes(squares: Bytes, seen: Observation, work: Workspace, episodes: Floats) -> None:
    my_square = square_at(squares, pawn_square(seen, 0, len(squares)))
    for episode in range(EPISODES):
        sure = most = holders = ready = with_holder = with_leaders = first = 0.0
        for seat in range(1, work.players):
            theirs, some = work.share[seat, episode], work.some[seat, episode]
            square = square_at(squares, pawn_square(seen, seat, len(squares)))
            for index in range(EPISODE_SIZE):
                sure += work.probs[seat, EPISODE_SIZE * episode + index] ** 2
            most = max(most, theirs)
            holders += some
            ready = max(ready, work.ready[seat, episode])
            with_holder += theirs * work.place[seat, episode]
            with_leaders += theirs * (work.laid[seat] - work.laid[0]) / 2
            first = max(first, some * square.to_place[episode])
        out, mine = episode_at(episodes, episode), work.share[0, episode]
        out.my_share, out.my_share_cubed = mine, mine**3
        out.i_hold_some, out.i_hold_all = work.some[0, episode], work.whole[0, episode]
        out.my_place, out.i_took_place = work.place[0, episode], seen.taken[0, episode]
        out.takeable, out.ready = work.takeable[0, episode], work.ready[0, episode]
        out.with_opponents = work.elsewhere[0, episode]
        out.in_pile = seen.open[episode] - mine - work.elsewhere[0, episode]
        out.sure_hits, out.largest_share, out.holders = sure / EPISODE_SIZE, most, holders / 2
        out.with_place_holder, out.with_leaders = with_holder, with_leaders
        out.opponent_ready, out.opponent_to_place = ready, first
        out.to_place = my_square.to_place[episode]


@compiled
def _write_prospects(seen: Observation, work: Workspace, out: Prospects) -> None:
    hit = useful_hit = to_ask = to_draw = any_dog = harmful_dog = useful_dog = 0.0
    ready = good_place = rich_place = crow = 0.0
    for episode in range(EPISODES):
        mine, elsewhere = work.share[0, episode], work.elsewhere[0, episode]
        for seat in range(1, work.players):
            unfinished = work.share[seat, episode] * (1 - work.whole[seat, episode])
            harmful_dog = max(harmful_dog, work.place[seat, episode] * unfinished)
            for index in range(EPISODE_SIZE if work.place[0, episode] else 0):
                held = work.probs[seat, EPISODE_SIZE * episode + index]
                hit, useful_hit = max(hit, held), max(useful_hit, held * mine)
        to_ask += work.place[0, episode] * elsewhere
        to_draw += work.place[0, episode] * work.count[PILE, episode]
        any_dog = max(any_dog, work.held_by_other[0, episode])
        useful_dog = max(useful_dog, work.held_by_other[0, episode] * mine)
        ready = max(ready, work.ready[0, episode])
        good_place = max(good_place, work.takeable[0, episode] * mine)
        rich_place = max(rich_place, work.takeable[0, episode] * (mine + elsewhere))
    for seat in range(1, work.players):
        their_ready = 0.0
        for episode in range(EPISODES):
            their_ready += work.ready[seat, episode]
        crow = max(crow, their_ready * EPISODE_SIZE / max(seen.hand_size[seat], 1))
    out.hit, out.useful_hit, out.to_ask = hit, useful_hit, min(to_ask, 2.0)
    out.can_draw, out.useful_draw = min(seen.pile_size, 1), to_draw / max(seen.pile_size, 1)
    out.any_dog, out.harmful_dog, out.useful_dog = any_dog, harmful_dog, useful_dog
    out.can_lay, out.good_place, out.rich_place, out.crow = ready, good_place, rich_place, crow
