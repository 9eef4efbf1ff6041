"""The first inputs of each native target, in the form that its source file describes."""

import gzip
import io
import itertools
import json
import struct
import tarfile
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import mindrecord_files
import sequence_files as seq
import tar_files

SAMPLES = Path(__file__).parents[1] / "samples"
CUT = b"<|>"


def _records(data, head, tail, most=3):
    """The payloads of the first records, each of which starts with its length."""
    for _ in range(most):
        if len(data) < head:
            return
        end = head + int.from_bytes(data[:8], "little")
        yield data[head:end]
        data = data[end + tail :]


def _unpacked(path):
    unpack = {".gz": gzip.decompress, ".zz": zlib.decompress}.get(path.suffix, bytes)
    return unpack(path.read_bytes())


def _examples():
    return [list(_records(_unpacked(path), 12, 4)) for path in SAMPLES.glob("tfrecord/*.tfrecord*")]


def tfrecord():
    for payloads in _examples():
        file = b"".join(struct.pack("<Q", len(p)) + b"crc!" + p + b"crc!" for p in payloads)
        yield from (flag + b"\0" + file for flag in (b"\0", b"\1"))


def example():
    for payloads in _examples():
        yield from (CUT.join([bytes(16), *payloads[:count]]) for count in (1, 3))


def mindrecord():
    for path in SAMPLES.glob("*/*.mindrecord*"):
        data = b"" if path.suffix == ".db" else _unpacked(path)
        if not (text := next(_records(data, 8, 0), None)):
            continue
        header = json.loads(text)
        pages = {page["page_type"]: page for page in reversed(header["page"] or [])}
        if len(pages) < 2:
            continue
        blob, raw = pages["BLOB_DATA"], pages["RAW_DATA"]
        most = min(blob["end_row_id"], 2)
        blobs, raws = (
            list(_records(data[header["header_size"] + start :], 8, 0, most))
            for start in (page["page_id"] * header["page_size"] for page in (blob, raw))
        )
        blob.update(page_id=0, page_size="$BLOBS", end_row_id="$ROWS", rowtree_digest="$DIGEST")
        raw.update(page_id=1, page_size="$RAWS", row_group_ids=raw["row_group_ids"][:1])
        header.update(header_size=8192, page_size=8192, page=[blob, raw])
        text = json.dumps(header, separators=(",", ":"))
        for blank in ("$BLOBS", "$ROWS", "$DIGEST", "$RAWS"):
            text = text.replace(f'"{blank}"', blank)
        records = [record for row in zip(blobs, raws, strict=False) for record in row]
        yield CUT.join([text.encode(), *records])
    yield _two_groups()


def _two_groups():
    page = mindrecord_files.sized(mindrecord_files.pack([1, -300])).ljust(32, b"\0")
    blob = {"page_type": "BLOB_DATA", "page_size": 8 + len(mindrecord_files.pack([1, -300]))}
    groups = [{"id": 0, "offset": 0}, {"id": 1, "offset": 9}]
    pages = [
        {**blob, "page_id": i, "page_type_id": i, "start_row_id": i, "end_row_id": i + 1}
        for i in (0, 1)
    ]
    pages.append({"page_id": 2, "page_type": "RAW_DATA", "page_size": 18, "row_group_ids": groups})
    header = {"header_size": 8192, "page_size": 32, "page": pages, "version": "3.0"}
    header |= {"schema": [{"schema": {"x": {"type": "int32", "shape": [-1]}}}]}
    header |= {"shard_addresses": ["a"], "shard_id": 0}
    return json.dumps(header).encode() + b"\0" + 2 * page + 2 * mindrecord_files.sized(b"\xc0")


def sequence_file():
    for path in SAMPLES.glob("sequencefile/*.seq"):
        yield b"\0" + path.read_bytes()[:1000]
    pairs = seq.serialized([{"key": i, "value": "caf\xe9" * i} for i in range(4)])
    for codec, blocks in [(None, False)] + [(c, b) for c in seq.CODECS for b in (False, True)]:
        body = b"".join(piece for piece, _ in seq.pieces(pairs, codec, blocks, every=2))
        yield b"\0" + seq.header(codec=codec, blocks=blocks) + body
    sizes = {"Boolean": 1, "Byte": 1, "Short": 2, "Float": 4, "Long": 8, "Double": 8}
    values = {name: b"\1" * size for name, size in sizes.items()}
    values |= {"VInt": seq.vint(300), "VLong": seq.vint(-(2**40)), "Bytes": seq.i32(2) + b"ab"}
    for name, value in values.items():
        head = seq.header("NullWritable", f"{name}Writable", "DefaultCodec", blocks=True)
        streams = [b"\0\0", b"", 2 * seq.vint(len(value)), 2 * value]
        yield b"\0" + head + seq.MARKER + b"\2" + b"".join(CUT + part + CUT for part in streams)


