"""`search` and `master`: lookahead on determinized games."""

from tapisserie_policies.search.master import Master
from tapisserie_policies.search.policy import Search

__all__ = ["Master", "Search"]
