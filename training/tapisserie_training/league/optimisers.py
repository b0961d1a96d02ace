"""The league's two optimisers, behind one face."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from tapisserie_training.run.checkpoints import Tensors, optimiser_tensors, restore_optimiser

BETAS = 0.9, 0.99
WARM_UP = 20  # updates; until SOAP has seen some gradients, its steps are ill-aimed


class Adam:
    def __init__(self, weights: Sequence[nn.Parameter]) -> None:
        fused = weights[0].device.type in ("cpu", "cuda")
        self.inner: Any = torch.optim.Adam(weights, betas=BETAS, eps=1e-7, fused=fused)

    def step(self, learning_rate: float) -> None:
        self.inner.param_groups[0]["lr"] = learning_rate
        self.inner.step()

    def tensors(self) -> Tensors:
        return optimiser_tensors(self.inner)

    def load_tensors(self, tensors: Tensors) -> None:
        restore_optimiser(self.inner, tensors)


class Soap(Adam):
    """Adam, along the principal axes of each layer's gradients (Vyas et al., 2024)."""

    def __init__(self, weights: Sequence[nn.Parameter]) -> None:
        from pytorch_optimizer import SOAP  # it takes a second to import

        self.inner = SOAP(list(weights), betas=BETAS, weight_decay=0.0, precondition_1d=True)

    def step(self, learning_rate: float) -> None:
        super().step(learning_rate * min(1, self._updates / WARM_UP))
        for state in self.inner.state.values():  # as a checkpoint has them, to round the same
            for name in ("GG", "Q"):
                state[name] = [torch.as_tensor(matrix).contiguous() for matrix in state[name]]

    def tensors(self) -> Tensors:
        """Its state also holds plain numbers, and a list of matrices with one for each axis.

        An axis that is too long to precondition has an empty one.
        """
        found = {"updates": torch.tensor(self._updates)}
        for index, state in self.inner.state_dict()["state"].items():
            for name, value in state.items():
                if isinstance(value, list):
                    found |= {f"{index}.{name}.{axis}": each for axis, each in enumerate(value)}
                else:
                    kind = None if isinstance(value, torch.Tensor) else torch.float64
                    found[f"{index}.{name}"] = torch.as_tensor(value, dtype=kind)
        return found

    def load_tensors(self, tensors: Tensors) -> None:
        state: dict[int, dict[str, Any]] = {}
        for key in sorted(tensors.keys() - {"updates"}):
            index, name, *axis = key.split(".")
            its, value = state.setdefault(int(index), {"GG": [], "Q": []}), tensors[key]
            if axis:
                its[name].append(value)
            else:
                its[name] = value if name.startswith("exp_avg") else value.item()
        self.inner.load_state_dict(self.inner.state_dict() | {"state": state})
        self.inner.param_groups[0]["step"] = int(tensors["updates"])

    @property
    def _updates(self) -> int:
        return int(self.inner.param_groups[0].get("step", 0))


OPTIMISERS = {"adam": Adam, "soap": Soap}
