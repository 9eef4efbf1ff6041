"""Batches of arrays that differ in length."""

from __future__ import annotations

import itertools
import operator
from typing import Any

import numpy as np


class Ragged:
    """The arrays of a batch, laid end to end. Row `i` is `values[offsets[i]:offsets[i + 1]]`.

    The offsets start at 0, and there is one more of them than there are rows. `ragged[i]` is a row,
    and a slice, a mask or a list of row numbers gives a `Ragged` of those rows.
    """

    __module__ = "rowtree"
    __slots__ = ("offsets", "values")

    def __init__(self, values: Any, offsets: Any) -> None:
        self.values = values
        self.offsets = offsets

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.values, self.offsets)

    def __len__(self) -> int:
        offsets = self.offsets  # An array on a device has a shape, and no `len`.
        return int(offsets.shape[0] if hasattr(offsets, "shape") else len(offsets)) - 1

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple):
            raise TypeError("a Ragged takes one index: write ragged[row][position]")
        if isinstance(index, slice) or np.ndim(index) > 0:
            return self._take(index)
        rows = len(self)
        if not -rows <= (row := operator.index(index)) < rows:
            raise IndexError(f"there is no row {row} in a batch of {rows}")
        row %= rows
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def tolist(self) -> list[list[Any]]:
        """Returns the rows as lists of plain Python values."""
        values = _listed(self.values)
        return [values[start:end] for start, end in itertools.pairwise(_listed(self.offsets))]

    def __repr__(self) -> str:
        return f"Ragged(values={self.values!r}, offsets={self.offsets!r})"

    def _take(self, rows: Any) -> Ragged:
        bounds = np.array(_listed(self.offsets), "int64")
        rows = rows if isinstance(rows, slice) else _listed(rows)
        starts, lengths = bounds[:-1][rows], np.diff(bounds)[rows]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        picked = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        if isinstance(self.values, list):
            return Ragged([self.values[position] for position in picked], offsets)
        return Ragged(self.values[picked], offsets)


def _listed(items: Any) -> Any:
    return items.tolist() if hasattr(items, "tolist") else list(items)
