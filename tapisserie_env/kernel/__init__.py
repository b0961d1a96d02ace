"""The rules as compiled functions. Private: programs use the views built on it."""
