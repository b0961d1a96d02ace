"""An `EpisodeScorer` as we ship it: what moves are worth, and the chance of winning."""

from typing import NamedTuple

from torch import Tensor, nn

from tapisserie_policies.features_v2 import VERSION, Features
from tapisserie_training.network.episode_actor import EpisodeScorer


class Forecast(NamedTuple):
    """The outputs of its policy file. The first five are a `Worth`."""

    landings: Tensor
    appeal: Tensor
    nearness_weights: Tensor
    column_weights: Tensor
    scale: Tensor
    interaction_scores: Tensor
    win_chance: Tensor
    chance_slope: Tensor


class Forecaster(nn.Module):
    reads = VERSION

    def __init__(self, actor: EpisodeScorer, inverse_temperature: float) -> None:
        super().__init__()
        self.actor, self.inverse_temperature = actor, inverse_temperature

    def forward(self, features: Features[Tensor]) -> Forecast:
        reading, sharpness = self.actor.read(features), self.inverse_temperature
        worth, interactions = self.actor.weigh(features, reading)
        outlook = self.actor.outlook(features, reading)
        return Forecast(
            *worth._replace(scale=sharpness * worth.scale),
            interaction_scores=sharpness * interactions,
            win_chance=outlook.log_odds.sigmoid(),
            chance_slope=outlook.slope / sharpness,
        )
