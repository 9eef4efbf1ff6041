"""Running a dataset's work on a Ray cluster, with the results that it has on one machine."""

from __future__ import annotations

import importlib.util

if importlib.util.find_spec("ray") is None:
    raise ModuleNotFoundError("this needs Ray: run pip install 'rowtree[ray]'", name="ray")

from rowtree.ray._counting import build_vocab, size
from rowtree.ray._data import from_dataset, to_dataset
from rowtree.ray._iterator import iter_dicts
from rowtree.ray._save import save

__all__ = ["build_vocab", "from_dataset", "iter_dicts", "save", "size", "to_dataset"]
