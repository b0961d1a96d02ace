"""Runs `tools/tune_expert.py`."""

from tapisserie_training.tools.tune_expert import main

if __name__ == "__main__":
    main()
