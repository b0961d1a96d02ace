"""Policy files of format 2, whose models read features and score only the legal actions."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tapisserie_env.jit.structs import Bytes, Floats, Integers
from tapisserie_env.utils.arguments import one_of
from tapisserie_env.utils.errors import InputError
from tapisserie_policies.policy import Prediction, State
from tapisserie_policies.policy_file.graph_inputs import Inputs
from tapisserie_policies.policy_file.metadata import (
    FEATURES_FORMAT,
    Metadata,
    known_version,
    with_common_entries,
)
from tapisserie_policies.policy_file.onnx_model import OnnxModel
from tapisserie_policies.policy_file.outputs import floats_of, prediction_of
from tapisserie_policies.policy_file.ports import (
    INDICES,
    NUMBERS,
    Ports,
    Shape,
    Types,
    input_shapes,
)
from tapisserie_policies.policy_file.runners import Runner
from tapisserie_policies.stored.feature_versions import V2, VERSIONS
from tapisserie_policies.stored.features_v2 import lean_features
from tapisserie_policies.stored.v2.scoring import (
    SHAPES,
    WINNING_SCORE,
    Outlooks,
    Worth,
    score_moves,
    winning_ranks,
)

WORTH = (*Worth._fields, "interaction_scores")  # the outputs that may stand in place of `scores`
_TYPES: Types = {
    "observation": NUMBERS,
    "faces": NUMBERS,
    **dict.fromkeys(("rows", "actions", "move_links", "interaction_links"), INDICES),
}


def feature_metadata(version_name: str, record: Mapping[str, Any] | None) -> dict[str, str]:
    """The ONNX metadata of a model that reads that version of the features."""
    features = one_of(version_name, "features", list(VERSIONS))
    return with_common_entries({"format": str(FEATURES_FORMAT), "features": features}, True, record)


class FeatureRunner(Runner):
    """The model gives `scores`, one for each candidate, or on `features_v2` perhaps `WORTH`."""

    _has_few_shapes = False  # since a batch may have any number of candidates

    def __init__(self, model: OnnxModel, metadata: Metadata, seen: Bytes, masks: Bytes) -> None:
        version = VERSIONS[known_version(model.metadata, "features", list(VERSIONS))]
        if not metadata.memory:
            raise InputError("tapisserie.memory must be true, since features are made from it")
        self._view, self._features = version.view(), version.features
        self._is_lean = version is V2 and not model.inputs.keys() & {"faces", "nearness"}
        offered = input_shapes(self._view(seen, masks)._asdict())
        for name in version.by_candidate:
            offered[name] = ("candidates", *offered[name][1:])
        outputs: dict[str, Shape | None] = {"scores": ("candidates",)}
        if version is V2 and "landings" in model.outputs:
            outputs = dict.fromkeys(WORTH)
        super().__init__(model, Ports(model, offered, outputs, _TYPES))
        if _never_learned_move_chances(metadata.record):
            self.ports.chances = self.ports.chances[:1]

    def write_logits(self, observations: Bytes, masks: Bytes, rows: Integers, out: Floats) -> None:
        """Those of illegal actions stay as they are."""
        for chunk in self._chunks(rows):
            seen = observations.take(chunk, 0), masks.take(chunk, 0)
            features, outlooks = (
                lean_features(self._view, *seen) if self._is_lean else (self._view(*seen), None)
            )
            found = self._outputs(features._asdict(), [])
            scores = _scores(found, features, outlooks)
            if "landings" in found and np.count_nonzero(ranks := features.move_links[:, 2]):
                scores[ranks.nonzero()] = WINNING_SCORE * ranks[ranks > 0]
            out.ravel()[(chunk * out.shape[1]).take(features.rows) + features.actions] = scores

    def _calls(self, observations: Bytes, masks: Bytes) -> Iterator[tuple[Integers, Inputs]]:
        for rows in self._chunks(np.arange(len(masks))):
            yield rows, self._view(observations[rows], masks[rows])._asdict()

    def _prediction(self, offered: Inputs, found: Inputs, masks: Bytes, state: State) -> Prediction:
        features, logits = self._features(**offered), np.zeros(masks.shape, np.float32)
        logits.ravel()[features.rows * masks.shape[1] + features.actions] = _scores(found, features)
        prediction = prediction_of(found | {"logits": logits}, masks, state)
        if "landings" in found and (ranks := winning_ranks(features)).any():
            winning = features.rows[ranks > 0], features.actions[ranks > 0]
            prediction.logits[winning] = WINNING_SCORE * ranks[ranks > 0]
            if prediction.win_chance is not None:
                prediction.win_chance[winning[0]] = 1
            if prediction.move_chances is not None:
                prediction.move_chances[winning] = 1
        return prediction


def _scores(found: Inputs, features: Any, outlooks: Outlooks | None = None) -> Floats:
    if "landings" not in found:
        return floats_of(found, "scores", features.rows.shape)
    shapes = zip(Worth._fields, SHAPES, strict=True)
    worth: Worth[Any] = Worth._make(
        floats_of(found, name, (len(features.table), *shape)) for name, shape in shapes
    )
    others = floats_of(found, "interaction_scores", (len(features.interactions),))
    return np.concatenate([score_moves(features, worth, outlooks), others])


def _never_learned_move_chances(record: dict[str, Any]) -> bool:
    """Runs of release 0.1.0 wrote that output even so."""
    match record:
        case {"config": {"league": {"lookahead": 0}}, "versions": {"tapisserie": "0.1.0"}}:
            return "init" not in record["config"]
    return False
