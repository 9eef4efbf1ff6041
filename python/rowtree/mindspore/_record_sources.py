"""Sources that read text, CSV, TFRecord and MindRecord files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np

import rowtree as rt
from rowtree._base import check
from rowtree._base.config import order_seed
from rowtree._formats.arrow_files import TableFile
from rowtree._formats.csv import CsvTable
from rowtree._formats.text_sample import EmptyRows, Stated
from rowtree._pipeline.plan import Plan
from rowtree._storage.files import Files, find_files, match_files
from rowtree.mindspore import config, samplers
from rowtree.mindspore._build import Build, Goal, is_indexed
from rowtree.mindspore._dataset import Dataset, Sampled, check_workers
from rowtree.mindspore._errors import PipelineError, in_pipeline
from rowtree.mindspore._schema import Schema, as_schema
from rowtree.mindspore._values import CODEC
from rowtree.mindspore.samplers import Shuffle

_T = TypeVar("_T")

# MindRecord stores these dtypes as wider ones.
_WIDER = dict.fromkeys(["bool", "int8", "uint8", "int16", "uint16"], "int32")
_WIDER |= {"uint32": "int64", "uint64": "int64", "float16": "float32"}


def _glob_enters(folder: str) -> bool:
    """MindSpore uses Python's glob, which skips only hidden and unreadable folders."""
    return not os.path.basename(folder).startswith(".") and os.access(folder, os.R_OK | os.X_OK)


def _sorted_files(files: Files) -> list[str]:
    try:
        found = match_files(files, _glob_enters)
    except FileNotFoundError as error:
        raise ValueError(str(error)) from error
    paths = [file for file in found if isinstance(file, bytes)]
    if len(paths) < len(found):
        raise ValueError("rowtree.mindspore reads local files: read a store with rt.read_tfrecord")
    return list(map(os.fsdecode, sorted(paths)))


class _Lazy(Generic[_T]):
    """Computes a value once. Unlike `functools.cache` of a local function, it can be pickled."""

    def __init__(self, compute: Callable[[], _T]) -> None:
        self._compute = compute
        self._value: _T | None = None

    def __call__(self) -> _T:
        if self._value is None:
            self._value = self._compute()
        return self._value


