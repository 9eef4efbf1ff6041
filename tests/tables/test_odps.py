"""odps:// through the unmodified pyodps client, against a stand-in on loopback."""

import contextlib
import datetime
import functools
import gc
import logging
import os
import pickle
import signal
import sys
import threading
import time
import traceback

import numpy as np
import odps.tunnel.retry
import pyarrow as pa
import pytest

import odps_stand_in as faults
import rowtree as rt
from checks import endless_numbers, numbers, values
from odps_stand_in import StandIn, refuse
from rowtree._tables import odps_client, odps_write

SECRET, TOKEN = "dummy-secret-4711", "dummy-token-0815"
KEYS = {"access_id": "dummy-id", "secret_access_key": SECRET}


class Warehouse(StandIn):
    def read(self, *args, **options):
        return rt.read_table(*args, **{**self.endpoints, **KEYS, **options})

    def write(self, ds, *args, **options):
        return ds.write_table(*args, **{**self.endpoints, **KEYS, **options})

    def numbers(self, count):
        return self.create("t", {"x": "bigint"}, x=range(count))


@pytest.fixture
def set_option():
    """Sets an option of pyodps for all threads. monkeypatch cannot put those back."""
    with contextlib.ExitStack() as undo:

        def change(name, value):
            *groups, last = name.split(".")
            group = functools.reduce(getattr, groups, odps.config.default_options)
            undo.callback(setattr, group, last, getattr(group, last))
            setattr(group, last, value)

        yield change


@pytest.fixture
def service(monkeypatch, set_option):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("ODPS_", "ALIBABA_")):
            monkeypatch.delenv(name)
    # The retries stay as they are, but for the length of their waits.
    monkeypatch.setattr(
        odps.tunnel.retry.RetryPolicy, "wait_for_next_retry", lambda *_: time.sleep(0.002)
    )
    set_option("retry_delay", 0)
    monkeypatch.setattr(odps_client, "_FIRST_WAIT", 0.002)
    monkeypatch.setattr(odps_client, "_LONGEST_WAIT", 0.004)
    warehouse = Warehouse()
    yield warehouse
    warehouse.close()


def lists(ds):
    return [{name: np.asarray(value).tolist() for name, value in row.items()} for row in ds]


def read_until_error(ds, error, match):
    rows = []
    with pytest.raises(error, match=match):
        for row in ds:
            rows.append(row)
    return values(rows)


def assert_calls_end():
    deadline = time.monotonic() + 5
    while any(thread.name == "rowtree-odps" for thread in threading.enumerate()):
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_the_stand_in_frames_as_the_tunnel_does():
    assert faults.frame(b"abcdef", 4).hex() == "000000046162636492c80a31656653bceff1"


# Reading


def test_cells_arrays_and_nulls(service):
    url = service.create(
        "t",
        {
            "ids": "string",
            "vec": "string",
            "grid": "array<array<double>>",
            "tags": "array<string>",
            "n": "int",
            "score": "double",
            "label": "bigint",
            "day": "date",
        },
        ids=["1,2,3", "4,5,6"],
        vec=["AACAPwAAIMA=", "AACAPwAAIMA"],
        grid=[[[1, 2], [3, 4]], [[5, 6], [7, None]]],
        tags=[["a,b", "c"], None],
        n=[7, None],
        score=[0.5, None],
        label=[12, None],
        day=[datetime.date(2024, 2, 29), None],
    )
    ds = service.read(
        url,
        "ids:int:3,vec:base64:2,grid:float:2x2,tags:str:?,n:int:1,score:float:1,label:str:1,"
        "day:str:1",
        fill_null=0,
    )
    assert ds.output_types()["grid"] == "float32"
    assert [list(row.values()) for row in lists(ds)] == [
        [[1, 2, 3], [1, -2.5], [[1, 2], [3, 4]], ["a,b", "c"], 7, 0.5, "12", "2024-02-29"],
        [[4, 5, 6], [1, -2.5], [[5, 6], [7, 0]], [], 0, 0, "", ""],
    ]


