"""A training run's settings."""

from tapisserie_training.config.loading import load_config
from tapisserie_training.config.model import Config

__all__ = ["Config", "load_config"]
