"""A training run's settings."""

from tapisserie_training.config.loading import Config, load_config

__all__ = ["Config", "load_config"]
