"""Frozen: `features_v1`, which `champion-1` reads. Tests hold it; build nothing on it."""
