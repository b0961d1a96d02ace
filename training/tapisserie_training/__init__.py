"""Training for Tapisserie: the network, the MaskablePPO recipe and the self-play league."""

from tapisserie_env import __version__

__all__ = ["__version__"]
