"""The difference of two win rates. The code is in `evaluation/`."""

from tapisserie_policies.evaluation.comparison import Comparison, compare

__all__ = ["Comparison", "compare"]
