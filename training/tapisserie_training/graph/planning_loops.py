"""`planning.plan_by_products` and its gradient, compiled, on each board's list of rolls."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapisserie_env.jit.decorators import entry, inlined
from tapisserie_env.jit.structs import Floats, Integers
from tapisserie_env.kernel.state import FACES
from tapisserie_training.graph.inputs import LIMIT
from tapisserie_training.graph.lanes import (
    WIDTH,
    Lanes,
    add_to,
    clamp,
    each,
    exp,
    is_equal,
    load,
    log,
    store,
    total,
)

CHANNELS = WIDTH  # plans that are made side by side
GAIN = 4  # on a square's worth, so that a hop soon tells the best end from the sum of them all
Rolls = NDArray[np.uint8]
_ONE, _TWO, _THREE = map(np.uint64, (1, 2, 3))  # unsigned indices need no check for a minus sign


class Job(NamedTuple):
    rolls: Rolls  # see `Graph.roll_lists`
    starts: Integers
    boards: Integers
    labels: Integers
    pawns: Floats
    ends: Floats
    table: Floats
    mix: Floats
    ahead: Floats  # [row, hop, square, channel]; one row serves all, unless a gradient follows
    # Scratch space for one row.
    by_label: Floats  # the worth, and the gate
    weights: Floats  # by square: the exponential of what a landing is worth
    slopes: Floats  # by square: the gradient of what lies ahead
    found: Floats  # by square: that of its weight


@entry
def forward(job: Job, by_square: Floats, under_pawns: Floats, this_roll: Floats) -> None:
    for row in range(len(job.labels)):
        _read_table(job, job.table[row])
        rolls = job.rolls[job.starts[job.boards[row]] : job.starts[job.boards[row] + 1]]
        ahead = job.ahead[row % len(job.ahead)]
        _clear(ahead)
        for hop in range(len(ahead) - 1):
            _weigh(job, row, ahead[hop])
            _hop(rolls, job.weights, ahead[hop + 1])
        if len(ahead) > 1:
            store(this_roll, row, log(_weighted_sum(job.ends[row], job.weights)))
        for seat in range(job.pawns.shape[1]):
            store(under_pawns[row], seat, _weighted_sum(job.pawns[row, seat], ahead[-1]))
        to_land, to_roll, last = load(job.mix[row], 0), load(job.mix[row], 1), ahead[-1]
        for square in range(len(last)):
            landing = _landing(job, job.labels[row, square], load(last, square))
            by_square[row, square] = total(landing * to_land + load(last, square) * to_roll)


@entry
def backward(
    job: Job, by_square: Floats, under_pawns: Floats, this_roll: Floats, table: Floats, mix: Floats
) -> None:
    """From the gradients of the three outputs to those of `table` and `mix`, which start at 0."""
    for row in range(len(job.labels)):
        _read_table(job, job.table[row])
        rolls = job.rolls[job.starts[job.boards[row]] : job.starts[job.boards[row] + 1]]
        ahead, labels = job.ahead[row], job.labels[row]
        to_land, to_roll, last = load(job.mix[row], 0), load(job.mix[row], 1), ahead[-1]
        for square in range(len(labels)):
            slope, beyond = by_square[row, square], load(last, square)
            add_to(mix[row], 0, slope * _landing(job, labels[square], beyond))
            add_to(mix[row], 1, slope * beyond)
            passed = _share_out(job, labels[square], beyond, slope * to_land, table[row])
            for seat in range(job.pawns.shape[1]):
                passed += job.pawns[row, seat, square] * load(under_pawns[row], seat)
            store(job.slopes, square, passed + slope * to_roll)

        for hop in range(len(ahead) - 2, -1, -1):
            _weigh(job, row, ahead[hop])
            _hop_back(rolls, job.weights, job.slopes, job.found)
            of_ends = each(0)
            if hop == len(ahead) - 2:
                of_ends = load(this_roll, row) / _weighted_sum(job.ends[row], job.weights)
            for square in range(len(labels)):
                beyond = load(ahead[hop], square)
                landing = _landing(job, labels[square], beyond)
                slope = load(job.found, square) + job.ends[row, square] * of_ends
                slope = slope * load(job.weights, square) * is_equal(landing, clamp(landing, LIMIT))
                store(
                    job.slopes, square, _share_out(job, labels[square], beyond, slope, table[row])
                )


@inlined
def _read_table(job: Job, table: Floats) -> None:
    for label in range(len(table)):
        worth, gate = load(table, 2 * label), clamp(load(table, 2 * label + 1), LIMIT)
        store(job.by_label, 2 * label, GAIN * worth)
        store(job.by_label, 2 * label + 1, 1 / (1 + exp(0 - gate)))


@inlined
def _landing(job: Job, label: int, ahead: Lanes) -> Lanes:
    return load(job.by_label, 2 * label) + load(job.by_label, 2 * label + 1) * ahead


@inlined
def _share_out(job: Job, label: int, ahead: Lanes, slope: Lanes, table: Floats) -> Lanes:
    """A landing's gradient goes to its worth and its gate. Returns that of what lies ahead."""
    gate = load(job.by_label, 2 * label + 1)
    add_to(table, 2 * label, GAIN * slope)
    add_to(table, 2 * label + 1, slope * ahead * gate * (1 - gate))
    return slope * gate


@inlined
def _weigh(job: Job, row: int, ahead: Floats) -> None:
    for square in range(len(ahead)):
        landing = _landing(job, job.labels[row, square], load(ahead, square))
        store(job.weights, square, exp(clamp(landing, LIMIT)))


@inlined
def _hop(rolls: Rolls, weights: Floats, ahead: Floats) -> None:
    at = np.uint64(0)
    while at < len(rolls):
        start, faces, stop = rolls[at], rolls[at + _ONE], at + _THREE + rolls[at + _TWO]
        share = np.float32(faces) * np.float32(1 / FACES)
        add_to(ahead, start, share * log(_sum_over(rolls, at + _THREE, stop, weights)))
        at = stop


@inlined
def _hop_back(rolls: Rolls, weights: Floats, slopes: Floats, found: Floats) -> None:
    _clear(found)
    at = np.uint64(0)
    while at < len(rolls):
        start, faces, stop = rolls[at], rolls[at + _ONE], at + _THREE + rolls[at + _TWO]
        share = np.float32(faces) * np.float32(1 / FACES)
        slope = share * load(slopes, start) / _sum_over(rolls, at + _THREE, stop, weights)
        at += _THREE
        while at < stop:
            add_to(found, rolls[at], slope)
            at += _ONE


@inlined
def _sum_over(rolls: Rolls, at: np.uint64, stop: np.uint64, weights: Floats) -> Lanes:
    found = each(0)
    while at < stop:
        found += load(weights, rolls[at])
        at += _ONE
    return found


@inlined
def _weighted_sum(shares: Floats, by_square: Floats) -> Lanes:
    found = each(0)
    for square in range(len(shares)):
        found += shares[square] * load(by_square, square)
    return found


@inlined
def _clear(floats: Floats) -> None:
    for index in range(floats.size // WIDTH):
        store(floats, index, each(0))
