"""The trained models that come with the package."""

from importlib import resources
from pathlib import Path

from tapisserie_env.policy_names import fixed_name, plain_name

CHAMPIONS = ("champion-1", "champion-2", "champion-3", "champion-4")


def champion_named(name: object) -> str | None:
    """The version that a name stands for, if it is a champion's."""
    version = plain_name(fixed_name(name)) if isinstance(name, str) else None
    return version if version in CHAMPIONS else None


def shipped_file(name: str) -> Path:
    return Path(str(resources.files("tapisserie_policies") / "data" / f"{name}.onnx"))
