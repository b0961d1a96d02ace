"""The models that release 0.3.0 saved name this module as their policy's."""

from tapisserie_training.stored.sb3 import GraphPolicy as GraphPolicy
