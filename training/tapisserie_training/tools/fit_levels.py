"""Fits the levels' noise to a champion: `python -m tapisserie_training.tools.fit_levels`.

It plays a ladder of trial noises, each against the next. The log-odds of those matches add up to a
strength, and the levels are spaced evenly in it, from the most noise up to none.
"""

import argparse
import itertools

import numpy as np

from tapisserie_env.options import make_options
from tapisserie_policies.arena import evaluate
from tapisserie_policies.levels import LEVELS, NoisyChampion
from tapisserie_policies.shipped import CHAMPIONS

FIRST_SEED = 2**61  # apart from those that people type
FAINT = 1e-3  # noise that stands for none
RANGE = 25  # from the most noise of the trials to the least


def evenly_spaced(noises: list[float], win_rates: list[float]) -> list[float]:
    """A noise for each level but the last. Each rate is that of a trial against the one before."""
    rates = np.clip(win_rates, 0.51, 0.99)  # so that the strength rises, and is finite
    strengths = np.cumsum([0, *np.log(rates / (1 - rates))])
    wanted = np.linspace(0, strengths[-1], len(LEVELS))[:-1]
    return [float(f"{noise:.3g}") for noise in np.interp(wanted, strengths, noises)]


def fit(champion: str, most_noise: float, games: int) -> list[float]:
    options, rates = make_options(players=2), []
    noises = [*np.geomspace(most_noise, most_noise / RANGE, len(LEVELS) - 1).tolist(), FAINT]
    trials = [NoisyChampion(f"{noise:.3g}", options, 0, noise, champion) for noise in noises]
    for match, (weaker, stronger) in enumerate(itertools.pairwise(trials)):
        seed = FIRST_SEED + match * games
        rates.append(evaluate(stronger, weaker, games=games, seed=seed, players=2).win_rate)
        print(f"{stronger.name} beats {weaker.name} in {rates[-1]:.1%}", flush=True)
    return evenly_spaced(noises, rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("champion", choices=CHAMPIONS)
    parser.add_argument("most_noise", type=float, help="that of level 1")
    parser.add_argument("--games", type=int, default=400, help="in each match")
    print(tuple(fit(**vars(parser.parse_args()))))


if __name__ == "__main__":
    main()
