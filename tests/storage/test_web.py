"""URLs of web servers and of the hub give the right rows or a clear error, and no secret."""

import base64
import datetime
import itertools
import pickle
import re
import sys
import time
import traceback

import pytest

import rowtree as rt
from checks import assert_mentions, numbers, read_until_error, run_script, values
from commands import put, rows
from rowtree._storage import web as _web
from store_mocks import Web

SECRET = "s3cr" + "3t"  # So that no traceback quotes it from here.
LINES = [f"{number:01023}" for number in range(2000)]


def texts(files):
    return values(rt.read_text(files), "text")


def add(server, *names):
    for name in names:
        put(str(server.root / name), name)


def failure(files, kind):
    with pytest.raises(kind) as caught:
        texts(files)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    return caught.value


@pytest.mark.parametrize("query", ["", f"?token={SECRET}"])
def test_files_folders_and_globs_of_a_web_server(query, web):
    add(web, "my data/é.txt", "my data/README.md", "hive/y=1/a.txt", "hive/y=2/a.txt")
    web.fault = lambda method, target: None if target.endswith(query) else 403
    for path in ("my data/é.txt", "my%20data/%C3%A9.txt", "my data", "my data/*.txt"):
        assert texts(f"{web.base}/{path}{query}") == ["my data/é.txt"]
    ds = rt.read_files(f"{web.base}/hive/**/*{query}")
    assert values(ds, "path") == [f"{web.base}/hive/y={y}/a.txt" for y in (1, 2)]


@pytest.mark.parametrize("query", [f"X-Amz-Credential=a%2Fb&X-Amz-Signature={SECRET}%3D", SECRET])
def test_a_signed_link_is_sent_as_it_is_and_never_shown(query, web):
    add(web, "a.txt")
    web.fault = lambda method, target: 403 if method == "HEAD" else None  # It is signed for GET.
    ds = rt.read_text(url := f"{web.base}/a.txt?{query}")
    assert values(ds, "text") == ["a.txt"] and len(rows(url)) == 1
    assert {target for _, target, _ in web.requests} == {f"/a.txt?{query}"}
    shown = [repr(ds), ds.explain(), ds.iter_dicts().state_dict(), list(rt.read_files(url))]
    assert SECRET not in str(shown)
    assert "=" not in query or SECRET.encode() not in pickle.dumps(ds)


@pytest.mark.parametrize("login", [f"ann:{SECRET}", SECRET])
def test_a_login_goes_to_its_own_server_alone(login, web):
    add(web, "a.txt")
    with Web(web.root) as other:
        web.fault = lambda method, target: (302, b"", {"Location": f"{other.base}/a.txt?s=a%2Fb"})
        ds = rt.read_text(f"http://{login}@{web.address}/latest")
        assert values(ds, "text") == ["a.txt"]
    [sent] = web.logins
    assert base64.b64decode(sent.split()[1]).decode().rstrip(":") == login
    assert other.logins == {None} and {at for _, at, _ in other.requests} == {"/a.txt?s=a%2Fb"}
    assert SECRET not in str([repr(ds), ds.explain(), pickle.dumps(ds)])


@pytest.mark.parametrize("at_first", [True, False])
@pytest.mark.parametrize(
    "answer, kind, said",
    [
        (401, PermissionError, "login"),
        (403, PermissionError, "403"),
        (404, FileNotFoundError, "check the"),
        (400, OSError, "400"),
        (429, TimeoutError, "429"),
        (502, TimeoutError, "502"),
        ((302, b"", {"Location": f"/a.txt?x={SECRET}"}), OSError, "circle"),
    ],
)
def test_a_refusal_is_named(answer, kind, said, at_first, web):
    add(web, "a.txt")
    rt.set_remote_timeout(0.02)
    web.fault = lambda method, target: answer if at_first or web.requests[-1][2] else None
    assert_mentions(failure(f"{web.base}/a.txt?x={SECRET}", kind), f"{web.base}/a.txt", said)


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(web):
    add(web, "a.txt")
    ds, times = rt.read_text(f"{web.base}/a.txt"), []

    def fault(method, target):
        times.append(time.monotonic())
        return (429, b"", {"Retry-After": 1}) if len(times) == 1 else None

    web.fault = fault
    assert values(ds, "text") == ["a.txt"] and times[1] - times[0] >= 1


