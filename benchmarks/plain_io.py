"""Limits: only reading, writing or decoding the same bytes. Usage and output: see make_data.py."""

import os
import tempfile
from pathlib import Path

import make_data as md
from rowtree_peer import bert_records

BLOCK = 1 << 20


def blocks(path):
    """The offset and size of each block of a file, passing over its holes."""
    with open(path, "rb", buffering=0) as file:
        end = 0
        while end < path.stat().st_size:
            start = file.seek(end, os.SEEK_DATA)
            end = file.seek(start, os.SEEK_HOLE)
            yield from ((at, min(BLOCK, end - at)) for at in range(start, end, BLOCK))


def record_read(data):
    path = data / "bert.mindrecord"
    filled, buffer = list(blocks(path)), memoryview(bytearray(BLOCK))

    def one_pass():
        with open(path, "rb", buffering=0) as file:
            for offset, size in filled:
                os.preadv(file.fileno(), [buffer[:size]], offset)
        return md.RECORD_ROWS

    return one_pass


def record_save(data):
    """As many bytes as rowtree's save writes, the index included, and then a sync."""
    with tempfile.TemporaryDirectory(dir=data) as folder:
        bert_records(md.bert_files(data)).save(Path(folder) / "out.mindrecord")
        total = sum(size for path in Path(folder).iterdir() for _, size in blocks(path))
    buffer = memoryview(os.urandom(BLOCK))

    def one_pass():
        with tempfile.NamedTemporaryFile(dir=data, buffering=0) as file:
            for at in range(0, total, BLOCK):
                file.write(buffer[: total - at])
            os.fsync(file.fileno())
        return md.BERT_ROWS

    return one_pass


def images(data):
    return md.native_passes("bare_jpeg", *md.image_files(data))


if __name__ == "__main__":
    md.main(
        "plain",
        {
            "record_read": {"read": record_read},
            "record_save": {"write": record_save},
            "images": {"libjpeg-turbo": images},
        },
    )
