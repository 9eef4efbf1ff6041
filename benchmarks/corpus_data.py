"""Seeded documents and click logs, in the formats that they are usually published in.

make_data.py writes them with the rest.

    web/*.parquet    corpus: 16 files of 5,000 documents of about 2 KB, in row groups of 1,000
    web/*.jsonl      jsonl: the same documents, each with an id, a score and nested metadata
    web/*.jsonl.gz   jsonl_gz: the same
    tokenizer.json   tokens, tokens_v1: a byte-level BPE of 32,000 tokens, trained on the last file
    clicks.tsv       clicks: 500,000 rows of a label, 13 counts and 26 ids. A tenth of the cells
                     are empty, and there is no header
    history.parquet  ragged: 1,000,000 rows of a label and a list of up to 100 ids
"""

import gzip
import json
import sys
from pathlib import Path

FILES, DOCUMENTS, GROUP = 16, 5000, 1000
CLICKS, CLICK_BATCH, BUCKETS = 500_000, 4096, 2**20
COUNTS, IDS = [f"count_{i}" for i in range(13)], [f"id_{i}" for i in range(26)]
HISTORIES = 1_000_000
CONTEXT, TOKEN_FILES, EOS = 2048, 2, 0


def web_files(data, suffix):
    return [str(data / "web" / f"{part:02}.{suffix}") for part in range(FILES)]


def load_tokenizer(data, v1):
    """transformers holds `tokenizers` below 1.0, so `make bench` installs that version apart."""
    if v1:
        sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "build/tokenizers-1"))
    import tokenizers

    if tokenizers.__version__.startswith("0.") == v1:
        sys.exit(f"this workload is not for tokenizers {tokenizers.__version__}")
    return tokenizers.Tokenizer.from_file(str(data / "tokenizer.json"))


def zipf(rng, size, shape):
    import numpy as np

    weights = 1 / np.arange(1, size + 1)
    return rng.choice(size, shape, p=weights / weights.sum())


def write_web(data):
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng = np.random.default_rng(6)
    sizes = 1 + np.log2(np.arange(2, 50_002)).astype(int) // 3 + rng.integers(0, 4, 50_000)
    words = np.array([rng.integers(97, 123, n, "uint8").tobytes().decode() for n in sizes], object)
    words[40:44] = ["été", '"so"', "end.\n", "数据"]  # JSON must escape these.
    (data / "web").mkdir(exist_ok=True)
    for part in range(FILES):
        lengths = np.minimum(rng.lognormal(5.6, 0.8, DOCUMENTS).astype(int) + 5, 20_000)
        texts = np.split(words[zipf(rng, len(words), lengths.sum())], np.cumsum(lengths)[:-1])
        rows = [
            {
                "text": " ".join(text),
                "id": f"{part}-{i}",
                "score": round(rng.uniform(0, 5), 3),
                "meta": {"url": f"https://example.org/{part}/{i}", "language": "en"},
            }
            for i, text in enumerate(texts)
        ]
        table = pa.Table.from_pylist(rows)
        pq.write_table(table, web_files(data, "parquet")[part], row_group_size=GROUP)
        lines = "".join(json.dumps(row) + "\n" for row in rows).encode()
        Path(web_files(data, "jsonl")[part]).write_bytes(lines)
        Path(web_files(data, "jsonl.gz")[part]).write_bytes(gzip.compress(lines, 6, mtime=0))


def write_tokenizer(data):
    import pyarrow.parquet as pq
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        vocab_size=32_000,
        special_tokens=["<eos>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    texts = pq.read_table(web_files(data, "parquet")[-1])["text"].to_pylist()
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.save(str(data / "tokenizer.json"))


def write_clicks(data):
    import numpy as np

    rng = np.random.default_rng(7)
    names = np.array([f"{number:08x}" for number in rng.integers(0, 2**32, 100_000)], object)
    counts = rng.geometric(0.02, (CLICKS, len(COUNTS))).astype(str).astype(object)
    cells = np.hstack([counts, names[zipf(rng, len(names), (CLICKS, len(IDS)))]])
    cells[rng.random(cells.shape) < 0.1] = ""
    rows = zip(rng.integers(0, 2, CLICKS), cells, strict=True)
    (data / "clicks.tsv").write_text(
        "".join(f"{label}\t" + "\t".join(row) + "\n" for label, row in rows)
    )


def write_histories(data):
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng = np.random.default_rng(8)
    offsets = np.cumsum(np.append(0, np.minimum(rng.geometric(0.05, HISTORIES) - 1, 100)))
    history = pa.ListArray.from_arrays(offsets, zipf(rng, 100_000, offsets[-1]))
    table = pa.table({"history": history, "label": rng.integers(0, 2, HISTORIES)})
    pq.write_table(table, data / "history.parquet", row_group_size=100_000)


WRITERS = {
    f"web/{FILES - 1}.jsonl.gz": write_web,
    "tokenizer.json": write_tokenizer,
    "clicks.tsv": write_clicks,
    "history.parquet": write_histories,
}
