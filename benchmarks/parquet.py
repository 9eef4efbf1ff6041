"""pyarrow's iter_batches, with conversion to NumPy. Usage and output: see make_data.py.

Some configurations read many batches at once and slice the arrays, which is faster.
"""

from functools import partial

import make_data as md


def to_numpy(column):
    if not hasattr(column, "flatten"):
        return column.to_numpy()
    return column.flatten().to_numpy().reshape(len(column), -1)


def iter_batches(data, name, rows, threads):
    import pyarrow.parquet as pq

    def batches():
        for read in pq.ParquetFile(data / name).iter_batches(rows, use_threads=threads):
            arrays = dict(zip(read.schema.names, map(to_numpy, read.columns), strict=True))
            for first in range(0, read.num_rows, md.BATCH):
                yield {key: array[first : first + md.BATCH] for key, array in arrays.items()}

    return lambda: md.count_rows(batches(), "label_id")


def configs(name, *sizes):
    return {
        f"rows{rows}{'-threads' * threads}": partial(
            iter_batches, name=name, rows=rows, threads=threads
        )
        for rows in sizes
        for threads in (False, True)
    }


if __name__ == "__main__":
    md.main(
        "pyarrow",
        {
            "parquet": configs("bert.parquet", md.BATCH, 1024, 4096),
            "parquet_flat": configs("flat.parquet", md.BATCH, 16384, 65536),
        },
    )
