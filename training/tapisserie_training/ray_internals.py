"""All that depends on Ray's internals. pyproject.toml caps Ray at the versions checked."""

import contextlib
import os
import pickle
from collections.abc import Iterator
from typing import Any
from unittest import mock

from tapisserie_env.utils.errors import InputError


@contextlib.contextmanager
def loopback_only() -> Iterator[None]:
    """Nodes started meanwhile listen on 127.0.0.1 alone, and contact nothing else."""
    import_ray()
    environment = {
        # Despite its name, this is what makes Ray take 127.0.0.1 as its address on any system.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    with (
        mock.patch.dict(os.environ, environment),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Under `uv run`, Ray would copy the working folder and install the project again.
        mock.patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False, create=True),
        # With the dashboard and statistics off, Ray still starts a process that asks the clouds'
        # metadata addresses where it is running. No setting stops that, and tasks do not need it.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def pack(value: object) -> bytes:
    """The bytes that cross between the processes of one run. They are never stored."""
    packed: bytes = import_ray().cloudpickle.dumps(value)
    return packed


def run_packed(function: bytes, task: bytes) -> bytes:
    return pack(pickle.loads(function)(pickle.loads(task)))


def import_ray() -> Any:
    try:
        import ray
    except ImportError:
        raise InputError("running on Ray needs: pip install 'tapisserie[ray]'") from None
    return ray
