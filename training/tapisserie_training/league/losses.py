"""What the league minimises: PPO's clipped objective with action masks, and the critic's error."""

import torch
from torch import Tensor

from tapisserie_training.architectures.architecture import Loss
from tapisserie_training.architectures.critics import RETURN
from tapisserie_training.architectures.decisions import Decisions, log_softmax

VALUE_WEIGHT = 100.0  # lifts the critic's tiny errors above Adam's epsilon


def critic_loss(predicted: Tensor, returns: Tensor) -> Loss:
    """Both are [seat in a position, outlook]."""
    errors = (predicted - returns).square().mean(0)
    explained = 1 - errors[RETURN].detach() / (returns[:, RETURN].var(correction=0) + 1e-12)
    measured = {"value_error": errors[RETURN].sqrt(), "explained_variance": explained}
    return VALUE_WEIGHT * errors.mean(), measured


def candidates_of(decisions: Decisions, actions: Tensor) -> Tensor:
    """For legal actions [decision, draw], their places among the candidates."""
    rows = decisions.rows
    places = rows.new_empty((decisions.size, int(decisions.actions.max()) + 1))
    places[rows, decisions.actions] = torch.arange(len(rows), device=rows.device)
    return places.gather(1, actions)


def log_probs_and_entropy(
    decisions: Decisions, scores: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """Each candidate's log-probability, and the weighted mean of the decisions' entropies."""
    log_probs = log_softmax(scores.float(), decisions.rows, decisions.size)
    terms = log_probs.exp() * log_probs * weights.index_select(0, decisions.rows)
    return log_probs, -terms.sum() / decisions.size


def cloning_loss(taken: Tensor, entropy: Tensor) -> Loss:
    return -taken.mean(), {"entropy": entropy, "imitation_loss": -taken.mean()}


def guidance_loss(
    decisions: Decisions, log_probs: Tensor, taught: Tensor, weights: Tensor, strength: float
) -> Loss:
    """The divergence from a teacher's probabilities [decision, action] (Schmitt et al., 2018)."""
    wanted = taught[decisions.rows, decisions.actions]
    terms = torch.xlogy(wanted, wanted) - wanted * log_probs
    divergence = terms @ weights.index_select(0, decisions.rows) / decisions.size
    return strength * divergence, {"teacher_kl": divergence}


def ppo_loss(shift: Tensor, advantages: Tensor, entropy: Tensor, clip: float, bonus: float) -> Loss:
    """`shift` [decision, draw] is how far each log-probability has risen since the rollout."""
    ratio = shift.clamp(max=10).exp()
    clipped = ratio.clamp(1 - clip, 1 + clip)
    gain = torch.minimum(ratio * advantages, clipped * advantages).sum(1).mean()
    measured = {
        "entropy": entropy,
        "kl": (ratio - 1 - shift)[:, 0].mean(),
        "clipped_share": (ratio != clipped)[:, 0].float().mean(),
    }
    return -gain - bonus * entropy, measured


def total(*losses: Loss) -> Loss:
    """Measures of one name are shares of it."""
    measured: dict[str, Tensor] = {}
    for name, value in (pair for _, its in losses for pair in its.items()):
        measured[name] = measured.get(name, 0) + value
    return torch.stack([loss for loss, _ in losses]).sum(), measured
