"""rowtree.ray on a real cluster of two nodes, beside the same calls on one machine.

Set ROWTREE_TEST_RAY_PIPELINES to try more random pipelines.
"""

import contextlib
import inspect
import itertools
import json
import os
import re
import signal
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pytest

import corpora
import images
import rowtree as rt
import sequence_files
from checks import (
    assert_mentions,
    assert_rows,
    configure,
    numbers,
    read_until_error,
    streamed_numbers,
    values,
)
from http_relay import Refuse
from loopback_ray import running_cluster
from pipelines import random_plan, sample, select, split
from saving import FORMATS, each_format, listing, read_tfrecord
from tfrecord_writer import write

ray = pytest.importorskip("ray")

import fsspec  # noqa: E402
import psutil  # noqa: E402 (Ray brings it)
import pyarrow as pa  # noqa: E402
import pyarrow.parquet as pq  # noqa: E402

import rowtree.ray as rr  # noqa: E402
import s3_server  # noqa: E402

ROWS = 100
FILE_RUNS = [range(30), range(30, 30), range(30, 31), range(31, ROWS)]


@pytest.fixture(scope="module")
def earlier_sockets():
    """Such as the one that another test downloaded a tokenizer through."""
    return {socket.laddr for socket in psutil.Process().net_connections()}


@pytest.fixture(scope="module", autouse=True)
def nodes(earlier_sockets):
    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])  # Workers cannot import it.
    os.environ.update(s3_server.OFFLINE)  # Workers take the keys from there.
    with running_cluster() as nodes:
        yield nodes


def write_records(folder, compression="plain"):
    """The column x = 0, 1, ... ROWS - 1, in uneven files."""
    return [
        write(folder / f"{compression}-{i}", [{"x": x} for x in run], compression)
        for i, run in enumerate(FILE_RUNS)
    ]


@pytest.fixture
def files(tmp_path):
    return write_records(tmp_path)


@pytest.fixture
def records(files):
    return read_tfrecord(files)


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def odd(x):
    return x % 2


def contents(paths):
    return [Path(path).read_bytes() for path in paths]


