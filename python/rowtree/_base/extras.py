"""Importing optional dependencies only when they are needed."""

from __future__ import annotations

import importlib
import importlib.util
from typing import Any


def pyarrow(module: str = "") -> Any:
    """Returns pyarrow, or one of its modules. It is an extra, and slow to import."""
    try:
        return importlib.import_module(f"pyarrow.{module}" if module else "pyarrow")
    except ModuleNotFoundError as error:
        if importlib.util.find_spec("pyarrow"):
            raise
        raise ModuleNotFoundError(
            "this needs pyarrow: run pip install 'rowtree[arrow]'", name="pyarrow"
        ) from error


def pillow(module: str) -> Any:
    if not importlib.util.find_spec("PIL"):
        raise ModuleNotFoundError("this needs Pillow: run pip install pillow", name="PIL")
    return importlib.import_module(f"PIL.{module}")
