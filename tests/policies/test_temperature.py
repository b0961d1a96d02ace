"""Probabilities for a batch, and the temperature."""

import numpy as np
import pytest

from tapisserie_env import BatchEnv, InputError
from tapisserie_policies import load_policy

NAMES = ["random", "novice", "expert", "champion", "search"]


@pytest.fixture(scope="module")
def batch():
    games, policy = BatchEnv(40), load_policy("novice")
    games.reset(seed=0)
    for _ in range(30):
        games.step(policy.act_batch(*games.observe().values()))
    return tuple(games.observe().values())


@pytest.mark.parametrize("name", NAMES)
def test_a_batch_has_the_probabilities_of_its_rows(name, batch):
    policy = load_policy(name)
    rows = [{"observation": seen, "action_mask": mask} for seen, mask in zip(*batch, strict=True)]
    expected = [policy.probabilities(row) for row in rows]
    np.testing.assert_allclose(policy.probabilities_batch(*batch), expected, atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_at_temperature_zero_every_seed_plays_the_likeliest_action(name, batch):
    best = load_policy(name).probabilities_batch(*batch).argmax(1)
    for seed in (0, 1):
        greedy = load_policy(name, seed, temperature=0)
        assert (greedy.act_batch(*batch) == best).all()
        assert (greedy.probabilities_batch(*batch) == np.eye(372)[best]).all()


@pytest.mark.parametrize("temperature", [0.5, 4])
def test_a_temperature_raises_the_probabilities_to_a_power(temperature, batch):
    policy = load_policy("champion")
    weights = policy.probabilities_batch(*batch) ** (1 / temperature)
    policy.temperature = temperature
    expected = weights / weights.sum(1, keepdims=True)
    np.testing.assert_allclose(policy.probabilities_batch(*batch), expected, atol=1e-5)
    row = (expected**2).sum(1).argmin()
    drawn = policy.act_batch(*(part[[row] * 4000] for part in batch))
    np.testing.assert_allclose(np.bincount(drawn, minlength=372) / 4000, expected[row], atol=0.03)


@pytest.mark.parametrize("temperature", [-1, np.nan, np.inf, "1", None, True])
def test_a_wrong_temperature_is_refused(temperature):
    with pytest.raises(InputError, match="temperature must be a number from 0 up"):
        load_policy("expert", temperature=temperature)