def test_a_null_label_is_refused_skipped_or_filled(service):
    url = service.create("t", {"x": "bigint"}, x=[*range(20), None, 21])
    ds = service.read(url, "x:int:1", 1, 2)
    assert read_until_error(ds, rt.DataError, "t', row 20, column 'x'.*fill_null") == [
        *range(11, 20)
    ]
    assert values(service.read(url, "x:int:1", fill_null=-1)) == [*range(20), -1, 21]
    with pytest.warns(RuntimeWarning, match="row 20"):
        assert values(service.read(url, "x:int:1", on_error="skip")) == [*range(20), 21]


def test_slices_cover_the_table_and_size_reads_no_rows(service):
    url = service.numbers(23)
    slices = [service.read(url, "x:int:1", i, 4) for i in range(4)]
    assert [(part.size(), len(part)) for part in slices] == [(6, 6)] * 3 + [(5, 5)]
    assert not service.seen("data")
    assert [x for part in slices for x in values(part)] == list(range(23))
    ranges = [request.query["rowrange"] for request in service.seen("data")]
    assert ranges == ["(0,6)", "(6,6)", "(12,6)", "(18,5)"]


def test_only_wanted_columns_are_fetched(service):
    url = service.create("t", dict.fromkeys("abc", "bigint"), a=[1], b=[2], c=[3])
    assert lists(service.read(url, "a:int:1,c:int:1").project("c")) == [{"c": 3}]
    assert [request.query["columns"] for request in service.seen("data")] == ["c"]


def test_partitions_and_several_urls(service):
    first = service.create("t", {"x": "bigint"}, "ds=2024-01-01,hour=7", x=range(3))
    second = service.create("t", {"x": "bigint"}, "ds=2024-01-02,hour=8", x=range(3, 5))
    for source in (f"{first},{second}", [first, second]):
        assert lists(service.read(source, "hour:int:1,x:int:1", 1, 3)) == [
            {"hour": 7, "x": 2},
            {"hour": 8, "x": 3},
        ]
    assert values(service.read(second, "ds:str:1"), "ds") == ["2024-01-02"] * 2


def test_a_table_in_a_schema(service):
    service.create("schemas/s/tables/t", {"x": "bigint"}, x=[5])
    assert values(service.read("odps://p/schemas/s/tables/t", "x:int:1")) == [5]


def test_what_is_missing_is_named(service):
    url = service.create("t", {"a": "bigint", "b": "string"})
    with pytest.raises(ValueError, match=r"no column 'c': its columns are \['a', 'b'\]"):
        service.read(url, "c:int:1")
    with pytest.raises(FileNotFoundError, match="odps://p/tables/u.*NoSuchTable"):
        service.read("odps://p/tables/u", "a:int:1")
    with pytest.raises(FileNotFoundError, match="NoSuchPartition"):
        service.read(url + "/ds=1", "a:int:1")


def test_a_bad_cell_takes_its_place(service, threads):
    url = service.create("t", {"x": "string"}, x=[*map(str, range(30)), "oops", "31"])
    ds = service.read(url, "x:int:1", 1, 2)
    assert read_until_error(ds, rt.DataError, "t', row 30, column 'x': 'oops'") == [*range(16, 30)]


def test_text_that_is_not_utf8(service):
    url = service.create("t", {"x": "string"}, x=pa.array([b"a", b"\xff"]).view(pa.string()))
    assert read_until_error(service.read(url, "x:str:1"), rt.DataError, "row 1.*UTF-8") == ["a"]
    assert values(service.read(url, "x:bytes:1")) == [b"a", b"\xff"]


def test_epochs_share_one_download_until_it_expires(service):
    ds = service.read(service.numbers(3), "x:int:1")
    assert values(ds.repeat(2)) == [0, 1, 2] * 2
    assert len(service.seen("download")) == 1
    service.downloads.clear()
    assert values(ds) == [0, 1, 2]
    service.downloads.clear()
    service.numbers(4)
    assert read_until_error(ds, rt.DataError, "changed after the dataset was built") == []


