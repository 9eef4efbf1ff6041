"""The commands on a real S3 server."""

import urllib.parse
from pathlib import Path

import numpy as np
import pytest

import images
import rowtree as rt
from commands import failure, info, output, put, rows, run
from s3_server import ACCESS_KEY, SECRET_KEY

pytestmark = pytest.mark.usefixtures("here")

ROWS = [{"x": x, "text": f"<row {x}>"} for x in range(6)]


@pytest.mark.parametrize(
    "name", ["a.mindrecord", "a.tfrecord", "a.parquet", "a.jsonl.zst", "a.arrow"]
)
def test_there_and_back(name, store):
    rt.from_sequence(ROWS).save("local")
    saved = output("convert", "local", store.url(name), "--num-files", 3).splitlines()
    assert saved == [f"s3://{store.key}/{at}" for at in store.names() if not at.endswith(".db")]
    for given in (name, "a*", ""):
        assert info(store.url(given))["files"] == saved
    assert output("verify", store.url(name)).startswith("no damage found: read 6 good rows from 3")
    assert "--overwrite" in failure(3, "convert", "local", store.url(name))
    output("convert", store.url(name), "back")
    assert rows("back") == ROWS


@pytest.mark.parametrize("name", ["a.mindrecord", "a.tfrecord"])
def test_verify_finds_damage_and_a_missing_shard(name, store):
    first, lost, last = rt.from_sequence(ROWS).save(name, 3)
    store.upload(first, put(last, Path(last).read_bytes().replace(b"<row 5>", b"<row 9>")))
    status, out, _ = run("verify", store.url())
    assert status == 1 and f"/{last}', record 1" in out and lost in out and "2 faults" in out


def test_text_images_and_folders(store):
    store.write("text/a.csv", b"text\nb a b\n")
    store.write("text/deep/b.csv", b"text\nc\n")
    store.write("pets/cat/1.jpg", images.jpeg())
    assert "/text/deep/b.csv'" in failure(2, "vocab", store.url("text"))
    assert output("vocab", store.url("text/*")) == "b\t2\na\t1\n"
    assert info(store.url("text/**"))["rows"] == 2
    assert info(store.url("pets"))["classes"] == {"cat": 0}
    assert "/nope'" in failure(3, "head", store.url("nope"))


def test_the_keys_of_a_url_are_used_and_never_shown(store, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    login = f"://{ACCESS_KEY}:{urllib.parse.quote(SECRET_KEY, safe='')}@"
    good, missing = (store.url(name).replace("://", login) for name in ("a", "nope"))
    rt.from_numpy({"x": np.arange(3)}).save("local")
    for status, *words in [
        (0, "convert", "local", good, "--num-files", 2),
        (0, "info", good),
        (0, "verify", good),
        (3, "verify", missing),
        (2, "convert", "local", missing.replace("nope", "a.npz")),
        (2, "convert", "local", missing.replace("nope", "a.csv")),
        (2, "vocab", "local", "-o", missing),
        (2, "info", "local", "--json", good),
    ]:
        outcome = run(*words)
        assert outcome.status == status and "s3cr3t" not in str(outcome)
        assert "s3://" in str(outcome) or outcome.out.startswith("no damage")


def test_a_file_url_is_a_path(here):
    assert rows((here / put("a b.txt", "a\n")).as_uri()) == [{"text": "a"}]
