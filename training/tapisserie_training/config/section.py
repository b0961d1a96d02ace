"""The base of every table in a training config."""

from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from tapisserie_env.utils.parsing import fold_keys

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
"""Annotates a word that may be written in any letter case."""


class Section(BaseModel):
    """Frozen settings. An unknown key is refused with the nearest right one."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, section: Any) -> Any:
        return (
            section
            if isinstance(section, cls)
            else fold_keys(section, cls.model_fields, what="key")
        )