def outcome(call):
    """What it returns or raises, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call()
        except Exception as error:
            result = type(error), str(error)
    return result, [str(w.message) for w in caught if w.category is RuntimeWarning]


def assert_saves_alike(ds, folder, name, num_files, read=None):
    """The same files. They have the same bytes, or with `read` the same rows and shapes."""
    for place in ("near", "far"):
        (folder / place).mkdir()
    near = ds.save(folder / "near" / name, num_files)
    far = rr.save(ds, folder / "far" / name, num_files)
    assert far == [path.replace("/near/", "/far/") for path in near]
    assert listing(folder / "far") == listing(folder / "near")
    if read is None:
        assert contents(far) == contents(near)
        return
    for theirs, ours in [*zip(near, far, strict=True), (near, far)]:
        expected, actual = (read(p if isinstance(p, list) else [p]) for p in (theirs, ours))
        assert_rows(actual, expected)
        assert outcome(actual.output_shapes) == outcome(expected.output_shapes)


def test_the_cluster_listens_on_loopback_alone_and_reports_to_nobody(records, earlier_sockets):
    try:
        from ray._common.usage import usage_lib
    except ImportError:  # The oldest Ray keeps it here.
        from ray._private.usage import usage_lib

    assert rr.size(records) == ROWS
    addresses = set()
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            addresses |= {socket.laddr for socket in process.net_connections()}
            assert not any(word.endswith("dashboard.py") for word in process.cmdline())
    hosts = {address.ip.removeprefix("::ffff:") for address in addresses - earlier_sockets}
    assert hosts - {"::1"} == {"127.0.0.1"}
    assert not usage_lib.usage_stats_enabled()


# Sources.


def texts(folder, suffix, line, head=""):
    for i, run in enumerate(FILE_RUNS):
        (folder / f"part-{i}{suffix}").write_text(head + "".join(line.format(x) for x in run))
    return folder / f"part-*{suffix}"


def ragged(count=ROWS):
    return numbers(count).map(lambda x: (x, np.arange(x % 5)), "x", ["x", "list"])


def sequence_files_in(folder, codec):
    rows = [{"key": x, "value": f"v{x}"} for x in range(ROWS)]
    runs = enumerate([rows[:40], rows[40:]])
    return [sequence_files.write(folder / f"{i}.seq", run, codec, bool(codec)) for i, run in runs]


def image_folder(folder):
    tree = {f"{i % 3}/{i}.jpg": images.jpeg(i) for i in range(9)}
    return images.write_tree(folder / "images", tree)


def read_table(files):
    return rt.read_table(files, "x:int:1")


def read_contents(files):
    return rt.read_files(files).project(["bytes"])


def json_arrays(folder):
    for i, run in enumerate(FILE_RUNS):
        (folder / f"{i}.json").write_text(json.dumps([{"x": x} for x in run], indent=1))
    return folder / "*.json"


def partitions(folder):
    table = pa.table({"x": range(ROWS), "part": np.arange(ROWS) % 3})
    pq.write_to_dataset(table, folder / "table", partition_cols=["part"], row_group_size=8)
    return folder / "table"


def read_some_partitions(folder):
    return rt.read_parquet(folder, filters=[("part", "!=", 1), ("x", ">", 30)])


# Each reader, and how to make its argument in a folder.
READERS = {
    "tfrecord": (read_tfrecord, write_records),
    "tfrecord without features": (rt.read_tfrecord, write_records),
    "gzip": (read_tfrecord, lambda at: write_records(at, "gzip")),
    "mindrecord": (rt.read_mindrecord, lambda at: ragged().save(at / "set", 3)[0]),
    "mindrecord list": (rt.read_mindrecord, lambda at: ragged().save(at / "set", 3)[::-2]),
    "parquet": (rt.read_parquet, lambda at: ragged().save(at / "a.parquet", 3)),
    "csv": (rt.read_csv, lambda at: texts(at, ".csv", "{0},w{0}\n", "x,word\n")),
    "jsonl": (rt.read_jsonl, lambda at: texts(at, ".jsonl", '{{"x": {0}}}\n')),
    "json arrays": (rt.read_jsonl, json_arrays),
    "jsonl.gz": (rt.read_jsonl, lambda at: ragged().save(at / "a.jsonl.gz", 3)),
    "arrow": (rt.read_arrow, lambda at: ragged().save(at / "a.arrow", 3)),
    "partitions": (read_some_partitions, partitions),
    "files": (read_contents, lambda at: texts(at, ".txt", "line {0}\n")),
    "text": (rt.read_text, lambda at: texts(at, ".txt", "line {0}\n")),
    "text table": (read_table, lambda at: texts(at, ".tsv", "{0}\n")),
    "parquet table": (read_table, lambda at: numbers(ROWS).save(at / "a.parquet", 3)),
    "sequence file": (rt.read_sequence_file, lambda at: sequence_files_in(at, None)),
    "sequence blocks": (rt.read_sequence_file, lambda at: sequence_files_in(at, "DefaultCodec")),
    "image folder": (rt.read_image_folder, image_folder),
}
IN_MEMORY = {
    "from_numpy": lambda: numbers(ROWS),
    "from_sequence": lambda: rt.from_sequence([{"x": x} for x in range(ROWS)]),
    "from_arrow": lambda: rt.from_arrow(pa.table({"x": range(ROWS)})),
}


def with_draws(ds):
    return ds.map(lambda row, rng: {**row, "draw": rng.integers(1 << 62)}, rng=True, seed=1)


@pytest.mark.parametrize("source", [*READERS, *IN_MEMORY])
def test_each_source_is_split_and_keeps_its_random_draws(source, tmp_path, out):
    read, make = READERS.get(source, (None, None))
    ds = read(make(tmp_path)) if read else IN_MEMORY[source]()
    assert rr.size(ds) == ds.size() > 0
    ds = with_draws(ds)
    assert_rows(rr.iter_dicts(ds, epochs=2), ds.iter_dicts(epochs=2))
    assert_saves_alike(ds, out, "data.tfrecord", 3)


def test_ragged_batches_come_from_the_cluster(records):
    ds = records.map(lambda x: np.arange(x % 4), "x").batch(7, ragged="x")
    assert values(rr.iter_dicts(ds)) == values(ds)


def test_a_batched_filter_keeps_its_groups(records, out):
    ds = records.filter(lambda x: x > x.mean(), "x", batched=True, batch_size=7)
    assert values(rr.iter_dicts(ds)) == values(ds)
    with pytest.raises(ValueError, match="cannot be split"):
        rr.save(ds, out / "a.tfrecord")
    masked = records.map(
        lambda x: (x, x > x.mean()), "x", ["x", "mask"], batched=True, batch_size=7
    )
    assert rr.size(masked.filter(bool, "mask")) == ds.size()


@pytest.mark.parametrize("source", ["gzip", "parquet", "partitions", "sequence blocks", "csv"])
def test_a_shuffle_of_blocks_is_split(source, tmp_path, out):
    read, make = READERS[source]
    driver = os.getpid()
    ds = with_draws(with_draws(read(make(tmp_path))).shuffle(seed=0, method="blocks"))
    assert rr.size(ds) == ds.size()
    assert_rows(rr.iter_dicts(ds.batch(1), epochs=2), ds.batch(1).iter_dicts(epochs=2))
    assert not any(values(rr.iter_dicts(ds.map(lambda _: {"x": os.getpid() == driver}))))
    assert_saves_alike(ds, out, "data.tfrecord", 3)


def test_a_shuffle_of_blocks_after_a_filter_is_only_counted(tmp_path, out):
    ds = read_tfrecord(write_records(tmp_path, "gzip")).filter(odd, "x").shuffle(seed=0)
    assert rr.size(ds.batch(8)) == 7
    with pytest.raises(ValueError, match="^shuffle.* cannot be split after filter"):
        rr.save(ds, out / "set")


def test_every_task_reads_with_the_types_of_the_first_file(tmp_path):
    (tmp_path / "0.jsonl").write_text('{"x": 0.5, "y": "a"}\n')
    (tmp_path / "1.jsonl").write_text('{"x": 1}\n{"x": 2, "late": 3}\n')
    ds = rt.read_jsonl(tmp_path)
    assert_rows(rr.iter_dicts(ds.project(["x", "y"])), ds.project(["x", "y"]))
    assert outcome(lambda: list(rr.iter_dicts(ds)))[0] == outcome(lambda: list(ds))[0]


def test_an_error_names_the_file_and_the_row_of_one_machine(tmp_path):
    ds = rt.read_parquet(numbers(ROWS).save(tmp_path / "a.parquet", 3))
    ds = ds.map(rt.transforms.OneHot(90), "x")
    (_, message), _ = outcome(lambda: list(rr.iter_dicts(ds)))
    assert "a-00002-of-00003.parquet', row 23" in message
    assert message == outcome(lambda: list(ds))[0][1]


def nested(x):
    """The nulls and the keys differ from file to file."""
    turn = {"role": "user"} if x < 70 else {"role": "tool", "calls": [x]}
    return {"x": x, "n": x if x > 40 else None, "chat": [turn] * (1 + x % 2), "ids": [x] * (x % 3)}


@pytest.mark.parametrize(
    ("name", "read"),
    [("a.parquet", rt.read_parquet), ("a.arrow", rt.read_arrow), ("a.jsonl.gz", None)],
)
def test_nulls_and_objects_are_saved(name, read, out):
    assert_saves_alike(numbers(ROWS).map(lambda row: nested(int(row["x"]))), out, name, 3, read)


def test_nulls_objects_and_ragged_batches_reach_the_trainer(tmp_path):
    pq.write_table(pa.Table.from_pylist(list(map(nested, range(ROWS)))), tmp_path / "a", 16)
    ds = rt.read_parquet(tmp_path / "a")
    assert_rows(rr.iter_dicts(ds), ds)
    batches = ds.fill_null({"n": -1}).batch(8, ragged=["ids"])
    for far, near in zip(rr.iter_dicts(batches), batches, strict=True):
        assert far["ids"].offsets.tolist() == near["ids"].offsets.tolist()
        assert far["ids"].values.tolist() == near["ids"].values.tolist()
        assert list(far["chat"]) == list(near["chat"])


def test_both_nodes_do_the_work(records, out, tmp_path):
    def node_of(x):
        # Each waits for the other, so one node cannot take all the tasks.
        node = ray.get_runtime_context().get_node_id()
        (tmp_path / f"node-{node}").touch()
        deadline = time.monotonic() + 60
        while len(list(tmp_path.glob("node-*"))) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return node, os.getpid()

    saved = rt.read_mindrecord(rr.save(records.map(node_of, "x", ["node", "pid"]), out / "set", 2))
    assert set(values(saved, "node")) == {node["NodeID"] for node in ray.nodes() if node["Alive"]}
    assert os.getpid() not in values(saved, "pid")


# Random pipelines.

REFUSAL = "cannot be split|filled by every worker"


def unless_refused(call):
    try:
        return call()
    except ValueError as error:
        assert re.search(REFUSAL, str(error))
        return None


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "seed", range(1, int(os.environ.get("ROWTREE_TEST_RAY_PIPELINES", 24)) + 1)
)
def test_random_pipeline(seed, tmp_path, out):
    source = ["plain", "gzip", "numpy", "lossy plain"][seed % 4]
    plan = random_plan(seed, tmp_path, (split, select, sample) if "lossy" in source else ())
    source = source if plan.runs.on(source) else "plain"
    print(source, plan.text)
    configure()
    near = plan.build(source).iter_dicts(epochs=2)
    expected = list(itertools.islice(near, seed % 11))
    resume_at, state = len(expected), near.state_dict()
    expected += near

    if far := unless_refused(lambda: rr.iter_dicts(plan.build(source), epochs=2, workers=2)):
        assert_rows(far, expected)
        if ".distribute(" not in plan.text:  # A rank need not meet the losses of others.
            assert far.skipped == near.skipped
        far.load_state_dict(state)
        assert_rows(far, expected[resume_at:])
    ds = plan.build(source)
    assert unless_refused(lambda: rr.size(ds)) in (None, plan.build(source).size())
    has_nulls = "True)" in plan.text.split(".")[0]
    name, read = ("set.parquet", rt.read_parquet) if has_nulls else ("set", rt.read_mindrecord)
    unless_refused(lambda: assert_saves_alike(ds, out, name, 1 + seed % 3, read))


# Refusals.

UNSPLITTABLE = {
    "from_generator": lambda ds: streamed_numbers(3),
    "batch(4)": lambda ds: ds.filter(odd, "x").batch(4),
    "take(5)": lambda ds: ds.filter(odd, "x").take(5),
    "shuffle(8": lambda ds: ds.filter(odd, "x").shuffle(8),
    "pack(": lambda ds: ds.map(np.arange, "x").pack("x", 8),
    "cache()": lambda ds: ds.cache(),
    "mix": lambda ds: rt.mix([ds, ds], [1, 1], until="first"),
}


@pytest.mark.parametrize("operator", UNSPLITTABLE)
def test_a_plan_that_cannot_be_split_is_refused_by_name(operator, records, out):
    ds = UNSPLITTABLE[operator](records)
    words = ds.map(lambda row: {"word": "w"})
    for call in (lambda: rr.save(ds, out / "set"), lambda: rr.to_dataset(ds)):
        with pytest.raises(ValueError, match=f"^{re.escape(operator)}"):
            call()
    with pytest.raises(ValueError, match=f"^{re.escape(operator)}.* own build_vocab"):
        rr.build_vocab(words)
    assert listing(out) == []


@pytest.mark.parametrize("call", [rr.size, rr.iter_dicts])
def test_a_generator_is_refused(call):
    with pytest.raises(ValueError, match="from_generator.* only be read from its start"):
        call(streamed_numbers(3))


@pytest.mark.parametrize("name", ["save", "build_vocab", "size", "iter_dicts"])
def test_each_call_takes_the_arguments_of_the_method(name):
    def arguments(call):
        _, *rest = inspect.signature(call).parameters.values()
        return [(p.name, p.kind, p.default) for p in rest if p.name != "workers"]

    assert arguments(getattr(rr, name)) == arguments(getattr(rt.Dataset, name))


def test_bad_arguments_fail_as_they_do_on_one_machine(records, out):
    for ds, method, args in [
        (records, "save", (out / "set", 0)),
        (records, "save", (out / "set", 1, "csv")),
        (records, "save", (out / "missing" / "set",)),
        (records.repeat(), "save", (out / "set",)),
        (records.repeat(), "size", ()),
        (records, "size", ("yes",)),
        (records, "build_vocab", ()),
        (records, "build_vocab", ("missing",)),
        (corpora.tokenized(["a"]).take(0), "build_vocab", ()),
        (records, "iter_dicts", (-1,)),
    ]:
        (error, message), _ = outcome(lambda: getattr(ds, method)(*args))  # noqa: B023
        with pytest.raises(error, match=re.escape(message)):
            getattr(rr, method)(ds, *args)
    with pytest.raises(ValueError, match="workers"):
        rr.iter_dicts(records, workers=0)
    with pytest.raises(TypeError, match="rowtree.Dataset"):
        rr.size([1])


# Saving.


@each_format
@pytest.mark.parametrize(
    ("build", "num_files"),
    [
        pytest.param(lambda ds: ds, 1, id="one file"),
        pytest.param(lambda ds: ds.shuffle(seed=0), 3, id="shuffled"),
        pytest.param(lambda ds: ds.filter(odd, "x"), 3, id="filtered"),
        pytest.param(lambda ds: ds.take(2), 4, id="empty files"),
        pytest.param(lambda ds: ds.filter(lambda row: False), 2, id="no rows"),
    ],
)
def test_save_gives_the_same_files(form, build, num_files, records, out):
    assert_saves_alike(build(records), out, form.name, num_files, form.read)


@pytest.mark.parametrize(
    ("name", "read"), [("a", rt.read_mindrecord), ("a.parquet", rt.read_parquet)]
)
def test_files_agree_on_what_only_one_task_has_seen(name, read, records, out):
    """The last file has the only other length, and a row that needs MindRecord's larger pages."""
    ds = records.map(lambda x: np.zeros(100_000 if x == 90 else 2), "x")
    assert_saves_alike(ds, out, name, 3, read)


