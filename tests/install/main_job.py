"""What an installed rowtree must do. It runs in environments that hold nothing else."""

import gzip
import json
import lzma
import sqlite3
import sys
import sysconfig
import wave
from contextlib import closing
from pathlib import Path

import rowtree as rt

SAMPLES = Path(__file__).parents[1] / "samples"
RECORDS = SAMPLES / "tfrecord/fixed_gzip.tfrecord.gz"


def stored_rows(path):
    with gzip.open(path) as lines:
        return [json.loads(line) for line in lines]


def read_shuffle_batch_and_save():
    stored = [row["ids"] for row in stored_rows(SAMPLES / "tfrecord/fixed_gzip.jsonl.gz")]
    features = {"ids": rt.Feature("int64", [8])}
    ds = rt.read_tfrecord(RECORDS, features).shuffle(buffer_size=100, seed=0).batch(16)
    batches = [batch["ids"].tolist() for batch in ds]
    rows = [row for batch in batches for row in batch]
    assert rows != stored and sorted(rows) == sorted(stored)
    saved = rt.read_mindrecord(ds.save("saved.mindrecord"))
    assert [batch["ids"].tolist() for batch in saved] == batches
    with closing(sqlite3.connect("saved.mindrecord.db")) as index:
        assert index.execute("SELECT COUNT(*) FROM INDEXES").fetchone() == (len(batches),)


def use_each_library():
    assert all(rt.build_info()["libraries"].values())
    for name in ("block_bzip2", "record_lz4_big", "record_snappy_big"):
        rows = list(rt.read_sequence_file(SAMPLES / f"sequencefile/{name}.seq"))
        assert len(rows) == len(stored_rows(SAMPLES / f"sequencefile/{name}.jsonl.gz"))

    Path("text.xz").write_bytes(lzma.compress(b"one\n"))
    Path("text.zst").write_bytes(b"\x28\xb5\x2f\xfd\x20\x04\x21\x00\x00two\n")  # One raw block.
    assert [row["text"] for row in rt.read_text(["text.xz", "text.zst"])] == ["one", "two"]

    for name in ("baseline.jpg", "palette.png", "lossy.webp"):
        pixels = rt.vision.Decode()((SAMPLES / "images" / name).read_bytes())
        assert pixels.shape[2] == 3 and pixels.std() > 0

    with wave.open("sound.wav", "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(b"\0\x40" * 800)
    samples = rt.audio.Decode(16000)(Path("sound.wav").read_bytes())
    assert samples.shape == (1600,) and abs(samples[800] - 0.5) < 0.001


def run():
    assert not Path(rt.__file__).is_relative_to(SAMPLES.parents[1])
    read_shuffle_batch_and_save()
    use_each_library()
    assert not sysconfig.get_config_var("Py_GIL_DISABLED") or not sys._is_gil_enabled()


if __name__ == "__main__":
    run()