def test_a_changed_table_is_not_taken_for_an_expired_download(service):
    ds = service.read(service.numbers(3), "x:int:1")
    service.inject("rejoin", refuse(409, "TableModified"))
    assert read_until_error(ds, rt.DataError, "the table changed") == []


def test_times_are_utc_in_any_zone(service, set_option):
    set_option("local_timezone", "America/New_York")
    # There, the first two read the same on a clock, and no clock shows the third.
    times = np.array(["2024-11-03T05:30", "2024-11-03T06:30", "2024-03-10T02:30"], "datetime64[ms]")
    url = service.create("t", {"x": "datetime"})
    service.write(rt.from_numpy({"x": times}), url)
    assert service.rows("t") == {"x": times.tolist()}
    assert values(service.read(url, "x:datetime64[ms]:1")) == times.tolist()
    assert odps.options.local_timezone == "America/New_York"


@pytest.mark.parametrize(
    "url",
    [
        "odps://p/t",
        "odps://p/tables/../t",
        "odps://p/tables/t/ds",
        "odps://p/tables/t/ds=1,hour=2",
        "odps://p/tables/t/ds='1'",
        "odps://p/tables/t/ds=1/ds=2",
        f"odps://p/tables/t?key={SECRET}",
        f"odps://id:{SECRET}@p/tables/t",
    ],
)
def test_bad_urls_are_refused_unsent(service, url):
    with pytest.raises(ValueError, match="odps://") as caught:
        service.read(url, "x:int:1")
    assert SECRET not in str(caught.value)
    assert not service.requests


# Writing


def test_writing_text_and_typed_columns(service):
    types = ["string", "string", "string", "double", "array<int>", "binary", "boolean", "bigint"]
    url = service.create("t", dict(zip("abcdefgh", types, strict=True)))
    row = {
        "ids": np.array([1, 2]),
        "grid": np.array([[0.1, 2], [3, 4]], "float32"),
        "text": "tab\tand\nnewline",
        "score": np.float32(0.5),
        "array": np.array([3, 4]),
        "raw": b"\xff\x00",
        "flag": True,
        "label": np.array([9]),
    }
    service.write(rt.from_sequence([row] * 3).batch(2), url)
    cells = ["1,2", "0.1,2.0;3.0,4.0", row["text"], 0.5, [3, 4], row["raw"], True, 9]
    assert list(service.rows("t").values()) == [[cell] * 3 for cell in cells]
    assert len(service.seen("commit")) == 1
    back = service.read(url, "a:int:2,b:float:2x2,c:str:1,d:float:1,e:int:2,f:bytes:1,g:bool:1")
    for given, read in zip(row.values(), next(iter(back)).values(), strict=False):
        assert np.array_equal(given, read)


def test_columns_go_by_name_if_all_names_agree(service):
    url = service.create("t", {"a": "bigint", "b": "bigint"})
    ds = rt.from_numpy({"B": [2], "a": [1], "c": [3]})
    service.write(ds, url, ["B", "a"])
    service.write(ds, url, ["a", "c"])
    assert service.rows("t") == {"a": [1, 1], "b": [2, 3]}
    with pytest.raises(ValueError, match="neither by name nor by position"):
        service.write(ds, url, ["c", "a"])


def test_append_overwrite_and_slices(service):
    url = service.numbers(2)
    for worker in range(2):
        service.write(numbers(4).shard(2, worker), url, slice_id=worker, slice_count=2)
    assert service.rows("t") == {"x": [0, 1, 0, 2, 1, 3]}
    with pytest.raises(ValueError, match="overwrite needs a single writer"):
        service.write(numbers(1), url, slice_count=2, overwrite=True)
    service.write(numbers(1), url, overwrite=True)
    assert service.rows("t") == {"x": [0]}


