"""Players for the tests of the one-learner views."""

import numpy as np

SHORT = {"players": 3, "episodes": 2, "max_turns": 60}


def pick(observation):
    """A legal action that varies with the position, and depends on nothing else."""
    legal = np.flatnonzero(observation["action_mask"])
    return int(legal[int(observation["observation"] @ _weights(observation)) % len(legal)])


def _weights(observation):
    return np.arange(len(observation["observation"])) ** 2 % 1009


def pick_rows(observations):
    return np.array(
        [pick(row_of(observations, row)) for row in range(len(observations["action_mask"]))]
    )


def row_of(observations, row):
    return {name: rows[row] for name, rows in observations.items()}


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        assert first[name].dtype == second[name].dtype
        assert first[name].tobytes() == second[name].tobytes()


class Picker:
    """An opponent with `act` alone, which keeps what it was shown."""

    def __init__(self):
        self.seen = []

    def act(self, observation):
        self.seen.append(observation)
        return pick(observation)
