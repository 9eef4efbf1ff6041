"""Files in a store give what the same files give on this machine."""

import gzip
import itertools
import json
import pickle
import shutil
from pathlib import Path

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

import rowtree as rt
from checks import assert_mentions, assert_resumes, assert_rows, numbers, run_script, values
from images import jpeg, write_tree
from paths import SAMPLES
from rowtree._storage import urls as _urls

MIB = 1 << 20


def examples(count=300):
    return rt.from_numpy({"x": np.arange(count), "word": [f"w{i}" for i in range(count)]})


def write_parts(folder, suffix, line, header=""):
    for part in range(3):
        text = header + "".join(line(100 * part + i) for i in range(100 * (part != 1)))
        packed = gzip.compress(text.encode()) if part == 2 else text.encode()
        (folder / f"part-{part}{suffix}").write_bytes(packed)


def copy_sequence_files(folder):
    for name in ("a.seq", "b.seq"):
        shutil.copy(SAMPLES / "sequencefile" / "plain_syncs.seq", folder / name)


def read_table(files, **options):
    return rt.read_table(files, "x:int:1,word:str:1", 1, 3, **options)


# How to fill a folder, and the reader of it.
KINDS = {
    "tfrecord": (lambda at: examples().save(at / "a.tfrecord", 3), rt.read_tfrecord),
    "tfrecord.gz": (lambda at: examples().save(at / "a.tfrecord.gz", 3), rt.read_tfrecord),
    "mindrecord": (lambda at: examples().save(at / "a.mindrecord", 11), rt.read_mindrecord),
    "parquet": (lambda at: examples().save(at / "a.parquet", 3), rt.read_parquet),
    "text": (lambda at: write_parts(at, ".txt", "line {}\n".format), rt.read_text),
    "csv": (lambda at: write_parts(at, ".csv", "{0},w{0}\n".format, "x,word\n"), rt.read_csv),
    "jsonl": (lambda at: write_parts(at, ".jsonl", '{{"x": {}}}\n'.format), rt.read_jsonl),
    "sequence_file": (copy_sequence_files, rt.read_sequence_file),
    "text_table": (lambda at: write_parts(at, ".tsv", "{0}\tw{0}\n".format), read_table),
    "parquet_table": (lambda at: examples().save(at / "a.parquet", 4), read_table),
}


@pytest.fixture(params=KINDS)
def reader(request, tmp_path):
    """`tmp_path` holds its files."""
    write, read = KINDS[request.param]
    write(tmp_path)
    (tmp_path / "_SUCCESS").touch()
    return read


def test_every_reader_takes_a_url(reader, store, tmp_path):
    store.upload_tree(tmp_path)
    local, remote = reader(tmp_path), reader(store.url())
    assert local.size() >= 60
    assert_rows(remote, local)
    assert remote.size() == local.size()
    assert_rows(pickle.loads(pickle.dumps(remote)), local)
    assert_rows(reader(f"{store.key}/*", filesystem=store.filesystem), local)


def test_every_reader_takes_a_filesystem_of_fsspec(reader, tmp_path, threads):
    memory = fsspec.filesystem("memory")
    memory.put(str(tmp_path), str(tmp_path), recursive=True)
    assert_rows(reader(f"memory://{tmp_path}", filesystem=memory), reader(tmp_path))


def test_every_reader_takes_a_web_server_and_the_hub(reader, tmp_path, web, hub):
    hub.commit()
    for base in (web.base, hub.base):
        assert_rows(reader(base), reader(tmp_path))
        assert_rows(pickle.loads(pickle.dumps(reader(f"{base}/*"))), reader(tmp_path))


def test_every_reader_uses_the_cache(reader, tmp_path, web, cache, no_wait):
    for _ in range(2):
        web.requests.clear()
        assert_rows(reader(f"{web.base}/*"), reader(tmp_path))
    assert not [request for request in web.requests if request[2]]


def test_a_state_resumes_and_moves_between_a_store_and_a_local_copy(reader, store, tmp_path):
    store.upload_tree(tmp_path)
    rows = assert_resumes(lambda: reader(store.url()), epochs=1, most_stops=2, rows_after=20)
    iterator = reader(store.url()).iter_dicts()
    assert_rows(itertools.islice(iterator, 50), rows[:50])
    resumed = reader(tmp_path).iter_dicts()
    resumed.load_state_dict(iterator.state_dict())
    assert_rows(resumed, rows[50:])


