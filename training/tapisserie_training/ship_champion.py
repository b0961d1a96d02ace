"""Runs `tools/ship_champion.py`."""

from tapisserie_training.tools.ship_champion import main

if __name__ == "__main__":
    main()
