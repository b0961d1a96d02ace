"""Runs `tools/fit_search.py`."""

from tapisserie_training.tools.fit_search import main

if __name__ == "__main__":
    main()
