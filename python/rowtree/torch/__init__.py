"""Datasets for PyTorch, and for the frameworks that are built on it."""

from typing import TYPE_CHECKING, Any

from rowtree.torch._dataset import IterableDataset
from rowtree.torch._loader import DataLoader
from rowtree.torch._ranks import AllRanks, mean_loss

if TYPE_CHECKING:
    from rowtree.torch._trainer import Trainer as Trainer

__all__ = ["AllRanks", "DataLoader", "IterableDataset", "mean_loss"]


def __getattr__(name: str) -> Any:
    if name != "Trainer":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rowtree.torch._trainer import Trainer  # Only now, since it imports transformers.

    return Trainer
