"""rowtree, with its default settings. Usage and output: see make_data.py."""

import tempfile
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path

import make_data as md
from corpus_data import (
    BUCKETS,
    CLICK_BATCH,
    CONTEXT,
    COUNTS,
    EOS,
    IDS,
    TOKEN_FILES,
    load_tokenizer,
    web_files,
)


def endless(dataset, rows, batch):
    """A pass takes `rows` rows from one iterator that stays open, as for tf.data."""
    batches, column = iter(dataset), dataset.column_names()[0]
    return lambda: md.count_rows(islice(batches, -(-rows // batch)), column)


def qa(data):
    import rowtree as rt

    features = {
        name: rt.Feature(dtype, shape, raw=True) for name, (dtype, shape) in md.QA_FIELDS.items()
    }
    records = rt.read_tfrecord(data / "qa.tfrecord", features)
    batches = records.shuffle(md.QA_SHUFFLE, seed=0).repeat().batch(md.QA_BATCH)
    return endless(batches, md.QA_ROWS, md.QA_BATCH)


def bert_records(files):
    import rowtree as rt

    features = {name: rt.Feature("int64", [md.SEQ_LEN]) for name in md.BERT_LISTS}
    features["label_id"] = rt.Feature("int64", [1])
    return rt.read_tfrecord(files, features)


def bert_batches(files, buffer_size=md.BERT_SHUFFLE):
    return bert_records(files).shuffle(buffer_size, seed=0).batch(md.BATCH)


def bert(data, rows=md.BERT_ROWS):
    return endless(bert_batches(md.bert_files(data)).repeat(), rows, md.BATCH)


def padded(data):
    import rowtree as rt

    features = {
        "floats": rt.Feature("float32", [md.PADDED_FLOATS]),
        "ids": rt.Feature("int64", [None]),
        "text": rt.Feature("bytes"),
        "label": rt.Feature("int64"),
    }
    rows = rt.read_tfrecord(md.padded_files(data), features).shuffle(md.BERT_SHUFFLE, seed=0)
    return endless(rows.padded_batch(md.BATCH).repeat(), md.PADDED_ROWS, md.BATCH)


def in_memory(data):
    import rowtree as rt

    x, y = md.memory_rows(data)
    return rt.from_numpy({"x": x, "y": y})


def rows(data):
    dataset = in_memory(data)
    return lambda: sum(1 for _ in dataset)


def pymap(data):
    batches = in_memory(data).map(md.row_function, "x").batch(md.BATCH)
    return lambda: md.count_rows(batches, "x")


def record_read(data):
    import rowtree as rt

    batches = rt.read_mindrecord(data / "bert.mindrecord").shuffle(seed=0).batch(md.BATCH)
    return lambda: md.count_rows(batches, "label_id")


def record_save(data):
    records = bert_records(md.bert_files(data))

    def one_pass():
        with tempfile.TemporaryDirectory(dir=data) as folder:
            records.save(Path(folder) / "out.mindrecord")
        return md.BERT_ROWS

    return one_pass


def build_vocab(files):
    import rowtree as rt

    tokens = rt.read_text(files).map(rt.text.WhitespaceTokenizer())
    assert len(tokens.build_vocab(top_k=md.TOP_K, progress=False)) == md.TOP_K
    return md.TEXT_LINES


def vocab(data):
    return partial(build_vocab, data / "zipf.txt")


def table_batches(files, slice_count=1):
    import rowtree as rt

    lists = ",".join(f"{name}:int32:{md.SEQ_LEN}" for name in md.BERT_LISTS)
    return rt.read_table(files, f"{lists},label_id:int32:1", 0, slice_count).batch(md.BATCH)


def table(data):
    return lambda: md.count_rows(table_batches(data / "table.csv"), "label_id")


def parquet(data, name):
    import rowtree as rt

    batches = rt.read_parquet(data / name).batch(md.BATCH)
    return lambda: md.count_rows(batches, "label_id")


def corpus(data, columns=("text", "score")):
    import rowtree as rt

    rows = rt.read_parquet(web_files(data, "parquet"), columns)
    batches = rows.shuffle(seed=0).batch(md.BATCH)
    return lambda: md.count_rows(batches, "score")


def tokens(data, v1):
    import rowtree as rt

    rows = rt.read_parquet(web_files(data, "parquet")[:TOKEN_FILES], ["text", "score"])
    rows = rows.filter(lambda score: score > 1, "score")
    ids = rows.map(rt.text.Tokenizer(load_tokenizer(data, v1), eos=EOS), "text", "ids")
    batches = ids.pack("ids", CONTEXT).batch(8)
    return lambda: md.count_rows(batches, "ids") * CONTEXT


def jsonl(data, suffix, columns=("text", "score")):
    import rowtree as rt

    batches = rt.read_jsonl(web_files(data, suffix), columns).batch(md.BATCH)
    return lambda: md.count_rows(batches, "score")


def clicks(data):
    import rowtree as rt

    rows = rt.read_csv(data / "clicks.tsv", names=["label", *COUNTS, *IDS], fill_null=0)
    batches = rows.map(rt.transforms.Hash(BUCKETS), IDS).batch(CLICK_BATCH)
    return lambda: md.count_rows(batches, "label")


def ragged(data):
    import rowtree as rt

    batches = rt.read_parquet(data / "history.parquet").batch(md.BATCH, ragged=["history"])
    return lambda: md.count_rows(batches, "label")


def seqfile(data):
    """Row by row in C++, as Hadoop's rows stay in the JVM."""
    return md.native_passes("read_sequence_file", data / "text.seq")


def seqfile_python(data):
    import rowtree as rt

    return lambda: md.count_rows(rt.read_sequence_file(data / "text.seq").batch(md.BATCH), "value")


def image_batches(rows, column, colours=(), last=()):
    from rowtree import vision

    steps = [
        vision.Decode(),
        vision.RandomResizedCrop(md.IMAGE_SIZE),
        vision.RandomHorizontalFlip(),
        *colours,
        vision.Normalize(md.IMAGE_MEAN, md.IMAGE_STD),
        vision.HWC2CHW(),
        *last,
    ]
    return rows.shuffle(seed=0).repeat().map(steps, column).batch(md.IMAGE_BATCH)


def images(data):
    import rowtree as rt

    batches = image_batches(rt.read_image_folder(data / "images"), "image")
    return endless(batches, md.IMAGE_ROWS, md.IMAGE_BATCH)


def webdataset(data):
    import rowtree as rt

    batches = image_batches(rt.read_webdataset(data / "shards", ["jpg", "cls"]), "jpg")
    return endless(batches, md.IMAGE_ROWS, md.IMAGE_BATCH)


def recipe(data):
    import rowtree as rt
    from rowtree import vision

    rows = rt.read_image_folder(data / "images")
    batches = image_batches(rows, "image", [vision.RandAugment()], [vision.RandomErasing()])
    mix = vision.RandomChoice([kind(num_classes=1000) for kind in (vision.MixUp, vision.CutMix)])
    return endless(batches.map(mix, ["image", "label"]), md.IMAGE_ROWS, md.IMAGE_BATCH)


def audio(data):
    import rowtree as rt

    sounds = rt.read_files(data / "sounds").map(rt.audio.Decode(), "bytes")
    return lambda: sum(1 for _ in sounds)


def startup(data):
    return md.measure_startup(
        lambda: import_module("rowtree"),
        lambda: next(iter(bert_batches(md.bert_files(data)).repeat())),
    )


WORKLOADS = {
    "qa": {"default": qa},
    "bert": {"default": bert},
    "bert_busy": {"default": md.beside_busy_thread(partial(bert, rows=md.BUSY_ROWS))},
    "padded": {"default": padded},
    "rows": {"default": rows},
    "pymap": {"default": pymap},
    "record_read": {"default": record_read},
    "record_save": {"default": record_save},
    "vocab": {"default": vocab},
    "table": {"default": table},
    "parquet": {"default": partial(parquet, name="bert.parquet")},
    "parquet_flat": {"default": partial(parquet, name="flat.parquet")},
    "corpus": {"default": corpus},
    "jsonl": {"default": partial(jsonl, suffix="jsonl")},
    "jsonl_gz": {"default": partial(jsonl, suffix="jsonl.gz")},
    "tokens": {"default": partial(tokens, v1=False)},
    "tokens_v1": {"default": partial(tokens, v1=True)},
    "clicks": {"default": clicks},
    "ragged": {"default": ragged},
    "seqfile": {"default": seqfile},
    "seqfile_python": {"default": seqfile_python},
    "images": {"default": images},
    "webdataset": {"default": webdataset},
    "recipe": {"default": recipe},
    "audio": {"default": audio},
    "startup": {"bert": startup},
}

if __name__ == "__main__":
    md.main("rowtree", WORKLOADS)
