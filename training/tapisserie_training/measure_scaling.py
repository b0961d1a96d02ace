"""Runs `tools/measure_scaling.py`."""

from tapisserie_training.tools.measure_scaling import main

if __name__ == "__main__":
    main()
