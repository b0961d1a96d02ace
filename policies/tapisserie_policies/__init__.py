"""Players for Tapisserie: scripts, trained networks and search, and an arena to compare them."""

import os

# onnxruntime reads this once, when it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from tapisserie_env import __version__
from tapisserie_env.envs.agents import AgentError
from tapisserie_policies.inference.predictors import beliefs
from tapisserie_policies.inference.scoring import BeliefScore, score_beliefs
from tapisserie_policies.loader import load_policy
from tapisserie_policies.policy import Policy, Prediction
from tapisserie_policies.search.determinized_batch import determinize
from tapisserie_policies.text.agent import CutOffError, Exchange, TextAgent
from tapisserie_policies.text.env import TextEnv

__all__ = [
    "AgentError",
    "BeliefScore",
    "CutOffError",
    "Exchange",
    "Policy",
    "Prediction",
    "TextAgent",
    "TextEnv",
    "__version__",
    "beliefs",
    "determinize",
    "load_policy",
    "score_beliefs",
]
