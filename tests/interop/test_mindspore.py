"""Real MindSpore reads our MindRecord files, and we read its."""

import numpy as np
import pytest

import rowtree as rt
from checks import assert_rows, values
from mindrecord_files import NUMBERS, extremes, read_header, varied_rows

md = pytest.importorskip("mindspore.dataset")
mr = pytest.importorskip("mindspore.mindrecord")


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "ours.mindrecord")


def dataset_rows(files, **options):
    if "sampler" not in options:
        options["shuffle"] = False
    return list(md.MindDataset(files, **options).create_dict_iterator(1, output_numpy=True))


def reader_rows(path):
    reader = mr.FileReader(path, num_consumer=1)
    rows = list(reader.get_next())
    reader.close()
    return rows


def plain(rows):
    def describe(value):
        array = np.asarray(value)
        return type(value), array.dtype, array.shape, array.tobytes()

    return [{name: describe(value) for name, value in row.items()} for row in rows]


def storable_rows():
    """What MindSpore's own save takes: it aborts on a scalar that is not finite."""
    for i in range(4):
        row = {"text": f"na\xefve {i}", "data": b"\xff\0x" * (i + 1), "a/b-c.d": np.int32(i)}
        for dtype in NUMBERS:
            row[f"s_{dtype}"] = (
                extremes(dtype)[i] if "float" not in dtype else np.dtype(dtype).type(i + 0.1)
            )
            row[f"l_{dtype}"] = extremes(dtype)
            row[f"m_{dtype}"] = np.tile(extremes(dtype), (i + 1, 1))
        yield row


def test_our_file_looks_like_that_of_its_own_save(path, tmp_path):
    theirs, rows = str(tmp_path / "theirs.mindrecord"), list(storable_rows())
    tuples = [tuple(map(np.array, row.values())) for row in rows]
    md.GeneratorDataset(tuples, list(rows[0]), shuffle=False).save(theirs)
    rt.from_sequence(rows).save(path)
    for key in ("schema", "blob_fields"):
        assert read_header(path)["schema"][0][key] == read_header(theirs)["schema"][0][key]
    assert plain(dataset_rows(path)) == plain(dataset_rows(theirs))
    assert plain(reader_rows(path)) == plain(reader_rows(theirs))
    integers = {"columns_list": ["s_int64", "s_uint64", "s_bool"]}  # These come from the .db.
    assert plain(dataset_rows(path, **integers)) == plain(dataset_rows(theirs, **integers))

    back, seen = rt.read_mindrecord(theirs), dataset_rows(theirs)
    for name in back.column_names():
        if name not in ("text", "data"):
            dtype = seen[0][name].dtype.name  # It gives longlong for int64.
            assert_rows(back.project([name]), [{name: row[name].view(dtype)} for row in seen])
    assert_rows(back.project(["text", "data"]), rt.from_sequence(rows).project(["text", "data"]))


@pytest.mark.parametrize(("rows", "num_files"), [(1, 1), (2, 3), (5000, 1), (5000, 12)])
def test_it_reads_our_pages_and_shards_in_order(rows, num_files, path):
    source = [{"id": i, "ids": np.arange(i % 50 + 1) * i, "s": "x" * (i % 90)} for i in range(rows)]
    first = rt.from_sequence(source).save(path, num_files)[0]
    for read in (dataset_rows, reader_rows):
        seen = read(str(first))
        for name in ("id", "ids", "s"):
            assert values(seen, name) == values(source, name)


def test_it_reads_rows_above_32_mib(path):
    arrays = [np.arange(size, dtype="float32") for size in (3, 9 << 20, 5, 7)]
    first = rt.from_sequence([{"x": array} for array in arrays]).save(path, 2)[0]
    assert_rows(dataset_rows(str(first)), [{"x": array} for array in arrays])


def test_it_opens_what_its_own_save_would_refuse(path):
    rows = list(varied_rows())[1:5]
    rt.from_sequence(rows).save(path)
    seen = dataset_rows(path, columns_list=["image", "middle", "a_b"])
    assert values(seen, "image") == [row["image"].ravel().tolist() for row in rows]
    assert values(seen, "middle") == values(rows, "middle")
    assert values(seen, "a_b") == values(rows, "a_b")
    assert len(reader_rows(path)) == 4


def test_a_last_row_that_ends_as_an_encrypted_file_does(path):
    rows = [{"x": bytes(30000) + b"ENCRYPT"}] * 2
    rt.from_sequence(rows).save(path)
    assert reader_rows(path) == rows


def test_it_finds_our_rows_by_label(path):
    columns = {"label": np.arange(30) % 3, "x": np.arange(30.0)[:, None]}
    rt.from_numpy(columns).save(path)
    pages = mr.MindPage(path)
    pages.category_field = "label"
    assert values(pages.read_at_page_by_name("1", 0, 3)) == [[1], [4], [7]]
    # In MindSpore 2.10 this repeats the first row, of its own files too.
    md.NumpySlicesDataset(columns, shuffle=False).save(path + "_theirs")
    ours, theirs = (dataset_rows(at, sampler=md.PKSampler(2)) for at in (path, path + "_theirs"))
    assert len(ours) == 6 and plain(ours) == plain(theirs)


