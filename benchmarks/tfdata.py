"""tf.data. Usage and output: see make_data.py."""

from functools import partial
from importlib import import_module
from itertools import islice

import make_data as md


def endless(dataset, rows, batch):
    """A pass takes `rows` rows from one iterator that stays open."""
    batches = dataset.as_numpy_iterator()
    return lambda: sum(len(next(iter(b.values()))) for b in islice(batches, -(-rows // batch)))


def parse_ahead(batches, parse, autotune=True):
    """Parallel map and prefetch. Fixed sizes spare the autotuner's cost per element."""
    import tensorflow as tf

    options = tf.data.Options()
    options.autotune.enabled = autotune
    calls, depth = (tf.data.AUTOTUNE, tf.data.AUTOTUNE) if autotune else (2, 4)
    return batches.map(parse, calls).prefetch(depth).with_options(options)


def qa(data, order, buffer_size=None, autotune=True):
    import tensorflow as tf

    spec = {name: tf.io.FixedLenFeature([], tf.string) for name in md.QA_FIELDS}

    def parse(records):
        batched = records.shape.rank == 1
        raw = (tf.io.parse_example if batched else tf.io.parse_single_example)(records, spec)
        return {
            name: tf.reshape(tf.io.decode_raw(raw[name], dtype), (-1,) * batched + shape)
            for name, (dtype, shape) in md.QA_FIELDS.items()
        }

    def group(rows):
        return rows.shuffle(md.QA_SHUFFLE).repeat().batch(md.QA_BATCH)

    auto = tf.data.AUTOTUNE
    records = tf.data.TFRecordDataset(str(data / "qa.tfrecord"), buffer_size=buffer_size)
    if order == "plain":
        batches = group(records.map(parse))
    elif order == "parse":
        batches = group(records.map(parse, auto)).prefetch(auto)
    else:
        batches = parse_ahead(group(records), parse, autotune)
    return endless(batches, md.QA_ROWS, md.QA_BATCH)


def bert_dataset(data, batch_first=True, autotune=True, **reader):
    import tensorflow as tf

    spec = {name: tf.io.FixedLenFeature([md.SEQ_LEN], tf.int64) for name in md.BERT_LISTS}
    spec["label_id"] = tf.io.FixedLenFeature([1], tf.int64)
    auto = tf.data.AUTOTUNE
    records = tf.data.TFRecordDataset(md.bert_files(data), **reader).shuffle(md.BERT_SHUFFLE)
    if batch_first:
        return parse_ahead(
            records.batch(md.BATCH).repeat(), lambda r: tf.io.parse_example(r, spec), autotune
        )
    parsed = records.map(lambda r: tf.io.parse_single_example(r, spec), auto)
    return parsed.batch(md.BATCH).repeat().prefetch(auto)


def bert(data, rows=md.BERT_ROWS, **options):
    return endless(bert_dataset(data, **options), rows, md.BATCH)


BERT = {
    "parse-first": partial(bert, rows=50_000, batch_first=False),
    "batch-first": bert,
    "batch-first-1MB": partial(bert, buffer_size=1 << 20),
    "batch-first-fixed": partial(bert, autotune=False),
    "batch-first-2-readers": partial(bert, num_parallel_reads=2),
}


def padded(data, autotune=True, **reader):
    import tensorflow as tf

    spec = {
        "floats": tf.io.FixedLenFeature([md.PADDED_FLOATS], tf.float32),
        "ids": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),  # It pads.
        "text": tf.io.FixedLenFeature([], tf.string),
        "label": tf.io.FixedLenFeature([], tf.int64),
    }
    records = tf.data.TFRecordDataset(md.padded_files(data), "GZIP", **reader)
    batches = records.shuffle(md.BERT_SHUFFLE).batch(md.BATCH).repeat()
    parsed = parse_ahead(batches, lambda r: tf.io.parse_example(r, spec), autotune)
    return endless(parsed, md.PADDED_ROWS, md.BATCH)


def in_memory(data):
    import tensorflow as tf

    return tf.data.Dataset.from_tensor_slices(dict(zip("xy", md.memory_rows(data), strict=False)))


def rows(data, prefetch):
    dataset = in_memory(data).repeat()
    iterator = (dataset.prefetch(prefetch) if prefetch else dataset).as_numpy_iterator()
    return lambda: sum(1 for _ in islice(iterator, 20_000))


def pymap(data, calls):
    import tensorflow as tf

    def apply(row):
        return {
            "x": tf.numpy_function(md.row_function, [row["x"]], tf.float32, stateful=False),
            "y": row["y"],
        }

    batches = in_memory(data).repeat().map(apply, calls).batch(md.BATCH)
    return endless(batches.prefetch(tf.data.AUTOTUNE), 20_000, md.BATCH)


def table(data, reader, cells, autotune=True):
    import tensorflow as tf

    path, defaults = str(data / "table.csv"), ["", "", "", 0]

    def ints(cell):
        if cells == "decode_csv":
            return tf.stack(tf.io.decode_csv(cell, [0] * md.SEQ_LEN, use_quote_delim=False), 1)
        numbers = tf.strings.to_number(tf.strings.split(cell, ",").values, tf.int32)
        return tf.reshape(numbers, [-1, md.SEQ_LEN])

    def parse(*fields):
        if reader == "lines":
            fields = tf.io.decode_csv(fields[0], defaults)
        return {**dict(zip(md.BERT_LISTS, map(ints, fields), strict=False)), "label_id": fields[3]}

    source = (
        tf.data.TextLineDataset(path)
        if reader == "lines"
        else tf.data.experimental.CsvDataset(path, defaults)
    )
    batches = parse_ahead(source.batch(md.BATCH).repeat(), parse, autotune)
    return endless(batches, md.TABLE_ROWS, md.BATCH)


def images(data, autotune, transpose_batch):
    import tensorflow as tf

    def prepare(path, label):
        encoded = tf.io.read_file(path)
        corner, size, _ = tf.image.sample_distorted_bounding_box(
            tf.image.extract_jpeg_shape(encoded),
            tf.zeros([1, 0, 4]),
            min_object_covered=0,
            aspect_ratio_range=(3 / 4, 4 / 3),
            area_range=(0.08, 1),
            max_attempts=10,
            use_image_if_no_bounding_boxes=True,
        )
        image = tf.io.decode_and_crop_jpeg(encoded, tf.concat([corner[:2], size[:2]], 0), 3)
        image = tf.image.resize(image, [md.IMAGE_SIZE] * 2, antialias=True)
        image = tf.image.random_flip_left_right(image)
        if not transpose_batch:
            image = (tf.transpose(image, [2, 0, 1]) - mean) / std
        return {"image": image, "label": label}

    def finish(batch):
        return {**batch, "image": (tf.transpose(batch["image"], [0, 3, 1, 2]) - mean) / std}

    mean, std = (tf.reshape(values, [3, 1, 1]) for values in (md.IMAGE_MEAN, md.IMAGE_STD))
    paths = md.image_files(data)
    files = tf.data.Dataset.from_tensor_slices((paths, [int(p.split("/")[-2]) for p in paths]))
    calls = tf.data.AUTOTUNE if autotune else 4
    batches = files.shuffle(len(paths)).repeat().map(prepare, calls).batch(md.IMAGE_BATCH)
    if transpose_batch:
        batches = batches.map(finish, calls)
    return endless(
        batches.prefetch(tf.data.AUTOTUNE if autotune else 2), md.IMAGE_ROWS, md.IMAGE_BATCH
    )


def startup(data):
    return md.measure_startup(
        lambda: import_module("tensorflow"), lambda: next(bert_dataset(data).as_numpy_iterator())
    )


if __name__ == "__main__":
    md.main(
        "tf.data",
        {
            "qa": {
                "plain": partial(qa, order="plain"),
                "parse-first": partial(qa, order="parse"),
                "batch-first": partial(qa, order="batch"),
                "batch-first-1MB": partial(qa, order="batch", buffer_size=1 << 20),
                "batch-first-8MB": partial(qa, order="batch", buffer_size=8 << 20),
                "batch-first-1MB-fixed": partial(
                    qa, order="batch", buffer_size=1 << 20, autotune=False
                ),
            },
            "bert": BERT,
            "padded": {
                "plain": padded,
                "fixed": partial(padded, autotune=False),
                "2-readers": partial(padded, num_parallel_reads=2),
            },
            "bert_busy": {
                name: md.beside_busy_thread(partial(setup, rows=md.BUSY_ROWS))
                for name, setup in BERT.items()
            },
            "rows": {"plain": partial(rows, prefetch=0), "prefetch": partial(rows, prefetch=1024)},
            "pymap": {"serial": partial(pymap, calls=None), "autotune": partial(pymap, calls=-1)},
            "table": {
                **{
                    f"{reader}-{cells}": partial(table, reader=reader, cells=cells)
                    for reader in ("csv", "lines")
                    for cells in ("split", "decode_csv")
                },
                "csv-decode_csv-fixed": partial(
                    table, reader="csv", cells="decode_csv", autotune=False
                ),
            },
            "images": {
                "autotune": partial(images, autotune=True, transpose_batch=False),
                "fixed": partial(images, autotune=False, transpose_batch=False),
                "by-batch": partial(images, autotune=True, transpose_batch=True),
            },
            "startup": {"bert": startup},
        },
    )
