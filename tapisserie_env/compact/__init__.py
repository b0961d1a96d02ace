"""The compact view: the standard observation rewritten for a network."""
