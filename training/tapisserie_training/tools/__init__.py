"""Programs that make the data that we ship. Each runs as `python -m tapisserie_training.NAME`."""
