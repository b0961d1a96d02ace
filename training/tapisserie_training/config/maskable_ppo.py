"""The `[maskable_ppo]` table of a training config."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from tapisserie_env.utils.errors import InputError
from tapisserie_training.config.league import Count, Ramp, Share
from tapisserie_training.config.section import AnyCase, Section

MAX_ROLLOUT = 2**22  # decisions; each takes about 3 KB in Stable-Baselines3's buffer


class MaskableSettings(Section):
    """docs/training.md explains each."""

    iterations: Count = 100
    games: Annotated[int, Field(ge=1, le=100_000)] = 256
    steps: Annotated[int, Field(ge=1, le=4096)] = 32
    opponents: Annotated[list[str], Field(min_length=1, max_length=64)] = Field(default=["expert"])
    reward: Annotated[Literal["win", "episodes", "zero_sum"], AnyCase] = "episodes"

    discount: Share = 0.995
    gae_lambda: Share = 0.85
    learning_rate: Ramp = Field(default=[3e-3, 2e-4])
    entropy: Ramp = Field(default=[0.02, 0.003])
    clip: Annotated[float, Field(gt=0, le=1)] = 0.2
    epochs: Annotated[int, Field(ge=1, le=100)] = 1
    minibatches: Annotated[int, Field(ge=1, le=4096)] = 8

    checkpoint_seconds: Annotated[float, Field(ge=0)] = 60

    @field_validator("opponents", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.rollout > MAX_ROLLOUT:
            raise InputError(f"games x steps is {self.rollout:,}: the limit is {MAX_ROLLOUT:,}")
        # A minibatch of one decision has no spread to scale its advantage by.
        if self.rollout % self.minibatches or self.rollout < 2 * self.minibatches:
            raise InputError(
                f"minibatches must split games x steps ({self.rollout}) into equal parts of at "
                f"least 2, and {self.minibatches} does not"
            )
        return self

    @property
    def budget(self) -> int:
        return self.iterations

    @property
    def rollout(self) -> int:
        """The decisions that one iteration learns from."""
        return self.games * self.steps
