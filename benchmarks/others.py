"""Hand-written code and other libraries. Usage and output: see make_data.py.

A configuration's name starts with its peer. The best of all goes to stdout.
"""

import json
import os
import struct
import subprocess
import tempfile
from collections import Counter
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import make_data as md

# ---- rows, pymap ----


def python_rows(data):
    x, y = md.memory_rows(data)
    return lambda: sum(1 for _ in ({"x": a, "y": b} for a, b in zip(x, y, strict=False)))


def python_pymap(data):
    import numpy as np

    x, y = md.memory_rows(data)
    return lambda: md.count_rows(
        (
            {
                "x": np.array([md.row_function(row) for row in x[i : i + md.BATCH]]),
                "y": y[i : i + md.BATCH],
            }
            for i in range(0, len(x), md.BATCH)
        ),
        "x",
    )


def mlx_buffer(data):
    import mlx.data

    return mlx.data.buffer_from_vector(
        [{"x": a, "y": int(b)} for a, b in zip(*md.memory_rows(data), strict=False)]
    )


def mlx_rows(data):
    buffer = mlx_buffer(data)
    return lambda: sum(1 for _ in buffer.to_stream())


def mlx_pymap(data):
    mapped = mlx_buffer(data).key_transform("x", md.row_function)
    return lambda: md.count_rows(mapped.to_stream().batch(md.BATCH), "x")


# ---- table ----

TABLE_NAMES = [*md.BERT_LISTS, "label_id"]


def sliced(blocks):
    for block in blocks:
        for i in range(0, len(block["label_id"]), md.BATCH):
            yield {name: column[i : i + md.BATCH] for name, column in block.items()}


def pyarrow_table(data, threads):
    from concurrent.futures import ThreadPoolExecutor

    import pyarrow.compute as pc
    from pyarrow import csv

    def convert(block):
        lists = {
            name: pc.split_pattern(block[name], ",")
            .flatten()
            .cast("int32")
            .to_numpy()
            .reshape(-1, md.SEQ_LEN)
            for name in md.BERT_LISTS
        }
        return {**lists, "label_id": block["label_id"].cast("int32").to_numpy()}

    def one_pass():
        blocks = csv.open_csv(data / "table.csv", csv.ReadOptions(column_names=TABLE_NAMES))
        return md.count_rows(sliced(apply(convert, blocks)), "label_id")

    apply = ThreadPoolExecutor(threads).map if threads > 1 else map
    return one_pass


def polars_table(data, engine):
    import polars as pl

    lists = pl.col(md.BERT_LISTS).str.split(",").cast(pl.List(pl.Int32)).list.to_array(md.SEQ_LEN)
    query = pl.scan_csv(data / "table.csv", has_header=False, new_columns=TABLE_NAMES)
    query = query.select(lists, pl.col("label_id").cast(pl.Int32))

    def one_pass():
        frame = query.collect(engine=engine)
        return md.count_rows(sliced([{n: frame[n].to_numpy() for n in TABLE_NAMES}]), "label_id")

    return one_pass


# ---- vocab: rows are lines ----


def vocab(data, build):
    def one_pass():
        assert len(build(str(data / "zipf.txt"))) == md.TOP_K
        return md.TEXT_LINES

    return one_pass


def counter_vocab(path):
    counts = Counter()
    with open(path) as text:
        while block := text.read(1 << 16):
            counts.update((block + text.readline()).split())
    return counts.most_common(md.TOP_K)


def tokenizers_vocab(path):
    """Needs tokenizers below 1.0: version 1.0.0 has no trainers module."""
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.WordLevel())
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.train([path], trainers.WordLevelTrainer(vocab_size=md.TOP_K, show_progress=False))
    return tokenizer.get_vocab()


def polars_vocab(path):
    import polars as pl

    lines = pl.scan_csv(path, has_header=False, new_columns=["word"], quote_char=None)
    counts = lines.select(pl.col("word").str.split(" ")).explode("word").group_by("word").len()
    return counts.top_k(md.TOP_K, by="len").collect(engine="streaming")["word"].to_list()


