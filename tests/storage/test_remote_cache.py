"""The cache of downloads spares requests, and never changes a row."""

import os
import pickle
import stat
import threading

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rowtree as rt
import s3_server
from checks import assert_rows, finish_script, run_script, start_script, values
from store_mocks import Web

MIB = 1 << 20
READ_ALL = """
    import zlib
    rt.set_remote_cache(sys.argv[2], int(sys.argv[3]))
    print(zlib.crc32(b"".join(row["bytes"] for row in rt.read_files(sys.argv[1]))))
"""


def write_noise(folder, count=1, size=MIB, seed=0):
    noise = np.random.default_rng(seed)
    folder.mkdir(exist_ok=True)
    contents = [noise.bytes(size) for _ in range(count)]
    for number, content in enumerate(contents):
        (folder / f"{number:02}.bin").write_bytes(content)
    return contents


def downloads(server):
    """Returns the bytes that were asked for since the last call."""
    ranges = [wanted[6:].split("-") for _, _, wanted in server.requests if wanted]
    server.requests.clear()
    return sum(int(last) - int(first) + 1 for first, last in ranges)


def contents(files):
    return values(files if isinstance(files, rt.Dataset) else rt.read_files(files), "bytes")


def entries(cache):
    return sorted(cache.glob("rowtree-cache-*/*/*"))


def room_taken(cache):
    return sum(entry.stat().st_size for entry in entries(cache))


@pytest.mark.parametrize("where", ["s3", "web", "hub"])
def test_other_ranges_of_the_same_bytes_download_nothing(where, request, tmp_path, cache, no_wait):
    noise = np.random.default_rng(0).integers(0, 2**62, (2, 150_000))
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"a": noise[0], "b": noise[1]}), path, row_group_size=9000)
    server = request.getfixturevalue("store" if where == "s3" else where)
    if where == "s3":
        server.upload(path)
        url, requests = server.url("a.parquet"), server.relay.requests
    else:
        url, requests = f"{server.base}/a.parquet", server.requests
        if where == "hub":
            server.commit()
    ds = rt.read_parquet(url).batch(50_000)
    assert_rows(ds, rt.read_parquet(path).batch(50_000))
    assert path.stat().st_size <= room_taken(cache) < 1.01 * path.stat().st_size

    requests.clear()
    assert_rows(ds, rt.read_parquet(path).batch(50_000))
    assert not requests
    for build in (
        lambda at: rt.read_parquet(at, columns=["b"]).shuffle(1000, seed=0).batch(50_000),
        lambda at: rt.read_files(at).map(len, "bytes").project("bytes"),
    ):
        assert_rows(build(url), build(path))
        assert build(url).iter_dicts().state_dict() == build(path).iter_dicts().state_dict()
    assert not [request for request in requests if request[2]]


def test_an_object_rewritten_within_its_second_is_never_served_stale(store, cache):
    for text in (b"one", b"two"):
        store.write("a", text)
        assert contents(store.url("a")) == [text]


@pytest.mark.parametrize("tells_versions", [True, False])
def test_a_changed_file_is_downloaded_again(tells_versions, web, cache, no_wait):
    web.tells_versions = tells_versions
    for seed in range(2):
        written = write_noise(web.root, seed=seed)
        ds = rt.read_files(web.base)
        assert contents(ds) == contents(pickle.loads(pickle.dumps(ds))) == written
        assert downloads(web) == MIB


def test_servers_and_queries_with_the_same_path_and_stamp_are_kept_apart(web, cache, no_wait):
    def answer(server):
        return lambda method, target: (200, f"{server.base}{target}"[-12:].encode(), {"ETag": "1"})

    with Web(web.root) as other:
        web.fault, other.fault = answer(web), answer(other)
        for url in (f"{web.base}/a?key=1", f"{web.base}/a?key=2", f"{other.base}/a?key=1"):
            assert contents(url) == [url[-12:].encode()]


def test_it_is_private_and_holds_no_credential(store, cache, no_wait):
    store.write("a", b"data")
    login = f"://{s3_server.ACCESS_KEY}:{s3_server.SECRET_KEY}@"
    assert contents(store.url("a").replace("://", login)) == [b"data"]
    assert entries(cache)
    for path in cache.rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)
        assert "dummy" not in str([path.name, path.is_file() and path.read_bytes()])


def test_damaged_entries_are_downloaded_again(web, cache, no_wait):
    written = write_noise(web.root, size=2 * MIB)
    ds = rt.read_files(web.base)
    assert contents(ds) == written and downloads(web) == 2 * MIB
    flipped, cut, zeroed, swapped, removed, whole, *_ = entries(cache)
    flipped.write_bytes(bytes([flipped.read_bytes()[0] ^ 1]) + flipped.read_bytes()[1:])
    os.truncate(cut, 1000)
    zeroed.write_bytes(bytes(zeroed.stat().st_size))
    swapped.write_bytes(whole.read_bytes())
    removed.unlink()
    (whole.parents[1] / "ledger").write_bytes(b"x" * 32)
    assert contents(ds) == written and downloads(web) == 5 * MIB // 4
    assert contents(ds) == written and downloads(web) == 0


