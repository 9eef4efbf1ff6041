"""The `filters` of `read_parquet`: which partitions, row groups and rows they keep."""

from __future__ import annotations

import functools
import hashlib
import itertools
import operator
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from rowtree._base import check
from rowtree._base.extras import pyarrow
from rowtree._formats.hive import Partitions
from rowtree._formats.parquet_footer import Footer

_WANTED = "a list of (column, operator, value), a list of such lists, or a pyarrow expression"
_MOST_GUESSES = 81
_NUMBER = "__row_number__"
_VALUE_SET = re.compile(r"value_set=.*?\], null_matching", re.DOTALL)
# Statistics leave NaN out, so they say nothing of a test that NaN may pass.
_PASSES_NAN = re.compile(r"invert|!=|\bnan\b|is_nan|is_finite|nan_is_null=true|if_else|xor|and_not")


class Filter:
    def __init__(self, filters: Any) -> None:
        try:
            self._expression = pyarrow("parquet").filters_to_expression(filters)
            # pyarrow shows the parts of an expression only in its pickle, which is an Arrow file.
            parts = pyarrow().ipc.open_file(self._expression.__reduce__()[1][0])
        except (TypeError, KeyError, IndexError, NotImplementedError) as error:
            raise check.wrong_type("filters", _WANTED, filters) from error
        except ValueError as error:
            raise ValueError(f"filters must be {_WANTED}: {error}") from None
        listing = parts.schema.to_string(truncate_metadata=False)
        # These are the columns that it tests, and the fields of structs among them.
        self._names = list(dict.fromkeys(re.findall(r"(?m)^field_ref: '(.*)'$", listing)))
        self._text = _VALUE_SET.sub("null_matching", str(self._expression))
        constants = [_canonical(column[0].as_py()) for column in parts.get_batch(0).columns]
        digest = hashlib.sha256(ascii([self._text, constants]).encode()).hexdigest()
        self.identity = digest[:16]  # The values may be many, or secret.

    def schema_in(self, schemas: list[Any]) -> Any:
        """Returns the fields that it tests, from these files' schemas. It raises if none fit."""
        pa, fields = pyarrow(), {}
        for schema in reversed(schemas):
            for field in (field for field in schema if field.name in self._names):
                if field.name not in fields or not pa.types.is_null(field.type):
                    fields[field.name] = field
        tested = pa.schema(fields.values())
        try:
            self.rows(tested.empty_table(), tested)
        except (pa.ArrowException, TypeError) as error:
            if missing := [name for name in self._names if name not in fields]:
                fault = f"there is no column {missing[-1]!r}: the columns are {schemas[0].names}"
            else:
                kinds = ", ".join(f"{field.name!r} is {field.type}" for field in tested)
                fault = f"{kinds}, and {error}: give values of those types"
            raise ValueError(f"filters: {fault}") from None
        return tested

    def rows(self, batch: Any, tested: Any) -> Any:
        """Returns the numbers of the rows that pass, in order, as NumPy int64."""
        pa, columns = pyarrow(), {}
        for field in tested:
            column = batch.column(field.name)
            columns[field.name] = column.cast(field.type) if column.type == pa.null() else column
        table = pa.table({**columns, _NUMBER: np.arange(batch.num_rows)})
        passed = (
            pyarrow("dataset")
            .dataset(table)
            .to_table([_NUMBER], self._expression, use_threads=False)
        )
        return np.sort(passed.column(0).to_numpy())

    def partitions(self, partitions: Partitions, schema: Any = None) -> set[int]:
        """Returns those that may hold rows that pass. It opens no file.

        Without the files' `schema` it tries likely types for their columns, which matter only to
        make the expression valid. If none fits, it returns all partitions.
        """
        pa, dataset = pyarrow(), pyarrow("dataset")
        numbers = range(partitions.count)
        if not (keys := [name for name in self._names if name in partitions.columns]):
            return set(numbers)
        columns = {key: partitions.columns[key] for key in keys}
        facts = [_all_equal({key: columns[key][number] for key in keys}) for number in numbers]
        for whole in [schema] if schema else self._guesses(partitions):
            files = dataset.FileSystemDataset.from_paths(
                list(map(str, numbers)),
                whole,
                dataset.ParquetFileFormat(),
                pyarrow("fs").LocalFileSystem(),
                facts,
            )
            try:
                return {int(file.path) for file in files.get_fragments(self._expression)}
            except pa.ArrowException:
                continue
        return set(numbers)

    def _guesses(self, partitions: Partitions) -> Iterable[Any]:
        pa = pyarrow()
        unknown = [name for name in self._names if name not in partitions.columns]
        kinds = itertools.product([pa.null(), pa.string(), pa.bool_()], repeat=len(unknown))
        for guess in itertools.islice(kinds, _MOST_GUESSES):
            yield pa.schema([*partitions.fields, *map(pa.field, unknown, guess)])

    def row_groups(self, footer: Footer, partition: dict[str, Any]) -> list[int] | None:
        """Returns those whose statistics allow rows that pass, or None if it cannot tell."""
        pa, schema = pyarrow(), footer.default_schema
        kinds = " ".join(str(field.type) for field in schema if field.name in self._names)
        if re.search("float|double", kinds) and _PASSES_NAN.search(self._text):
            return None
        if footer.int96.intersection(self._names):  # Their statistics have no defined order.
            return None
        for key, value in partition.items():
            schema = schema.append(pa.field(key, value.type))
        file = (
            pyarrow("dataset")
            .ParquetFileFormat()
            .make_fragment(footer.as_file(), partition_expression=_all_equal(partition))
        )
        try:
            return [group.id for group in file.subset(self._expression, schema).row_groups]
        except pa.ArrowException:  # This file's types may differ from those that were checked.
            return None


def _all_equal(values: dict[str, Any]) -> Any:
    dataset = pyarrow("dataset")
    tests = (
        dataset.field(key) == value if value.is_valid else dataset.field(key).is_null()
        for key, value in values.items()
    )
    return functools.reduce(operator.and_, tests) if values else dataset.scalar(True)


def _canonical(constant: Any) -> Any:
    """Of a function's options it keeps the set of values, whose order may differ by process."""
    if isinstance(constant, dict) and "_type_name" in constant:
        return sorted(map(str, constant.get("value_set", ())))
    return str(constant)
