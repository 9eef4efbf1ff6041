"""Seeded benchmark data, and the timing code that the peer scripts share.

    python make_data.py DATA_DIR

Writes the files that are missing. Run it once with a Python that has
TensorFlow and once with a Python that has MindSpore.

    qa.tfrecord            qa: 4,000 Examples, eleven raw fields (QA_FIELDS), 111 KB each
    bert-{0..3}.tfrecord   bert, bert_busy, record_save, startup: 4 x 50,000 Examples with int64
                           lists input_ids, input_mask, segment_ids [128] and label_id [1]
    rows.npz               rows, pymap: x float32[200000, 16], y int64[200000]
    bert.mindrecord, .db   record_read: the first 100,000 bert rows as int32
    table.csv              table: the first 50,000 bert rows, no header; three quoted cells
                           of 128 comma-joined ints, then the label
    bert.parquet           parquet: the bert rows as lists of int64, with pyarrow's defaults
    flat.parquet           parquet_flat: 2,000,000 rows of 13 floats, 12 ids and a label, likewise
    zipf.txt               vocab: 400,000 lines of 20 Zipf words, about 50 MB
    text.seq               seqfile: 1,000,000 Text/Text records of about 100 B, uncompressed
    images/                images: 2,048 JPEGs of about 500 by 375 in 8 folders, quality 90, 4:2:0;
                           crops of the colour photographs that come with scikit-image
    shards/                webdataset: those images and their labels, as 4 tar shards
    sounds/                audio: 64 files of 10 s at 16 kHz, in turn WAV, FLAC, Ogg and MP3
    padded-{0..7}.tfrecord.gz
                           padded: 8 x 12,500 Examples with 64 floats, 8 to 199 ids, a text of
                           5 to 39 words and a label

corpus_data.py describes the rest.

Peer scripts:

    python SCRIPT WORKLOAD DATA_DIR [CONFIG ...]

Each configuration runs in a fresh process: three timed runs, each of whole
passes for at least a second, and the fastest run counts. A slow peer's pass
covers only part of the data. Every configuration's result goes to stderr; the
best goes to stdout as one JSON line. Naming configurations skips the others.
cpu_s is user + system time for `rows` rows (one pass), worker processes
included. peak_rss_mb is the main process only. For startup, rows_per_s counts
the first batch against the time from before the import.
"""

import json
import multiprocessing
import os
import resource
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

import corpus_data
from corpus_data import zipf

QA_ROWS, QA_SHUFFLE, QA_BATCH = 4000, 1000, 32
TURNS, PARA, QUES, CHARS = 12, 400, 30, 16
QA_FIELDS = {
    "context_idxs": ("int32", (PARA,)),
    "questions_idxs": ("int32", (TURNS, QUES)),
    "context_char_idxs": ("int32", (PARA + 2, CHARS)),
    "questions_char_idxs": ("int32", (TURNS, QUES + 2, CHARS)),
    "starts": ("float32", (TURNS, PARA)),
    "ends": ("float32", (TURNS, PARA)),
    "em": ("int32", (TURNS, PARA)),
    "yes_answers": ("int32", (TURNS,)),
    "no_answers": ("int32", (TURNS,)),
    "unk_answers": ("int32", (TURNS,)),
    "span_flag": ("int32", (TURNS,)),
}
BERT_LISTS = ("input_ids", "input_mask", "segment_ids")
BERT_ROWS, BERT_SHUFFLE, SEQ_LEN, BATCH = 200_000, 10_000, 128, 256
BUSY_ROWS = 100 * BATCH  # A short pass: each wait for the GIL costs milliseconds.
MEMORY_ROWS, RECORD_ROWS, TABLE_ROWS = 200_000, 100_000, 50_000
FLAT_ROWS = 2_000_000
TEXT_LINES, TOP_K, SEQFILE_ROWS = 400_000, 30_000, 1_000_000
IMAGE_ROWS, IMAGE_SIZE, IMAGE_BATCH = 2048, 224, 64
IMAGE_MEAN, IMAGE_STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
PADDED_ROWS, PADDED_FLOATS = 100_000, 64


def padded_files(data):
    return [str(data / f"padded-{i}.tfrecord.gz") for i in range(8)]


