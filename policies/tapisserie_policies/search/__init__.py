"""`search`: lookahead on determinized games."""

from tapisserie_policies.search.policy import Search

__all__ = ["Search"]
