"""The training algorithm, from top to bottom: play, judge, learn.

It is PPO (Schulman et al., 2017), with no teacher and no critic that sees hands. To change it,
copy this file, and run `tapisserie train --algorithm my_copy.py:learn`.
"""

import time
from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

import torch
from pytorch_optimizer import SOAP
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy

from tapisserie_env import BatchEnv, fields
from tapisserie_env.layout import PHASES
from tapisserie_training.actor_critic import ActorCritic, SeatStates
from tapisserie_training.config import Config
from tapisserie_training.experiment import Experiment
from tapisserie_training.graph import Appraisal
from tapisserie_training.opponents import Opponents
from tapisserie_training.team import Team

__all__ = ["learn"]

WARM_UP = 4  # iterations, over which the learning rate rises from nothing
LAST_RATE = 0.03  # the share of it that is left at the end
LEAST_SURPRISE = 0.2  # so that any decision may be learned from


class Rollout(NamedTuple):
    """Each is [step, game, ...]."""

    observations: Tensor
    masks: Tensor
    holders: Tensor  # where each card truly was, which only the beliefs' loss reads
    movers: Tensor
    is_ours: Tensor  # whether the learner moved, and no opponent
    phases: Tensor  # indices of PHASES
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    die_luck: Tensor
    choice_luck: Tensor
    rewards: Tensor  # for every seat, since a move can pay or cost another
    terminated: Tensor
    truncated: Tensor


def learn(
    config: Config, model: ActorCritic, env: BatchEnv, opponents: Opponents, run: Experiment
) -> None:
    """Train until the run has made its decisions. `run.network` follows the actor."""
    team, states = Team(), SeatStates(model, env)
    parts = (model.actor, config.learning_rate), (model.critic, config.critic_learning_rate)
    groups = [{"params": trained(part), "lr": rate} for part, rate in parts if part is not None]
    # Adam along the principal axes of each layer's gradients (Vyas et al., 2024).
    optimiser = SOAP(groups, betas=(0.9, 0.99), weight_decay=0, max_precondition_dim=512)
    rates = [group["lr"] for group in optimiser.param_groups]
    run.keep(model=model, optimiser=optimiser)
    run.keep_for_each_process(games=env, opponents=opponents, states=states)

    while (before := run.decisions) < config.decisions:
        # Each iteration has a seed of its own, so a resumed run needs no generator's state.
        team.seed(config.seed, before)
        started, progress = time.monotonic(), before / config.decisions
        updates = optimiser.param_groups[0].get("step", 0)
        warmth = min((updates / config.minibatches + 1) / WARM_UP, 1)
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * warmth * between((1, LAST_RATE), progress)

        rollout = play(model, env, opponents, states, config.steps)
        measures = update(model, optimiser, team, rollout, states, config, progress)
        for average, latest in zip(trained(run.network), trained(model.actor), strict=True):
            average.data.lerp_(latest.data, 1 - config.weight_ema)

        after = before + team.total(int(rollout.is_ours.sum()))
        measures |= opponents.measures()
        measures["decisions_per_second"] = (after - before) / (time.monotonic() - started)
        if passes_a_mark(before, after, config.decisions, config.snapshots):
            opponents.add_snapshot(run.network, run.snapshot(after))
        if passes_a_mark(before, after, config.decisions, config.ratings) and team.leads:
            measures["evaluation/win_rate"] = run.win_rate(sharpness=config.sharpness)
        run.log(after, measures)


@torch.no_grad()
def play(
    model: ActorCritic, env: BatchEnv, opponents: Opponents, states: SeatStates, steps: int
) -> Rollout:
    """So many decisions in every game. The network judges them all, and makes its own."""
    (observations, masks), movers, played = env.observe().values(), env.to_act, []
    states.begin_rollout()
    for _ in range(steps):
        appraisal, remembered = model(observations, masks, states.of(movers))
        chances = appraisal.logits.softmax(1)
        totals = chances.cumsum(1)  # far quicker than torch.multinomial
        drawn = torch.searchsorted(totals, (1 - torch.rand(len(env), 1)) * totals[:, -1:])[:, 0]
        actions, is_ours = opponents.with_their_moves(drawn)
        seen = observations, masks, env.holders(), movers, is_ours
        phases = fields(observations)["phase"].argmax(1)
        chosen = actions, chances.gather(1, actions[:, None])[:, 0].log()
        # A choice's luck has a mean of zero only if our own policy drew it.
        judged = appraisal.value, appraisal.luck, is_ours * gain_of(actions, chances, appraisal)

        step = env.step(actions)
        opponents.note(step)
        states.move_on(movers, remembered, step.terminated | step.truncated)
        outcome = step.rewards.astype("float32"), step.terminated, step.truncated
        played.append([*map(torch.as_tensor, (*seen, phases, *chosen, *judged, *outcome))])
        observations, masks, movers = step.observation, step.action_mask, step.to_act
    return Rollout(*map(torch.stack, zip(*played, strict=True)))


def gain_of(actions: Tensor, chances: Tensor, appraisal: Appraisal) -> Tensor:
    """What each action adds to the value, beyond the policy's mean (Pan et al., 2022)."""
    worths = appraisal.worths
    return worths.gather(1, actions[:, None])[:, 0] - (chances.detach() * worths).sum(1)


