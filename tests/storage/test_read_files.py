"""`read_files` gives each file's path and bytes."""

import os
import pickle

import pytest

import rowtree as rt
from checks import assert_mentions, assert_resumes, assert_rows, read_until_error, values
from images import write_tree

FILES = {"_DSC1.JPG": b"\xff\0", "a/empty": b"", "a/é.db": b"x" * 70_000, "b.wav": b"RIFF"}
OTHERS = dict.fromkeys(["README.md", "_SUCCESS", ".DS_Store", "a/Thumbs.db"], b"no data")


def test_each_file_is_a_row(tmp_path, threads):
    ds = rt.read_files(f"{write_tree(tmp_path, FILES | OTHERS)}/**")
    expected = [{"path": f"{tmp_path}/{name}", "bytes": data} for name, data in FILES.items()]
    assert_rows(ds, expected)
    assert_rows(pickle.loads(pickle.dumps(ds)), expected)
    assert len(ds) == 4 and ds.output_types() == {"path": "str", "bytes": "bytes"}
    assert values(ds.project(["bytes", "path"]).batch(4), "bytes") == [list(FILES.values())]
    assert values(rt.read_files(tmp_path / "README.md"), "bytes") == [b"no data"]


def test_a_store_gives_the_same_shuffle_and_state(store, tmp_path):
    store.upload_tree(write_tree(tmp_path, FILES))
    local, remote = (
        rt.read_files(at).shuffle(seed=1) for at in (f"{tmp_path}/**", store.url("**"))
    )
    assert values(remote, "bytes") == values(local, "bytes") != list(FILES.values())
    assert remote.iter_dicts().state_dict() == local.iter_dicts().state_dict()
    assert_resumes(lambda: rt.read_files(f"{tmp_path}/**").shuffle(seed=1))
    mixed = rt.read_files([tmp_path / "b.wav", store.url("_DSC1.JPG"), tmp_path / "a/empty"])
    assert values(mixed, "bytes") == [b"RIFF", b"\xff\0", b""]
    store.relay.requests.clear()
    assert sorted(values(remote.project("path"), "path")) == [
        f"s3://{store.key}/{n}" for n in FILES
    ]
    assert not store.relay.requests


def test_a_state_knows_its_files(tmp_path):
    write_tree(tmp_path, FILES)
    state = rt.read_files(f"{tmp_path}/**").iter_dicts().state_dict()
    (tmp_path / "b.wav").write_bytes(b"FFIR")
    with pytest.raises(ValueError, match="b.wav"):
        rt.read_files(f"{tmp_path}/**").iter_dicts().load_state_dict(state)


@pytest.mark.filterwarnings("ignore:a bad row")
@pytest.mark.parametrize(
    "make, error",
    [(lambda path: path.symlink_to("gone"), FileNotFoundError), (os.mkfifo, ValueError)],
)
def test_a_file_that_cannot_be_read(make, error, tmp_path):
    write_tree(tmp_path, {"a": b"1", "c": b"3"})
    make(tmp_path / "b")
    rows, raised = read_until_error(rt.read_files(tmp_path), error)
    assert values(rows, "bytes") == [b"1"]
    assert_mentions(raised, tmp_path / "b")
    assert len(list(rt.read_files(tmp_path).project("path"))) == 3
    rows = assert_resumes(lambda: rt.read_files(tmp_path, on_error="skip"), epochs=1)
    assert values(rows, "bytes") == [b"1", b"3"]
    read_until_error(rt.read_files(tmp_path, on_error="skip", max_skipped=0), rt.DataError)


def test_a_path_that_is_not_text(tmp_path):
    (tmp_path / os.fsdecode(b"\xff")).write_bytes(b"1")
    assert_mentions(read_until_error(rt.read_files(tmp_path), rt.DataError)[1], "leave out 'path'")
    assert values(rt.read_files(tmp_path).project("bytes"), "bytes") == [b"1"]
