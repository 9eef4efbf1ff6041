"""To and from Ray Data."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from rowtree import _core
from rowtree._base import check
from rowtree._base.extras import pyarrow
from rowtree._dataset import Dataset
from rowtree._formats import arrow
from rowtree.ray import _tasks
from rowtree.ray._job import Job, Part
from rowtree.ray._splitting import SplitAnalysis

_SAMPLED_ROWS = 1000


def to_dataset(dataset: Dataset) -> Any:
    """Epoch 0 as a `ray.data.Dataset`, whose read tasks each run a part of the plan.

    Its `preserve_order` is set. Arrays of numbers with a fixed shape are tensors, and others lists.
    """
    import ray.data  # It is slow to import, and every worker imports this module.

    analysis = SplitAnalysis(dataset)
    if analysis.root.node.endless:
        raise ValueError("an endless dataset has no last block: give repeat a count, or call take")
    analysis.check_splittable("iter_dicts")
    job = Job(analysis, analysis.root)
    unknown = ray.data.block.BlockMetadata(
        num_rows=None, size_bytes=None, exec_stats=None, input_files=None
    )

    class Rowtree(ray.data.Datasource):  # type: ignore[misc]
        def estimate_inmemory_data_size(self) -> None:
            return None

        def get_read_tasks(self, parallelism: int, *_args: Any, **_options: Any) -> list[Any]:
            reads = (functools.partial(_read_blocks, p, p is parts[0]) for p in parts)
            return [ray.data.ReadTask(read, unknown) for read in reads]

    parts = job.parts()
    made = ray.data.read_datasource(Rowtree(), override_num_blocks=len(parts))
    made.context.execution_options.preserve_order = True
    return made


def _read_blocks(part: Part, is_first: bool) -> Iterator[Any]:
    pa = pyarrow()
    _tasks.use_one_cpu()
    if is_first:
        part.check_not_all_skipped(_core.FIRST_PASS)
    plan = part.plan()
    for batch in arrow.record_batches(plan)[1]:
        yield pa.table(list(map(_as_tensors, batch.columns)), names=batch.schema.names)


def _as_tensors(column: Any) -> Any:
    from ray.data.extensions import ArrowTensorArray

    types, values, shape = pyarrow().types, column, []
    while types.is_fixed_size_list(values.type) and not values.null_count:
        shape.append(values.type.list_size)
        values = values.flatten()
    if values.null_count or not (
        shape and all(shape) and (types.is_integer(values.type) or types.is_floating(values.type))
    ):
        return column
    return ArrowTensorArray.from_numpy(values.to_numpy().reshape(-1, *shape))


def from_dataset(
    dataset: Any, *, types: Mapping[str, Any] | None = None, fill_null: Any = None
) -> Dataset:
    """Streams a `ray.data.Dataset` into this process, in the order of its blocks.

    Its first row is made now, for the schema, and each pass runs it anew. Tensors become arrays.
    `types` and `fill_null` are as for `read_parquet`.
    """
    import ray.data

    if not isinstance(dataset, ray.data.Dataset):
        raise check.wrong_type("dataset", "a ray.data.Dataset", dataset)
    ordered = ray.data.Dataset.copy(dataset, _deep_copy=True)  # The copy has its own context.
    ordered.context.execution_options.preserve_order = True
    return Dataset(arrow.plan_of(_Blocks(ordered, arrow.stated_types(types)), None, fill_null))


class _Blocks(arrow.ArrowSource):
    name = "from_dataset()"

    def __init__(self, dataset: Any, types: dict[str, str]) -> None:
        self._dataset, self.stated = dataset, types
        first = list(_tables_of(dataset.limit(1)))
        if not first:
            raise ValueError("the Ray dataset has no rows to tell its columns by: check its source")
        if "null" in str(first[0].schema.types):  # Ray types each block by its own values.
            first = list(_tables_of(dataset.limit(_SAMPLED_ROWS)))
        self.schema = pyarrow().unify_schemas([table.schema for table in first])
        self.schemas = (arrow.recast_schema(self.schema, types),)

    def open(self, fields: list[str], purpose: str) -> Iterable[Any]:
        return (arrow.recast(table, self.stated) for table in _tables_of(self._dataset))


def _tables_of(dataset: Any) -> Iterator[Any]:
    for table in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
        for batch in filter(len, table.to_batches()):
            yield pyarrow().table(list(map(_as_lists, batch.columns)), batch.schema.names)


def _as_lists(column: Any) -> Any:
    """Converts tensors to lists of any length, since Ray infers a shape for each block."""
    pa = pyarrow()
    if "tensor" not in getattr(column.type, "extension_name", ""):
        return column
    fixed = hasattr(column, "to_numpy_ndarray")
    arrays = column.to_numpy_ndarray() if fixed else column.to_numpy(zero_copy_only=False)
    if fixed:
        shapes, flat = np.tile(arrays.shape[1:], (len(arrays), 1)), arrays.ravel()
    else:
        shapes, flat = np.array([a.shape for a in arrays]), np.concatenate(list(arrays), axis=None)
    lists = pa.array(flat)
    for axis in reversed(range(shapes.shape[1])):
        lengths = np.repeat(shapes[:, axis], shapes[:, :axis].prod(axis=1))
        lists = pa.LargeListArray.from_arrays(np.concatenate([[0], lengths.cumsum()]), lists)
    return lists
