"""Random schemas and values go into rowtree and out again. pyarrow says what is right."""

import datetime
import random
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rowtree as rt
from versions import unless_oldest_pyarrow

INTEGERS = [pa.int8(), pa.int32(), pa.int64(), pa.uint16(), pa.uint64()]
SCALARS = [
    *INTEGERS,
    pa.bool_(),
    pa.float32(),
    pa.float64(),
    pa.string(),
    pa.binary(),
    pa.date32(),
    pa.timestamp("us"),
    pa.timestamp("ms", "UTC"),
    pa.duration("us"),
]


def random_type(draw, depth):
    kind = draw.choice(["scalar", "list", "list", "fixed", "struct", "map"]) if depth else "scalar"
    if kind == "scalar":
        return draw.choice(SCALARS)
    if kind == "struct":
        return pa.struct({k: random_type(draw, depth - 1) for k in "abc"[: draw.randint(1, 3)]})
    item = random_type(draw, depth - 1)
    if kind == "map":
        return pa.map_(draw.choice([pa.string(), pa.int32(), pa.binary()]), item)
    return pa.list_(item, draw.randint(1, 3) if kind == "fixed" else -1)


def random_value(draw, kind, nulls):
    def items(of, count):
        return [random_value(draw, of, nulls) for _ in range(count)]

    if draw.random() < nulls:
        return None
    if pa.types.is_struct(kind):
        return {field.name: random_value(draw, field.type, nulls) for field in kind}
    if pa.types.is_map(kind):
        values = items(kind.item_type, draw.randrange(3))
        return [(random_value(draw, kind.key_type, 0), value) for value in values]
    if pa.types.is_nested(kind):
        return items(kind.value_type, getattr(kind, "list_size", draw.choice([0, 1, 2, 2])))
    if pa.types.is_integer(kind):
        limits = np.iinfo(kind.to_pandas_dtype())
        return draw.choice([limits.min, limits.max, draw.randrange(100)])
    if pa.types.is_temporal(kind):
        return draw.randrange(-9999, 9999)
    text = draw.choice(["", "a", "é", "more than twelve bytes, 字"])
    choices = {pa.bool_(): draw.random() < 0.5, pa.string(): text, pa.binary(): text.encode()}
    return choices.get(kind, draw.randrange(-99, 99) / 8)


def stored_otherwise(draw, kind):
    """A type with the same values, in another of Arrow's layouts."""
    if pa.types.is_struct(kind):
        return pa.struct({field.name: stored_otherwise(draw, field.type) for field in kind})
    if pa.types.is_list(kind):
        layout = draw.choice([pa.list_, pa.large_list, pa.list_view, pa.large_list_view])
        return layout(stored_otherwise(draw, kind.value_type))
    if kind == pa.string():
        encoded = pa.dictionary(pa.int8(), kind)
        return draw.choice([kind, pa.large_string(), pa.string_view(), encoded])
    return kind


def random_tables(seed):
    """A table, and the same one in other layouts, cut into chunks that have offsets."""
    draw = random.Random(seed)
    plain, stored = {}, {}
    for name in "xyz":
        kind, nulls = random_type(draw, draw.randrange(4)), draw.choice([0, 0.05, 0.3])
        values = [random_value(draw, kind, nulls) for _ in range(70)]
        cuts = sorted(draw.choices(range(1, 70), k=4))
        whole = pa.array(values, stored_otherwise(draw, kind))
        chunks = [whole[start:end] for start, end in zip([1, *cuts], [*cuts, 70], strict=True)]
        plain[name], stored[name] = pa.array(values[1:], kind), pa.chunked_array(chunks)
    return pa.table(plain), pa.table(stored)


def flattened(table):
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return table


def assert_same(found, expected):
    found.validate(full=True)
    assert found.schema == expected.schema
    assert found.equals(expected)


def as_python(value, kind):
    """What rowtree gives within an object for a value of pyarrow's `to_pylist`."""
    if value is None:
        return None
    if pa.types.is_struct(kind):
        return {field.name: as_python(value[field.name], field.type) for field in kind}
    if pa.types.is_map(kind):
        pairs = [(key, as_python(item, kind.item_type)) for key, item in value]
        if kind.key_type != pa.binary() and len(dict(pairs)) == len(pairs):
            return dict(pairs)
        return [{"key": key, "value": item} for key, item in pairs]
    if pa.types.is_nested(kind):
        return [as_python(item, kind.value_type) for item in value]
    return value.replace(tzinfo=None) if isinstance(value, datetime.datetime) else value


def plain(value):
    """Makes lists of arrays, and None of a float's null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return None if value != value else value


@pytest.mark.parametrize("seed", range(60))
def test_a_table_is_read_and_streamed_out(seed):
    table, stored = random_tables(seed)
    expected, ds = flattened(table), rt.from_arrow(stored)
    rows = [as_python(row, pa.struct(list(expected.schema))) for row in expected.to_pylist()]
    assert plain(list(ds)) == rows
    assert_same(pa.table(ds), expected)


@pytest.mark.parametrize("seed", range(1000, 1030))
@unless_oldest_pyarrow("keeps no null list of a fixed size in Parquet")
def test_parquet_is_read_and_saved(tmp_path, seed):
    table, _ = random_tables(seed)
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=25)
    paths = rt.read_parquet(tmp_path / "in.parquet").save(tmp_path / "out.parquet", seed % 3 + 1)
    saved = pa.concat_tables(pq.ParquetFile(path).read() for path in paths)
    assert_same(saved, flattened(table))


@pytest.mark.parametrize("seed", range(2000, 2030))
def test_python_rows_are_saved_and_streamed_out(tmp_path, seed):
    draw = random.Random(seed)
    kinds = (random_type(draw, 3) for _ in range(100))
    kind = next(kind for kind in kinds if not re.search("map|time|date|duration", str(kind)))
    values = [random_value(draw, kind, draw.choice([0, 0.3])) for _ in range(40)]
    values = [None] * draw.randrange(3) + [[{"v": value}] for value in values]
    ds = rt.from_sequence([{"x": value} for value in values])
    paths = ds.save(tmp_path / "a.parquet", 3)
    assert pa.concat_tables(pq.ParquetFile(p).read() for p in paths)["x"].to_pylist() == values
    assert [plain(row["x"]) for row in rt.read_parquet(paths)] == values
    assert pa.table(ds)["x"].to_pylist() == values
