"""Arrow streams into and out of the engine."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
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


class Batch(NamedTuple):
    """A record batch of a block, and where it lies there."""

    rows: Any
    first_row: int | None = None  # Its number in the file, unless it follows the batch before.
    row_bytes: int = 1  # What each stored row counts for, in a block whose rows are not counted.
    kept: Any = None  # If a filter chose its rows, their numbers among `stored`, as NumPy int64.
    stored: int = 0


class Block(NamedTuple):
    """A run of a file's rows that can be read by itself. See engine/plan/blocks.h."""

    number: int
    offset: int
    size: int
    decoded_size: int
    rows: int | None = None
    first_row: int | None = None  # Its number in the file, unless earlier blocks are uncounted.


class ArrowSource(user_code.Digestible):
    """A table that the engine reads as Arrow streams, on a thread of its own. It must pickle."""

    name: str  # For `explain` and errors, such as "read_arrow('a.arrow')".
    schema: Any  # It has `__arrow_c_schema__`, or else `__arrow_c_stream__`.
    # If its parts differ, these are the schemas to unify. States still know it by `schema`.
    schemas: tuple[Any, ...] = ()
    stated: dict[str, str] = {}  # noqa: RUF012 (the `types` argument, which is never changed)
    indexed = False  # Its batches are in memory or mapped, so the engine may hold them all.
    files_of_blocks = 0  # If it reads its files by blocks, this is how many files there are.
    fresh = False  # Nothing else uses the memory of a batch, so rows may be views of it.
    sliced = False  # It is one slice of a table, whose other rows other workers read.
    inherited: object = None  # If it is a cache, this is its pipeline's `_core.lasting_properties`.

    @property
    def identity(self) -> str:
        """What decides its rows, for saved states. It must hold no path and no secret."""
        return self.name

    def contents(self) -> object:
        """What holds its rows, for the key of a cache. It is None if they lie out of sight."""
        return None

    def paths(self) -> list[bytes | _core.File]:
        """The files that it reads. It raises if one has changed since it was found."""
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

    def selection(self) -> Any:
        """If it is indexed, this may give the numbers of the rows to use, as NumPy int64."""
        return None

    def list_blocks(self, first: int, end: int) -> Iterator[tuple[Any, list[Block]]]:
        """Yields the path and the blocks of each of these files."""
        raise NotImplementedError

    def read_block(
        self, index: int, number: int, decoded_size: int, fields: list[str], shuffled: bool
    ) -> Iterable[Any]:
        """Yields a block of file `index` as `open` would. If `shuffled`, it must hold little."""
        raise NotImplementedError


def stated_types(types: Mapping[str, Any] | None) -> dict[str, str]:
    """Checks the `types` argument."""
    given = {} if types is None else check.by_name("types", "a dict of {column: dtype}", types)
    named = {name: check.dtype(dtype) for name, dtype in given.items()}
    for dtype in named.values():
        _core.check_dtype(dtype)
    return named


def recast(batch: Any, types: dict[str, str]) -> Any:
    """Makes the casts that the engine lacks: numbers and times to text, and decimals to floats."""
    for index, field in enumerate(batch.schema if types else ()):
        if (kind := _recast_type(field.name, field.type, types)) != field.type:
            batch = batch.set_column(index, field.name, batch.column(index).cast(kind))
    return batch


def recast_schema(schema: Any, types: dict[str, str]) -> Any:
    fields = (field.with_type(_recast_type(field.name, field.type, types)) for field in schema)
    return pyarrow().schema(fields) if types else schema


def _recast_type(name: str, kind: Any, types: dict[str, str]) -> Any:
    pa, wanted = pyarrow(), types.get(name, "")
    if pa.types.is_struct(kind):
        return pa.struct(f.with_type(_recast_type(f"{name}.{f.name}", f.type, types)) for f in kind)
    if type(kind) in (pa.ListType, pa.LargeListType, pa.FixedSizeListType):
        item = kind.value_field.with_type(_recast_type(name, kind.value_type, types))
        large = pa.types.is_large_list(kind)
        return pa.large_list(item) if large else pa.list_(item, getattr(kind, "list_size", -1))
    decimal = pa.types.is_decimal(kind)
    if wanted == "str" and (decimal or pa.types.is_primitive(kind)):
        return pa.string()
    return pa.float64() if decimal and wanted.startswith("float") else kind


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


class Capsules:
    """What the engine exports, in the form in which pyarrow imports it."""

    def __init__(self, schema: object, array: object = None) -> None:
        self._schema, self._array = schema, array

    def __arrow_c_schema__(self) -> object:
        return self._schema

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._schema, self._array
