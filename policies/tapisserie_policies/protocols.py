"""Fixed sets of matches. The code is in `evaluation/`."""

from tapisserie_policies.evaluation.protocols import (
    PROTOCOLS,
    Cell,
    Match,
    Standing,
    score,
    standing,
)

__all__ = ["PROTOCOLS", "Cell", "Match", "Standing", "score", "standing"]
