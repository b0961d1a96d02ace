"""The game in sentences, in each language."""
