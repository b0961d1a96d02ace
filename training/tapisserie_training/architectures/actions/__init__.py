"""Frozen: the architecture of `champion-1`. Tests hold its behaviour; build nothing on it."""
