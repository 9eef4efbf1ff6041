"""The peers on documents and click logs. Usage and output: see make_data.py.

corpus           shuffled batches of `text`, as Python strings, and `score`
jsonl, jsonl_gz  the same batches, in order
tokens           the documents of two files whose score is over 1, tokenized, each ended with an
                 id, and packed to 2,048. It counts tokens as rows
tokens_v1        the same with version 1 of `tokenizers`
clicks           batches with empty counts as 0, and with ids hashed
ragged           batches of the lists' values and offsets
"""

import os
from functools import partial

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

COLUMNS = ["text", "score"]


def count_documents(tables):
    """Takes from some Arrow tables what a training loop would."""

    def batches():
        for table in tables:
            for start in range(0, table.num_rows, md.BATCH):
                part = table.slice(start, md.BATCH)
                yield {name: part[name].to_numpy(zero_copy_only=False) for name in COLUMNS}

    return md.count_rows(batches(), "score")


def stream(files):
    os.environ["HF_HUB_OFFLINE"] = "1"
    import datasets

    datasets.config.SLEEP_TIME_ON_THREADS_SHUTDOWN = 0  # Or each pass ends with five idle seconds.
    return datasets.IterableDataset.from_parquet(files, columns=COLUMNS)


def corpus_datasets(data):
    shuffled = stream(web_files(data, "parquet")).shuffle(seed=0, buffer_size=10_000)
    return lambda: md.count_rows(shuffled.iter(md.BATCH), "score")


def corpus_scan(data):
    """It does not shuffle, and so does only a part of the job."""
    import pyarrow.dataset

    files = web_files(data, "parquet")
    return lambda: count_documents(pyarrow.dataset.dataset(files).to_batches(columns=COLUMNS))


def json_polars(data, suffix):
    import polars as pl

    rows = pl.scan_ndjson(web_files(data, suffix)).select(COLUMNS)
    return lambda: count_documents(frame.to_arrow() for frame in rows.collect_batches())


def json_duckdb(data, suffix):
    import duckdb

    query = "select * from read_ndjson(?, columns={text: 'varchar', score: 'double'})"
    files = web_files(data, suffix)
    return lambda: count_documents(duckdb.execute(query, [files]).to_arrow_reader(4096))


def batch_encoder(data, v1):
    tokenizer = load_tokenizer(data, v1)
    return tokenizer.compile().encode_batch if v1 else tokenizer.encode_batch_fast


def tokens_datasets(data, v1):
    import numpy as np

    encode = batch_encoder(data, v1)

    def pack(batch):
        rows = [np.from_dlpack(one.ids_dlpack) if v1 else one.ids for one in encode(batch["text"])]
        ids = np.concatenate([part for row in rows for part in (row, [EOS])])
        return {"ids": ids[: len(ids) // CONTEXT * CONTEXT].reshape(-1, CONTEXT)}

    rows = stream(web_files(data, "parquet")[:TOKEN_FILES]).filter(lambda row: row["score"] > 1)
    packed = rows.map(pack, batched=True, remove_columns=COLUMNS)
    return lambda: md.count_rows(packed.iter(8), "ids") * CONTEXT


def tokens_alone(data, v1):
    """It encodes texts that are in memory and takes no ids out, which is a part of the job."""
    import pyarrow.parquet as pq

    encode = batch_encoder(data, v1)
    table = pq.read_table(web_files(data, "parquet")[:TOKEN_FILES], filters=[("score", ">", 1)])
    texts = table["text"].to_pylist()
    return lambda: sum(len(encoding) + 1 for encoding in encode(texts))


def clicks_polars(data):
    import polars as pl

    schema = {"label": pl.Int64} | dict.fromkeys(COUNTS, pl.Int64) | dict.fromkeys(IDS, pl.String)
    rows = pl.scan_csv(data / "clicks.tsv", separator="\t", has_header=False, schema=schema)
    rows = rows.with_columns(pl.col(COUNTS).fill_null(0), pl.col(IDS).hash(0) % BUCKETS)

    def batches():
        for frame in rows.collect_batches():
            columns = {name: frame[name].to_numpy() for name in schema}
            for start in range(0, len(frame), CLICK_BATCH):
                yield {name: array[start : start + CLICK_BATCH] for name, array in columns.items()}

    return lambda: md.count_rows(batches(), "label")


def ragged_pyarrow(data, rows, threads):
    """Reads many batches at once, and slices them in NumPy, which is faster than in Arrow."""
    import pyarrow.parquet as pq

    def batches():
        for read in pq.ParquetFile(data / "history.parquet").iter_batches(
            rows, use_threads=threads
        ):
            lists, labels = read["history"], read["label"].to_numpy()
            values, offsets = lists.values.to_numpy(), lists.offsets.to_numpy()
            for start in range(0, len(labels), md.BATCH):
                own = offsets[start : start + md.BATCH + 1]
                history = values[own[0] : own[-1]], own - own[0]
                yield {"history": history, "label": labels[start : start + md.BATCH]}

    return lambda: md.count_rows(batches(), "label")


def json_peers(suffix):
    return {
        "polars": partial(json_polars, suffix=suffix),
        "duckdb": partial(json_duckdb, suffix=suffix),
    }


def tokens_peers(v1):
    return {"datasets": partial(tokens_datasets, v1=v1), "alone": partial(tokens_alone, v1=v1)}


if __name__ == "__main__":
    md.main(
        None,
        {
            "corpus": {"datasets": corpus_datasets, "scan": corpus_scan},
            "jsonl": json_peers("jsonl"),
            "jsonl_gz": json_peers("jsonl.gz"),
            "tokens": tokens_peers(v1=False),
            "tokens_v1": tokens_peers(v1=True),
            "clicks": {"polars": clicks_polars},
            "ragged": {
                f"pyarrow-rows{rows}{'-threads' * threads}": partial(
                    ragged_pyarrow, rows=rows, threads=threads
                )
                for rows in (4096, 65536)
                for threads in (False, True)
            },
        },
    )