def duckdb_vocab(path):
    import duckdb

    return duckdb.execute(
        "select word from (select unnest(string_split(line, ' ')) as word from read_csv(?, "
        "header = false, auto_detect = false, quote = '', columns = {'line': 'varchar'})) "
        f"group by word order by count(*) desc limit {md.TOP_K}",
        [path],
    ).fetchall()


# ---- seqfile ----

HADOOP_READER = """
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.io.*;

public class Read {
    static double cpu() {
        return ProcessHandle.current().info().totalCpuDuration().get().toMillis() / 1e3;
    }

    public static void main(String[] args) throws Exception {
        Configuration conf = new Configuration();
        conf.setInt("io.file.buffer.size", 1 << 17);
        conf.set("fs.file.impl", RawLocalFileSystem.class.getName());
        Text key = new Text(), value = new Text();
        for (int run = 0; run < 3; run++) {
            long rows = 0, passes = 0, start = System.nanoTime();
            double cpu = cpu();
            for (; System.nanoTime() - start < 1e9; passes++)
                try (var in = new SequenceFile.Reader(
                        conf, SequenceFile.Reader.file(new Path(args[0])))) {
                    while (in.next(key, value)) rows++;
                }
            double rate = rows * 1e9 / (System.nanoTime() - start);
            System.out.println(
                "[" + (long) rate + "," + (cpu() - cpu) / passes + "," + rows / passes + "]");
        }
    }
}
"""


def hadoop_seqfile(data):
    """Hadoop's reader from pyspark's jars. The records stay in the JVM, in two reused objects."""
    jars = Path(find_spec("pyspark").origin).parent / "jars"
    with tempfile.TemporaryDirectory() as folder:
        classpath = os.pathsep.join(
            [
                folder,
                *map(str, jars.glob("hadoop-client-*.jar")),
                *map(str, jars.glob("*slf4j-api*.jar")),
            ]
        )
        source = Path(folder) / "Read.java"
        source.write_text(HADOOP_READER)
        subprocess.run(["javac", "-cp", classpath, source], check=True)
        java = subprocess.Popen(
            ["java", "-cp", classpath, "Read", data / "text.seq"], stdout=subprocess.PIPE
        )
        runs = [json.loads(line) for line in java.stdout]
        usage = os.wait4(java.pid, 0)[2]
    rate, cpu, rows = max(runs)
    return {
        "rows_per_s": rate,
        "cpu_s": round(cpu, 4),
        "rows": rows,
        "runs": [run[0] for run in runs],
        "peak_rss_mb": usage.ru_maxrss >> 10,
    }


def python_seqfile(data):
    """Yields (key, value) as bytes. Knows only this file's header and one-byte lengths."""

    def records():
        blob, lengths = (data / "text.seq").read_bytes(), struct.Struct(">ii").unpack_from
        at, end = 78, len(blob)
        while at < end:
            size, key_size = lengths(blob, at)
            if size < 0:
                at += 20
                continue
            value, start, at = at + 8 + key_size, at + 9, at + 8 + size
            yield blob[start:value], blob[value + 1 : at]

    return lambda: sum(1 for _ in records())


if __name__ == "__main__":
    md.main(
        None,
        {
            "rows": {"python": python_rows, "mlx": mlx_rows},
            "pymap": {"python": python_pymap, "mlx": mlx_pymap},
            "table": {
                **{f"pyarrow-threads{n}": partial(pyarrow_table, threads=n) for n in (1, 2)},
                **{
                    f"polars-{e}": partial(polars_table, engine=e)
                    for e in ("in-memory", "streaming")
                },
            },
            "vocab": {
                "counter": partial(vocab, build=counter_vocab),
                "tokenizers": partial(vocab, build=tokenizers_vocab),
                "polars": partial(vocab, build=polars_vocab),
                "duckdb": partial(vocab, build=duckdb_vocab),
            },
            "seqfile": {"hadoop": hadoop_seqfile, "python": python_seqfile},
            "seqfile_python": {"hadoop": hadoop_seqfile, "python": python_seqfile},
        },
    )