class _FileDataset(Dataset):
    """Rows of files, sharded into contiguous ranges, then shuffled and cut to `num_samples`."""

    def __init__(
        self,
        files: list[str],
        read: Callable[[list[str]], rt.Dataset],
        num_samples: int | None,
        shuffle: object,
        num_shards: int | None,
        shard_id: int | None,
        prepare: Callable[[rt.Dataset], rt.Dataset] = lambda rows: rows,
    ) -> None:
        samplers._check_shards(num_shards, shard_id)
        count = check.optional_integer("num_samples", num_samples, 0)
        mode = self._mode = samplers._shuffle_mode(shuffle)
        self._sharded = (num_shards or 1) > 1
        with in_pipeline():
            stored = read(files)
        whole = _Lazy(lambda: prepare(stored))
        each = _Lazy(lambda: [prepare(read([file]))._plan for file in files])
        size = _Lazy(lambda: whole().size())

        def plan(build: Build) -> rt.Dataset:
            if build.goal is Goal.CHECK:
                return stored
            rows = whole()
            if mode is Shuffle.FILES or (mode is not Shuffle.FALSE and not is_indexed(rows)):
                build.dropped_shuffle = True
                if build.goal is Goal.RUN and len(files) > 1:
                    seed = config.get_seed() if num_shards else build.seed()
                    order = order_seed(seed, True, "concat")
                    rows = rt.Dataset(Plan("concat_shuffled", each(), order))
            if num_shards and shard_id is not None and size() > 0:
                share = -(-size() // num_shards)
                copies = -(-share * (shard_id + 1) // size())  # The last shards wrap around.
                rows = rows.repeat(copies).skip(share * shard_id).take(share)
            if mode not in (Shuffle.FALSE, Shuffle.FILES):
                # `num_samples` must draw from all the rows, so the buffer must then hold them all.
                buffer_size = max(size(), 1) if count and not is_indexed(rows) else None
                rows = build.shuffle(rows, buffer_size)
            return rows.take(count or -1)

        super().__init__([], plan)

    def is_shuffled(self) -> bool:
        return self._mode is not Shuffle.FALSE

    def is_sharded(self) -> bool:
        return self._sharded


class TextFileDataset(_FileDataset):
    """The lines that are not empty, as the column `text`."""

    def __init__(
        self,
        dataset_files: Files,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: Any = None,
    ) -> None:
        check_workers(num_parallel_workers)
        files = _sorted_files(dataset_files)
        super().__init__(
            files, rt.read_text, num_samples, shuffle, num_shards, shard_id, _without_empty_lines
        )


def _without_empty_lines(lines: rt.Dataset) -> rt.Dataset:
    if not is_indexed(lines):
        return lines.filter(bool, "text")
    masks = [texts != "" for (texts,) in lines.batch(4096).iter_tuples()]
    filled = np.concatenate([np.ones(0, bool), *masks])
    return lines if filled.all() else lines.select(np.flatnonzero(filled))


class _KeepingTable(CsvTable):
    empty_rows = EmptyRows.ALL


class CSVDataset(_FileDataset):
    """Columns are text, unless `column_defaults` gives each a type and a value for empty cells."""

    def __init__(
        self,
        dataset_files: Files,
        field_delim: str = ",",
        column_defaults: Iterable[Any] | None = None,
        column_names: check.Columns | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: Any = None,
    ) -> None:
        check_workers(num_parallel_workers)
        files = _sorted_files(dataset_files)
        names = check.optional_names("column_names", column_names)
        stated = Stated.checked(field_delim or ",", names is None, 0, True, ".", "utf-8")

        def read(some: list[str], fills: dict[str, Any]) -> rt.Dataset:
            types = {name: _type_like(value) for name, value in fills.items()}
            found = list(map(TableFile, find_files(some)))
            return rt.Dataset(_KeepingTable(found, None, types, None, stated).plan(fills, None))

        with in_pipeline():
            stored = read(files[:1], {}).column_names()
        defaults = [""] * len(stored) if column_defaults is None else list(column_defaults)
        for option, given in (("column_defaults", defaults), ("column_names", names or stored)):
            if len(given) != len(stored):
                raise PipelineError(
                    f"{files[0]!r} has {len(stored)} columns, and {option} has {len(given)}: "
                    "check that, and field_delim"
                )
        fills = dict(zip(stored, defaults, strict=True))
        renames = dict(zip(stored, names or stored, strict=True))

        def read_renamed(some: list[str]) -> rt.Dataset:
            return read(some, fills).rename(renames)

        super().__init__(files, read_renamed, num_samples, shuffle, num_shards, shard_id)


def _type_like(default: object) -> str:
    if not isinstance(default, str | int | float):
        raise check.wrong_type("each of column_defaults", "an int, a float or a str", default)
    return "str" if isinstance(default, str) else "int32" if isinstance(default, int) else "float32"


class TFRecordDataset(_FileDataset):
    """With no schema, each feature is a list, and bytes are uint8."""

    def __init__(
        self,
        dataset_files: Files,
        schema: Schema | str | None = None,
        columns_list: check.Columns | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        shard_equal_rows: bool = False,
        cache: Any = None,
        compression_type: str | None = None,
    ) -> None:
        check_workers(num_parallel_workers)
        samplers._check_shards(num_shards, shard_id)
        check.choice("compression_type", compression_type or "", "", "GZIP", "ZLIB")
        files = _sorted_files(dataset_files)
        by_file = not check.flag("shard_equal_rows", shard_equal_rows)
        stated = None if schema is None else as_schema(schema)
        with in_pipeline():
            wanted = check.optional_names("columns_list", columns_list)
            read = _example_reader(files, stated, wanted)
        if by_file and num_shards:
            if len(files) < num_shards:
                raise PipelineError(
                    f"{len(files)} files cannot fill {num_shards} shards: use shard_equal_rows=True"
                )
            files = files[shard_id::num_shards]
        count = num_samples or (max(stated._num_rows, 0) if stated else None)
        row_shard = (None, None) if by_file else (num_shards, shard_id)
        super().__init__(files, read, count, shuffle, *row_shard)
        self._sharded = (num_shards or 1) > 1


def _example_reader(
    files: list[str], schema: Schema | None, wanted: list[str] | None
) -> Callable[[list[str]], rt.Dataset]:
    stored = rt.read_tfrecord(files).output_types()
    columns = (schema._columns if schema else None) or {
        name: ("uint8" if kind == "bytes" else kind, [-1]) for name, kind in stored.items()
    }
    features, casts = {}, {}
    for name in wanted or columns:
        if name not in columns:
            raise ValueError(f"there is no column {name!r}: the columns are {list(columns)}")
        dtype, shape = columns[name]
        kind = stored.get(name, dtype)
        if kind != "bytes" and kind.startswith("float") != dtype.startswith("float"):
            casts[name], dtype = rt.transforms.Cast(dtype), kind
        raw = kind == "bytes" and dtype not in ("str", "bytes")
        features[name] = rt.Feature(dtype, shape, raw=raw)
    return lambda some: _mapped(rt.read_tfrecord(some, features), casts.items())


def _mapped(rows: rt.Dataset, transforms: Iterable[tuple[str, Any]]) -> rt.Dataset:
    for name, transform in transforms:
        rows = rows.map(transform, name)
    return rows


def _as_mindspore_reads(rows: rt.Dataset) -> Iterator[tuple[str, Any]]:
    shapes = rows.output_shapes()
    for name, dtype in rows.output_types().items():
        if dtype in _WIDER:
            yield name, rt.transforms.Cast(_WIDER[dtype])
        elif dtype == "bytes" and not shapes[name]:
            yield name, rt.transforms.Reshape([1])


class MindDataset(Sampled):
    """One path opens its whole set of files, and a list only those given. Columns sort by name."""

    def __init__(
        self,
        dataset_files: Files,
        columns_list: check.Columns | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        sampler: Any = None,
        padded_sample: dict[str, Any] | None = None,
        num_padded: int | None = None,
        num_samples: int | None = None,
        cache: Any = None,
    ) -> None:
        check_workers(num_parallel_workers)
        chosen = samplers._from_options(sampler, shuffle, num_samples, num_shards, shard_id)
        with in_pipeline():
            stored = rt.read_mindrecord(dataset_files)
            names = check.optional_names("columns_list", columns_list)
            names = names or sorted(stored.column_names())
            every = _mapped(stored, _as_mindspore_reads(stored))
            wanted = self._rows = every.project(names)
        if (padded_sample is None) != (num_padded is None):
            raise PipelineError("give both padded_sample and num_padded, or neither")
        if padded_sample is None or num_padded is None:
            # A sampler may look at a column that is not delivered.
            super().__init__([], lambda _: every, chosen, names)
            return

        check.integer("num_padded", num_padded, 0)
        if sampler is not None or (len(stored) + num_padded) % (num_shards or 1):
            raise PipelineError(
                f"padding takes no sampler, and must make even shards, but there are {len(stored)} "
                f"rows, {num_padded} padded ones and {num_shards} shards"
            )
        with in_pipeline():
            types = self._rows.output_types()
            filler = {name: rt.transforms.Cast(types[name])(padded_sample[name]) for name in names}
        filler |= {
            name: np.array([value], object)
            for name, value in filler.items()
            if isinstance(value, bytes)
        }
        padding = rt.from_sequence([filler] * num_padded, names)

        def padded(build: Build) -> rt.Dataset:
            if chosen.is_shuffled():
                return wanted.shuffle(seed=config.get_seed(), reshuffle=True) + padding
            return wanted + padding

        in_order = samplers._from_options(None, False, num_samples, num_shards, shard_id)
        super().__init__([], padded, in_order)

    def __getitem__(self, index: int) -> list[Any]:
        with in_pipeline():
            return list(map(CODEC.to_numpy, self._rows[index].values()))
