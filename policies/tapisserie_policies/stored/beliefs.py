"""From one observation to who probably holds each card, and what that means for each episode."""

from typing import Annotated, Any

import numpy as np

from tapisserie_env.jit.decorators import compiled, inlined
from tapisserie_env.jit.structs import dtype_of, row_reader
from tapisserie_env.kernel.cards import CARDS, EPISODE_SIZE, EPISODES
from tapisserie_env.kernel.observation_layout import Observation
from tapisserie_env.kernel.state import HELD, PILE, SEATS

FAINT_CLUE = 0.3  # memory allows the card, though the seat has drawn nothing since it lacked it
TINY = 1e-6


class Workspace:
    """Scratch space. Seats are relative, and the pile comes after them."""

    players: Annotated[int, np.int64]
    probs: Annotated[Any, np.float32, SEATS + 1, CARDS]  # row 0, mine, is not used
    sums: Annotated[Any, np.float32, CARDS]
    in_doubt: Annotated[Any, np.float32, CARDS]
    best_hit: Annotated[Any, np.float32, CARDS]  # the greatest of the opponents' `probs`
    doubtful: Annotated[Any, np.float64, EPISODES]
    count: Annotated[Any, np.float64, SEATS + 1, EPISODES]
    laid: Annotated[Any, np.float64, SEATS]

    share: Annotated[Any, np.float64, SEATS, EPISODES]  # of the episode's cards
    some: Annotated[Any, np.float64, SEATS, EPISODES]  # roughly, the probability of holding any
    whole: Annotated[Any, np.float64, SEATS, EPISODES]  # and of holding all
    place: Annotated[Any, np.float64, SEATS, EPISODES]
    takeable: Annotated[Any, np.float64, SEATS, EPISODES]  # it has a card, and the place is free
    ready: Annotated[Any, np.float64, SEATS, EPISODES]  # it can be laid
    elsewhere: Annotated[Any, np.float64, SEATS, EPISODES]  # the share in other seats' hands
    held_by_other: Annotated[Any, np.float64, SEATS, EPISODES]  # its place card


WORKSPACE = dtype_of(Workspace)
workspace_at = row_reader(Workspace)


@compiled
def believe(seen: Observation, work: Workspace) -> None:
    work.players = 1
    for seat in range(1, SEATS):
        work.players += seen.seated[seat] != 0
    for card in range(CARDS):
        work.probs[PILE, card] = np.float32(seen.may_be_in_pile[card]) * np.float32(seen.pile_size)
        work.in_doubt[card] = seen.may_be_in_pile[card]
    for seat in range(1, work.players):
        hand = np.float32(seen.hand_size[seat])
        kept = np.float32(4 * (seen.hand_size[seat] + seen.pile_size))
        for card in range(CARDS):
            clue = np.float32(seen.clues[seat - 1, card])
            possible = np.float32(seen.may_hold[seat - 1, card])
            weight = min(clue, hand) + (clue == np.float32(HELD)) * kept
            work.probs[seat, card] = (weight + np.float32(FAINT_CLUE)) * possible
            work.in_doubt[card] += possible
    for card in range(CARDS):
        work.in_doubt[card] = work.in_doubt[card] > 1
    _normalise(work)
    for index in range(work.players):
        _fit_counts(seen, work, index if index else PILE)
    _normalise(work)
    for card in range(CARDS):
        work.best_hit[card] = 0
    for seat in range(1, work.players):
        for card in range(CARDS):
            work.best_hit[card] = max(work.best_hit[card], work.probs[seat, card])
    for episode in range(EPISODES):
        work.count[0, episode] = _episode_sum(seen.hand, episode)
    for index in range(work.players):
        holder = index if index else PILE
        for episode in range(EPISODES):
            work.count[holder, episode] = _episode_sum(work.probs[holder], episode)


@compiled
def count_holdings(seen: Observation, work: Workspace) -> None:
    for seat in range(SEATS):
        work.laid[seat] = 0
    for episode in range(EPISODES):
        held = in_hands = 0.0
        for seat in range(work.players):
            held += seen.places[seat, episode]
            in_hands += work.count[seat, episode] * (1 / EPISODE_SIZE)
        for seat in range(work.players):
            count, place = work.count[seat, episode], seen.places[seat, episode]
            work.laid[seat] += seen.laid[seat, episode]
            work.share[seat, episode] = count * (1 / EPISODE_SIZE)
            work.some[seat, episode] = min(count, 1.0)
            work.whole[seat, episode] = max(count - (EPISODE_SIZE - 1), 0.0)
            work.place[seat, episode] = place
            work.takeable[seat, episode] = work.some[seat, episode] * (1 - held)
            work.ready[seat, episode] = work.whole[seat, episode] * seen.taken[seat, episode]
            work.elsewhere[seat, episode] = in_hands - work.share[seat, episode]
            work.held_by_other[seat, episode] = held - place


@inlined
def _episode_sum(by_card: Any, episode: int) -> float:
    total = 0.0
    for index in range(EPISODE_SIZE):
        total += by_card[EPISODE_SIZE * episode + index]
    return total


@compiled
def _normalise(work: Workspace) -> None:
    for card in range(CARDS):
        work.sums[card] = work.probs[PILE, card] + np.float32(TINY)
    for seat in range(1, work.players):
        for card in range(CARDS):
            work.sums[card] += work.probs[seat, card]
    for index in range(work.players):
        probs = work.probs[index if index else PILE]
        for card in range(CARDS):
            probs[card] /= work.sums[card]


@compiled
def _fit_counts(seen: Observation, work: Workspace, holder: int) -> None:
    probs, certain = work.probs[holder], work.count[holder]
    unnamed = float(seen.pile_size if holder == PILE else seen.hand_size[holder])
    all_doubtful = TINY
    for card in range(CARDS):
        work.sums[card] = probs[card] * work.in_doubt[card]
    for episode in range(EPISODES):
        work.doubtful[episode] = _episode_sum(work.sums, episode)
        certain[episode] = _episode_sum(probs, episode) - work.doubtful[episode]
        unnamed -= certain[episode]
        all_doubtful += work.doubtful[episode]
    stretch = max(unnamed, 0.0) / all_doubtful
    for episode in range(EPISODES):
        wanted = min(certain[episode] + work.doubtful[episode] * stretch, EPISODE_SIZE)
        if holder != PILE:
            wanted = max(wanted, seen.at_least[holder - 1, episode])
            wanted = min(wanted, seen.at_most[holder - 1, episode])
        factor = (max(wanted - certain[episode], 0.0) + 0.01) / (work.doubtful[episode] + 0.01)
        for index in range(EPISODE_SIZE):
            probs[EPISODE_SIZE * episode + index] *= factor