@pytest.mark.parametrize("habit", ["has_ranges", "tells_sizes", "tells_versions", "has_index"])
def test_a_plain_server_gives_the_right_rows(habit, web):
    setattr(web, habit, False)
    (web.root / "a.txt").write_text("\n".join(LINES))
    (web.root / "empty.txt").touch()
    assert texts(f"{web.base}/a.txt") == LINES


def test_another_range_than_was_asked_for_is_never_taken(web):
    (web.root / "a.txt").write_text("abcdef")
    rt.set_remote_timeout(0.02)
    shifted = 206, b"bcdefg", {"Content-Range": "bytes 1-6/7"}
    web.fault = lambda method, target: shifted if method == "GET" else None
    assert_mentions(failure(f"{web.base}/a.txt", TimeoutError), "another range")


def test_a_page_in_place_of_the_file_is_refused(web):
    page = 200, b"\n<!DOCTYPE html><a href='x'>Log in</a>", {"Content-Type": "text/html"}
    web.fault = lambda method, target: page
    assert_mentions(failure(f"{web.base}/a.txt", OSError), "web page")
    assert len(texts(f"{web.base}/a.html")) == 2
    page = 200, b"line", page[2]
    assert texts(f"{web.base}/a.txt") == ["line"]


def test_a_file_that_changes_is_an_error(web):
    add(web, "a.txt")
    ds = rt.read_text(f"{web.base}/a.txt")
    (web.root / "a.txt").write_text("b.txt")
    assert_mentions(read_until_error(ds, rt.DataError)[1], "changed")


def test_neither_takes_a_save(web, hub):
    hub.commit()
    for base in (web.base, hub.base):
        with pytest.raises(ValueError, match="can only be read"):
            numbers(3).save(f"{base}/a.parquet")


