"""`search` and `master`: lookahead on determinized games."""

from tapisserie_policies.search.policy import Master, Search

__all__ = ["Master", "Search"]
