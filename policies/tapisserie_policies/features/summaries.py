"""The compiled twin of `standing.py`, and of the prospects and routes of `features.py`."""

from typing import NamedTuple

from tapisserie_env.jit.decorators import compiled
from tapisserie_env.kernel.cards import EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import SQUARE_BASE, Observation, OpenTable
from tapisserie_env.kernel.state import PILE, SEATS, Phase
from tapisserie_policies.features.beliefs import Workspace
from tapisserie_policies.features.rows import Array, clear, put

TABLE_FEATURES = 18


class BoardLookups(NamedTuple):
    """The buffers of `Features`, by square."""

    to_place: Array
    near_zoom: Array
    to_kinds: Array
    terrain: Array
    prospect_gates: Array
    square_episode: Array
    routes: Array  # [square, episode, route feature]: the probability that each want is weighed by


@compiled
def pawn_square(seen: OpenTable, seat: int, squares: int) -> int:
    """On the board, whatever bytes a caller passed as an observation."""
    return min(max(SQUARE_BASE * seen.square[seat, 0] + seen.square[seat, 1], 0), squares - 1)


@compiled
def open_episodes(seen: OpenTable) -> float:
    left = 0.0
    for episode in range(EPISODES):
        left += seen.open[episode]
    return left


@compiled
def write_table(seen: Observation, work: Workspace, row: Array) -> int:
    for phase in range(Phase.OVER.value):
        row[phase] = seen.phase[phase]
    for seat in range(2, SEATS):
        row[Phase.OVER.value + seat - 2] = seen.seated[seat]
    left = open_episodes(seen)
    table = (
        2 / work.players,
        seen.pile_size / 20,
        min(seen.pile_size, 3) / 3,
        left / EPISODES,
        min(left, 4.0) / 4,
        1.0 * seen.crow_robs_self,
        1.0 * seen.draw_needs_place,
    )
    return put(row, Phase.OVER.value + SEATS - 2, table)


@compiled
def describe_seats(lookups: BoardLookups, seen: Observation, work: Workspace) -> None:
    left, lead = open_episodes(seen), 0.0
    for seat in range(work.players):
        lead = max(lead, work.laid[seat])
    for seat in range(SEATS):
        row = work.seats[seat]
        clear(row)
        if seat >= work.players:
            continue
        square, laid = pawn_square(seen, seat, len(lookups.terrain)), work.laid[seat]
        row[0] = 1
        standing = (
            laid / 3,
            (laid - lead) / 2,
            (laid - work.laid[0]) / 2,
            min(max(laid + left - lead, -1.0), 3.0) / 3,
            1.0 * seen.leader[seat],
            1.0 * seen.skips[seat],
            seen.hand_size[seat] / 12,
            seat / work.players,
            1.0 * (seat == 1),
        )
        at = _sum_episodes(work, seat, lookups.to_place[square], lookups.near_zoom[square], row)
        put(row, put(row, at, standing), lookups.to_kinds[square])


@compiled
def _sum_episodes(work: Workspace, seat: int, to_place: Array, near_zoom: Array, row: Array) -> int:
    for episode in range(EPISODES):
        share, place = work.share[seat, episode], work.place[seat, episode]
        takeable, ready = work.takeable[seat, episode], work.ready[seat, episode]
        exposed = work.held_by_other[seat, episode] * share
        terms = (
            place / 2,
            place * share,
            place * share**3,
            place * work.elsewhere[seat, episode],
            ready,
            work.whole[seat, episode] - ready,
            share * share / 2,
            takeable * share * share,
            exposed,
            exposed * share * share,
            takeable * share * to_place[episode],
            ready * near_zoom[episode],
        )
        for index in range(len(terms)):
            row[1 + index] += terms[index]
    return 1 + len(terms)


@compiled
def describe_episodes(lookups: BoardLookups, seen: Observation, work: Workspace) -> None:
    squares = len(lookups.terrain)
    for episode in range(EPISODES):
        sure = most = holders = ready = with_holder = with_leaders = first = 0.0
        for seat in range(1, work.players):
            theirs, some = work.share[seat, episode], work.some[seat, episode]
            for index in range(EPISODE_SIZE):
                sure += work.probs[seat, EPISODE_SIZE * episode + index] ** 2
            most = max(most, theirs)
            holders += some
            ready = max(ready, work.ready[seat, episode])
            with_holder += theirs * work.place[seat, episode]
            with_leaders += theirs * (work.laid[seat] - work.laid[0]) / 2
            first = max(first, some * lookups.to_place[pawn_square(seen, seat, squares), episode])
        mine, elsewhere = work.share[0, episode], work.elsewhere[0, episode]
        features = (
            mine,
            mine**3,
            work.some[0, episode],
            work.whole[0, episode],
            work.place[0, episode],
            1.0 * seen.taken[0, episode],
            work.takeable[0, episode],
            work.ready[0, episode],
            elsewhere,
            seen.open[episode] - mine - elsewhere,
            sure / EPISODE_SIZE,
            most,
            holders / 2,
            ready,
            with_holder,
            with_leaders,
            first,
            1.0 * lookups.to_place[pawn_square(seen, 0, squares), episode],
        )
        put(work.episodes[episode], 0, features)


@compiled
def describe_prospects(seen: Observation, work: Workspace) -> None:
    hit = good_hit = to_ask = to_draw = any_dog = harmful_dog = useful_dog = 0.0
    ready = good_place = rich_place = crow = 0.0
    for episode in range(EPISODES):
        mine, elsewhere = work.share[0, episode], work.elsewhere[0, episode]
        for seat in range(1, work.players):
            unfinished = work.share[seat, episode] * (1 - work.whole[seat, episode])
            harmful_dog = max(harmful_dog, work.place[seat, episode] * unfinished)
            for index in range(EPISODE_SIZE if work.place[0, episode] else 0):
                hit = max(hit, work.probs[seat, EPISODE_SIZE * episode + index])
                good_hit = max(good_hit, work.probs[seat, EPISODE_SIZE * episode + index] * mine)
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
    at = put(work.prospects, 0, (hit, good_hit, min(to_ask, 2.0)))
    at = put(work.prospects, at, (1.0 * min(seen.pile_size, 1), to_draw / max(seen.pile_size, 1)))
    at = put(work.prospects, at, (any_dog, harmful_dog, useful_dog))
    put(work.prospects, at, (ready, good_place, rich_place, crow))


@compiled
def describe_wants(work: Workspace, mover: int) -> None:
    """How much the pawn that moves wants each episode's place and zoom, in ten senses."""
    for episode in range(EPISODES):
        share, elsewhere = work.share[mover, episode], work.elsewhere[mover, episode]
        takeable, ready = work.takeable[mover, episode], work.ready[mover, episode]
        wants = (
            takeable / 2,
            takeable * share,
            takeable * share**3,
            takeable * elsewhere,
            takeable * (work.whole[mover, episode] - ready),
            work.held_by_other[mover, episode] * share,
            takeable * share,
            ready,
            work.place[mover, episode] * share * share * (share + elsewhere),
            ready,
        )
        put(work.wants[episode], 0, wants)
