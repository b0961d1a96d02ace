"""The training algorithm, from top to bottom: play, judge, learn.

It is PPO (Schulman et al., 2017), with no teacher and no critic that sees hands. To change it,
copy this file, and run `tapisserie train --algorithm my_copy.py:learn`.
"""

import itertools
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from statistics import fmean
from typing import NamedTuple

import torch
from pytorch_optimizer import SOAP
from torch import Tensor, nn

from tapisserie_env import fields
from tapisserie_env.layout import PHASES
from tapisserie_training.actor_critic import ActorCritic
from tapisserie_training.config import Config
from tapisserie_training.experiment import Experiment
from tapisserie_training.graph import Appraisal
from tapisserie_training.tables import Table, Tables
from tapisserie_training.team import Team

__all__ = ["learn"]

WARM_UP = 4  # iterations, over which the learning rate rises from nothing
LAST_RATE = 0.03  # the share of it that is left at the end
WEIGHT_DECAY = 0.02
SETTLING = 6  # the discount and the shaping are for beginners, and ramp this much faster at first
DELAY_COST = 5e-4  # to each seat, of anyone's roll, at a very large table
STALL_COST, LONG_GAME = 1e-3, 500  # what it costs besides, after so many turns
LEVELLING = 0.5  # errors are divided by this power of the stakes, or endgames would drown the rest
WIN_WEIGHT, CLAIM_WEIGHT = 0.3, 50.0  # of those losses, beside the value's
LEAST_SURPRISE = 0.2  # so that any decision may be learned from
ONLOOKERS = 0.02  # the share of positions that teach a waiting seat's chance of winning
WIN_LAMBDA, CLAIM_LAMBDA = 0.9, 0.98  # at each of a seat's rolls, and at each step of a game


class Rollout(NamedTuple):
    """Each is [step, game, ...]."""

    observers: Tensor  # whose view the next three are: the mover's, or now and then an onlooker's
    observations: Tensor
    masks: Tensor
    holders: Tensor  # where each card truly was, which only the beliefs' loss reads
    movers: Tensor
    is_ours: Tensor  # whether the learner moved, and no opponent
    turns: Tensor
    has_rolled: Tensor  # whether it is a move, and no choice that follows one
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    die_luck: Tensor
    choice_luck: Tensor
    win_chances: Tensor
    claims: Tensor
    threats: Tensor
    stakes: Tensor
    rewards: Tensor  # for every seat, since a move can pay or cost another
    terminated: Tensor
    truncated: Tensor


class Targets(NamedTuple):
    """What hindsight says of each step, for its observer."""

    returns: Tensor
    win_chances: Tensor
    claims: Tensor
    is_known: Tensor  # whether the rollout goes on far enough to say


ExtraLoss = Callable[[Appraisal, "Minibatch"], Tensor]  # for each decision


def learn(
    config: Config,
    model: ActorCritic,
    tables: Tables,
    run: Experiment,
    extra_loss: ExtraLoss | None = None,
) -> None:
    """Train until the run has made its decisions. `run.network` follows the actor."""
    team = Team()
    parts = (model.actor, config.learning_rate), (model.critic, config.critic_learning_rate)
    groups = [{"params": trained(part), "lr": rate} for part, rate in parts if part is not None]
    # Adam along the principal axes of each layer's gradients (Vyas et al., 2024).
    optimiser = SOAP(groups, betas=(0.9, 0.99), weight_decay=WEIGHT_DECAY, max_precondition_dim=512)
    rates = [group["lr"] for group in optimiser.param_groups]
    run.keep(model=model, optimiser=optimiser)
    run.keep_for_each_process(**tables.parts())

    while (before := run.decisions) < config.decisions:
        # Each iteration has a seed of its own, so a resumed run needs no generator's state.
        team.seed(config.seed, before)
        started, progress = time.monotonic(), before / config.decisions
        updates = optimiser.param_groups[0].get("step", 0)
        warmth = min((updates / config.minibatches + 1) / WARM_UP, 1)
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * warmth * between((1, LAST_RATE), progress)

        played = {table: play(model, table, config.steps) for table in tables.draw(before)}
        count = math.ceil(config.minibatches / len(played))
        by_table = [
            minibatches(table, rollout, judge(rollout, config, progress), config.kept_share, count)
            for table, rollout in played.items()
        ]
        in_turns = itertools.chain.from_iterable(zip(*by_table, strict=True))
        measures = update(model, optimiser, team, in_turns, config, progress, extra_loss)
        for average, latest in zip(trained(run.network), trained(model.actor), strict=True):
            average.data.lerp_(latest.data, 1 - config.weight_ema)

        after = before + team.total(sum(int(each.is_ours.sum()) for each in played.values()))
        measures |= mean_of(table.opponents.measures() for table in played)
        measures["decisions_per_second"] = (after - before) / (time.monotonic() - started)
        if passes_a_mark(before, after, config.decisions, config.snapshots):
            file = run.snapshot(after)
            for table in tables:
                table.opponents.add_snapshot(run.network, file)
        if passes_a_mark(before, after, config.decisions, config.ratings) and team.leads:
            measures["evaluation/win_rate"] = run.win_rate(sharpness=config.sharpness)
        run.log(after, measures)


