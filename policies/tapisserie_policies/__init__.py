"""Players for Tapisserie: scripts, trained networks and search, and an arena to compare them."""

import os

# onnxruntime reads this once, when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from tapisserie_env import __version__
from tapisserie_policies.loader import load_policy
from tapisserie_policies.policy import Policy, Prediction
from tapisserie_policies.search.determinized_batch import determinize

__all__ = ["Policy", "Prediction", "__version__", "determinize", "load_policy"]
