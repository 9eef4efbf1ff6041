"""The base of native transforms."""

from __future__ import annotations

from typing import Any

from rowtree import _core
from rowtree._base import config


class Transform:
    """A function of one column that runs in C++. Pass it to `map`, or call it on a value."""

    def __init__(self, factory: str, *args: Any) -> None:
        self.__setstate__((factory, args))

    def __getstate__(self) -> tuple[str, tuple[Any, ...]]:
        return self._recipe

    def __setstate__(self, recipe: tuple[str, tuple[Any, ...]]) -> None:
        factory, args = self._recipe = recipe
        self._native: _core.Transform = getattr(_core, factory)(*args)

    def __call__(self, value: Any, *others: Any) -> Any:
        """With several values, such as images and their labels, it returns a tuple."""
        seed = config.seed_of_call() if self._native.random() else 0
        results = self._native.apply((value, *others), seed)
        return results if others else results[0]

    def __repr__(self) -> str:
        return self._native.describe()


class FileDecoder(Transform):
    """It takes a file's bytes, or Hugging Face's record of `bytes` and `path`."""
