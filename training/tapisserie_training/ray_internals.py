"""All that depends on Ray's internals. pyproject.toml caps Ray at the versions checked."""

import contextlib
import io
import os
import pickle
import sys
from collections import ChainMap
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
    packed = io.BytesIO()
    base = import_ray().cloudpickle.CloudPickler
    tensors = {sys.modules["torch"].Tensor: _as_array} if "torch" in sys.modules else {}
    pickler = type("Packer", (base,), {"dispatch_table": ChainMap(tensors, base.dispatch_table)})
    pickler(packed).dump(value)
    return packed.getvalue()


def run_packed(function: bytes, task: bytes) -> bytes:
    return pack(pickle.loads(function)(pickle.loads(task)))


def _as_array(tensor: Any) -> Any:
    """Torch writes a small archive for each tensor, which is slow for a rollout's hundreds."""
    tensor = tensor.cpu()  # a worker has no GPU, whatever the learner has
    try:
        return _as_tensor, (tensor.numpy(),)
    except (TypeError, RuntimeError):  # numpy has no such type, and no gradient
        return tensor.__reduce_ex__(pickle.HIGHEST_PROTOCOL)


def _as_tensor(array: Any) -> Any:
    import torch

    return torch.from_numpy(array)


def import_ray() -> Any:
    try:
        import ray
    except ImportError:
        raise InputError("running on Ray needs: pip install 'tapisserie[ray]'") from None
    return ray
