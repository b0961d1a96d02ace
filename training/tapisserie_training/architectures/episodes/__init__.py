"""Frozen: the architecture of `champion-2`. Tests hold its behaviour; build nothing on it."""
