"""Files in a store shuffle as their local copies do by blocks, and are downloaded about once."""

import gzip

import pytest

import rowtree as rt
from shards import noise_lines, texts, write_records


def ranges_asked(server):
    """Returns the size of each range that was asked for since the last call."""
    ranges = [wanted[6:].split("-") for _, _, wanted in server.requests if wanted]
    server.requests.clear()
    return [int(last) - int(first) + 1 for first, last in ranges]


@pytest.mark.parametrize("kind", ["txt", "tfrecord", "seq", "seq blocks", "mindrecord"])
def test_one_large_file(web, tmp_path, kind):
    read, name = write_records(tmp_path, kind, noise_lines(12_000))
    ds = read(f"{web.base}/{name}").shuffle(seed=0)
    ranges_asked(web)
    assert texts(ds) == texts(read(tmp_path / name).shuffle(seed=0, method="blocks"))
    sizes, stored = ranges_asked(web), (tmp_path / name).stat().st_size
    assert sum(sizes) < 1.1 * stored
    assert len(sizes) < (70 if kind == "mindrecord" else 20)  # Its pages lie apart.


def test_gzip_files(web, tmp_path):
    lines = noise_lines(9000)
    for shard in range(9):
        part = lines if shard == 0 else lines[shard::30]
        (tmp_path / f"{shard}.txt.gz").write_bytes(gzip.compress("\n".join(part).encode(), 1))
    stored = sum(path.stat().st_size for path in tmp_path.iterdir())
    for step in (lambda ds: ds.shuffle(seed=0), lambda ds: ds):
        ds = rt.read_text(f"{web.base}/*.gz")
        ranges_asked(web)
        assert texts(step(ds)) == texts(step(rt.read_text(tmp_path)))
        sizes = ranges_asked(web)
        assert stored <= sum(sizes) < 1.02 * stored and len(sizes) < 40


def test_a_state_follows_files_to_a_store_if_it_went_by_blocks(web, tmp_path):
    read, name = write_records(tmp_path, "txt", noise_lines(50))
    moved = read(f"{web.base}/{name}").shuffle(seed=0)
    rows = read(tmp_path / name).shuffle(seed=0, method="blocks").iter_dicts()
    next(rows)
    resumed = moved.iter_dicts()
    resumed.load_state_dict(rows.state_dict())
    assert list(resumed) == list(rows)

    by_rows = read(tmp_path / name).shuffle(seed=0).iter_dicts().state_dict()
    with pytest.raises(ValueError, match="local disk"):
        moved.iter_dicts().load_state_dict(by_rows)
