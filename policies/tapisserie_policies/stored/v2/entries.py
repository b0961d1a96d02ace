"""Counting and writing the features of a batch: the two functions that Python calls."""

from tapisserie_env.jit.decorators import announced, compiled, entry
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.jit.vectors import copier
from tapisserie_env.kernel.cards import EPISODES
from tapisserie_env.kernel.observation_layout import observation_at
from tapisserie_env.kernel.state import FACES
from tapisserie_policies.sampling import count_legal, list_legal
from tapisserie_policies.stored.beliefs import believe, count_holdings, workspace_at
from tapisserie_policies.stored.v2 import layout
from tapisserie_policies.stored.v2.actions import kinds_that_act, link_move, write_interaction
from tapisserie_policies.stored.v2.holdings import write_episode, write_sums
from tapisserie_policies.stored.v2.layout import TARGETS
from tapisserie_policies.stored.v2.race import (
    count_race,
    prefetch_squares,
    race_at,
    write_standing,
    write_table,
)
from tapisserie_policies.stored.v2.squares import Square, prefetch_square, square_at

_copy_faces, _copy_near = copier(FACES * TARGETS), copier(4 * TARGETS)


@entry
def count_candidates(masks: Bytes, squares: int) -> tuple[int, int]:
    """Moves and interactions."""
    candidates = interactions = 0
    for row in range(len(masks)):
        candidates += count_legal(masks[row], 0)
        interactions += count_legal(masks[row], squares)
    return candidates - interactions, interactions


@announced("the features that champion-2 reads")
@entry
def write_features(
    all_squares: Bytes,
    slots: Integers,
    beliefs: Bytes,
    counts: Bytes,
    legal: Integers,
    masks: Bytes,
    observations: Bytes,
    tables: Floats,
    seats: Floats,
    episodes: Floats,
    moves: Floats,
    faces: Bytes,
    nearness: Floats,
    move_links: Integers,
    interactions: Floats,
    interaction_links: Integers,
    rows: Integers,
    actions: Integers,
) -> None:
    """The arguments from `observations` on are the fields of `Features`. Two may be empty."""
    work, race = workspace_at(beliefs, 0), race_at(counts, 0)
    size = all_squares.shape[1] - 1
    moved = interacted = 0
    for row in range(len(masks)):
        seen = observation_at(observations, row)
        squares = all_squares[slots[row]]
        found = list_legal(masks[row], legal)
        count_race(squares, seen, race)
        if len(all_squares) > 1:
            prefetch_squares(squares, race)
            for action in legal[:found]:
                prefetch_square(squares, min(action, size))
        believe(seen, work)
        count_holdings(seen, work)
        write_table(squares, seen, race, layout.table_at(tables, row))
        for seat in range(race.players):
            out = layout.seat_at(seats[row], seat)
            write_standing(squares, seen, race, seat, out)
            write_sums(squares, seen, work, race, seat, out)
        for episode in range(EPISODES):
            if seen.open[episode]:
                its = layout.episode_at(episodes[row], episode)
                write_episode(squares, seen, work, race, episode, its)

        acting = kinds_that_act(seen, work)
        for action in legal[:found]:
            if action < size:
                square = square_at(squares, action)
                link_move(seen, work, race, acting, square, layout.move_links_at(move_links, moved))
                _write_move(square, moved, moves, faces, nearness)
                candidate, moved = moved, moved + 1
            else:
                out_row = layout.interaction_at(interactions, interacted)
                links = layout.interaction_links_at(interaction_links, interacted)
                write_interaction(squares, seen, work, race, action - size, out_row, links)
                candidate, interacted = len(moves) + interacted, interacted + 1
            rows[candidate], actions[candidate] = row, action


@compiled
def _write_move(square: Square, index: int, moves: Floats, faces: Bytes, nearness: Floats) -> None:
    out, own = layout.move_at(moves, index), square.move
    out.bias, out.to_own_zoom, out.to_any_place = own.bias, own.to_own_zoom, own.to_any_place
    out.reach = own.reach
    if len(faces):
        _copy_faces(square.faces, faces[index])
        _copy_near(square.near, nearness[index])
