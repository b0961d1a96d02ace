"""Training for Tapisserie: one network, one trainer and one kind of run."""

from tapisserie_env import __version__

__all__ = ["__version__"]
