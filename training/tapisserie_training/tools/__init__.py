"""Programs that make the data that we ship. Each runs with `python -m`."""