def judge(rollout: Rollout, config: Config, progress: float) -> tuple[Tensor, Tensor]:
    """Each decision's λ-return along its seat's own rolls, and whether its sequel is known.

    Luck is nothing on average, so to take later luck out of a return removes only noise.
    """
    seats, discount = rollout.rewards.shape[2], between(config.discount, progress)
    wins = (rollout.rewards > 0.9) & rollout.terminated[..., None]  # no step pays so much
    steps = rollout.rewards - wins.float()
    rivals_steps = (steps.sum(2, keepdim=True) - steps) / (seats - 1)
    rewards = wins + between(config.shaping, progress) * (steps - config.rivalry * rivals_steps)
    has_rolled, asks = (rollout.phases == PHASES.index(name) for name in ("move", "ask"))
    is_mover = rollout.movers[..., None] == torch.arange(seats)
    # No view shows a seat what it has given away, so its value cannot charge for that.
    rewards -= config.ask_cost * (seats - 1) * (is_mover & asks[..., None])
    die_luck = config.cancel_luck * rollout.die_luck
    choice_luck = config.cancel_luck * rollout.choice_luck

    returns, is_known = torch.zeros_like(rollout.values), torch.zeros_like(rollout.truncated)
    ahead = torch.zeros_like(rewards[0])  # [game, seat]: the return from here on
    has_sequel = torch.zeros_like(wins[0])
    for t in reversed(range(len(returns))):
        won, cut = rollout.terminated[t, :, None], rollout.truncated[t, :, None]
        ahead, has_sequel = ahead * ~won + rewards[t], (has_sequel | won) & ~cut
        moves, value = is_mover[t], rollout.values[t]
        returns[t], is_known[t] = ahead[moves], has_sequel[moves]
        # One seat's good luck is the others' bad luck.
        ahead += (die_luck[t] + choice_luck[t])[:, None] / (seats - 1)
        earned = returns[t] - choice_luck[t]
        blended = value + config.gae_lambda * is_known[t] * (earned - value)
        # The choices that follow a roll belong to it: no time passes between them.
        ahead[moves] = torch.where(has_rolled[t], discount * (blended - die_luck[t]), earned)
        has_sequel |= moves & has_rolled[t, :, None]
    return returns, is_known


def update(
    model: ActorCritic,
    optimiser: torch.optim.Optimizer,
    team: Team,
    rollout: Rollout,
    states: SeatStates,
    config: Config,
    progress: float,
) -> dict[str, float]:
    """One pass over a sample of the learner's real choices."""
    returns, is_known = judge(rollout, config, progress)
    has_choice = rollout.masks.sum(2, dtype=torch.int16) > 1
    is_useful = is_known & rollout.is_ours & has_choice
    advantages = (returns - rollout.values) * is_useful
    spread = (advantages.square().sum() / is_useful.sum().clamp(min=1)).sqrt() + 1e-8
    # Surprises teach most, so they are drawn more often, and weighted less to stay unbiased.
    surprise = (advantages.abs() / spread + LEAST_SURPRISE) * is_useful
    odds = (config.kept_share * surprise / surprise.mean()).clamp(max=1)
    steps, games = (torch.rand(odds.shape) < odds).nonzero().unbind(1)
    # A game's decisions stay together, for a network with a state must go through them in turn.
    order = torch.randperm(odds.shape[1])[games].argsort(stable=True)

    found = defaultdict[str, list[float]](list)
    for rows in order.tensor_split(config.minibatches):
        optimiser.zero_grad()
        if len(rows):
            at = steps[rows], games[rows]
            played = Rollout(*(part[at] for part in rollout))
            appraisal, _ = model(played.observations, played.masks, states.replayed(*at))
            terms = losses(appraisal, played, returns[at], spread, config)
            weights = 1 / odds[at] / (1 / odds[at]).sum()
            loss = terms["policy_loss"] - between(config.entropy, progress) * terms["entropy"]
            loss += config.value_weight * terms["value_loss"]
            loss += config.belief_weight * terms["belief_loss"]
            (weights @ loss).backward()
            for name, term in terms.items():
                found[name].append(float(weights @ term.detach()))
        team.average_gradients(trained(model))
        nn.utils.clip_grad_norm_(trained(model), 1.0)
        optimiser.step()
    team.share_weights(trained(model))
    return {name: fmean(values) for name, values in found.items()} | {"value_error": float(spread)}


def losses(
    appraisal: Appraisal, played: Rollout, returns: Tensor, spread: Tensor, config: Config
) -> dict[str, Tensor]:
    """For each decision. `kl` is only measured."""
    log_probs, chances = appraisal.logits.log_softmax(1), appraisal.logits.softmax(1)
    shift = log_probs.gather(1, played.actions[:, None])[:, 0] - played.log_probs
    ratio, advantage = shift.exp(), (returns - played.values) / spread
    clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
    # The value of the move that was made, so that the return teaches the scores too.
    foreseen = appraisal.value + config.fit_moves * gain_of(played.actions, chances, appraisal)
    opponents = torch.arange(1, appraisal.beliefs.shape[1] + 1)[:, None]
    holds = (played.holders[:, None] == opponents).float()
    beliefs = binary_cross_entropy(appraisal.beliefs.clamp(1e-4, 1 - 1e-4), holds, reduction="none")
    return {
        "policy_loss": -torch.minimum(ratio * advantage, clipped * advantage),
        "entropy": -(chances * log_probs).sum(1),
        "value_loss": ((foreseen - returns) / spread).square(),
        "belief_loss": beliefs.mean((1, 2)),
        "kl": ratio - 1 - shift,
    }


def trained(module: nn.Module) -> list[nn.Parameter]:
    return [weights for weights in module.parameters() if weights.requires_grad]


def between(ends: tuple[float, float], progress: float) -> float:
    return ends[0] + (ends[1] - ends[0]) * progress


def passes_a_mark(before: int, after: int, budget: int, marks: int) -> bool:
    """Whether an iteration reaches one of so many, evenly spaced up to the budget."""
    return before * marks // budget < after * marks // budget
