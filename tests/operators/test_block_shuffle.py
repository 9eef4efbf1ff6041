"""A shuffle by blocks gives every row once, well mixed, in an order that only the files decide."""

import gzip
import itertools
import json
import pickle
import zlib

import numpy as np
import pytest

import rowtree as rt
import tfrecord_writer
from checks import assert_mentions, assert_resumes, configure, run_script, values
from shards import (
    fewest_shards_in_a_batch,
    lines_of,
    noise_lines,
    texts,
    write_records,
    write_text,
)

MIB = 1 << 20
PASSES = ["prune", "expand", "sink", "narrow", "index", "fuse"]
PINNED = 648407239  # Saved states depend on this order.


@pytest.fixture
def packed(tmp_path):
    """Twelve small gzip files, and their lines."""
    lines = write_text(tmp_path, [30] * 12, packed=True)
    return rt.read_text(tmp_path), lines


def repeated_gzip(path, shard, mebibytes):
    """Lines of 4 KiB, in a file that does not say how large it is, as its members are many."""
    member = gzip.compress(f"{shard:<4095}\n".encode() * 256, 1)
    path.write_bytes(member * mebibytes)


def test_small_files_are_mixed_whole_and_anew_in_each_epoch(packed):
    ds, lines = packed
    first, second = (texts(ds.shuffle(seed=0), epoch) for epoch in (0, 1))
    assert sorted(first) == sorted(second) == sorted(lines)
    assert first != second != texts(ds.shuffle(seed=1), 1)
    place = {line: number for number, line in enumerate(lines)}
    assert abs(np.corrcoef([place[line] for line in first], range(len(lines)))[0, 1]) < 0.2
    fixed = ds.shuffle(seed=0, reshuffle=False)
    assert texts(fixed, 0) == texts(fixed, 3)
    assert fixed.size() == len(lines)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Uneven gzip shards of 150 MB, which take several rounds."""
    folder = tmp_path_factory.mktemp("large")
    return folder, write_text(folder, [130 * (1 + shard % 16) for shard in range(33)], 4000, True)


def checksum(ds):
    return zlib.crc32("".join(line[:12] for line in texts(ds)).encode())


@pytest.mark.parametrize("files", [20, 33])
def test_every_batch_of_sorted_shards_holds_many_of_them(large, files):
    folder, lines = large
    mixed = texts(rt.read_text(sorted(folder.iterdir())[:files]).shuffle(seed=0))
    assert sorted(mixed) == sorted(line for line in lines if int(line[:2]) < files)
    assert fewest_shards_in_a_batch(mixed) >= 12


def test_ranges_of_plain_shards_mix_too(tmp_path):
    lines = write_text(tmp_path, [4000, 3000] + [500] * 30, 4000)
    mixed = texts(rt.read_text(tmp_path).shuffle(seed=0, method="blocks"))
    assert sorted(mixed) == sorted(lines)
    assert fewest_shards_in_a_batch(mixed) >= 12


def test_the_order_is_pinned_whatever_the_machine(large):
    ds = rt.read_text(large[0]).shuffle(seed=7)
    assert checksum(ds) == PINNED
    configure(threads=1, disabled=PASSES)
    rt.set_memory_limit(MIB)
    assert checksum(pickle.loads(pickle.dumps(ds))) == PINNED


@pytest.mark.parametrize("kind", ["txt", "tfrecord", "seq", "seq blocks", "mindrecord"])
def test_each_record_of_a_large_file_belongs_to_one_block(tmp_path, kind):
    lines = noise_lines(9000)
    lines[4000] += "y" * (5 * MIB)  # Some ranges hold no start of a record.
    read, name = write_records(tmp_path, kind, lines)
    mixed = texts(read(tmp_path / name).shuffle(seed=0, method="blocks"))
    assert sorted(mixed) == sorted(lines) and mixed != lines
    assert texts(read(tmp_path / name, on_error="skip").shuffle(seed=0, method="blocks")) == mixed


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("shift", range(-2, 3))
def test_a_line_ending_may_lie_anywhere_around_a_cut(tmp_path, ending, shift):
    size = 3 * MIB  # It is cut in the middle.
    first = "a" * (size // 2 - 3 + shift - len(ending))  # After the byte order mark.
    lines = [first, "", "\ufeffb"]
    text = "\ufeff" + ending.join(lines) + ending
    lines.append("c" * (size - len(text.encode())))
    (tmp_path / "a.txt").write_bytes((text + lines[-1]).encode())
    assert sorted(texts(rt.read_text(tmp_path).shuffle(seed=0, method="blocks"))) == sorted(lines)


def test_steps_that_ignore_order_may_come_first(packed):
    ds, _ = packed

    def steps(rows):
        rows = rows.rename({"text": "line"}).filter(lambda line: "1" in line, "line")
        return rows.map(lambda line: line.upper(), "line").rename({"line": "text"})

    # With reshuffle=False the draws do not depend on the step's depth.
    expected = texts(steps(ds.shuffle(seed=0, reshuffle=False)))
    assert texts(steps(ds).shuffle(seed=0, reshuffle=False)) == expected
    configure(disabled=PASSES)
    assert texts(steps(ds).shuffle(seed=0, reshuffle=False)) == expected


def test_a_concat_of_files_is_mixed_across_its_inputs(packed, tmp_path_factory):
    ds, lines = packed
    other = tmp_path_factory.mktemp("other")
    more = lines_of(99, 300)
    read, name = write_records(other, "seq blocks", more)
    both = ds + read(other / name).project(["text"])
    mixed = texts(both.shuffle(seed=0))
    assert sorted(mixed) == sorted(lines + more)
    assert 25 < sum(line in more for line in mixed[:100]) < 70
    for part in both.split([0.7, 0.3], seed=1):
        assert sorted(texts(part.shuffle(seed=0))) == sorted(texts(part))


@pytest.mark.parametrize("kind", ["txt", "seq blocks", "mindrecord"])
def test_a_part_of_the_rows_stays_the_same_part(tmp_path, kind):
    read, name = write_records(tmp_path, kind, noise_lines(6000))
    ds = read(tmp_path / name).map(lambda text: text[:12], "text")
    for part in [ds.split([0.9, 0.1], seed=3)[0], ds.split([0.9, 0.1])[1], ds.shard(3, 1)]:
        mixed = texts(part.shuffle(seed=0, method="blocks"), epoch=1)
        assert sorted(mixed) == sorted(texts(part)) and mixed != texts(part)


@pytest.mark.parametrize(
    "step",
    [
        lambda ds: ds.batch(2),
        lambda ds: ds.batch(2).unbatch(),
        lambda ds: ds.take(5),
        lambda ds: ds.filter(lambda text: True, "text").skip(1),
        lambda ds: ds.skip(1).shard(2, 0),
    ],
)
def test_steps_that_depend_on_order_are_refused_with_remedies_that_work(packed, step):
    ds = step(packed[0])
    for method in (None, "blocks"):
        with pytest.raises(ValueError, match=r"shuffle (right after|earlier)"):
            ds.shuffle(seed=0, method=method)
    assert (
        ds.cache().shuffle(seed=0).size() == step(packed[0].shuffle(seed=0, reshuffle=False)).size()
    )


def test_methods_are_checked(packed):
    ds, _ = packed
    with pytest.raises(ValueError, match="without method='rows'"):
        ds.shuffle(method="rows")
    with pytest.raises(ValueError, match="'rows' or 'blocks'"):
        ds.shuffle(method="files")
    with pytest.raises(ValueError, match="buffer_size or method"):
        ds.shuffle(10, method="blocks")


def test_leaks_are_refused(packed):
    mixed = packed[0].shuffle(seed=0)
    with pytest.raises(ValueError, match="split first"):
        mixed.split([0.5, 0.5])
    with pytest.raises(ValueError, match="reshuffle"):
        mixed.skip(3)
    with pytest.raises(ValueError, match="seed"):
        packed[0].shuffle().shard(2, 0)


def test_ranks_divide_each_batch(packed):
    batches = packed[0].shuffle(seed=0).batch(8)
    parts = [values(batches.distribute(2, rank), "text") for rank in range(2)]
    assert [a + b for a, b in zip(*parts, strict=True)] == values(batches, "text")


def test_it_resumes_with_its_draws(packed):
    noisy = packed[0].map(lambda text, rng: rng.random(), "text", rng=True)
    rows = assert_resumes(lambda: noisy.shuffle().batch(50))
    assert len(set(itertools.chain(*values(rows, "text")))) == 2 * len(packed[1])


def test_a_state_restores_its_method(tmp_path):
    write_text(tmp_path, [30] * 3)
    ds = rt.read_text(tmp_path)
    for saved, built in [("blocks", None), ("rows", "blocks")]:
        rows = ds.shuffle(seed=0, method=saved).iter_dicts()
        next(rows)
        state = json.loads(json.dumps(rows.state_dict()))
        resumed = ds.shuffle(seed=0, method=built).iter_dicts()
        resumed.load_state_dict(state)
        assert resumed.state_dict() == state
        assert list(resumed) == list(rows)
    with pytest.raises(ValueError, match="damaged"):
        resumed.load_state_dict({**state, "choices": {"shuffle": []}})


def test_huge_text_goes_by_blocks_but_an_earlier_state_by_rows(tmp_path):
    with open(tmp_path / "sparse.txt", "wb") as file:
        file.write(b"start\n" * 1000)
        file.truncate(1025 * MIB)
    rows = rt.read_text(tmp_path).shuffle(seed=0).iter_dicts()
    state = rows.state_dict()
    assert state.pop("choices") == {"shuffle": ["blocks"]}
    rows.load_state_dict(state)
    assert rows.state_dict()["choices"] == {"shuffle": ["rows"]}


def test_errors_name_the_line_in_the_file(tmp_path):
    lines = [line.encode() for line in lines_of(0, 7000, 1000)]
    lines[6543] = b"\xff"
    (tmp_path / "a.txt").write_bytes(b"\n".join(lines))
    with pytest.raises(rt.DataError, match=r"a\.txt', line 6544:"):
        texts(rt.read_text(tmp_path).shuffle(seed=0, method="blocks"))
    rows = rt.read_text(tmp_path, on_error="skip").shuffle(seed=0, method="blocks").iter_dicts(2)
    with pytest.warns(match="line 6544"):
        assert len(list(rows)) == 2 * 6999
    assert len(rows.skipped) == 1


def test_a_later_step_names_the_row_that_it_fails_on(tmp_path):
    lines = ["one " + "x" * 1000] * 7000
    lines[6543] = "one"
    (tmp_path / "a.txt").write_text("\n".join(lines))
    ds = rt.read_text(tmp_path).shuffle(seed=0, method="blocks")
    with pytest.raises(ValueError, match=r"a\.txt', row 6543"):
        list(ds.map([rt.text.WhitespaceTokenizer(), rt.transforms.Slice(1)], "text"))
    with pytest.raises(ZeroDivisionError) as caught:
        list(ds.map(lambda text: 1 / (len(text) - 3), "text"))
    assert_mentions(caught.value, "of block 3")


@pytest.mark.filterwarnings("ignore:.*skip")
@pytest.mark.parametrize("kind", ["tfrecord", "seq", "seq blocks"])
def test_damage_at_a_cut_costs_what_it_costs_in_order(tmp_path, kind):
    read, name = write_records(tmp_path, kind, noise_lines(7000))
    data = bytearray((tmp_path / name).read_bytes())
    cut = len(data) // -(-len(data) // (2 * MIB))
    data[cut + 5 : cut + 40_000] = bytes(39_995)
    (tmp_path / name).write_bytes(data)

    def outcome(step):
        with pytest.raises(rt.DataError) as caught:
            texts(step(read(tmp_path / name)))
        rows = step(read(tmp_path / name, on_error="skip")).iter_dicts()
        return (
            caught.value.args[0].split(", record")[0],
            sorted(values(rows, "text")),
            set(rows.skipped),
        )

    assert outcome(lambda ds: ds.shuffle(seed=0, method="blocks")) == outcome(lambda ds: ds)


@pytest.mark.parametrize("on_error", ["raise", "skip"])
def test_records_inside_a_record_never_pass_for_rows(tmp_path, on_error):
    inner = tfrecord_writer.record(b"") * (3 * MIB // 16)
    rt.from_sequence([{"x": inner}, {"x": b"a"}]).save(tmp_path / "a.tfrecord")
    ds = rt.read_tfrecord(tmp_path / "a.tfrecord", on_error=on_error)
    with pytest.raises(ValueError, match="cannot be shuffled by blocks"):
        list(ds.shuffle(seed=0, method="blocks"))


def test_a_few_huge_blocks_are_refused_before_the_first_row(tmp_path):
    repeated_gzip(tmp_path / "0.gz", 0, 400)
    for shard in range(1, 4):
        repeated_gzip(tmp_path / f"{shard}.gz", shard, 1)
    with pytest.raises(ValueError) as caught:
        next(iter(rt.read_text(tmp_path).shuffle(seed=0)))
    assert_mentions(caught.value, "0.gz", "shards", "cache(path)", "buffer_size")


def test_huge_blocks_are_streamed_in_bounded_memory(tmp_path):
    for shard in range(16):
        repeated_gzip(tmp_path / f"{shard}.gz", shard, 50)
    script = """
        import re
        fewest, rows = 16, 0
        for batch in rt.read_text(sys.argv[1]).shuffle(seed=0).batch(256):
            fewest = min(fewest, len({text[:2] for text in batch["text"]}))
            rows += len(batch["text"])
        print(fewest, rows, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
    """
    fewest, rows, kibibytes = map(int, run_script(script, tmp_path).split())
    assert fewest >= 12 and rows == 16 * 50 * 256
    assert kibibytes < 600 << 10