@torch.no_grad()
def play(model: ActorCritic, table: Table, steps: int) -> Rollout:
    """So many decisions in every game. The network judges them all, and makes its own."""
    env, opponents, states = table
    (observations, masks), movers, played = env.observe().values(), env.to_act, []
    states.begin_rollout()
    for _ in range(steps):
        found, remembered = model(observations, masks, states.of(movers))
        chances = found.logits.softmax(1)
        totals = chances.cumsum(1)  # far quicker than torch.multinomial
        drawn = torch.searchsorted(totals, (1 - torch.rand(len(env), 1)) * totals[:, -1:])[:, 0]
        actions, is_ours = opponents.with_their_moves(drawn)
        has_rolled = fields(observations)["phase"][:, PHASES.index("move")] == 1
        # An opponent may play what the network never would.
        log_probs = chances.gather(1, actions[:, None])[:, 0].clamp(min=1e-30).log()
        chosen = movers, is_ours, env.turns, has_rolled, actions, log_probs
        # A choice's luck has a mean of zero only if our own policy drew it.
        judged = found.value, found.luck, is_ours * gain_of(actions, chances, found)
        foreseen = found.win_odds.sigmoid(), found.claims, found.threats, found.stakes

        looks_on = (torch.rand(len(env)) < ONLOOKERS * model.gives_chances).numpy()
        seats = env.options.players
        observers = (movers + looks_on * torch.randint(1, seats, movers.shape).numpy()) % seats
        theirs = env.observe(observers[looks_on], games=looks_on)
        observations[looks_on], masks[looks_on] = theirs.values()
        seen = observers, observations, masks, env.holders(observers)

        step = env.step(actions)
        opponents.note(step)
        states.move_on(movers, remembered, step.terminated | step.truncated)
        outcome = step.rewards.astype("float32"), step.terminated, step.truncated
        played.append([*map(torch.as_tensor, (*seen, *chosen, *judged, *foreseen, *outcome))])
        observations, masks, movers = step.observation, step.action_mask, step.to_act
    return Rollout(*map(torch.stack, zip(*played, strict=True)))


def gain_of(actions: Tensor, chances: Tensor, appraisal: Appraisal) -> Tensor:
    """What each action adds to the value, beyond the policy's mean (Pan et al., 2022)."""
    worths = appraisal.worths
    return worths.gather(1, actions[:, None])[:, 0] - (chances.detach() * worths).sum(1)


def judge(rollout: Rollout, config: Config, progress: float) -> Targets:
    seats, settled = rollout.rewards.shape[2], 1 - (1 - progress) ** SETTLING
    wins = ((rollout.rewards > 0.9) & rollout.terminated[..., None]).float()  # no step pays so much
    steps = rollout.rewards - wins
    rivals_steps = (steps.sum(2, keepdim=True) - steps) / (seats - 1)
    rewards = wins + between(config.shaping, settled) * (steps - config.rivalry * rivals_steps)
    # Those who trail can often block the leader for ever, so a stall must be worse than a loss.
    # In a duel that is rare, and a cost on games of the usual length would weaken the play.
    costs = DELAY_COST * (1 - 2 / seats) + STALL_COST * (rollout.turns > LONG_GAME)
    rewards -= (any(config.shaping) * costs * rollout.has_rolled)[..., None]
    luck = config.cancel_luck * rollout.die_luck, config.cancel_luck * rollout.choice_luck
    # It is stated for two seats. At a larger table a seat rolls less often, and with too little
    # impatience a value that is too high for some stall can feed on itself.
    discount = between(config.discount, settled) ** (seats / 2)
    returns, is_known = returns_of(
        rollout, rewards, rollout.values, *luck, discount, config.gae_lambda
    )
    chances, _ = returns_of(rollout, wins, rollout.win_chances, *luck, 1, WIN_LAMBDA)
    return Targets(returns, chances, later_claims(rollout), is_known)


