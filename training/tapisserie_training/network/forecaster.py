"""An `EpisodeScorer` as we ship it: what moves are worth, and the chance of winning."""

from collections.abc import Collection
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
    win_chance: Tensor | None = None
    chance_slope: Tensor | None = None


class Forecaster(nn.Module):
    """`untrained` names the outputs that it leaves out."""

    reads = VERSION

    def __init__(
        self, actor: EpisodeScorer, inverse_temperature: float, untrained: Collection[str] = ()
    ) -> None:
        super().__init__()
        self.actor, self.inverse_temperature = actor, inverse_temperature
        self.outputs = [name for name in Forecast._fields if name not in untrained]

    def forward(self, features: Features[Tensor]) -> Forecast:
        reading, sharpness = self.actor.read(features), self.inverse_temperature
        worth, interactions = self.actor.weigh(features, reading)
        outlook = self.actor.outlook(features, reading)
        whole = Forecast(
            *worth._replace(scale=sharpness * worth.scale),
            interaction_scores=sharpness * interactions,
            win_chance=outlook.log_odds.sigmoid(),
            chance_slope=outlook.slope / sharpness,
        )
        return Forecast(**{name: getattr(whole, name) for name in self.outputs})
