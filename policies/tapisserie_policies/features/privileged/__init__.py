"""Frozen: what the critic of `champion-2` reads. Tests hold it; build nothing on it."""
