"""What the league minimises: PPO's clipped objective with action masks, and the critic's error."""

import torch
from torch import Tensor

from tapisserie_training.network.critic import Values
from tapisserie_training.network.decisions import Decisions, log_softmax

VALUE_WEIGHT = 100.0  # lifts the critic's tiny errors above Adam's epsilon
Loss = tuple[Tensor, dict[str, Tensor]]  # and what was measured on the way


def critic_loss(values: Values, seated: Tensor, returns: Tensor, cancel_dice: bool) -> Loss:
    predicted = values.after_roll if cancel_dice else values.before_roll
    error = ((predicted - returns) * seated).square().sum() / seated.sum()
    explained = 1 - error.detach() / (returns[seated > 0].var() + 1e-12)
    return VALUE_WEIGHT * error, {"value_error": error.sqrt(), "explained_variance": explained}


def taken_and_entropy(
    decisions: Decisions, scores: Tensor, actions: Tensor
) -> tuple[Tensor, Tensor]:
    """The log-probability of each decision's action, and the mean entropy."""
    rows, size = decisions.rows, decisions.size
    log_probs = log_softmax(scores.float(), rows, size)
    was_taken = decisions.actions == actions.index_select(0, rows)
    taken = log_probs.new_zeros(size).index_add(0, rows, log_probs * was_taken)
    return taken, -(log_probs.exp() * log_probs).sum() / size


def cloning_loss(taken: Tensor, entropy: Tensor) -> Loss:
    return -taken.mean(), {"entropy": entropy, "imitation_loss": -taken.mean()}


def ppo_loss(shift: Tensor, advantages: Tensor, entropy: Tensor, clip: float, bonus: float) -> Loss:
    """`shift` is how far each action's log-probability has risen since it was played."""
    ratio = shift.exp()
    clipped = ratio.clamp(1 - clip, 1 + clip)
    gain = torch.minimum(ratio * advantages, clipped * advantages).mean()
    measured = {
        "entropy": entropy,
        "kl": (ratio - 1 - shift).mean(),
        "clipped_share": (ratio != clipped).float().mean(),
    }
    return -gain - bonus * entropy, measured