def test_it_appends_to_our_file(path):
    rt.from_numpy({"m": np.ones((2, 2, 3), "uint8"), "id": np.arange(2)}).save(path)
    writer = mr.FileWriter.open_for_append(path)
    writer.write_raw_data([{"m": np.full((1, 3), 7, "int32"), "id": 2}])
    writer.commit()
    ones, added = np.ones((2, 3), "uint8"), np.full((1, 3), 7, "uint8")
    rows = [{"m": m, "id": i} for i, m in enumerate([ones, ones, added])]
    assert_rows(rt.read_mindrecord(path), rows)


def append(path, rows):
    writer = mr.FileWriter.open_for_append(path)
    writer.write_raw_data(rows)
    writer.commit()


def vectors(count, width=256):
    return rt.from_numpy({"v": np.ones((count, width), "float32"), "y": np.arange(count)})


def test_it_reads_separate_saves_together(path):
    paths = [vectors(count).save(f"{path}_{count}")[0] for count in (1, 1000, 20_000)]
    assert md.MindDataset(paths).get_dataset_size() == 21_001
    assert values(dataset_rows(paths[:2]), "y") == [0, *range(1000)]


def test_it_reads_a_large_save_beside_its_own(path):
    columns = {"v": np.ones((2, 256), "float32"), "y": np.arange(2)}
    md.NumpySlicesDataset(columns, shuffle=False).save(path + "_theirs")
    paths = [path + "_theirs", *vectors(40, 1 << 18).save(path)]
    assert values(dataset_rows(paths), "y") == [0, 1, *range(40)]


@pytest.mark.parametrize(("count", "width"), [(20_000, 256), (3, 50_000)])
def test_it_appends_far_more_than_we_saved(count, width, path):
    vectors(1).save(path)
    append(path, [{"v": np.ones(width, "float32"), "y": i + 1} for i in range(count)])
    assert values(rt.read_mindrecord(path, ["y"]), "y") == list(range(count + 1))
    assert values(dataset_rows(path, columns_list=["y"]), "y") == list(range(count + 1))


@pytest.mark.parametrize(
    "shapes", [[(2, 2), (3, 3)], [(1, 2, 3), (2, 1, 3)], [(2, 0)], [(2, 1, 1), (2, 3, 3)]], ids=str
)
def test_it_appends_to_a_flattened_column(shapes, path):
    rows = [{"v": np.ones(shape, "float32"), "y": 0} for shape in shapes]
    rt.from_sequence(rows).save(path)
    added = np.arange(5, dtype="float32")
    append(path, [{"v": added, "y": 1}])
    rows.append({"v": added.reshape(5, *[1] * (len(shapes[0]) - 1)), "y": 1})
    assert_rows(rt.read_mindrecord(path), rows)


def test_it_appends_to_text_arrays_and_to_columns_without_a_type(path):
    rows = [{"t": np.array([["a", "b"]], object)}]
    rt.from_sequence(rows).save(path)
    append(path, [{"t": b"\x91\xa1c"}])
    assert_rows(rt.read_mindrecord(path), [*rows, {"t": np.array([["c"]], object)}])
    rt.from_generator(lambda: iter(()), ["x"]).save(path, overwrite=True)
    append(path, [{"x": b"abc"}])
    assert values(rt.read_mindrecord(path)) == [b"abc"]


@pytest.mark.parametrize("name", ["a\tb", "\xe9 \u4e2d", "#%$[x](1)+,=@~!^{}", "x" * 252])
def test_it_opens_the_names_that_we_allow(name, tmp_path):
    assert values(dataset_rows(vectors(2).save(tmp_path / name)[0]), "y") == [0, 1]


@pytest.mark.parametrize("shards", [4, 11])
def test_we_read_and_replace_the_set_of_its_parallel_writer(shards, path, tmp_path):
    writer = mr.FileWriter(path, shards)
    writer.add_schema({"x": {"type": "int64"}}, "numbers")
    for i in range(20):
        writer.write_raw_data([{"x": i}], parallel_writer=True)
    writer.commit()
    assert sorted(values(rt.read_mindrecord(path))) == list(range(20))
    next(tmp_path.glob("*3")).unlink()
    paths = vectors(2).save(path, 2, overwrite=True)
    assert sorted(map(str, tmp_path.iterdir())) == [p + end for p in paths for end in ("", ".db")]


@pytest.mark.parametrize("shards", [1, 11])
def test_we_read_its_file_writer(shards, path):
    writer = mr.FileWriter(path, shards)
    writer.set_page_size(1 << 15)
    fields = {"id": {"type": "int64"}, "ids": {"type": "int64", "shape": [-1]}}
    writer.add_schema({**fields, "s": {"type": "string"}})
    for start in range(0, 3000, 100):
        numbers = range(start, start + 100)
        writer.write_raw_data(
            [{"id": i, "ids": np.arange(i % 40 + 1) * i**3, "s": "x" * (i % 70)} for i in numbers]
        )
    writer.commit()
    seen, ours = dataset_rows(path + ("00" if shards > 1 else "")), list(rt.read_mindrecord(path))
    assert len(ours) == 3000
    for name in ("id", "ids", "s"):
        assert values(ours, name) == values(seen, name)
