"""The `GraphPolicy` of release 0.3.0, for the models that it saved."""

from typing import Any

from tapisserie_training import sb3
from tapisserie_training.stored.actors.hops import HopNetwork

_IGNORED = (
    *("net_arch", "activation_fn", "ortho_init", "normalize_images"),
    *("features_extractor_class", "features_extractor_kwargs", "share_features_extractor"),
)


class GraphPolicy(sb3.GraphPolicy):
    _network_class = HopNetwork

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **{k: v for k, v in keywords.items() if k not in _IGNORED})