def test_a_write_refuses_nulls_and_objects(service):
    url = service.numbers(2)
    nulls = rt.from_sequence([{"x": 5}, {"x": None}])
    with pytest.raises(rt.DataError, match="row 1: column 'x' is null.*fill_null"):
        service.write(nulls, url)
    with pytest.raises(ValueError, match="row 0: column 'x' is an object"):
        service.write(rt.from_sequence([{"x": {"a": 1}}]), url)
    service.write(nulls.fill_null(-1), url)
    assert service.rows("t") == {"x": [0, 1, 5, -1]}


def test_a_partition_is_made(service):
    service.create("t", {"x": "bigint"}, "ds=1")
    service.write(numbers(2), "odps://p/tables/t/ds=2")
    assert service.rows("t", "ds=2") == {"x": [0, 1]}


def test_a_failed_write_commits_nothing(service, monkeypatch):
    monkeypatch.setattr(odps_write, "BLOCK_BYTES", 1)
    url = service.numbers(2)
    with pytest.raises(ZeroDivisionError):
        service.write(numbers(9).map(lambda x: 1 // int(x - 8), "x"), url, overwrite=True)
    assert service.seen("block")
    with pytest.raises(ValueError, match="endless"):
        service.write(endless_numbers().repeat(), url)
    service.inject("block", refuse(403, "NoPermission"))
    with pytest.raises(PermissionError):
        service.write(numbers(9), url, overwrite=True)
    assert not service.seen("commit")
    assert service.rows("t") == {"x": [0, 1]}


def test_the_limits_of_the_service_are_kept(service, monkeypatch):
    url = service.create("t", {"x": "string"})
    with pytest.raises(ValueError, match="8388609 bytes passes the limit"):
        service.write(rt.from_sequence([{"x": "a" * (2**23 + 1)}]), url)
    monkeypatch.setattr(odps_write, "BLOCK_BYTES", 1)
    monkeypatch.setattr(odps_write, "MOST_BLOCKS", 1)
    with pytest.raises(ValueError, match="one upload holds 1 blocks"):
        service.write(numbers(50_000), url)
    assert not service.seen("commit")


# The traps of pyodps


def test_trap_columns_in_another_order_do_not_swap(service):
    url = service.create("t", dict.fromkeys("abc", "bigint"), a=[1], b=[2], c=[3])
    assert [*lists(service.read(url, "c:int:1,a:int:1"))[0].items()] == [("c", 3), ("a", 1)]


def test_trap_another_case_and_an_empty_slice(service):
    url = service.numbers(1)
    assert lists(service.read(url, "X:int:1", 0, 2)) == [{"X": 0}]
    empty = service.read(url, "X:int:1", 1, 2)
    assert (lists(empty), empty.size(), empty.column_names()) == ([], 0, ["X"])


def test_trap_a_stream_that_ends_early(service):
    ds = service.read(service.numbers(20), "x:int:1")
    service.inject("data", faults.change_count(-5), times=1)
    assert values(ds) == list(range(20))
    service.inject("data", faults.change_count(-5))
    assert read_until_error(ds, rt.DataError, "at row 15.*5 rows") == list(range(15))


def test_trap_compression_stays_off(service, set_option):
    set_option("tunnel.compress.enabled", True)
    service.write(numbers(1), service.numbers(0))
    assert service.rows("t") == {"x": [0]}
    assert "Content-Encoding" not in service.seen("block")[0].headers


def test_trap_blocks_are_retried_and_never_empty(service):
    url = service.numbers(0)
    service.inject("block", refuse(503), times=2)
    service.write(numbers(3), url)
    assert service.rows("t") == {"x": [0, 1, 2]}
    for nothing in (numbers(0), numbers(0).map(lambda row: row), numbers(0).map(abs, "x")):
        service.write(nothing, service.numbers(3), overwrite=True)
        assert service.rows("t") == {"x": []}
    assert len(service.seen("block")) == 3


def test_trap_no_two_blocks_share_a_number(service, monkeypatch):
    monkeypatch.setattr(odps_write, "BLOCK_BYTES", 50_000)
    url = service.numbers(0)
    for worker in range(2):
        service.write(numbers(60_000).shard(2, worker), url, slice_id=worker, slice_count=2)
    blocks = [(r.query["uploadid"], r.query["blockid"]) for r in service.seen("block")]
    assert len(set(blocks)) == len(blocks) > 2
    assert sorted(service.rows("t")["x"]) == list(range(60_000))


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("bigint", 1.9),
        ("bigint", float("nan")),
        ("bigint", np.uint64(2**63)),
        ("bigint", "1"),
        ("bigint", [1, 2]),
        ("tinyint", 300),
        ("boolean", 2),
        ("float", 0.1),
        ("double", 2**53 + 1),
        ("array<int>", [1.5]),
        ("array<int>", 1),
        ("binary", 1),
        ("varchar(2)", "abc"),
        ("string", b"\xff"),
    ],
)
def test_trap_no_value_is_changed_to_fit(service, kind, value):
    url = service.create("t", {"x": kind})
    with pytest.raises(ValueError, match="column 'x'"):
        service.write(rt.from_sequence([{"x": value}]), url)
    assert not service.seen("commit")


