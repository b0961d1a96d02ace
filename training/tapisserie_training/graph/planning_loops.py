"""`planning.plan_by_products` and its gradient, compiled, on each board's list of rolls."""

from typing import NamedTuple

from tapisserie_env.jit.decorators import entry, inlined
from tapisserie_env.jit.structs import Floats, Integers
from tapisserie_env.kernel.state import FACES, Kind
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
    sum_of_logs,
    total,
)
from tapisserie_training.graph.roll_lists import Rolls, spread_rolls, sum_rolls

CHANNELS = WIDTH  # plans that are made side by side
GAIN = 4  # on a square's worth, so that a hop soon tells the best end from the sum of them all


class Job(NamedTuple):
    rolls: Rolls
    starts: Integers
    boards: Integers
    kinds: Integers
    labels: Integers
    pawns: Floats
    ends: Floats
    table: Floats
    mix: Floats
    ahead: Floats  # [row, hop, square, channel]; one row serves all, unless a gradient follows
    # Scratch space for one row.
    by_label: Floats  # the worth, and the gate
    slopes: Floats  # by square: the gradient of what lies ahead
    sums: Floats  # see `roll_lists`
    weights: Floats  # its part by square: the exponential of what a landing is worth
    slopes_of_sums: Floats
    found: Floats  # its part by square


class Results(NamedTuple):
    """Those of a `Plan`, or their gradients."""

    by_square: Floats
    under_pawns: Floats
    this_roll: Floats
    ahead: Floats


@entry
def forward(job: Job, out: Results) -> None:
    for row in range(len(job.labels)):
        _read_table(job, job.table[row])
        rolls = job.rolls[job.starts[job.boards[row]] : job.starts[job.boards[row] + 1]]
        ahead, kinds = job.ahead[row % len(job.ahead)], job.kinds[row]
        _clear(ahead[0])
        for hop in range(len(ahead) - 1):
            jumped, hopped = log(_weigh(job, row, ahead[hop])), ahead[hop + 1]
            sum_rolls(rolls, job.sums)
            for square in range(len(kinds)):
                walked = sum_of_logs(job.sums, FACES * square, FACES) * (1 / FACES)
                store(hopped, square, jumped if kinds[square] == Kind.LION.value else walked)
        has_hops = len(ahead) > 1
        store(out.this_roll, row, log(_dot(job.ends[row], job.weights)) if has_hops else each(0))
        for seat in range(job.pawns.shape[1]):
            store(out.under_pawns[row], seat, _dot(job.pawns[row, seat], ahead[-1]))
        to_land, to_roll, last = load(job.mix[row], 0), load(job.mix[row], 1), ahead[-1]
        for square in range(len(last)):
            landing = _landing(job, job.labels[row, square], load(last, square))
            out.by_square[row, square] = total(landing * to_land + load(last, square) * to_roll)
            store(out.ahead[row], square, load(last, square))


@entry
def backward(job: Job, given: Results, table: Floats, mix: Floats) -> None:
    """From the gradients of the results to those of `table` and `mix`, which start at 0."""
    for row in range(len(job.labels)):
        _read_table(job, job.table[row])
        rolls = job.rolls[job.starts[job.boards[row]] : job.starts[job.boards[row] + 1]]
        ahead, labels = job.ahead[row], job.labels[row]
        to_land, to_roll, last = load(job.mix[row], 0), load(job.mix[row], 1), ahead[-1]
        for square in range(len(labels)):
            slope, beyond = given.by_square[row, square], load(last, square)
            add_to(mix[row], 0, slope * _landing(job, labels[square], beyond))
            add_to(mix[row], 1, slope * beyond)
            passed = _share_out(job, labels[square], beyond, slope * to_land, table[row])
            for seat in range(job.pawns.shape[1]):
                passed += job.pawns[row, seat, square] * load(given.under_pawns[row], seat)
            store(job.slopes, square, passed + slope * to_roll + load(given.ahead[row], square))

        for hop in range(len(ahead) - 2, -1, -1):
            _hop_back(job, rolls, job.kinds[row], _weigh(job, row, ahead[hop]))
            of_ends = each(0)
            if hop == len(ahead) - 2:
                of_ends = load(given.this_roll, row) / _dot(job.ends[row], job.weights)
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
def _weigh(job: Job, row: int, ahead: Floats) -> Lanes:
    """Returns the sum of the weights of the squares that a lion leads to."""
    anywhere, labels, kinds = each(0), job.labels[row], job.kinds[row]
    for square in range(len(ahead)):
        weight = exp(clamp(_landing(job, labels[square], load(ahead, square)), LIMIT))
        store(job.weights, square, weight)
        if kinds[square] != Kind.LION.value:
            anywhere += weight
    return anywhere


@inlined
def _hop_back(job: Job, rolls: Rolls, kinds: Integers, anywhere: Lanes) -> None:
    """From `slopes` to `found`."""
    jumped = each(0)
    sum_rolls(rolls, job.sums)
    for square in range(len(kinds)):
        slope = load(job.slopes, square) * (1 / FACES)
        if kinds[square] == Kind.LION.value:
            jumped, slope = jumped + load(job.slopes, square) / anywhere, each(0)
        for roll in range(FACES * square, FACES * (square + 1)):
            store(job.slopes_of_sums, roll, slope / load(job.sums, roll))
    for square in range(len(kinds)):
        store(job.found, square, each(0) if kinds[square] == Kind.LION.value else jumped)
    spread_rolls(rolls, job.slopes_of_sums)


@inlined
def _dot(shares: Floats, by_square: Floats) -> Lanes:
    found = each(0)
    for square in range(len(shares)):
        if shares[square]:
            found += shares[square] * load(by_square, square)
    return found


@inlined
def _clear(floats: Floats) -> None:
    for index in range(floats.size // WIDTH):
        store(floats, index, each(0))