def returns_of(
    rollout: Rollout,
    rewards: Tensor,
    values: Tensor,
    die_luck: Tensor,
    choice_luck: Tensor,
    discount: float,
    gae_lambda: float,
) -> tuple[Tensor, Tensor]:
    """Each observer's λ-return along its own rolls, and whether its sequel is known.

    Luck is nothing on average, so to take later luck out of a return removes only noise.
    """
    seats, has_rolled = rewards.shape[2], rollout.has_rolled
    ahead = torch.zeros_like(rewards[0])  # [game, seat]: the return from here on
    has_sequel = torch.zeros_like(ahead, dtype=torch.bool)
    returns, is_known = torch.zeros_like(values), torch.zeros_like(rollout.truncated)
    games = torch.arange(len(ahead))
    for t in reversed(range(len(returns))):
        won, cut = rollout.terminated[t, :, None], rollout.truncated[t, :, None]
        ahead, has_sequel = ahead * ~won + rewards[t], (has_sequel | won) & ~cut
        observer, mover = (games, rollout.observers[t]), (games, rollout.movers[t])
        returns[t], is_known[t] = ahead[observer], has_sequel[observer]
        earned = ahead[mover] - choice_luck[t]
        blended = values[t] + gae_lambda * has_sequel[mover] * (earned - values[t])
        # One seat's good luck is the others' bad luck.
        rivals = (rollout.movers[t, :, None] + torch.arange(1, seats)) % seats
        ahead.scatter_add_(1, rivals, (die_luck[t] + choice_luck[t])[:, None] * rollout.threats[t])
        # The choices that follow a roll belong to it: no time passes between them.
        ahead[mover] = torch.where(has_rolled[t], discount * (blended - die_luck[t]), earned)
        has_sequel[mover] |= has_rolled[t]
    return returns, is_known


def later_claims(rollout: Rollout) -> Tensor:
    """Who lays each episode, as the later movers of the same game come to see it."""

    def turned(claims: Tensor, places: Tensor) -> Tensor:
        seats = (places[..., None] + torch.arange(claims.shape[2])) % claims.shape[2]
        return claims.gather(2, seats[..., None].expand_as(claims))

    claims = turned(rollout.claims, -rollout.movers)  # from seat 0
    goes_on = ~(rollout.terminated | rollout.truncated)
    for t in reversed(range(len(claims) - 1)):
        claims[t].lerp_(claims[t + 1], CLAIM_LAMBDA * goes_on[t, :, None, None])
    return turned(claims, rollout.observers)


class Minibatch(NamedTuple):
    table: Table
    at: tuple[Tensor, Tensor]  # the steps and the games
    played: Rollout
    targets: Targets
    weights: Tensor
    spread: Tensor  # of the table's advantages


def minibatches(
    table: Table, rollout: Rollout, targets: Targets, kept_share: float, count: int
) -> Iterator[Minibatch]:
    """A sample of the learner's real choices, and of the onlookers."""
    has_choice = rollout.masks.sum(2, dtype=torch.int16) > 1
    is_useful = targets.is_known & rollout.is_ours & has_choice
    advantages = (targets.returns - rollout.values) / rollout.stakes**LEVELLING * is_useful
    spread = (advantages.square().sum() / is_useful.sum().clamp(min=1)).sqrt() + 1e-8
    # Surprises teach most, so they are drawn more often, and weighted less to stay unbiased.
    surprise = (advantages.abs() / spread + LEAST_SURPRISE) * is_useful
    odds = (kept_share * surprise / surprise.mean()).clamp(max=1)
    odds[targets.is_known & (rollout.observers != rollout.movers)] = 1
    steps, games = (torch.rand(odds.shape) < odds).nonzero().unbind(1)
    # A game's decisions stay together, for a network with a state must go through them in turn.
    order = torch.randperm(odds.shape[1])[games].argsort(stable=True)
    for rows in order.tensor_split(count):
        at = steps[rows], games[rows]
        played, hindsight = Rollout(*(x[at] for x in rollout)), Targets(*(x[at] for x in targets))
        yield Minibatch(table, at, played, hindsight, 1 / odds[at] / (1 / odds[at]).sum(), spread)