def tokens():
    for code, width in [(8, 2), (4, 4), (5, 8)]:
        head = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, code, 3, 3)
        index = head + struct.pack("<3i3q3q", 2, 0, 3, 0, 2 * width, 2 * width, 0, 2, 3)
        ids = b"".join(token.to_bytes(width, "little") for token in (1, 2, 3, 7, 5))
        yield from (b"\0" + index + modes + CUT + ids for modes in (b"", b"\0\1\0"))
    text = b"{'descr': '<u2', 'fortran_order': False, 'shape': (2, 3), }\n"
    npy = b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text
    shard = struct.pack("<3i", 20240520, 1, 6).ljust(1024, b"\0")
    for header in (b"", npy, shard):
        yield from (cut + header + struct.pack("<6H", 1, 7, 2, 3, 7, 4) for cut in (b"\1", b"\2"))


def cells():
    texts = [b"1,-2,+3;4,5,6", b"1.5e-3,nan,-inf", b"AAECAwQFBgc=", b"True", b"caf\xc3\xa9,b"]
    for parser in range(4):
        for dtype in (0, 1, 4, 8, 9, 10, 11, 21):
            yield from (bytes([parser, dtype, 2, 0, 0]) + CUT + text for text in texts)
    photo = (SAMPLES / "images/progressive_cmyk_turned.jpg").read_bytes()
    yield b"\4" + CUT + photo.partition(b"Exif\0\0")[2][:64]
    yield b"\5" + CUT + b"\x82\xa1a\x92\xcd\1\0\xc0\xa1b\xc4\2hi"
    for parser in (b"\6\1\0\1\1", b"\7"):
        yield parser + CUT + b'a,b\r\n"1,""\n2",3\n\n,\r4,5'


def jsonl():
    rows = [
        b'{"a": {"b": [[1, 2.5], [NaN]], "c": "\\ud83d\\ude00\\n caf\xc3\xa9"}, "b": -1e9}',
        b'{"a": [{"b": {"c": true}}, null], "a.b": "2024-01-02", "b": 18446744073709551616}',
    ]
    for row in rows:
        files = [row + b"\r\n\n" + row, b"[" + row + b",\n" + row + b"]"]
        for choices in (b"\0\0\0\0", b"\0\1\2\0", b"\1\1\2\x0a", b"\1\0\0\x17"):
            yield from (choices + file for file in files)


def resume():
    for step in range(17):
        for inner in (0, 7):
            yield bytes([1, 5, 20, inner, 2, 1, 0, step, 3, 1, 0])
            yield bytes([1, 200, 0, 20, inner, 2, step, 3, 1])


def parquet():
    lists = pa.table({"x": [[1, 2, 3] * 4, [], [5] * 20, [7]] * 3})
    for codec, name in enumerate(["none", "snappy", "gzip", "zstd"]):
        for version, dictionary in itertools.product(["1.0", "2.0"], [False, True]):
            options = {"data_page_version": version, "use_dictionary": dictionary}
            pq.write_table(lists, file := io.BytesIO(), compression=name, **options)
            chunk = pq.read_metadata(file).row_group(0).column(0)
            pages = file.getvalue()[4 : 4 + chunk.total_compressed_size]
            yield bytes([codec, 3, chunk.num_values, 1, 1]) + pages


def webdataset():
    np.save(array := io.BytesIO(), np.asfortranarray(np.arange(6, dtype=">i2").reshape(2, 3)))
    members = {"a.cls": b"7", "a.json": b'{"x": [1]}', "b/" * 60 + "é.npy": array.getvalue()}
    for format in (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT, tarfile.USTAR_FORMAT):
        archive = tar_files.archive({**members, "README": b"", "c.txt": b"hi"}, format)
        yield from (flag + archive.rstrip(b"\0") + bytes(1534) for flag in (b"\0", b"\1"))
    yield b"\0" + array.getvalue()
    yield from (b"\0RIFF\0\0\0\0WAVEdata\4\0\0\0abcd", b"\0OggS\0\6" + bytes(20) + b"\1\1a")