@pytest.mark.parametrize("names", ["a", "abc"])
def test_trap_no_column_is_dropped_or_missing(service, names):
    url = service.create("t", {"a": "bigint", "b": "bigint"})
    with pytest.raises(ValueError, match=r"has the columns \['a', 'b'\]"):
        service.write(rt.from_numpy({name: [1] for name in names}), url)


def test_trap_a_json_column_stops_no_other(service):
    url = service.create("t", {"j": "json", "x": "bigint"}, j=["{}"], x=[4])
    assert values(service.read(url, "x:int:1")) == [4]


@pytest.mark.parametrize("kind", ["decimal(10,0)", "timestamp", "array<decimal(10,0)>", "json"])
def test_trap_types_that_may_be_garbled_are_refused(service, kind):
    url = service.create("t", {"x": kind})
    with pytest.raises(TypeError, match="column 'x' is .*(DECIMAL|TIMESTAMP|JSON)"):
        service.read(url, "x:str:1")
    with pytest.raises(TypeError, match="neither reads nor writes"):
        service.write(numbers(1), url)


# Faults


@pytest.mark.parametrize("kind", ["download", "rejoin", "data"])
@pytest.mark.parametrize("fault", [refuse(429), refuse(503), faults.hang_up], ids=range(3))
def test_reading_outlasts_an_outage(service, kind, fault):
    service.inject(kind, fault, times=9)
    assert values(service.read(service.numbers(20), "x:int:1")) == list(range(20))
    assert len(service.seen(kind)) == 10


@pytest.mark.parametrize("fault", [faults.cut_connection, faults.flip_last_byte])
def test_a_broken_download_goes_on_from_the_next_row(service, fault):
    service.inject("data", fault, times=2)
    assert values(service.read(service.numbers(100), "x:int:1")) == list(range(100))
    assert len(service.seen("data")) == 3


@pytest.mark.parametrize(
    ("fault", "error", "match"),
    [
        (faults.flip_last_byte, rt.DataError, "Checksum"),
        (faults.change_count(5), rt.DataError, "rows that are left"),
        (refuse(403, "NoPermission"), PermissionError, "NoPermission.*request-1"),
        (refuse(409, "TableModified"), rt.DataError, "the table changed"),
        (refuse(400, "Novel", "something new"), rt.Error, "something new"),
    ],
)
def test_a_lasting_fault_is_an_error_after_whole_rows(service, fault, error, match):
    ds = service.read(service.numbers(100), "x:int:1", 0, 2)
    service.inject("data", fault)
    rows = read_until_error(ds, error, match)
    assert rows == list(range(len(rows)))
    assert len(rows) < 50


@pytest.mark.parametrize("kind", ["block", "commit"])
def test_a_lost_reply_writes_the_rows_once(service, kind):
    service.inject(kind, faults.lose_reply, times=1)
    service.write(numbers(3), service.numbers(0))
    assert service.rows("t") == {"x": [0, 1, 2]}


