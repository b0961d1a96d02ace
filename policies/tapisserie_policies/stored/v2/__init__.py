"""Frozen: `features_v2`, which `champion-2` reads. Tests hold it; build nothing on it."""
