"""The trained models that come with the package."""

from importlib import resources
from pathlib import Path

CHAMPION = "champion-2"
CHAMPIONS = {"champion": CHAMPION, "champion-1": "champion-1", "champion-2": "champion-2"}
"""The version that each name stands for."""


def shipped_file(name: str) -> Path:
    return Path(str(resources.files("tapisserie_policies") / "data" / f"{name}.onnx"))