@pytest.mark.parametrize("silent", [False, True])
def test_retries_end_at_the_deadline(service, silent):
    ds = service.read(service.numbers(3), "x:int:1", timeout=0.5)
    service.inject("data", (lambda *_: service.closing.wait()) if silent else refuse(429))
    assert read_until_error(ds, TimeoutError, "0.5 s.*timeout=") == []
    service.closing.set()
    assert_calls_end()


def test_no_commit_is_sent_after_the_deadline(service):
    service.inject("commit", refuse(429))
    with pytest.raises(TimeoutError, match="commit may have landed"):
        service.write(numbers(3), service.numbers(0), timeout=0.5)
    assert_calls_end()
    assert service.rows("t") == {"x": []}


@pytest.mark.parametrize("kind", ["download", "data", "block"])
def test_ctrl_c_breaks_the_retries(service, kind):
    def busy(request, answer):
        if len(service.seen(kind)) == 3:
            os.kill(os.getpid(), signal.SIGINT)
        raise faults.Refusal(429, "FlowExceeded")

    url = service.numbers(3)
    service.inject(kind, busy)
    with pytest.raises(KeyboardInterrupt):
        service.write(service.read(url, "x:int:1"), url)
    gc.collect()
    assert_calls_end()
    assert not service.seen("commit")


def test_a_dead_endpoint_fails_before_the_deadline(service):
    service.inject("download", faults.hang_up)
    with pytest.raises(ConnectionError, match="check the endpoints"):
        service.read(service.numbers(1), "x:int:1")


# The limits of the service


def expire_then(service, fault=None):
    """A fault that lets a day pass, after it has answered."""

    def answer_and_wait(request, answer):
        reply = fault(request, answer) if fault else answer(request)
        service.wait(faults.DAY)
        return reply

    return answer_and_wait


def test_a_pass_outlasts_its_downloads(service):
    def seventy_rows(request, answer):
        _, count = map(int, request.query["rowrange"].strip("()").split(","))
        return faults.change_count(min(70 - count, 0))(request, answer)

    ds = service.read(service.numbers(400), "x:int:1", 1, 2)
    service.inject("data", expire_then(service, seventy_rows))
    assert values(ds) == list(range(200, 400))
    assert len(service.seen("download")) == 3


def test_a_pass_ends_if_new_downloads_are_of_no_use(service):
    ds = service.read(service.numbers(3), "x:int:1")
    service.inject("data", refuse(409, "StatusConflict", "it has expired"))
    assert read_until_error(ds, rt.Error, "it has expired") == []
    assert len(service.seen("download")) == 2


@pytest.mark.parametrize("partition", [None, "ds=1"])
def test_a_new_download_of_as_many_other_rows_is_refused(service, partition):
    ds = service.read(service.create("t", {"x": "bigint"}, partition, x=range(100)), "x:int:1")
    service.create("t", {"x": "bigint"}, partition, x=range(100, 200))
    service.inject("data", expire_then(service, faults.cut_connection), times=1)
    rows = read_until_error(ds, rt.DataError, "changed after the dataset was built")
    assert rows == list(range(len(rows)))


def test_slices_of_a_table_that_changes_are_refused(service):
    early = service.read(service.numbers(4), "x:int:1", 0, 2)
    late = service.read(service.numbers(6), "x:int:1", 1, 2)  # Neither has row 2.
    assert read_until_error(early, rt.DataError, "changed after the dataset was built") == []

    def change(request, answer):
        service.numbers(8)
        return answer(request)

    service.inject("data", change, times=1)
    assert read_until_error(late, rt.DataError, "changed after") == [3, 4, 5]


def test_slices_keep_their_rows_after_a_whole_pass(service):
    ds = service.read(service.numbers(4), "x:int:1", 0, 2)
    assert values(ds) == [0, 1]
    service.numbers(8)
    assert values(ds) == [0, 1]


def month(service):
    days = [range(4 * day, 4 * day + 4) for day in range(30)]
    return [service.create("t", {"x": "bigint"}, f"ds={day[0]}", x=day) for day in days]


