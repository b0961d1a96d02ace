"""Records whose fields are the columns of an array of floats."""

from collections.abc import Iterator
from typing import Annotated, Any, TypeAlias

import numpy as np

from tapisserie_env.jit.structs import Floats

Real: TypeAlias = Annotated[float, np.float32]


def column_names(layout: np.dtype[Any], prefix: str = "") -> Iterator[str]:
    for name in layout.names or ():
        field = layout[name]
        if field.names:
            yield from column_names(field, f"{prefix}{name}.")
        elif field.shape:
            yield from (f"{prefix}{name}{list(index)}" for index in np.ndindex(field.shape))
        else:
            yield prefix + name


def as_records(rows: Floats, record: np.dtype[np.void]) -> Any:
    return np.ascontiguousarray(rows).view(record)[:, 0]