@pytest.mark.parametrize(
    "pattern",
    [
        "**/*",
        "*",
        "*.txt",
        "a?.txt",
        "[ab]*",
        "sub-2",
        "sub-2/",
        "*/*",
        "**/*.txt",
        "sub/**",
        "odd[1]",
    ],
)
def test_globs_match_as_they_do_locally(pattern, store, tmp_path):
    names = ["a1.txt", "a10.txt", "b é+%20.txt", "c.dat", "_SUCCESS", ".crc", "odd[1]/f.txt"]
    for name in [*names, "sub/d.txt", "sub/deep/e.txt", "sub-2/g.txt", ".hidden/h.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    store.upload_tree(tmp_path)
    assert_rows(rt.read_text(store.url(pattern)), rt.read_text(f"{tmp_path}/{pattern}"))


def test_a_list_may_mix_local_and_remote_files(store, tmp_path):
    for name, read in [("a.tfrecord", rt.read_tfrecord), ("a.parquet", rt.read_parquet)]:
        paths = examples().save(tmp_path / name, 3)
        store.upload(*paths)
        urls = [store.url(Path(path).name) for path in paths]
        assert_rows(read([urls[0], paths[1], urls[2]]), read(paths))


def test_an_endpoint_may_be_a_url(store):
    store.write("a.txt", b"line")
    url = store.url("a.txt").replace("=127.0.0.1", "=http://127.0.0.1")
    assert _urls.bare(url) == f"s3://{store.key}/a.txt"  # Or the next line would go elsewhere.
    assert values(rt.read_text(url), "text") == ["line"]


def test_many_named_files_cost_one_listing(store):
    for number in range(40):
        store.write(f"{number}.txt", b"%d\n" % number)
    ds = rt.read_text([store.url(f"{number}.txt") for number in range(40)])
    assert len(store.relay.requests) < 10
    assert values(ds, "text") == list(map(str, range(40)))


@pytest.mark.parametrize("name", ["missing.txt", "*.txt", "missing/"])
def test_a_missing_file_is_named(name, store):
    with pytest.raises(FileNotFoundError) as caught:
        rt.read_text(store.url(name))
    assert_mentions(caught.value, f"s3://{store.key}/{name}", "check the")


def test_one_path_opens_a_mindrecord_set_and_misses_no_shard(store, tmp_path):
    examples().save(tmp_path / "set", 3)
    store.upload_tree(tmp_path)
    for name in ("set", "set1"):
        assert_rows(rt.read_mindrecord(store.url(name)), rt.read_mindrecord(tmp_path / "set"))
    store.remove("set1")
    with pytest.raises((rt.DataError, FileNotFoundError), match=f"s3://{store.key}/set1"):
        rt.read_mindrecord(store.url("set0"))


@pytest.mark.parametrize("name", ["pages", "blobs", "old_1_0", "dynamic"])
def test_mindspores_files_are_read(name, store):
    path = SAMPLES / "mindrecord" / f"{name}.mindrecord"
    store.upload(path)
    assert_rows(rt.read_mindrecord(store.url(path.name)), rt.read_mindrecord(path))


def test_a_table_that_was_written_in_slices_misses_none(store, tmp_path):
    for slice_id in range(2):
        examples(3).write_table(tmp_path / "t.tsv", slice_id=slice_id, slice_count=2)
    store.upload_tree(tmp_path)
    assert values(rt.read_table(store.url("t.tsv"), "x:int:1,word:str:1")) == [0, 1, 2] * 2
    store.remove("t-00001-of-00002.tsv")
    with pytest.raises(FileNotFoundError, match="t-00001-of-00002.tsv"):
        rt.read_table(store.url("t.tsv"), "x:int:1,word:str:1")


def test_an_image_folder_has_the_same_labels_and_order(store, tmp_path):
    names = ["cat/b.jpg", "cat/a/z.png", "cat/a-1.jpg", "cat/.x.jpg", "cat-2/c.JPG", "top.txt"]
    for name in [*names, "dog/notes.txt", "__MACOSX/d.jpg", "emu/e.jpg"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(name.encode())
    store.upload_tree(tmp_path)
    local, remote = rt.read_image_folder(tmp_path), rt.read_image_folder(store.url())
    assert remote.class_indexing() == local.class_indexing()
    assert values(remote, "label") == [0, 0, 0, 1, 3]
    assert_rows(remote, local)
    assert_rows(remote.shuffle(seed=1), local.shuffle(seed=1))


@pytest.mark.parametrize("count", [400, 700])  # MindRecord's pages are short below 32 MiB.
@pytest.mark.parametrize("kind", ["tfrecord", "mindrecord"])
def test_a_large_file_comes_in_a_few_long_ranges(kind, count, store, tmp_path):
    read = KINDS[kind][1]
    noise = np.random.default_rng(0)
    rows = [{"x": noise.bytes(50_000)} for _ in range(count)]
    [path] = rt.from_sequence(rows).save(tmp_path / f"a.{kind}")
    store.upload(path)
    ds = read(store.url())
    store.relay.requests.clear()
    assert_rows(ds, read(path))
    assert len(store.relay.ranges()) < 20
    assert sum(store.relay.ranges()) < 1.05 * 50_000 * count


@pytest.mark.parametrize("row_bytes", [700, 3 * MIB])
def test_records_are_whole_across_ranges_and_through_a_shuffle(row_bytes, store, tmp_path):
    noise = np.random.default_rng(0)
    lengths = noise.integers(0, 2 * row_bytes, 18 * MIB // row_bytes)
    [path] = rt.from_sequence([{"x": noise.bytes(n)} for n in lengths]).save(
        tmp_path / "a.tfrecord"
    )
    store.upload(path)
    remote, local = (rt.read_tfrecord(at).shuffle(100, seed=0) for at in (store.url(), path))
    assert values(remote) == values(local)


def test_a_full_shuffle_is_refused_with_the_remedy(store, tmp_path):
    store.upload(*numbers(500).save(tmp_path / "a.tfrecord", 2))
    ds = rt.read_tfrecord(store.url())
    with pytest.raises(ValueError) as caught:
        ds.shuffle(seed=1, method="rows")
    assert_mentions(caught.value, "buffer_size", "cache()")
    store.relay.requests.clear()
    local = rt.read_tfrecord(tmp_path)
    assert_rows(ds.cache().shuffle(seed=1), local.cache().shuffle(seed=1))
    assert_rows(ds.shuffle(100, seed=1), local.shuffle(100, seed=1))
    assert len(store.relay.ranges()) < 10


def test_parquet_downloads_only_the_wanted_columns(store, tmp_path):
    wide = np.random.default_rng(0).integers(0, 2**62, 400_000)
    table = pa.table({"wide": wide, "x": np.arange(len(wide)) // 1000})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=100_000)
    store.upload_tree(tmp_path)
    batches = rt.read_parquet(store.url(), columns=["x"]).batch(100_000)
    assert np.array_equal(np.concatenate([batch["x"] for batch in batches]), table["x"])
    assert sum(store.relay.ranges()) < MIB // 2


def test_a_parquet_footer_may_be_long(store, tmp_path):
    table = pa.table({"x": [1, 2]}, metadata={"note": "n" * 200_000})
    pq.write_table(table, tmp_path / "a.parquet")
    store.upload_tree(tmp_path)
    assert values(rt.read_parquet(store.url())) == [1, 2]


@pytest.mark.parametrize("kind", ["tfrecord", "tfrecord.gz", "mindrecord", "parquet"])
@pytest.mark.parametrize("damage", ["flip", "cut", "empty"])
@pytest.mark.filterwarnings("ignore:a bad row")
def test_damage_is_told_as_it_is_locally(kind, damage, store, tmp_path):
    read = KINDS[kind][1]
    path = Path(examples().save(tmp_path / f"a.{kind}", 3)[1])
    data = bytearray(path.read_bytes())
    place = data.find(b"w150") if b"w150" in data else len(data) // 4
    data[place] ^= 1
    path.write_bytes({"flip": data, "cut": data[:place], "empty": b""}[damage])
    store.upload_tree(tmp_path)

    def outcome(files, on_error):
        rows = []
        try:
            iterator = read(files, on_error=on_error).iter_dicts()
            rows += (np.ravel(row["x"])[0] for row in iterator)
            said = iterator.skipped
        except rt.DataError as error:
            said = str(error)
        return rows, json.dumps(said).replace(str(tmp_path), f"s3://{store.key}")

    for on_error in ("raise", "skip"):
        assert outcome(store.url(), on_error) == outcome(tmp_path, on_error)


def test_a_local_filesystem_or_url_is_indexed(tmp_path):
    [path] = numbers(50).save(tmp_path / "a b.tfrecord")
    shuffled = list(rt.read_tfrecord(path).shuffle(seed=1))
    assert_rows(rt.read_tfrecord(Path(path).as_uri()).shuffle(seed=1), shuffled)
    for filesystem in (pyarrow.fs.LocalFileSystem(), fsspec.filesystem("file")):
        assert_rows(rt.read_tfrecord(path, filesystem=filesystem).shuffle(seed=1), shuffled)


def test_bad_stores_are_refused():
    with pytest.raises(TypeError, match="pyarrow or fsspec"):
        rt.read_text("a.txt", filesystem="s3")
    with pytest.raises(ValueError, match="'nowhere://bucket'.*filesystem="):
        rt.read_text("nowhere://bucket/a.txt")
    with pytest.raises(ValueError, match="one or the other"):
        rt.read_text("s3://bucket/a?region=x", filesystem=fsspec.filesystem("memory"))


def test_a_child_of_fork_reads_by_itself_and_an_open_iterator_lets_python_exit(store):
    for number in range(20):
        store.write(f"{number:02}.txt", b"line\n" * 1000)
    store.relay.delay = 0.01
    script = """
        ds = rt.read_text(sys.argv[1])
        held = ds.repeat().iter_dicts()
        next(held)
        if (child := os.fork()) == 0:
            os._exit(len(list(ds)) != 20_000)
        print(os.waitpid(child, 0)[1], len(list(ds)))
        for _ in range(30_000):
            next(held)
    """
    assert run_script(script, store.url()) == "0 20000"


def test_remote_images_are_told_by_their_content_and_need_a_class(store, tmp_path):
    files = {"cat/1": jpeg(1), "cat/2.jpg": jpeg(2), "cat/README": b"Cats", "cat/empty": b""}
    store.upload_tree(write_tree(tmp_path, files | {"cover": jpeg()}))
    with pytest.raises(ValueError, match="'cover'.*class_indexing={'cat': 0}"):
        rt.read_image_folder(store.url())
    assert values(rt.read_image_folder(store.url(), {"cat": 0}), "image") == [jpeg(1), jpeg(2)]