@pytest.mark.parametrize("form", [form for form in FORMATS if "jsonl" not in form.name])
def test_columns_that_differ_between_files_are_refused(form, records, out):
    ds = records.map(lambda x: x if x < 50 else np.float32(x), "x")
    with pytest.raises(ValueError, match="row 50.*column 'x' is float32.* earlier rows have int64"):
        rr.save(ds, out / form.name, 2)
    assert listing(out) == []


def test_overwriting(records, out):
    rr.save(records, out / "set", 3)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        rr.save(records, out / "set")
    (path,) = rr.save(rt.read_mindrecord(out / "set0").skip(90), out / "set", overwrite=True)
    assert values(rt.read_mindrecord(path)) == list(range(90, ROWS))
    assert listing(out) == ["set", "set.db"]


def test_local_paths_in_each_spelling(records, out, monkeypatch):
    monkeypatch.chdir(out)
    for path, filesystem in [
        ("a", None),
        ((out / "b").as_uri(), None),
        ("c", fsspec.filesystem("file")),
    ]:
        paths = rr.save(records, path, 2, filesystem=filesystem)
        assert values(rt.read_mindrecord(paths)) == list(range(ROWS))
        assert paths == records.save(path, 2, overwrite=True, filesystem=filesystem)


# Stores.