def test_a_dataset_that_does_not_fit_gains_and_yields_to_the_next(web, cache, no_wait):
    rt.set_remote_cache(cache, limit := 4 * MIB + (100 << 10))
    for seed, name in enumerate("ab"):
        written = write_noise(web.root / name, 10, seed=seed)
        ds = rt.read_files(f"{web.base}/{name}")
        assert contents(ds) == written and downloads(web) == 10 * MIB
        for later in (ds, ds.shuffle(seed=0), ds):
            assert sorted(contents(later)) == sorted(written) and downloads(web) == 6 * MIB
        assert room_taken(cache) <= limit


def test_a_lower_limit_evicts_only_its_own_files(web, cache, no_wait):
    written = write_noise(web.root, 2)
    contents(web.base)
    entry = entries(cache)[0]
    others = [cache / entry.name, entry.parents[1] / "notes", entry.with_suffix(".txt")]
    for other in others:
        other.write_text("mine")
    rt.set_remote_cache(cache, MIB)
    assert 0 < room_taken(cache) <= MIB
    rt.set_remote_cache(cache, 1)
    assert contents(web.base) == written
    assert entries(cache) == others[2:] and all(other.exists() for other in others)


def test_ranks_that_start_together_download_each_block_once(web, cache):
    write_noise(web.root, 4)
    together = threading.Barrier(3)

    def fault(method, target):
        if (method, target) == ("GET", "/"):
            together.wait(60)

    web.fault = fault
    ranks = [start_script(READ_ALL, f"{web.base}/*", cache, 1 << 30) for _ in range(3)]
    sums = {finish_script(rank)[0].strip() for rank in ranks}
    assert sums == {run_script(READ_ALL, web.root, cache, 1 << 30)}
    assert downloads(web) == 4 * MIB


def test_a_killed_writer_leaves_nothing_in_the_way(web, cache, no_wait):
    written = write_noise(web.root)
    writer = start_script(READ_ALL, web.base, cache, limit := MIB + (20 << 10))
    web.fault = lambda method, target: writer.kill() if web.requests[-1][2] else None
    finish_script(writer, -9)
    assert len(entries(cache)) == 4 and downloads(web) == MIB
    rt.set_remote_cache(cache, limit)
    for expected in (MIB, 0):
        assert contents(web.base) == written and downloads(web) == expected


def test_a_pickled_dataset_takes_the_cache_to_another_process(web, cache, no_wait):
    write_noise(web.root)
    (cache / "pickle").write_bytes(pickle.dumps(ds := rt.read_files(web.base)))
    script = "import pickle; print(len(list(pickle.load(open(sys.argv[1], 'rb')))))"
    assert run_script(script, cache / "pickle") == "1" and downloads(web) == MIB
    assert len(contents(ds)) == 1 and downloads(web) == 0


def test_a_full_or_read_only_disk_costs_only_downloads(web, cache, no_wait):
    write_noise(web.root / "old")
    write_noise(web.root / "new", seed=1)
    contents(f"{web.base}/old")
    downloads(web)
    script = """
        import pathlib, resource
        cache = pathlib.Path(sys.argv[2])
        rt.set_remote_cache(cache, 1 << 30)
        read = lambda top: [row["bytes"] for row in rt.read_files(f"{top}/*/*")]
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, -1))
        print(read(sys.argv[1]) == read(sys.argv[3]))
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        [ledger] = cache.glob("*/ledger")
        ledger.unlink()
        ledger.mkdir()  # Root may write to a read-only file, but not to this.
        print(read(sys.argv[1]) == read(sys.argv[3]))
    """
    assert run_script(script, web.base, cache, web.root).split() == ["True", "True"]
    assert downloads(web) == 2 * MIB and len(entries(cache)) == 4


def test_a_folder_that_cannot_be_its_own_is_not_used(web, cache, tmp_path_factory):
    written = write_noise(web.root)
    [own] = cache.iterdir()
    own.rename(elsewhere := tmp_path_factory.mktemp("elsewhere") / "cache")
    own.symlink_to(elsewhere)
    with pytest.warns(UserWarning, match="downloads are not kept"):
        assert contents(web.base) == written
    assert not entries(cache)


def test_bad_settings_are_refused(cache):
    (cache / "file").touch()
    for folder, limit, kind in [
        (cache, None, TypeError),
        (cache, 0, ValueError),
        (5, 1, TypeError),
        ("s3://bucket/cache", 1, ValueError),
        (cache / "file", 1, NotADirectoryError),
    ]:
        with pytest.raises(kind):
            rt.set_remote_cache(folder, limit)