def update(
    model: ActorCritic,
    optimiser: torch.optim.Optimizer,
    team: Team,
    batches: Iterable[Minibatch],
    config: Config,
    progress: float,
    extra_loss: ExtraLoss | None = None,
) -> dict[str, float]:
    measures = []
    for batch in batches:
        optimiser.zero_grad()
        if len(batch.weights):
            states = batch.table.states.replayed(*batch.at)
            appraisal, _ = model(batch.played.observations, batch.played.masks, states)
            terms = losses(appraisal, batch, config)
            loss = terms["policy_loss"] - between(config.entropy, progress) * terms["entropy"]
            loss += config.value_weight * terms["value_loss"] + terms["belief_loss"]
            loss += config.value_weight * (
                WIN_WEIGHT * terms["win_loss"]
                + CLAIM_WEIGHT * terms["claim_loss"]
                + terms["stakes_loss"]
            )
            if extra_loss is not None:
                terms["extra_loss"] = extra_loss(appraisal, batch)
                loss += terms["extra_loss"]
            (batch.weights @ loss).backward()
            measures.append({name: float(batch.weights @ terms[name].detach()) for name in terms})
        measures.append({"value_error": float(batch.spread)})
        team.average_gradients(trained(model))
        nn.utils.clip_grad_norm_(trained(model), 1.0)
        optimiser.step()
    team.share_weights(trained(model))
    return mean_of(measures)


def losses(found: Appraisal, batch: Minibatch, config: Config) -> dict[str, Tensor]:
    """For each decision. `kl` is only measured."""
    played, targets, moves = batch.played, batch.targets, batch.played.masks.any(1)
    log_probs, chances = found.logits.log_softmax(1), found.logits.softmax(1)
    shift = moves * (log_probs.gather(1, played.actions[:, None])[:, 0] - played.log_probs)
    scale = batch.spread * found.stakes.detach() ** LEVELLING
    ratio, advantage = shift.exp(), moves * (targets.returns - played.values) / scale
    clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
    # The value of the move that was made, so that the return teaches the scores too.
    foreseen = found.value + config.fit_moves * gain_of(played.actions, chances, found)
    holders = played.holders[:, None].long()  # the pile is 6, and comes first among beliefs
    beliefs = found.beliefs.gather(1, holders.clamp(min=0) % 6).clamp(min=1e-4)
    return {
        "policy_loss": -torch.minimum(ratio * advantage, clipped * advantage),
        "entropy": moves * -(chances * log_probs).sum(1),
        "value_loss": moves * ((foreseen - targets.returns) / scale).square(),
        "stakes_loss": moves * (found.stakes.log() + (advantage * scale).abs() / found.stakes),
        "belief_loss": -(beliefs.log() * (holders > 0)).mean((1, 2)),
        "claim_loss": -(targets.claims * found.claims.clamp(min=1e-4).log()).sum(1).mean(1),
        "win_loss": ((found.win_odds.sigmoid() - targets.win_chances) / scale).square(),
        "kl": ratio - 1 - shift,
    }


def mean_of(measures: Iterable[dict[str, float]]) -> dict[str, float]:
    found = defaultdict[str, list[float]](list)
    for name, value in itertools.chain.from_iterable(each.items() for each in measures):
        found[name].append(value)
    return {name: fmean(values) for name, values in found.items()}


def trained(module: nn.Module) -> list[nn.Parameter]:
    return [weights for weights in module.parameters() if weights.requires_grad]


def between(ends: tuple[float, float], progress: float) -> float:
    return ends[0] + (ends[1] - ends[0]) * progress


def passes_a_mark(before: int, after: int, budget: int, marks: int) -> bool:
    """Whether an iteration reaches one of so many, evenly spaced up to the budget."""
    return before * marks // budget < after * marks // budget