def image_files(data):
    return sorted(map(str, data.glob("images/*/*.jpg")))


def bert_files(data):
    return [str(data / f"bert-{i}.tfrecord") for i in range(4)]


def memory_rows(data):
    import numpy as np

    with np.load(data / "rows.npz") as saved:
        return saved["x"], saved["y"]


def row_function(x):
    """The pymap workload's function."""
    return x * 2 + 1


# ---- Data ----


def bert_columns():
    import numpy as np

    rng = np.random.default_rng(2)
    length = rng.integers(16, SEQ_LEN + 1, (BERT_ROWS, 1))
    position = np.arange(SEQ_LEN)
    mask = (position < length).astype("int64")
    return {
        "input_ids": (1000 + zipf(rng, 29_522, mask.shape)) * mask,
        "input_mask": mask,
        "segment_ids": (position >= length // 2) * mask,
        "label_id": rng.integers(0, 3, (BERT_ROWS, 1)),
    }


def write_qa(data):
    import numpy as np
    import tensorflow as tf

    rng = np.random.default_rng(1)
    with tf.io.TFRecordWriter(str(data / "qa.tfrecord")) as out:
        for _ in range(QA_ROWS):
            example = tf.train.Example()
            for name, (dtype, shape) in QA_FIELDS.items():
                value = rng.integers(0, 30_000 if "idxs" in name else 2, shape).astype(dtype)
                example.features.feature[name].bytes_list.value.append(value.tobytes())
            out.write(example.SerializeToString(deterministic=True))


def write_bert(data):
    import tensorflow as tf

    columns, per_file = bert_columns(), BERT_ROWS // 4
    for part, path in enumerate(bert_files(data)):
        with tf.io.TFRecordWriter(path) as out:
            for i in range(part * per_file, (part + 1) * per_file):
                example = tf.train.Example()
                for name, column in columns.items():
                    example.features.feature[name].int64_list.value.extend(column[i].tolist())
                out.write(example.SerializeToString(deterministic=True))


def write_padded(data):
    import numpy as np
    import tensorflow as tf

    rng, paths = np.random.default_rng(8), padded_files(data)
    words = [rng.integers(97, 123, rng.integers(2, 10), "uint8").tobytes() for _ in range(30_000)]
    ranks = zipf(rng, len(words), 1 << 22)
    for path in paths:
        with tf.io.TFRecordWriter(path, "GZIP") as out:
            for first in rng.integers(0, len(ranks) - 256, PADDED_ROWS // len(paths)):
                example = tf.train.Example()
                fields, ids = example.features.feature, ranks[first : first + 240].tolist()
                fields["floats"].float_list.value.extend(rng.normal(size=PADDED_FLOATS).tolist())
                fields["ids"].int64_list.value.extend(ids[: rng.integers(8, 200)])
                text = b" ".join(words[rank] for rank in ids[200 : rng.integers(205, 240)])
                fields["text"].bytes_list.value.append(text)
                fields["label"].int64_list.value.append(first % 10)
                out.write(example.SerializeToString(deterministic=True))


def write_rows(data):
    import numpy as np

    rng = np.random.default_rng(3)
    np.savez(
        data / "rows.npz",
        x=rng.random((MEMORY_ROWS, 16), "float32"),
        y=rng.integers(0, 10, MEMORY_ROWS),
    )


def write_mindrecord(data):
    from mindspore.mindrecord import FileWriter

    columns = {name: column.astype("int32") for name, column in bert_columns().items()}
    out = FileWriter(str(data / "bert.mindrecord"), overwrite=True)
    out.add_schema({name: {"type": "int32", "shape": [-1]} for name in columns})
    for start in range(0, RECORD_ROWS, 10_000):
        out.write_raw_data(
            [
                {name: column[i] for name, column in columns.items()}
                for i in range(start, start + 10_000)
            ]
        )
    out.commit()


def write_table(data):
    columns = bert_columns()
    with open(data / "table.csv", "w") as out:
        for i in range(TABLE_ROWS):
            for name in BERT_LISTS:
                out.write('"' + ",".join(map(str, columns[name][i].tolist())) + '",')
            out.write(f"{columns['label_id'][i, 0]}\n")


def write_bert_parquet(data):
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    lists = {
        name: pa.ListArray.from_arrays(np.arange(BERT_ROWS + 1) * column.shape[1], column.ravel())
        for name, column in bert_columns().items()
    }
    pq.write_table(pa.table(lists), data / "bert.parquet")


def write_flat_parquet(data):
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng = np.random.default_rng(6)
    columns = {f"dense_{i}": rng.random(FLAT_ROWS, "float32") for i in range(13)}
    columns |= {f"id_{i}": zipf(rng, 10 ** (1 + i // 2), FLAT_ROWS) for i in range(12)}
    columns["label_id"] = rng.integers(0, 2, FLAT_ROWS)
    pq.write_table(pa.table(columns), data / "flat.parquet")


def write_text(data):
    import numpy as np

    rng = np.random.default_rng(4)
    words = {}
    while len(words) < 200_000:  # Frequent words are the short ones.
        size = 1 + (len(words) + 1).bit_length() // 3 + rng.integers(0, 4)
        words[rng.integers(97, 123, size, "uint8").tobytes().decode()] = None
    lines = np.array(list(words), object)[zipf(rng, len(words), (TEXT_LINES, 20))]
    (data / "zipf.txt").write_text("".join(" ".join(line) + "\n" for line in lines))


def write_seqfile(data):
    import numpy as np

    rng = np.random.default_rng(5)
    letters = rng.integers(97, 123, 1 << 20, "uint8").tobytes()
    starts = rng.integers(0, len(letters) - 128, SEQFILE_ROWS).tolist()
    sizes = rng.integers(60, 117, SEQFILE_ROWS).tolist()
    sync = rng.bytes(16)

    def text(value):  # One length byte holds up to 127.
        return bytes([len(value)]) + value

    with open(data / "text.seq", "wb") as out:
        out.write(b"SEQ\x06" + text(b"org.apache.hadoop.io.Text") * 2 + bytes(6) + sync)
        for i, (start, size) in enumerate(zip(starts, sizes, strict=False)):
            if i and i % 1000 == 0:
                out.write(struct.pack(">i", -1) + sync)
            key, value = text(b"key-%08d" % i), text(letters[start : start + size])
            out.write(struct.pack(">ii", len(key) + len(value), len(key)) + key + value)


def write_images(data):
    import numpy as np
    import skimage.data
    from PIL import Image

    rng = np.random.default_rng(7)
    names = ("astronaut.png", "coffee.png", "motorcycle_left.png", "rocket.jpg")
    photos = [Image.open(Path(skimage.data.data_dir, name)).convert("RGB") for name in names]
    for i in range(IMAGE_ROWS):
        photo = photos[i % len(photos)]
        size = np.array([500, 375]) + rng.integers(-25, 26, 2)
        part = size * (photo.size / size).min() * rng.uniform(0.85, 0.99)
        corner = (photo.size - part) * rng.random(2)
        path = data / f"images/{i * 8 // IMAGE_ROWS}/{i}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        crop = photo.resize(size.tolist(), Image.Resampling.LANCZOS, (*corner, *(corner + part)))
        crop.save(path, quality=90)


def write_shards(data):
    import webdataset

    (data / "shards").mkdir(exist_ok=True)
    with webdataset.ShardWriter(str(data / "shards/%d.tar"), IMAGE_ROWS // 4, verbose=0) as out:
        for path in map(Path, image_files(data)):
            out.write(
                {"__key__": path.stem, "jpg": path.read_bytes(), "cls": int(path.parent.name)}
            )


def write_sounds(data):
    import numpy as np
    import soundfile

    rng, time = np.random.default_rng(9), np.arange(160_000)[:, None] / 16_000
    (data / "sounds").mkdir(exist_ok=True)
    for i in range(64):
        tones = np.sin(time * rng.uniform(500, 15_000, 12)) * np.sin(time * rng.uniform(1, 20, 12))
        wave = tones.mean(1) + rng.normal(0, 0.01, len(time))
        soundfile.write(data / f"sounds/{i}.{('wav', 'flac', 'ogg', 'mp3')[i % 4]}", wave, 16_000)


WRITERS = {
    **corpus_data.WRITERS,
    "qa.tfrecord": write_qa,
    "bert-3.tfrecord": write_bert,
    "rows.npz": write_rows,
    "bert.mindrecord.db": write_mindrecord,
    "table.csv": write_table,
    "bert.parquet": write_bert_parquet,
    "flat.parquet": write_flat_parquet,
    "zipf.txt": write_text,
    "text.seq": write_seqfile,
    "images/7/2047.jpg": write_images,
    "shards/3.tar": write_shards,
    "sounds/63.mp3": write_sounds,
    "padded-7.tfrecord.gz": write_padded,
}


# ---- Timing ----


def cpu_seconds():
    total = sum(os.times()[:4])
    for child in multiprocessing.active_children():
        total += time.clock_gettime(~child.pid << 3 | 2)  # Linux: that process's CPU clock.
    return total


def measure(one_pass, times=3):
    """Times one_pass(), which returns its row count."""
    runs = []
    for _ in range(times):
        counts, cpu, start = [], cpu_seconds(), time.perf_counter()
        while time.perf_counter() - start < 1:
            counts.append(one_pass())
        rate = sum(counts) / (time.perf_counter() - start)
        runs.append((round(rate), round((cpu_seconds() - cpu) / len(counts), 4), counts[0]))
    rate, cpu, rows = max(runs)
    return {"rows_per_s": rate, "cpu_s": cpu, "rows": rows, "runs": [run[0] for run in runs]}


def measure_startup(import_peer, first_batch):
    start = time.perf_counter()
    import_peer()
    imported = time.perf_counter()
    first_batch()
    done = time.perf_counter()
    return {
        "rows_per_s": round(BATCH / (done - start)),
        "cpu_s": round(cpu_seconds(), 3),
        "rows": BATCH,
        "import_s": round(imported - start, 3),
        "first_batch_s": round(done - imported, 3),
    }


def beside_busy_thread(setup):
    """The same setup, timed while another thread runs pure Python, as a training loop does."""

    def spin():
        while True:
            sum(i * i for i in range(1000))

    def busy_setup(data):
        one_pass = setup(data)
        threading.Thread(target=spin, daemon=True).start()
        return one_pass

    return busy_setup


def native_passes(name, *args):
    """A pass of a C++ program of native/, whose time cpu_s leaves out."""
    program = Path(__file__).resolve().parents[1] / "build/dev" / name
    child = subprocess.Popen(
        [program, *args], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    )

    def one_pass():
        child.stdin.write(b"\n")
        return int(child.stdout.readline().split()[0])

    return one_pass


def count_rows(batches, column):
    return sum(len(batch[column]) for batch in batches)


def main(peer, workloads):
    """workloads is {workload: {config: setup}}. setup(data) returns one_pass or a result."""
    if len(sys.argv) < 3 or sys.argv[1] not in workloads:
        sys.exit(f"usage: {Path(sys.argv[0]).name} {'|'.join(workloads)} DATA_DIR [CONFIG ...]")
    workload, data, chosen = sys.argv[1], Path(sys.argv[2]).resolve(), sys.argv[3:]
    if len(chosen) == 1:
        made = workloads[workload][chosen[0]](data)
        result = measure(made) if callable(made) else made
        result.setdefault("peak_rss_mb", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
        print(
            json.dumps(
                {
                    "workload": workload,
                    "peer": peer or chosen[0].split("-")[0],
                    "config": chosen[0],
                    **result,
                }
            )
        )
        return
    results = []
    for config in (chosen or list(workloads[workload])) * (3 if workload == "startup" else 1):
        done = subprocess.run(
            [sys.executable, sys.argv[0], workload, data, config], capture_output=True, text=True
        )
        if done.returncode:
            print(f"{config} failed: {done.stderr[-600:]}", file=sys.stderr)
            continue
        results.append(json.loads(done.stdout.splitlines()[-1]))
        print(json.dumps(results[-1]), file=sys.stderr)
    if not results:
        sys.exit("no configuration ran")
    print(json.dumps(max(results, key=lambda result: result["rows_per_s"])))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: make_data.py DATA_DIR")
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for file_name, write in WRITERS.items():
        if not (folder / file_name).exists():
            try:
                write(folder)
                print("wrote", file_name)
            except ModuleNotFoundError as missing:
                print("skipped", file_name, "- needs", missing.name)
