"""An `EpisodeScorer` as we ship it: what moves are worth, and the chance of winning."""

from collections.abc import Collection

from torch import Tensor

from tapisserie_policies.features_v2 import VERSION, Features
from tapisserie_policies.policy_file.outputs import WORTH
from tapisserie_training.architectures.episodes.actor import EpisodeScorer
from tapisserie_training.architectures.interface import NamedOutputs


class Forecaster(NamedOutputs):
    reads = VERSION

    def __init__(
        self, actor: EpisodeScorer, inverse_temperature: float, untrained: Collection[str] = ()
    ) -> None:
        chances = {"win_chance": "win_chance", "move_chances": "chance_slope"}
        super().__init__([*WORTH, *(port for use, port in chances.items() if use not in untrained)])
        self.actor, self.inverse_temperature = actor, inverse_temperature

    def forward(self, features: Features[Tensor]) -> dict[str, Tensor]:
        reading, sharpness = self.actor.read(features), self.inverse_temperature
        worth, interactions = self.actor.weigh(features, reading)
        outlook = self.actor.outlook(features, reading)
        return worth._asdict() | {
            "scale": sharpness * worth.scale,
            "interaction_scores": sharpness * interactions,
            "win_chance": outlook.log_odds.sigmoid(),
            "chance_slope": outlook.slope / sharpness,
        }
