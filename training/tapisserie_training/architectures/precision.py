"""Matrix products in bfloat16, where the processor has instructions for it."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor


def has_bfloat16(device: torch.device) -> bool:
    if device.type != "cpu":
        return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    ask: Any = getattr(torch.cpu, "get_capabilities", dict)  # older releases cannot say
    capabilities = ask()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def reduced_precision(device: torch.device, wanted: bool) -> AbstractContextManager[Any]:
    if device.type not in ("cpu", "cuda"):  # elsewhere autocast may fail even when it is off
        return nullcontext()
    if wanted and has_bfloat16(device):
        return torch.autocast(device.type, torch.bfloat16)
    return torch.autocast(device.type, enabled=False)


def steady_rows(rows: Tensor) -> Tensor:
    """In reduced precision, the rows with zeros added up to one of a few sizes.

    A CPU's bfloat16 product compiles a kernel for each new shape, which costs more than it saves.
    """
    if not torch.is_autocast_enabled("cpu"):
        return rows
    size = len(rows)
    grain = max(32, 1 << max(size.bit_length() - 4, 0))
    kind = torch.bfloat16 if rows.is_floating_point() else rows.dtype
    padded = rows.new_empty((max(math.ceil(size / grain), 1) * grain, *rows.shape[1:]), dtype=kind)
    padded[:size], padded[size:] = rows, 0
    return padded


def gather_rows(source: Tensor, index: Tensor) -> Tensor:
    """`source[index]`, with a gradient that is quick, and is summed in full precision."""
    if source.requires_grad and not torch.compiler.is_compiling():
        gathered: Tensor = _GatherRows.apply(source, index)  # type: ignore[no-untyped-call]
        return gathered
    return torch.nn.functional.embedding(index, source)  # in ONNX, this is a single operation


class _GatherRows(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, source: Tensor, index: Tensor) -> Tensor:
        context.index, context.rows = index, len(source)
        return source.index_select(0, index)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        # A sum over bags does what `index_add` does, several times faster.
        order = context.index.argsort(stable=True)
        sizes = context.index.bincount(minlength=context.rows)
        starts = sizes.cumsum(0) - sizes
        return torch.nn.functional.embedding_bag(order, gradient, starts, mode="sum"), None
