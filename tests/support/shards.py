"""Shards that are sorted by topic, as crawls are, and ways to see how well a shuffle mixed them."""

import gzip

import numpy as np

import rowtree as rt
import sequence_files


def lines_of(shard, count, width=20):
    return [f"{shard} {row} ".ljust(width, "x") for row in range(count)]


def write_text(folder, counts, width=20, packed=False):
    """Writes a shard for each count, and returns all their lines."""
    folder.mkdir(exist_ok=True)
    lines = []
    for shard, count in enumerate(counts):
        own = lines_of(shard, count, width)
        data = "".join(f"{line}\n" for line in own).encode()
        path = folder / f"{shard:02}.txt{'.gz' * packed}"
        path.write_bytes(gzip.compress(data, 1) if packed else data)
        lines += own
    return lines


def write_records(folder, kind, lines):
    """Writes one file. Returns a function that reads it from a path or a URL, and its name."""
    name = f"all.{kind.split()[0]}"
    if kind.startswith("seq"):
        rows = [{"key": number, "value": line} for number, line in enumerate(lines)]
        blocks = kind == "seq blocks"
        sequence_files.write(folder / name, rows, "DefaultCodec" if blocks else None, blocks, 50)
        return lambda at, **more: rt.read_sequence_file(at, **more).rename({"value": "text"}), name
    if kind == "txt":
        (folder / name).write_text("".join(f"{line}\n" for line in lines))
        return rt.read_text, name
    rt.from_numpy({"text": np.array(lines, object)}).save(folder / name)
    if kind == "mindrecord":
        return rt.read_mindrecord, name
    return lambda at, **more: rt.read_tfrecord(at, {"text": rt.Feature("str")}, **more), name


def noise_lines(count, width=1000):
    """Lines of uneven length that hardly compress."""
    random = np.random.default_rng(0)
    sizes = random.integers(1, width, count)
    return [f"0 {row} {random.bytes(size).hex()}" for row, size in enumerate(sizes)]


def texts(ds, epoch=0):
    batches = ds.batch(1024).iter_dicts(start_epoch=epoch)
    return [text for batch in batches for text in batch["text"]]


def fewest_shards_in_a_batch(lines, size=256):
    shards = [line[:3].split()[0] for line in lines]
    return min(len(set(shards[at : at + size])) for at in range(0, len(shards) - size + 1, size))
