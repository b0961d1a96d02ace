"""The compact view: the standard observation rewritten for a network. See docs/environment.md."""