@pytest.mark.parametrize("source", READERS)
def test_each_reader_is_split_in_a_store(source, store, tmp_path):
    def url(path):
        return store.url(Path(path).relative_to(tmp_path))

    read, make = READERS[source]
    paths = make(tmp_path)
    store.upload_tree(tmp_path)
    remote = read(list(map(url, paths)) if isinstance(paths, list) else url(paths))
    assert_rows(rr.iter_dicts(with_draws(remote)), with_draws(read(paths)))


@each_format
def test_a_save_from_store_to_store(form, files, store, out):
    """The filter leaves the last file the only other length, so the first is sent again."""

    def build(ds):
        return ds.filter(odd, "x").map(lambda x: (x, np.zeros(2 + x // 90)), "x", ["x", "list"])

    store.upload(*files)
    ds = build(read_tfrecord(store.url("plain-*")))
    urls = rr.save(ds, store.url(f"out/{form.name}"), 2)
    near = build(read_tfrecord(files)).save(out / form.name, 2)
    assert urls == [store.url(f"out/{name}") for name in form.names(2)]
    assert store.names() == [*(f"out/{name}" for name in listing(out)), *(f.name for f in files)]
    for url, path in zip(urls, near, strict=True):
        assert_rows(form.read([url]), form.read([path]))
        assert form.read([url]).output_shapes() == form.read([path]).output_shapes()


def test_a_save_to_a_store_replaces_all_or_nothing(records, store):
    def save(ds, num_files, **options):
        return rr.save(ds, f"{store.key}/set", num_files, filesystem=store.filesystem, **options)

    assert save(records, 3) == [f"{store.key}/set{number}" for number in range(3)]
    before = store.names()
    with pytest.raises(FileExistsError, match="overwrite=True"):
        save(records, 1)
    with pytest.raises(ValueError, match="bad 90"):
        save(records.map(refusing(90), "x"), 2, overwrite=True)
    assert store.names() == before
    assert values(rt.read_mindrecord(store.url("set"))) == list(range(ROWS))
    save(rt.read_mindrecord(store.url("set")).skip(90), 1, overwrite=True)
    assert store.names() == ["set", "set.db"]
    assert values(rt.read_mindrecord(store.url("set"))) == list(range(90, ROWS))


def test_a_killed_worker_and_a_failing_store_change_nothing(files, store, out, tmp_path):
    store.upload(*files)
    marker, requests = tmp_path / "died", itertools.count()
    ds = rt.read_tfrecord(
        f"{store.key}/plain-*", {"x": rt.Feature("int64")}, filesystem=store.filesystem
    )
    store.relay.fault = lambda _: Refuse() if next(requests) % 7 == 0 else None
    target = f"{store.key}/out/a.tfrecord"
    rr.save(ds.map(dying_once(marker), "x"), target, 2, filesystem=store.filesystem)
    near = read_tfrecord(files).save(out / "a.tfrecord", 2)
    assert marker.exists()
    assert [store.read(name) for name in store.names() if name.startswith("out/")] == contents(near)


def test_a_target_that_workers_cannot_see_is_refused(records, tmp_path):
    memory = fsspec.filesystem("memory")
    with pytest.raises(FileNotFoundError, match="storage that every node shares"):
        rr.save(records, f"memory://{tmp_path}/set", filesystem=memory)
    assert memory.find(str(tmp_path)) == []


def test_a_folder_in_a_store_is_no_target(records, store):
    assert outcome(lambda: rr.save(records, store.url())) == outcome(
        lambda: records.save(store.url())
    )
    assert store.names() == []


# Counting.


@pytest.fixture
def words(tmp_path):
    lines = corpora.corpus(600)
    for i in range(3):
        (tmp_path / f"{i}.txt").write_text("\n".join(lines[i::3]), "utf-8")
    return rt.read_text(tmp_path / "*.txt").map(rt.text.WhitespaceTokenizer())


@pytest.mark.parametrize(
    "options",
    [{}, {"min_freq": 2, "max_freq": 90, "top_k": 50, "special_tokens": ["<pad>"]}],
)
def test_a_vocabulary_has_the_same_ids_and_counts(words, options):
    expected = list(words.build_vocab(**options).counts().items())
    assert list(rr.build_vocab(words, **options).counts().items()) == expected


def test_the_tallies_of_a_large_cluster_are_added_up_by_tasks(words, monkeypatch):
    monkeypatch.setattr(rr._tasks, "cpus", lambda: 10)
    assert list(rr.build_vocab(words).counts().items()) == list(
        words.build_vocab().counts().items()
    )


def test_size_runs_filters_on_the_workers(records):
    driver = os.getpid()
    ds = records.filter(lambda x: x % 2 and os.getpid() != driver, "x")
    assert rr.size(ds.batch(8).repeat(3)) == 7 * 3
    assert rr.size(records, estimate=True) == ROWS


# Iterating.


def test_a_state_moves_between_the_cluster_and_one_machine(files):
    def build():
        return read_tfrecord(files).shuffle().map(np.negative, "x").batch(8)  # It draws its seed.

    ds = build()
    expected = list(ds.iter_dicts(epochs=2))
    for stop in (0, 5, 13, 20):
        with rr.iter_dicts(ds, epochs=2) as far:
            assert_rows(itertools.islice(far, stop), expected[:stop])
            state = json.loads(json.dumps(far.state_dict()))
        for resumed in (build().iter_dicts(epochs=2), rr.iter_dicts(build(), epochs=2)):
            resumed.load_state_dict(state)
            assert_rows(resumed, expected[stop:])


def test_resuming_does_not_make_the_rows_before(records):
    def late(x):
        assert x >= 70 or os.getpid() == driver  # The last batch shows that the state fits.
        return x

    driver = os.getpid()
    ds = records.map(late, "x").batch(10)
    near, far = ds.iter_dicts(), rr.iter_dicts(ds)
    list(itertools.islice(near, 8))
    far.load_state_dict(near.state_dict())
    assert_rows(far, near)


def test_read_ahead_is_bounded(tmp_path):
    log = tmp_path / "made"

    def megabyte(x):
        with open(log, "ab") as file:
            file.write(b".")
        return np.zeros(1 << 20, "uint8")

    with rr.iter_dicts(numbers(10).map(megabyte, "x").repeat(), workers=2) as rows:
        taken = sum(1 for _ in itertools.islice(rows, 100))
        made = 0
        while made != (made := log.stat().st_size):
            time.sleep(1)
    # Two windows of 16 MiB for each worker, the one in hand, and what the iterator holds.
    assert taken <= made <= taken + 5 * 16 + 64


def test_steps_that_cannot_be_split_run_in_the_trainer(records):
    ds = records.filter(odd, "x").shuffle(8, seed=0).batch(4)
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        assert_rows(rr.iter_dicts(ds), ds.iter_dicts())
    with pytest.warns(RuntimeWarning, match=r"map\(negative.* runs in this process.* shuffle"):
        rr.iter_dicts(ds.map(np.negative, "x"))


# Bad rows.


def refusing(*bad, error=ValueError):
    def check(x):
        if x in bad:
            raise error(f"bad {x}")
        return x

    return check


def test_the_first_error_keeps_its_type_and_place(records, out):
    ds = records.map(refusing(40, 90, error=ZeroDivisionError), "x")
    rows, (_, expected) = rr.iter_dicts(ds), read_until_error(ds, ZeroDivisionError)
    assert values(itertools.islice(rows, 40)) == list(range(40))
    for call in (
        lambda: next(rows),
        lambda: rr.save(ds, out / "set", 4),
        lambda: rr.save(ds.filter(odd, "x"), out / "set"),
        lambda: rr.size(ds.filter(odd, "x")),
        lambda: rr.build_vocab(ds.map(str, "x")),
    ):
        with pytest.raises(ZeroDivisionError) as caught:
            call()
        assert_mentions(caught.value, *expected.args, *getattr(expected, "__notes__", []))
    assert listing(out) == []


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize("damage", ["a changed byte", "a cut"])
def test_damage_is_met_as_on_one_machine(damage, on_error, files, out):
    data = files[0].read_bytes()
    files[0].write_bytes(data[:-3] if damage == "a cut" else data[:-5] + b"\x7f" + data[-4:])
    ds = rt.read_tfrecord(files, {"x": rt.Feature("int64")}, on_error=on_error)

    def read(rows):
        taken = []
        return taken, outcome(lambda: taken.extend(int(row["x"]) for row in rows))

    def saved(save):
        return outcome(lambda: contents(save(ds, out / "a.tfrecord", 2, overwrite=True)))

    expected = read(ds.iter_dicts())
    assert 29 not in expected[0] and expected[1] != (None, [])
    assert read(rr.iter_dicts(ds)) == expected
    assert saved(rr.save) == saved(rt.Dataset.save)
    assert outcome(lambda: rr.size(ds)) == outcome(ds.size)


@pytest.mark.parametrize("most", [1, 2])
def test_each_step_has_one_limit_of_skipped_rows_for_all_tasks(most, tmp_path, out):
    options = {"on_error": "skip", "max_skipped": most}
    for name in ("a0", "a1", "b0", "b1"):
        (tmp_path / f"{name}.jsonl").write_text('{"x": 1}\n{"x": 2}\n{"x"\n')
    parts = [rt.read_jsonl(tmp_path / f"{letter}?.jsonl", **options) for letter in "ab"]
    ds = numbers(ROWS).map(refusing(1, 99), "x", **options).map(refusing(2, 98), "x", **options)
    ds = rt.concat([ds, *parts])

    def results(api):
        return [
            outcome(lambda: values(api.iter_dicts(ds))),
            outcome(lambda: contents(api.save(ds, out / "a.tfrecord", overwrite=True))),
            outcome(lambda: api.build_vocab(ds.map(str, "x")).counts()),
        ]

    expected = results(rt.Dataset)
    assert all(isinstance(result, tuple) == (most == 1) for result, _ in expected)
    assert results(rr) == expected


@pytest.mark.parametrize("bad", [(1, 96, 97, 98), (1, 40, 60)])
def test_a_limit_is_passed_at_the_same_row_though_a_later_task_fails(bad, out):
    ds = numbers(ROWS).map(refusing(*bad), "x", on_error="skip", max_skipped=2)
    ds = ds.map(refusing(99), "x")
    for call in (lambda: rr.save(ds, out / "set"), lambda: rr.build_vocab(ds.map(str, "x"))):
        with pytest.raises(rt.DataError, match=f"max_skipped=2.*bad {bad[2]}"):
            call()


@pytest.mark.parametrize("name", ["a.tfrecord", "a.parquet", "a.mindrecord"])
def test_a_file_that_was_replaced_is_refused(name, out):
    read = {"t": read_tfrecord, "p": rt.read_parquet, "m": rt.read_mindrecord}[name[2]]
    ds = read(numbers(ROWS).save(out / name))
    assert rr.size(ds) == ROWS
    numbers(ROWS).map(lambda x: 99 - x, "x").save(out / name, overwrite=True)
    with pytest.raises(rt.DataError, match="build the dataset again"):
        list(rr.iter_dicts(ds))


# Ray Data.


def test_to_and_from_ray_data(files):
    def widen(x):
        return {
            "x": x["x"],
            "grid": np.full([2, 3], x["x"]),
            "list": np.arange(x["x"] % 3),
            "s": "é",
        }

    ds = read_tfrecord(files).shuffle(seed=0).map(widen).filter(odd, "x")
    expected, blocks = list(ds.iter_dicts()), rr.to_dataset(ds).materialize()
    assert values(blocks.take_all()) == [int(row["x"]) for row in expected]
    assert_rows(rr.from_dataset(blocks), expected)


def test_from_ray_data_with_tensors_and_nulls():
    tensors = ray.data.from_numpy(np.arange(12).reshape(3, 2, 2))
    assert_rows(rr.from_dataset(tensors), rt.from_numpy({"data": np.arange(12).reshape(3, 2, 2)}))
    nulls = ray.data.from_arrow(pa.table({"x": [1, None]}))
    assert values(rr.from_dataset(nulls, fill_null={"x": -1})) == [1, -1]
    with pytest.raises(TypeError, match="ray.data.Dataset"):
        rr.from_dataset([1])


def test_nulls_and_objects_go_to_ray_data_and_back():
    grids = pa.array([None, [1, 2], [3, None]], pa.list_(pa.int32(), 2))
    table = pa.table({"grid": grids, "turns": [[{"role": "user"}], None, []]})
    blocks = rr.to_dataset(rt.from_arrow(table)).materialize()
    assert pa.table(rr.from_dataset(blocks)).to_pylist() == table.to_pylist()
    late = ray.data.from_arrow([pa.table({"x": [None]}), pa.table({"x": [1]})])
    assert [row["x"] for row in rr.from_dataset(late)] == [None, 1]


def test_files_agree_on_the_type_of_objects(records, out):
    ds = records.map(lambda x: None if x < 50 else {"late": 0.5} if x == 90 else {"n": 1}, "x")
    assert_saves_alike(ds, out, "a.parquet", 3, rt.read_parquet)


def test_a_column_that_is_null_in_the_first_rows_takes_its_stated_type():
    blocks = ray.data.from_arrow([pa.table({"x": [None] * 2000}), pa.table({"x": [7]})])
    assert list(rr.from_dataset(blocks, types={"x": "int8"}))[-1] == {"x": 7}


# Failures of the cluster.


def dying_once(marker):
    """A function that kills the first worker to reach the row 61."""

    def function(x):
        if x == 61 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return x

    return function


JOBS = {
    "save": lambda api, ds, out: contents(api.save(ds, out / "a.tfrecord", 3, overwrite=True)),
    "save after a filter": lambda api, ds, out: JOBS["save"](api, ds.filter(odd, "x"), out),
    "build_vocab": lambda api, ds, out: list(api.build_vocab(ds.map(str, "x")).counts().items()),
    "size": lambda api, ds, out: api.size(ds.filter(odd, "x")),
    "iter_dicts": lambda api, ds, out: values(api.iter_dicts(ds.batch(7))),
}


@pytest.mark.parametrize("job", JOBS)
def test_a_killed_worker_changes_nothing(job, records, out, tmp_path):
    marker = tmp_path / "died"
    result = JOBS[job](rr, records.map(dying_once(marker), "x"), out)
    left = listing(out)
    assert marker.exists()
    assert result == JOBS[job](rt.Dataset, records, out)
    assert left == listing(out)


def test_a_lost_node_changes_nothing(nodes, out, monkeypatch):
    """It goes when the filtered rows are in its object store, before any file is written."""
    doomed = nodes.add()
    write_shards = rr._save._write_shards

    def lose_node_first(*args):
        nodes.kill(doomed)
        return write_shards(*args)

    def note_node(x):
        (out.parent / f"node-{ray.get_runtime_context().get_node_id()}").touch()
        deadline = time.monotonic() + 60
        while not (out.parent / f"node-{doomed_id}").exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return np.full(20_000, x)  # Too large to travel in the task's reply.

    doomed_id = doomed.node_id
    monkeypatch.setattr(rr._save, "_write_shards", lose_node_first)
    ds = numbers(ROWS).filter(odd, "x").map(note_node, "x")
    saved = rt.read_mindrecord(rr.save(ds, out / "set", 2))
    assert_rows(saved, [{"x": np.full(20_000, x)} for x in range(1, ROWS, 2)])


def test_a_feature_that_the_first_records_lack(tmp_path, out):
    paths = [write(tmp_path / "a", [{"x": 1}] * 1000), write(tmp_path / "b", [{"x": 1, "y": 2}])]
    with pytest.raises(rt.DataError, match="features=.*'y'"):
        rr.save(rt.read_tfrecord(paths), out / "a.tfrecord", 2)
    with pytest.raises(ValueError, match="write_table"):
        rr.save(numbers(3), out / "a.csv")


@pytest.mark.filterwarnings("ignore:.*bad rows? w")
def test_only_the_whole_of_a_dataset_must_have_a_good_row(tmp_path, out):
    paths = [write(tmp_path / "a", [{"y": 1}] * 40), write(tmp_path / "b", [{"x": 7}])]
    some, none = (
        rt.read_tfrecord(files, {"x": rt.Feature("int64")}, on_error="skip")
        for files in (paths, paths[:1])
    )
    saved = rr.save(some, out / "a.tfrecord")
    assert values(read_tfrecord(saved)) == values(rr.iter_dicts(some)) == [7]
    assert rr.to_dataset(some).take_all() == [{"x": 7}]
    assert list(rr.iter_dicts(some.filter(lambda row: False))) == []
    for ds in (none, none.filter(bool), (some + none).batch(99)):
        expected = outcome(ds.iter_dicts().__next__)[0]
        assert "every row is bad" in expected[1]
        assert outcome(rr.iter_dicts(ds).__next__)[0] == expected
        with pytest.raises(rt.DataError, match="every row is bad"):
            rr.save(ds, saved[0], overwrite=True)
    assert values(read_tfrecord(saved)) == [7]
    with pytest.raises(rt.DataError, match="every row is bad"):
        rr.build_vocab(none.map(str, "x"))
    with pytest.raises(Exception, match="every row is bad"):
        rr.to_dataset(none).take_all()
