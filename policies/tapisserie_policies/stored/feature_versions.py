"""The versions of the features that a policy file of format 2 may read."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tapisserie_env.jit.structs import Bytes
from tapisserie_policies.stored import features_v1, features_v2

View = Callable[[Bytes, Bytes], Any]


class FeatureVersion(NamedTuple):
    name: str
    view: Callable[..., View]  # takes the game's options
    features: Any  # the class of what a view returns
    by_sort: tuple[tuple[str, ...], ...]  # for each sort of candidate, the arrays that go by it

    @property
    def by_candidate(self) -> set[str]:
        """The other arrays go by decision."""
        return {"rows", "actions"}.union(*self.by_sort)


V1 = FeatureVersion(
    features_v1.VERSION,
    features_v1.FeatureView,
    features_v1.Features,
    (("moves",), ("sends",), ("interactions",)),
)
V2 = FeatureVersion(
    features_v2.VERSION,
    features_v2.FeatureView,
    features_v2.Features,
    (("moves", "faces", "nearness", "move_links"), ("interactions", "interaction_links")),
)
VERSIONS = {version.name: version for version in (V1, V2)}
