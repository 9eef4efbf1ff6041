"""Arrow streams into and out of the engine."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from rowtree import _core
from rowtree._base import check, skipping
from rowtree._base.extras import pyarrow
from rowtree._pipeline import user_code
from rowtree._pipeline.plan import Plan


class Gap(NamedTuple):
    """Rows that could not be read. The engine skips them if it may, and otherwise raises `why`."""

    why: str  # If it is a Message, the error has its fields.
    rows: int = 1


class ArrowSource(user_code.Digestible):
    """A table that the engine reads as Arrow streams, on a thread of its own. It must pickle."""

    name: str  # For `explain` and errors, such as "read_csv('a.csv')".
    schema: Any  # It has `__arrow_c_schema__`, or else `__arrow_c_stream__`.
    fresh = False  # Nothing else uses the memory of a batch, so rows may be views of it.
    sliced = False  # It is one slice of a table, whose other rows other workers read.

    @property
    def identity(self) -> str:
        """What decides its rows, for saved states. It must hold no path and no secret."""
        return self.name

    def paths(self) -> list[bytes | _core.File]:
        """The files that it reads."""
        return []

    def open(self, fields: list[str], purpose: str) -> Iterable[Any]:
        """Yields one epoch: gaps, and objects with `__arrow_c_stream__`, such as record batches.

        They hold at least `fields`, in any order. A str among them names the file or table that
        later ones come from, and errors count rows from there. What this raises keeps its type.
        `purpose` is "deliver", "probe" or "count".
        """
        raise NotImplementedError

    def size(self) -> int | None:
        """Returns the number of rows, or None if they would have to be read to count them."""
        return None


def plan_of(
    source: ArrowSource,
    columns: check.Columns | None = None,
    fill_null: Any = None,
    limit: _core.SharedLimit | None = None,
) -> Plan:
    code = user_code.UserCode(source, source.name)
    fills = check.fills("fill_null", fill_null)
    return Plan("from_arrow", [], code, check.optional_names("columns", columns), fills, limit)


def record_batches(plan: Plan) -> tuple[Any, Iterator[Any]]:
    """The pyarrow schema and batches of epoch 0. An error of the pipeline keeps its type."""
    export = _core.ArrowExport(plan, skipping.warn_skipped)
    reader = pyarrow().RecordBatchReader.from_stream(export)

    def batches() -> Iterator[Any]:
        with reader:
            try:
                yield from reader
                return
            except OSError as error:
                failure = error
        export.raise_failure()
        raise failure

    return reader.schema, batches()


def stored_schema(source: Plan) -> Any:
    """Returns the Arrow schema of what `plan_of` was given, or None for any other source."""
    return source.args[0].target.schema if source.builder == "from_arrow" else None
