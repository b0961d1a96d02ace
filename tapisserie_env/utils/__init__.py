"""Reading files and checking arguments."""
