"""MindSpore's dataset engine. Usage and output: see make_data.py."""

import tempfile
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path

import make_data as md

ENGINE = "mindspore.dataset"
MEMORY_ROWS, SAVE_ROWS, VOCAB_LINES = 30_000, 10_000, 100_000  # Prefixes keep a pass short.


def engine(prefetch=16):
    ds = import_module(ENGINE)
    ds.config.set_seed(0)
    ds.config.set_prefetch_size(prefetch)
    return ds


def tuples(dataset):
    return dataset.create_tuple_iterator(num_epochs=-1, output_numpy=True, do_copy=False)


def epochs(dataset):
    iterator = tuples(dataset)
    return lambda: md.count_rows(iterator, 0)


def qa(data, workers, prefetch):
    """The engine has no decode_raw: fields travel as uint8 and the loop views them."""
    import numpy as np

    ds = engine(prefetch)
    schema = ds.Schema()
    for name, (_, shape) in md.QA_FIELDS.items():
        schema.add_column(name, "uint8", [4 * int(np.prod(shape))])
    records = ds.TFRecordDataset(
        str(data / "qa.tfrecord"),
        schema,
        list(md.QA_FIELDS),
        shuffle=False,
        num_parallel_workers=workers,
    )
    batches = records.shuffle(md.QA_SHUFFLE).repeat()
    iterator = iter(tuples(batches.batch(md.QA_BATCH, num_parallel_workers=workers)))
    typed = (
        [
            raw.view(dtype).reshape(-1, *shape)
            for raw, (dtype, shape) in zip(batch, md.QA_FIELDS.values(), strict=False)
        ]
        for batch in iterator
    )
    return lambda: md.count_rows(islice(typed, md.QA_ROWS // md.QA_BATCH), 0)


def bert_records(data, workers, prefetch, shuffle=False, **options):
    ds = engine(prefetch)
    schema = ds.Schema()  # Without one the engine takes a slower parser.
    for name in md.BERT_LISTS:
        schema.add_column(name, "int64", [md.SEQ_LEN])
    schema.add_column("label_id", "int64", [1])
    return ds.TFRecordDataset(
        md.bert_files(data), schema, shuffle=shuffle, num_parallel_workers=workers, **options
    )


def bert_batches(data, workers, prefetch):
    records = bert_records(data, workers, prefetch).shuffle(md.BERT_SHUFFLE)
    return records.batch(md.BATCH, num_parallel_workers=workers)


def bert(data, workers, prefetch):
    return epochs(bert_batches(data, workers, prefetch))


def bert_own_shuffle(data, workers, prefetch):
    """The reader's own shuffle, directly under batch. Its window here is about 10,000 rows."""
    records = bert_records(data, workers, prefetch, shuffle=True)
    return epochs(records.batch(md.BATCH, num_parallel_workers=workers))


def in_memory(data, prefetch, generator=False, function=None):
    ds = engine(prefetch)
    x, y = (column[:MEMORY_ROWS] for column in md.memory_rows(data))
    if not generator:
        return ds.NumpySlicesDataset({"x": x, "y": y}, shuffle=False)
    return ds.GeneratorDataset(
        lambda: zip(map(function, x) if function else x, y, strict=False), ["x", "y"], shuffle=False
    )


def rows(data, **options):
    iterator = in_memory(data, **options).create_dict_iterator(-1, output_numpy=True, do_copy=False)
    return lambda: sum(1 for _ in iterator)


def pymap(data, workers, prefetch):
    mapped = in_memory(data, prefetch, generator=True).map(
        md.row_function, "x", num_parallel_workers=workers, python_multiprocessing=False
    )
    return epochs(mapped.batch(md.BATCH, num_parallel_workers=1))


def pymap_in_generator(data):
    mapped = in_memory(data, 256, generator=True, function=md.row_function)
    return epochs(mapped.batch(md.BATCH, num_parallel_workers=1))


def record_read(data, workers, prefetch):
    records = engine(prefetch).MindDataset(
        str(data / "bert.mindrecord"), shuffle=True, num_parallel_workers=workers
    )
    return epochs(records.batch(md.BATCH, num_parallel_workers=workers))


def record_save(data, workers, prefetch):
    records = bert_records(data, workers, prefetch, num_samples=SAVE_ROWS)

    def one_pass():
        with tempfile.TemporaryDirectory(dir=data) as folder:
            records.save(str(Path(folder) / "out.mindrecord"))
        return SAVE_ROWS

    return one_pass


def vocab(data, workers, prefetch):
    ds = engine(prefetch)
    lines = ds.TextFileDataset(str(data / "zipf.txt"), VOCAB_LINES, 1, shuffle=False)
    tokens = lines.map(ds.text.WhitespaceTokenizer(), "text", num_parallel_workers=workers)

    def one_pass():
        built = ds.text.Vocab.from_dataset(tokens, "text", top_k=md.TOP_K)
        assert len(built.vocab()) == md.TOP_K
        return VOCAB_LINES

    return one_pass


def startup(data):
    return md.measure_startup(
        lambda: import_module(ENGINE),
        lambda: next(iter(tuples(bert_batches(data, 1, 16)))),
    )


def grid(setup, prefetches=(16, 256), prefix=""):
    return {
        f"{prefix}workers{w}-prefetch{p}": partial(setup, workers=w, prefetch=p)
        for w in (1, 2)
        for p in prefetches
    }


def main():
    md.main(
        ENGINE,
        {
            "qa": grid(qa, (16, 64)),
            "bert": {**grid(bert, (256,)), **grid(bert_own_shuffle, (256, 1024), "own-shuffle-")},
            "rows": {
                "slices": partial(rows, prefetch=256),
                **{
                    f"generator-prefetch{p}": partial(rows, prefetch=p, generator=True)
                    for p in (16, 256)
                },
            },
            "record_read": grid(record_read),
            "record_save": grid(record_save, (256,)),
            "vocab": grid(vocab, (256,)),
            "pymap": {**grid(pymap, (256,)), "in-generator": pymap_in_generator},
            "startup": {"bert": startup},
        },
    )


if __name__ == "__main__":
    main()