@pytest.mark.parametrize("module, extra", [("aiohttp", "http"), ("huggingface_hub", "hf")])
def test_a_missing_library_is_named(module, extra, web, hub, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setattr(_web, "_filesystem", _web._filesystem.__wrapped__)
    error = failure(web.base if extra == "http" else hub.base, ModuleNotFoundError)
    assert_mentions(error, module, f"rowtree[{extra}]")


def test_a_child_of_fork_reads_both_without_pyarrow(web, hub):
    add(web, "a.txt")
    hub.commit()
    script = """
        sys.modules["pyarrow"] = None
        ds = rt.read_text(sys.argv[1:])
        list(ds)
        if (child := os.fork()) == 0:
            os._exit(len(list(ds)) != 2)
        print(os.waitpid(child, 0)[1], len(list(ds)))
    """
    assert run_script(script, web.base, hub.base) == "0 2"


def test_files_folders_and_globs_of_the_hub(hub):
    train = [f"data/train-{number}-of-7.txt" for number in range(7)]
    hive = ["by day/d=1/é#@.txt", "by day/d=2/a.txt"]
    add(hub, *train, *hive, "data/test.txt", "README.md", ".gitattributes")
    hub.commit()
    assert texts(f"{hub.base}/data/train-?-of-*") == train
    assert texts(f"{hub.base}/data") == ["data/test.txt", *train]
    assert texts(f"{hub.base}/by day/**") == texts([f"{hub.base}/{name}" for name in hive]) == hive
    assert texts(f"{hub.base}/**") == [*hive, "data/test.txt", *train]
    assert len(rows(f"{hub.base}/data/train*")) == 7
    assert_mentions(failure(hub.base, ValueError), "subfolders")
    for path in ("missing.txt", "missing/*"):
        assert_mentions(failure(f"{hub.base}/{path}", FileNotFoundError), f"{hub.base}/{path}")


def test_a_revision_is_a_branch_a_reference_or_a_commit(hub):
    for branch in ("main", "v1.0", "refs/convert/parquet", "refs/pr/3", "ann/fix"):
        (hub.root / "a.txt").write_text(branch)
        sha = hub.commit(branch)
        for revision in (sha, branch.replace("ann/", "ann%2F")):
            assert texts(f"{hub.base}@{revision}/a.txt") == [branch]
    assert texts(hub.base) == texts(f"{hub.base}@main") == ["main"]
    assert_mentions(failure(f"{hub.base}@v2/a.txt", FileNotFoundError), "no revision 'v2'")
    for url in ("hf://ann/data/a.txt", "hf://datasets/data", "hf://datasets/ann/*"):
        assert_mentions(failure(url, ValueError), "hf://datasets/OWNER/NAME")


def test_a_dataset_keeps_its_commit_when_the_branch_moves(hub):
    add(hub, "a.txt", "b.txt")
    old = hub.commit()
    ds = rt.read_text(hub.base)
    pickled, iterator = pickle.dumps(ds), ds.iter_dicts()
    next(iterator)
    (hub.root / "b.txt").write_text("B.TXT")
    hub.commit()
    assert values(ds, "text") == values(pickle.loads(pickled), "text") == ["a.txt", "b.txt"]
    with pytest.raises(ValueError, match="b.txt' is not the file that it read"):
        rt.read_text(hub.base).iter_dicts().load_state_dict(iterator.state_dict())
    resumed = rt.read_text(f"{hub.base}@{old}").iter_dicts()
    resumed.load_state_dict(iterator.state_dict())
    assert values(resumed, "text") == ["b.txt"]


def test_ranks_refuse_a_branch_that_may_have_moved_between_them(hub, monkeypatch):
    add(hub, "a.txt")
    hub.commit()
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert texts(hub.base) == ["a.txt"]
    hub.modified = f"{datetime.datetime.now(datetime.timezone.utc):%Y-%m-%dT%H:%M:%S}.000Z"
    pinned = re.findall("'(.*?)'", str(failure(hub.base, ValueError)))[-1]
    assert texts(pinned) == ["a.txt"]
    monkeypatch.setenv("WORLD_SIZE", "1")
    assert texts(hub.base) == ["a.txt"]


def test_a_private_dataset_takes_its_token_from_the_environment(hub, monkeypatch):
    add(hub, "a.txt")
    hub.commit()
    hub.token = f"hf_{SECRET}"
    assert_mentions(failure(hub.base, FileNotFoundError), "private", "HF_TOKEN")
    assert_mentions(failure(f"{hub.base}/a.txt?token={SECRET}", ValueError), "HF_TOKEN")
    monkeypatch.setenv("HF_TOKEN", hub.token)
    ds = rt.read_text(hub.base)
    assert values(ds, "text") == ["a.txt"] and hub.downloads.logins == {None}
    assert SECRET not in str([ds.explain(), ds.iter_dicts().state_dict(), pickle.dumps(ds)])
    hub.fault = lambda method, target: (403, b"", {"X-Error-Code": "GatedRepo"})
    assert_mentions(failure(hub.base, PermissionError), "gated")


@pytest.mark.parametrize(
    "status, kind", [(403, PermissionError), (404, FileNotFoundError), (503, TimeoutError)]
)
def test_a_download_from_the_hub_that_fails_says_why(status, kind, hub):
    add(hub, "a.txt")
    hub.commit()
    rt.set_remote_timeout(0.02)
    hub.downloads.fault = lambda method, target: status
    assert_mentions(failure(hub.base, kind), f"{hub.base}/a.txt")


def test_the_hub_may_fail_now_and_then(hub):
    (hub.root / "a.txt").write_text("\n".join(LINES))
    hub.commit()
    cut = 200, b"{", {"Content-Length": 9, "Connection": "close"}
    for server in (hub, hub.downloads):
        faults = itertools.cycle([429, None, 500, None, cut, None])
        server.fault = lambda method, target, faults=faults: next(faults)
    assert texts(f"{hub.base}/a.txt") == LINES


def test_an_offline_hub_is_not_asked(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert_mentions(failure(hub.base, OSError), "HF_HUB_OFFLINE")
    assert not hub.requests
