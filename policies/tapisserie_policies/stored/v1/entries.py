"""Counting and writing the features of a batch: the two functions that Python calls."""

from tapisserie_env.jit.decorators import announced, entry
from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.kernel.observation_layout import observation_at
from tapisserie_env.kernel.state import Phase
from tapisserie_policies.sampling import count_legal, list_legal
from tapisserie_policies.stored.beliefs import believe, count_holdings
from tapisserie_policies.stored.v1.actions import (
    weigh_goals,
    write_interaction,
    write_move,
    write_send,
)
from tapisserie_policies.stored.v1.layout import interaction_at, move_at, seat_at, send_at, table_at
from tapisserie_policies.stored.v1.squares import square_at
from tapisserie_policies.stored.v1.summaries import write_episodes, write_seats, write_table
from tapisserie_policies.stored.v1.workspace import workspace_at


@entry
def count_candidates(observations: Bytes, masks: Bytes, squares: int) -> tuple[int, int, int]:
    """Moves, sends and interactions."""
    moves = sends = interactions = 0
    for row in range(len(masks)):
        others = count_legal(masks[row], squares)
        if observation_at(observations, row).phase[Phase.SEND_WHERE.value] > 0:
            sends += count_legal(masks[row], 0) - others
        else:
            moves += count_legal(masks[row], 0) - others
        interactions += others
    return moves, sends, interactions


@announced("the features that champion-1 reads")
@entry
def write_features(
    all_squares: Bytes,
    slots: Integers,
    scratch: Bytes,
    legal: Integers,
    masks: Bytes,
    observations: Bytes,
    tables: Floats,
    all_seats: Floats,
    all_episodes: Floats,
    moves: Floats,
    sends: Floats,
    interactions: Floats,
    rows: Integers,
    actions: Integers,
) -> None:
    """The arguments from `observations` on are the fields of `Features`."""
    work = workspace_at(scratch, 0)
    moved = sent = interacted = 0
    for row in range(len(masks)):
        seen, table = observation_at(observations, row), table_at(tables, row)
        seats, episodes = all_seats[row], all_episodes[row]
        squares = all_squares[slots[row]]
        believe(seen, work)
        count_holdings(seen, work)
        write_table(seen, work, table)
        write_seats(squares, seen, work, seats)
        write_episodes(squares, seen, work, episodes)
        mover = 0
        for seat in range(work.players):
            mover = seat if seen.target[seat] else mover
        weigh_goals(work, mover)

        for action in legal[: list_legal(masks[row], legal)]:
            if action >= len(squares):
                interaction = interaction_at(interactions, interacted)
                write_interaction(seen, work, seats, episodes, action - len(squares), interaction)
                candidate, interacted = len(moves) + len(sends) + interacted, interacted + 1
            elif seen.phase[Phase.SEND_WHERE.value] > 0:
                victim = seat_at(seats, mover)
                write_send(square_at(squares, action), work, victim, send_at(sends, sent))
                candidate, sent = len(moves) + sent, sent + 1
            else:
                square = square_at(squares, action)
                write_move(square, work, table.prospects, episodes, move_at(moves, moved))
                candidate, moved = moved, moved + 1
            rows[candidate], actions[candidate] = row, action
