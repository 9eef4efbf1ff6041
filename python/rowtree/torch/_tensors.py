"""The values of a row as tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from rowtree._base.ragged import Ragged


class TensorRagged(Ragged):
    """A `Ragged` of tensors. torch, Accelerate and Lightning look for its two methods by name."""

    __slots__ = ()

    def to(self, device: torch.device | str | None, non_blocking: bool = False) -> TensorRagged:
        return self._with(lambda tensor: tensor.to(device=device, non_blocking=non_blocking))

    def pin_memory(self) -> TensorRagged:
        return self._with(lambda tensor: tensor.pin_memory())

    def _with(self, change: Callable[[torch.Tensor], torch.Tensor]) -> TensorRagged:
        values = change(self.values) if isinstance(self.values, torch.Tensor) else self.values
        return TensorRagged(values, change(self.offsets))

    def _take(self, rows: Any) -> TensorRagged:
        taken = super()._take(rows)
        return TensorRagged(taken.values, self.offsets.new_tensor(taken.offsets))


def tensor_of(value: Any) -> Any:
    """Shares the memory of numbers. Text and objects become lists, and times stay NumPy's."""
    if isinstance(value, Ragged):
        return TensorRagged(tensor_of(value.values), tensor_of(value.offsets))
    if not isinstance(value, np.ndarray | np.generic) or value.dtype.kind in "mMSU":
        return value
    if value.dtype != object:
        return torch.from_numpy(np.asarray(value))
    return value.tolist()