def test_a_rank_opens_only_the_partitions_that_it_reads(service):
    urls = month(service)
    ranks = [service.read(urls, "x:int:1", rank, 8, timeout=30) for rank in range(8)]
    assert [x for rank in ranks for x in values(rank)] == list(range(120))
    assert len(service.seen("download")) == 30 + 6  # Two ranks share each of six.


@pytest.mark.parametrize("denied", [False, True])
def test_rows_are_counted_by_downloads_if_the_catalog_does_not_tell(service, denied):
    service.counts_rows = False
    if denied:
        service.inject("metadata", refuse(403, "NoPermission"))
    assert values(service.read(month(service)[:3], "x:int:1", 1, 2)) == list(range(6, 12))
    assert len(service.seen("download")) == 3


def test_a_count_in_the_catalog_is_checked(service):
    def change(request, answer):
        service.numbers(5)
        return answer(request)

    service.inject("download", change)
    with pytest.raises(rt.DataError, match="changed after the dataset was built"):
        service.read(service.numbers(4), "x:int:1")


@pytest.mark.parametrize("status", [429, 400])
def test_the_throttle_on_downloads_is_waited_out(service, status):
    def ten_seconds_later(request, answer):
        service.wait(10)
        try:
            return answer(request)
        except faults.Refusal as refusal:
            raise faults.Refusal(status, refusal.code) from None

    url = service.numbers(3)
    service.tables["t"].download_times = [service.now] * faults.MOST_DOWNLOADS
    service.inject("metadata", refuse(403, "NoPermission"))  # So no call has yet succeeded.
    service.inject("download", ten_seconds_later)
    assert values(service.read(url, "x:int:1")) == [0, 1, 2]
    assert len(service.seen("download")) == 30


def rows_with_a_pause(service, monkeypatch, kind, after):
    """Rows for several blocks. A day passes after some requests of that kind."""
    monkeypatch.setattr(odps_write, "BLOCK_BYTES", 1)
    service.inject(kind, expire_then(service), times=1, after=after)
    return numbers(40_000)


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(("kind", "after"), [("upload", 0), ("block", 1)])
def test_a_write_outlasts_its_upload(service, monkeypatch, kind, after, overwrite):
    ds = rows_with_a_pause(service, monkeypatch, kind, after)
    service.write(ds, service.numbers(1), overwrite=overwrite)
    assert service.rows("t") == {"x": [0] * (not overwrite) + list(range(40_000))}
    assert (len(service.seen("upload")), len(service.seen("commit"))) == (2, 1)


def test_an_upload_that_expires_after_its_last_block(service):
    service.inject("block", expire_then(service), times=1)
    service.write(numbers(3), service.numbers(0))
    assert service.rows("t") == {"x": [0, 1, 2]}


def test_a_full_disk_matters_only_if_the_upload_expires(service, monkeypatch):
    monkeypatch.setattr(odps_write, "SPARE_DISK_BYTES", 1 << 62)
    url = service.numbers(0)
    service.write(numbers(2), url)
    with pytest.raises(rt.Error, match="the upload expired.*TMPDIR"):
        service.write(rows_with_a_pause(service, monkeypatch, "block", 1), url)
    assert service.rows("t") == {"x": [0, 1]}


@pytest.mark.parametrize("lost", [False, True])
def test_a_commit_is_awaited_while_it_closes(service, monkeypatch, lost):
    monkeypatch.setattr(odps_write, "_CLOSING_POLL_SECONDS", 0.002)
    slow = faults.close_slowly(service, looks=4)

    def commit(request, answer):
        return (
            faults.lose_reply(request, lambda r: slow(r, answer)) if lost else slow(request, answer)
        )

    service.inject("commit", commit, times=1)
    service.write(numbers(3), service.numbers(0))
    assert [upload["status"] for upload in service.uploads.values()] == ["closed"]
    assert service.rows("t") == {"x": [0, 1, 2]}


