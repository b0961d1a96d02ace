"""The views that programs step: AEC, a batch, and those for a single agent."""
