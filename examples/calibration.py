"""How true are a policy's chances of winning? Self-play, beside a logistic regression.

python examples/calibration.py champion --games 4000 --plot calibration.png
"""

import argparse

import numpy as np
import torch
from matplotlib.figure import Figure

from tapisserie_env import BatchEnv, fields
from tapisserie_env.layout import PHASES
from tapisserie_policies import load_policy

BINS = 5
JUMP = 0.05  # between a move's chance and that of the choice which follows it at once
SAMPLED_SHARE = 0.05  # of the decisions; those of one game are much alike


def simple_counts(observations):
    """The seat's whole episodes, and for it and the next seat: the lead, hands and place cards."""
    seen = fields(observations)
    laid, places = (seen[name][:, :2].sum(axis=2) for name in ("laid", "places"))
    whole = seen["hand"].reshape(-1, 11, 5).all(axis=2).sum(axis=1)
    return np.column_stack([laid[:, 0] - laid[:, 1], seen["hand_size"][:, :2], whole, places])


def jumps_between(policy, before, actions, after, rows):
    """Where a move led straight to another choice: how far the chances of the two differ."""
    rows = rows[fields(after.observation[rows])["phase"][:, PHASES.index("move")] == 0]
    promised = policy.move_chances_batch(before.observation[rows], before.action_mask[rows])
    found = policy.win_chance_batch(after.observation[rows], after.action_mask[rows])
    return abs(found - promised[np.arange(len(rows)), actions[rows]]).tolist()


def self_play(policy, batch, seed, with_jumps):
    """For a sample of the decisions: the game, the counts, the chance, who won, and any jumps."""
    step, rng, samples, jumps = batch.reset(seed=seed), np.random.default_rng(seed), [], []
    is_first = np.ones(len(batch), bool)  # an ended game is dealt again
    rewards = np.zeros(step.rewards.shape)
    while len(rows := np.flatnonzero(is_first)):
        at = rows[rng.random(len(rows)) < SAMPLED_SHARE]
        chances = policy.win_chance_batch(step.observation[at], step.action_mask[at])
        samples.append((at, step.to_act[at], simple_counts(step.observation[at]), chances))
        actions = batch.sample_actions()
        actions[rows] = policy.act_batch(step.observation[rows], step.action_mask[rows])
        before, step = step, batch.step(actions)
        jumps += jumps_between(policy, before, actions, step, at) if with_jumps else []
        rewards[rows] += step.rewards[rows]
        is_first &= ~(step.terminated | step.truncated)
    game, seat, counts, chances = map(np.concatenate, zip(*samples, strict=True))
    return game, counts, chances, rewards[game, seat], np.array(jumps)


def logistic_regression(counts, won):
    """Returns its chances for those same counts, which flatters it a little."""
    inputs = torch.from_numpy(np.column_stack([counts, np.ones(len(counts))]))
    weights = torch.zeros(inputs.shape[1], dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        error = torch.nn.BCEWithLogitsLoss()(inputs @ weights, torch.from_numpy(won))
        error.backward()
        return error

    optimiser.step(loss)
    return (inputs @ weights).sigmoid().detach().numpy()


def reliability(chances, won):
    """For each bin that is used: its share of the decisions, its mean chance, and its win rate."""
    bins = np.minimum((chances * BINS).astype(int), BINS - 1)
    within = (bins == number for number in np.unique(bins))
    return np.transpose([(at.mean(), chances[at].mean(), won[at].mean()) for at in within])


def mean_with_margin(values, game):
    """The margin of a 95% interval, where only whole games are independent."""
    by_game = np.bincount(game, values - values.mean())
    return f"{values.mean():.4f} ± {1.96 * np.linalg.norm(by_game) / len(values):.4f}"


def main():
    parser = argparse.ArgumentParser(description="How true are a policy's chances of winning?")
    parser.add_argument("policy")
    parser.add_argument("--games", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--episodes", type=int, default=11)
    parser.add_argument("--episodes-to-win", type=int)
    parser.add_argument("--jumps", action="store_true", help="also check each move's chance")
    parser.add_argument("--plot", default="calibration.png")
    flags = parser.parse_args()
    options = {name: getattr(flags, name) for name in ("players", "episodes", "episodes_to_win")}
    policy, batch = load_policy(flags.policy), BatchEnv(flags.games, **options)
    game, counts, chances, won, jumps = self_play(policy, batch, flags.seed, flags.jumps)
    baseline = logistic_regression(counts, won)

    print(f"{len(game):,} decisions of {flags.games:,} games")
    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for name, its in (("win_chance", chances), ("logistic regression", baseline)):
        share, said, happened = reliability(its, won)
        gaps, brier = abs(said - happened), mean_with_margin((its - won) ** 2, game)
        print(f"{name}: Brier {brier}; off by {share @ gaps:.3f}, and {gaps.max():.3f} at worst")
        axes.plot(said, happened, "o-", label=f"{name}: Brier {brier}")
    print("difference:", mean_with_margin((chances - won) ** 2 - (baseline - won) ** 2, game))
    if flags.jumps:
        print(f"{(jumps > JUMP).mean():.1%} of {len(jumps):,} pairs jump by over {JUMP}")
    axes.set(xlabel="chance given", ylabel="share that went on to win")
    axes.legend()
    figure.savefig(flags.plot, dpi=90)


if __name__ == "__main__":
    main()
