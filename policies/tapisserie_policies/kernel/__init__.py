"""The compiled parts of the policies. They read observations, never a real game."""
