"""Runs with checkpoints of formats 1 to 3: the league's, MaskablePPO's and a script's."""

import warnings
from pathlib import Path
from typing import Any

from tapisserie_env.utils.files import read_text
from tapisserie_env.utils.parsing import parse_toml
from tapisserie_training.experiment.checkpoints import Tensors, read_checkpoint
from tapisserie_training.experiment.folder import RunFolder
from tapisserie_training.stored.configs import upgraded_config
from tapisserie_training.stored.unsaved import hops_and_sharpness

EARLIER_WEIGHTS = "weights.safetensors"  # a script's checkpoint
EARLIER_MEASURES = ("outsider_win_rate/", "past_win_rate/", "train/entropy")
EARLIER_HOUSEKEEPING = (
    *("threads", "ray", "shards", "checkpoint_seconds", "export_every"),
    *("evaluate_every", "evaluation_games"),
)
_OF_SELF_PLAY = ("task", "seed", "decisions", "games", "steps", "sharpness")


def earlier_run(path: Path, parts: dict[str, Tensors], header: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `Saved`."""
    facts, settings = header.get("facts") or {}, header.get("config")
    if settings is None:
        config = RunFolder(path.parent).config
        settings = parse_toml(read_text(config, what="config", max_bytes=2**20), source=str(config))
    iteration = facts.get("iteration", facts.get("iterations", 0))
    found = {"iteration": iteration, "decisions": facts.get("decisions", 0), "settings": settings}
    if "network" in parts:
        ours = {key: settings[key] for key in _OF_SELF_PLAY if key in settings}
        weights = parts["network"]
        hops, sharpness = hops_and_sharpness(RunFolder(path.parent).policy, weights, settings)
        return found | _fields(weights, sharpness, ours, hops)
    with warnings.catch_warnings(action="ignore"):  # of keys, in a config that nobody has named
        ours = upgraded_config(settings, path.with_name("config.toml"))
    ours.pop("init", None)  # it has its own weights by now
    league = settings.get("league", {})
    if iteration and (budget := settings.get(settings["recipe"], {}).get("iterations")):
        ours["decisions"] = max(found["decisions"] * budget // iteration, 1)
    if "policy" in parts:
        scorer = {key[7:]: each for key, each in parts["policy"].items() if key[:7] == "scorer."}
        return found | _fields(scorer, 1, ours | {"sharpness": 1})
    sharpness = league.get("sharpness", league.get("inverse_temperature", 3))
    return found | _fields(parts["average"], sharpness, ours | {"sharpness": sharpness})


def earlier_settings(folder: RunFolder) -> dict[str, Any]:
    """Those of a script's run, which has no config file."""
    settings: dict[str, Any] = read_checkpoint(folder.path / EARLIER_WEIGHTS)[1]["config"]
    return settings


def _fields(weights: Tensors, sharpness: float, ours: Any, hops: Any = None) -> dict[str, Any]:
    return {"weights": weights, "sharpness": sharpness, "trainers_settings": ours, "hops": hops}
