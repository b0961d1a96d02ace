"""Fresh arrays of one shape, without the cost of fresh memory."""

import math
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tapisserie_env.jit.structs import Bytes

LARGE = 1 << 21  # bytes; below this the allocator reuses memory well enough by itself


class BufferPool:
    """Takes an array's memory back once the array, and every view of it, is gone.

    The system clears a large new block page by page, which costs about as much as a step.
    """

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike = np.int8) -> None:
        self._shape, self._dtype = shape, np.dtype(dtype)
        self._size = math.prod(shape) * self._dtype.itemsize
        self._spare: deque[Bytes] = deque(maxlen=2)

    def __reduce__(self) -> tuple[Any, ...]:
        return BufferPool, (self._shape, self._dtype)

    def take(self) -> NDArray[Any]:
        if self._size < LARGE:
            return np.empty(self._shape, self._dtype)
        block = self._spare.pop() if self._spare else np.empty(self._size, np.int8)
        # Through a memoryview, so that views have `lent` as their base, and not `block`.
        lent = np.frombuffer(block.data, self._dtype)
        weakref.finalize(lent, self._spare.append, block)
        return lent.reshape(self._shape)
