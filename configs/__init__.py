"""TOML presets for games and training runs."""
