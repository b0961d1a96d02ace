"""The scripted players: `random`, `novice` and `expert`."""
