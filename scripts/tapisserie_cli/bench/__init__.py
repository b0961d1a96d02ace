"""Timing of the environment beside its peers."""
