"""A folder for each of our architectures, and what they share. Start at `architecture.py`."""
