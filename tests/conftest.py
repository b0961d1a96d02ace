import gc
import os
import sys

from absl import logging
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ.setdefault("OMP_NUM_THREADS", "1")

# OpenSpiel's logger would keep pytest's capture file, and close it when a server sets up logging.
logging.get_absl_handler().python_handler.stream = sys.__stderr__

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The libraries' millions of objects stay, so no collection need look at them again."""
    gc.freeze()
