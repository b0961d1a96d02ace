"""Runs that are small enough to take a moment."""

import json

import torch

from tapisserie_training.config import Config
from tapisserie_training.experiment.checkpoints import read_checkpoint
from tapisserie_training.experiment.folder import RunFolder

SHORT_GAME = {"players": 2, "episodes": 1, "max_turns": 12}
TINY = {"games": 8, "steps": 12, "minibatches": 2, "decisions": 480, "ratings": 0}


def tiny_config(**changes):
    """Five iterations, in self-play."""
    return Config(**TINY | {"game": SHORT_GAME} | changes)


def flat_weights(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach().cpu()


def lines_of(run):
    return [*map(json.loads, RunFolder.at(run).metrics.read_text().splitlines())]


def outcome(run):
    """All that a run leaves, but for its speed and its ratings."""
    parts, header = read_checkpoint(RunFolder.at(run).checkpoint)
    apart = ("decisions_per_second", "evaluation/win_rate")
    return (
        {(part, name): each.tolist() for part in parts for name, each in parts[part].items()},
        header["facts"],
        [{name: line[name] for name in line if name not in apart} for line in lines_of(run)],
    )


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def at_iteration(number, action):
    """For `on_iteration`."""
    return lambda measures: measures["iteration"] == number and action()


def fail():
    raise ArithmeticError("my own bug")