@pytest.mark.parametrize(("looks", "error"), [(0, rt.Error), (1000, TimeoutError)])
def test_a_commit_that_does_not_close_is_in_doubt(service, looks, error):
    service.inject("commit", faults.close_slowly(service, looks, end="critical"))
    with pytest.raises(error, match="(CRITICAL|CLOSING). The commit may have landed"):
        service.write(numbers(3), service.numbers(0), timeout=1)


def test_a_commit_in_doubt_is_not_sent_to_a_new_upload(service):
    def land_and_expire(request, answer):
        faults.lose_reply(request, lambda r: expire_then(service)(r, answer))

    service.inject("commit", land_and_expire, times=1)
    with pytest.raises(rt.Error, match="may have landed"):
        service.write(numbers(3), service.numbers(0))
    assert service.rows("t") == {"x": [0, 1, 2]}


def test_a_refused_commit_is_in_no_doubt(service):
    service.inject("commit", refuse(403, "NoPermission"))
    with pytest.raises(PermissionError, match="grants$"):
        service.write(numbers(3), service.numbers(0))


# Endpoints and keys


def test_nothing_is_sent_without_an_endpoint_and_keys(service, monkeypatch):
    url = service.numbers(1)
    monkeypatch.setattr(odps_client, "pyodps", lambda _: pytest.fail("pyodps was called"))
    with pytest.raises(ValueError, match="endpoint="):
        rt.read_table(url, "x:int:1", **KEYS)
    with pytest.raises(ValueError, match="endpoint="):
        numbers(1).write_table(url, **KEYS)
    with pytest.raises(ValueError, match="ALIBABA_CLOUD_ACCESS_KEY_ID"):
        rt.read_table(url, "x:int:1", **service.endpoints)
    with pytest.raises(ValueError, match="with no keys") as caught:
        service.read(url, "x:int:1", endpoint=f"http://id:{SECRET}@127.0.0.1")
    assert SECRET not in str(caught.value)


def test_the_endpoint_names_its_tunnel(service):
    url = service.numbers(0)
    service.write(numbers(2), url, tunnel_endpoint=None)
    assert values(service.read(url, "x:int:1", tunnel_endpoint=None)) == [0, 1]
    assert "tunnel" in [request.table for request in service.requests]


def test_the_extra_is_named(service, monkeypatch):
    monkeypatch.setitem(sys.modules, "odps", None)
    with pytest.raises(ModuleNotFoundError, match=r"rowtree\[odps\]"):
        service.read(service.numbers(1), "x:int:1")


def test_a_pickle_holds_no_keys_and_takes_the_environments(service, monkeypatch):
    pickled = pickle.dumps(service.read(service.numbers(3), "x:int:1", sts_token=TOKEN))
    assert not any(key.encode() in pickled for key in (*KEYS.values(), TOKEN))
    assert read_until_error(pickle.loads(pickled), ValueError, "holds no keys") == []
    monkeypatch.setenv("ALIBABA_CLOUD_ACCESS_KEY_ID", "dummy-other")
    monkeypatch.setenv("ALIBABA_CLOUD_ACCESS_KEY_SECRET", SECRET)
    assert values(pickle.loads(pickled)) == [0, 1, 2]
    assert "dummy-other" in service.seen("data")[0].headers["Authorization"]


def test_no_secret_is_shown(service, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("ODPS_STS_ACCESS_KEY_ID", "dummy-id")
    monkeypatch.setenv("ODPS_STS_ACCESS_KEY_SECRET", SECRET)
    monkeypatch.setenv("ODPS_STS_TOKEN", TOKEN)
    ds = rt.read_table(service.numbers(3), "x:int:1", **service.endpoints)
    assert values(ds) == [0, 1, 2]
    assert service.seen("data")[0].headers["authorization-sts-token"] == TOKEN
    assert "start request" in caplog.text.lower()
    service.inject("data", refuse(403, "NoPermission", f"not {SECRET}, nor {TOKEN}"))
    with pytest.raises(PermissionError) as caught:
        list(ds)
    shown = [ds.explain(), repr(ds), caplog.text, *traceback.format_exception(caught.value)]
    assert not any(key in text for text in shown for key in (SECRET, TOKEN))
    assert odps.options.account is None
