"""Random pipelines, each with a plain Python model of its rows.

To cover a new operator, add a function under `@operator`. It takes a plan and a random generator,
and returns the longer plan, or None where it does not apply.

The model cannot know a random order. It takes that from rowtree, running only the plan so far in
its plainest configuration, and checks that the rows are the right ones. Every other configuration
and source, and every longer plan, must then agree with it.
"""

import functools
import itertools
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import rowtree as rt
from checks import as_value, configure, fingerprint
from rowtree import _core, transforms
from tfrecord_writer import write

INDEXED_SOURCES = ("numpy", "sequence", "plain")
STREAMED_SOURCES = ("generator", "gzip")
FEATURES = {
    "id": rt.Feature("int64"),
    "pair": rt.Feature("int32", [2]),
    "name": rt.Feature("bytes"),
}
TURN = pa.struct({"role": pa.string(), "calls": pa.list_(pa.int64())})
# Half of the plans also have three columns with nulls, and lie in Arrow or Parquet files.
WITH_NULLS = pa.schema(
    {
        "id": pa.int64(),
        "pair": pa.list_(pa.int32(), 2),
        "name": pa.binary(),
        "note": pa.string(),
        "count": pa.int64(),
        "turns": pa.list_(TURN),
    }
)
MAX_ROWS = 6000
OPERATORS = []


class Varies(IntEnum):
    """What may differ from one epoch or pass to the next."""

    NOTHING = 0
    ORDER = 1
    ROWS = 2


class Holds(IntEnum):
    """On which sources a plan has some property."""

    NEVER = 0
    IF_INDEXED = 1
    ALWAYS = 2

    def on(self, source):
        return self >= (Holds.IF_INDEXED if source.split()[-1] in INDEXED_SOURCES else Holds.ALWAYS)


@dataclass(frozen=True)
class Plan:
    text: str
    build: Callable  # The name of a source -> Dataset.
    rows: Callable  # Epoch -> the model's rows. Each has the int64 column "id".
    columns: frozenset
    batched: bool = False
    varies: Varies = Varies.NOTHING
    sized: Holds = Holds.IF_INDEXED  # len() and ds[i] work.
    indexed: Holds = Holds.IF_INDEXED  # A full shuffle works.
    runs: Holds = Holds.ALWAYS

    def then(self, text, apply, model, **changes):
        """Adds a step. `apply` maps a dataset, and `model` maps an epoch's rows."""
        return replace(
            self,
            text=f"{self.text}.{text}",
            build=lambda source: apply(self.build(source)),
            rows=functools.cache(lambda epoch: model(self.rows(epoch))),
            **changes,
        )

    def then_random(self, text, apply, allows, **changes):
        """Adds a step whose result is rowtree's own, if `allows(input, result)` for their keys."""

        def rows(epoch):
            given = self.rows(epoch)
            configure(threads=1, disabled=_core.PASSES)
            result = list(apply(self.build("numpy")).iter_dicts(start_epoch=epoch))
            assert allows(keys(given), keys(result)), f"{self.text}.{text}"
            return result

        return replace(self.then(text, apply, None, **changes), rows=functools.cache(rows))

    def by_position(self):
        """What varies after a step that picks or groups rows by their position."""
        return Varies.ROWS if self.varies else Varies.NOTHING


STREAMED = {"sized": Holds.NEVER, "indexed": Holds.NEVER}


def keys(rows):
    return [repr([(name, fingerprint(as_value(row[name]))) for name in row]) for row in rows]


def same_rows(first, second):
    return Counter(first) == Counter(second)


def is_subsequence(part, whole):
    remaining = iter(whole)
    return all(item in remaining for item in part)


def total(ids):
    return int(np.sum(ids))


def operator(function):
    OPERATORS.append(function)
    return function


def source_plan(folder, count, rng):
    rows = [
        {"id": np.int64(i), "pair": np.int32([i, -i]), "name": b"n\0" * (i % 3)}
        for i in range(count)
    ]
    cuts = [0, *sorted(rng.randint(0, count) for _ in range(2)), count]
    nulls = rng.random() < 0.5
    for i, row in enumerate(rows if nulls else ()):
        turns = [{"role": "tool", "calls": rng.choice([None, [], [i]])}] * rng.randint(1, 2)
        for name, value in {"note": "é" * (i % 2), "count": np.int64(i), "turns": turns}.items():
            # A list of nothing but None has no dtype, so the last row is whole.
            row[name] = None if rng.random() < 0.3 and row is not rows[-1] else value

    @functools.cache
    def tables(suffix):
        paths = [folder / f"{i}.{suffix}" for i in range(3)]
        for path, first, end in zip(paths, cuts, cuts[1:], strict=False):
            table = pa.Table.from_pylist(rows[first:end], WITH_NULLS)
            if suffix == "parquet":
                pq.write_table(table, path, row_group_size=20)
            else:
                with pa.ipc.new_file(path, WITH_NULLS) as writer:
                    writer.write_table(table, max_chunksize=20)
        return paths

    @functools.cache
    def files(compression):
        return [
            write(folder / f"{compression}-{i}", rows[cuts[i] : cuts[i + 1]], compression)
            for i in range(3)
        ]

    def refuse_some(row):
        if row["id"] % 7 in (0, 1, 4):
            raise ValueError("a bad row")
        return row

    def build(source):
        if source.startswith("lossy "):
            whole = build(source.removeprefix("lossy "))
            return whole.map(refuse_some, on_error="skip", max_skipped=None)
        if source == "sequence":
            return rt.from_sequence(rows)
        if source == "generator":
            return rt.from_generator(lambda: iter(rows))
        if source == "numpy":
            dtypes = {"id": "int64", "pair": "int32", "name": object}
            arrays = {n: np.array([r[n] for r in rows], dtypes[n]) for n in dtypes}
            return rt.from_numpy(arrays | {n: [r[n] for r in rows] for n in list(rows[0])[3:]})
        if not nulls:
            return rt.read_tfrecord(files(source), FEATURES)
        if source == "plain":
            return rt.read_arrow(tables("arrow"))
        return rt.read_parquet(tables("parquet"))

    return Plan(f"source({count}, {nulls})", build, lambda epoch: rows, frozenset(rows[0]))


def grow(plan, rng, steps, operators=OPERATORS):
    while steps:
        longer = rng.choice(operators)(plan, rng)
        if longer is not None and len(longer.rows(0)) <= MAX_ROWS:
            plan, steps = longer, steps - 1
    return plan


def random_plan(seed, folder, without=()):
    rng = random.Random(seed)
    count = rng.randint(1100, 2600) if seed % 40 == 0 else rng.randint(1, 70)
    operators = [step for step in OPERATORS if step not in without]
    return grow(source_plan(folder, count, rng), rng, rng.randint(2, 7), operators)


# Order.


@operator
def take(plan, rng):
    n = rng.randint(len(plan.rows(0)) // 2, len(plan.rows(0)) + 2)
    return plan.then(
        f"take({n})", lambda ds: ds.take(n), lambda rows: rows[:n], varies=plan.by_position()
    )


@operator
def skip(plan, rng):
    n = rng.randint(0, len(plan.rows(0)) // 2 + 1)
    return plan.then(
        f"skip({n})", lambda ds: ds.skip(n), lambda rows: rows[n:], varies=plan.by_position()
    )


@operator
def shard(plan, rng):
    count = rng.randint(1, 4)
    index = rng.randrange(count)
    return plan.then(
        f"shard({count}, {index})",
        lambda ds: ds.shard(count, index),
        lambda rows: rows[index::count],
        varies=plan.by_position(),
    )


@operator
def repeat(plan, rng):
    count = rng.randint(1, 3)
    step = f"repeat({count})", lambda ds: ds.repeat(count)
    if not plan.varies:
        return plan.then(*step, lambda rows: rows * count)

    def allows(given, result):
        n = len(given)
        return plan.varies == Varies.ROWS or (
            len(result) == n * count
            and all(same_rows(result[i * n : (i + 1) * n], given) for i in range(count))
        )

    return plan.then_random(*step, allows)


@operator
def repeat_endlessly(plan, rng):
    if plan.varies == Varies.ROWS or not plan.rows(0):
        return None
    n = rng.randint(1, 3 * len(plan.rows(0)))
    step = f"repeat().take({n})", lambda ds: ds.repeat().take(n)
    if not plan.varies:
        return plan.then(*step, lambda rows: (rows * 3)[:n])
    return plan.then_random(
        *step,
        lambda given, result: len(result) == n and Counter(result) <= Counter(given * 3),
        varies=Varies.ROWS,
    )


def shuffled(plan, rng, size, **changes):
    seed = rng.randrange(100)
    again = seed % 4 > 0 or plan.varies > Varies.NOTHING
    return plan.then_random(
        f"shuffle({size}, seed={seed}, reshuffle={again})",
        lambda ds: ds.shuffle(size, seed, reshuffle=again),
        same_rows,
        varies=max(plan.varies, Varies.ORDER if again else Varies.NOTHING),
        **changes,
    )


@operator
def buffer_shuffle(plan, rng):
    return shuffled(plan, rng, rng.choice([2, 7, 50, 1500]))


@operator
def full_shuffle(plan, rng):
    if not plan.indexed:
        return None
    return shuffled(plan, rng, None, runs=min(plan.runs, plan.indexed))


def picking(plan):
    return {
        "sized": Holds.ALWAYS,
        "runs": min(plan.runs, plan.indexed),
        "varies": plan.by_position(),
    }


@operator
def select(plan, rng):
    # Each pick has random draws of its own, so the model knows the rows only if none are drawn.
    if not plan.indexed or plan.varies == Varies.ROWS or not plan.rows(0):
        return None
    indices = rng.choices(range(len(plan.rows(0))), k=rng.randint(1, 80))
    given = rng.choice([indices, rt.from_numpy({"index": np.array(indices)})])
    return plan.then(
        f"select({'' if given is indices else 'a dataset of '}{indices})",
        lambda ds: ds.select(given),
        lambda rows: [rows[index] for index in indices],
        **picking(plan),
    )


@operator
def sample(plan, rng):
    if not plan.indexed or plan.varies or not (size := len(plan.rows(0))):
        return None
    weights = rng.choice([None, [1, *rng.choices([0, 1, 5], k=size - 1)]])
    candidates = [i for i in range(size) if weights is None or weights[i]]
    count, again, seed = rng.randint(1, len(candidates)), rng.random() < 0.5, rng.randrange(100)

    def allows(given, result):
        pool = Counter([given[i] for i in candidates] * (count if again else 1))
        return len(result) == count and Counter(result) <= pool

    return plan.then_random(
        f"sample({count}, {weights}, replace={again}, seed={seed})",
        lambda ds: ds.sample(count, weights, replace=again, seed=seed, reshuffle=True),
        allows,
        **picking(plan) | {"varies": Varies.ROWS},
    )


@operator
def split(plan, rng):
    count = len(plan.rows(0))
    if plan.varies or count < 2:
        return None
    first, part, seed = rng.randrange(1, count), rng.randrange(2), rng.choice([None, 1, 2])
    sizes = [first, count - first]
    step = (
        f"split({sizes}, {seed})[{part}]",
        lambda ds: ds.split(sizes, seed, allow_overlap=True)[part],
    )
    if seed is None:
        return plan.then(*step, lambda rows: rows[first:] if part else rows[:first])
    return plan.then_random(
        *step, lambda given, result: len(result) == sizes[part] and is_subsequence(result, given)
    )


@operator
def cache(plan, rng):
    changes = {"varies": Varies.NOTHING, "sized": Holds.ALWAYS, "indexed": Holds.ALWAYS}
    return plan.then(
        "cache()", lambda ds: ds.cache(freeze=True), lambda rows: plan.rows(0), **changes
    )


# Values and columns.


def with_column(name, function):
    return lambda rows: [{**row, name: function(row[name])} for row in rows]


@operator
def map_column(plan, rng):
    workers = rng.randint(1, 3)
    return plan.then(
        f"map(3 * id + 1, workers={workers})",
        lambda ds: ds.map(lambda ids: 3 * ids + 1, "id", workers=workers),
        with_column("id", lambda ids: 3 * ids + 1),
    )


@operator
def map_random(plan, rng):
    if "noise" in plan.columns or plan.batched:
        return None
    seed = rng.randrange(100)

    def add_noise(row, rng):
        return {**row, "noise": rng.integers(1 << 62)}

    return plan.then_random(
        f"map(add_noise, rng=True, seed={seed})",
        lambda ds: ds.map(add_noise, rng=True, seed=seed),
        lambda given, result: len(given) == len(result),
        columns=plan.columns | {"noise"},
        varies=Varies.ROWS,
    )


@operator
def map_row(plan, rng):
    if plan.batched:
        return None

    def add_ragged(row):
        return {**row, "ragged": np.arange(row["id"] % 4)}

    return plan.then(
        "map(add_ragged)",
        lambda ds: ds.map(add_ragged),
        lambda rows: list(map(add_ragged, rows)),
        columns=plan.columns | {"ragged"},
    )


@operator
def map_batched(plan, rng):
    if plan.batched:
        return None
    size = rng.choice([1, 5, 1024])

    def model(rows):
        return [{**row, "id": row["id"] + rows[i - i % size]["id"]} for i, row in enumerate(rows)]

    return plan.then(
        f"map(id + id[0], batched=True, batch_size={size})",
        lambda ds: ds.map(lambda ids: ids + ids[0], "id", batched=True, batch_size=size),
        model,
        varies=plan.by_position(),
        indexed=Holds.NEVER,
    )


@operator
def map_native(plan, rng):
    if "pair" not in plan.columns:
        return None
    dtype = rng.choice(["int32", "int64", "float64"])
    steps = [transforms.Cast(dtype), transforms.Slice(slice(None, None, -1))]
    return plan.then(
        f"map([Cast({dtype}), Slice(::-1)], pair)",
        lambda ds: ds.map(steps, "pair"),
        with_column("pair", lambda pair: pair.astype(dtype)[::-1]),
    )


@operator
def pad(plan, rng):
    if plan.batched or "ragged" not in plan.columns or "padded" in plan.columns:
        return None

    def padded(row):
        row = {"padded" if name == "ragged" else name: value for name, value in row.items()}
        return {**row, "padded": np.append(row["padded"], [-1] * 3)[:3]}

    return plan.then(
        "map(PadTo([3], -1), ragged, padded)",
        lambda ds: ds.map(transforms.PadTo([3], -1), "ragged", "padded"),
        lambda rows: list(map(padded, rows)),
        columns=plan.columns - {"ragged"} | {"padded"},
    )


@operator
def fill_null(plan, rng):
    """A batch holds no null integer, so the steps that make batches begin with this one."""
    if "count" not in plan.columns or plan.batched:
        return plan
    return plan.then(
        "fill_null(count: -1)",
        lambda ds: ds.fill_null({"count": -1}),
        with_column("count", lambda count: np.int64(-1) if count is None else count),
    )


@operator
def hash_note(plan, rng):
    if "note" not in plan.columns or "bucket" in plan.columns or plan.batched:
        return None
    hashed = transforms.Hash(100)

    def add_copy(row):
        return {**row, "bucket": row["note"]}

    return plan.then(
        "map(add_copy).map(Hash(100), bucket).fill_null(bucket: -1)",
        lambda ds: ds.map(add_copy).map(hashed, "bucket").fill_null({"bucket": -1}),
        lambda rows: [
            {**row, "bucket": -1 if row["note"] is None else hashed(row["note"])} for row in rows
        ],
        columns=plan.columns | {"bucket"},
    )


@operator
def project(plan, rng):
    names = ["id", *(name for name in sorted(plan.columns - {"id"}) if rng.random() < 0.6)]
    rng.shuffle(names)
    return plan.then(
        f"project({names})",
        lambda ds: ds.project(names),
        lambda rows: [{name: row[name] for name in names} for row in rows],
        columns=frozenset(names),
    )


def renamed(plan, old, new):
    return plan.then(
        f"rename({old}: {new})",
        lambda ds: ds.rename({old: new}),
        lambda rows: [{new if name == old else name: row[name] for name in row} for row in rows],
        columns=plan.columns - {old} | {new},
    )


@operator
def rename(plan, rng):
    return renamed(plan, "name", "title") if "name" in plan.columns else None


# The number of rows.


@operator
def filter_rows(plan, rng):
    modulus = rng.choice([2, 5, 11])
    return plan.then(
        f"filter(id % {modulus})",
        lambda ds: ds.filter(lambda ids: total(ids) % modulus, "id"),
        lambda rows: [row for row in rows if total(row["id"]) % modulus],
        **STREAMED,
    )


@operator
def filter_batched(plan, rng):
    if plan.batched:
        return None
    size = rng.choice([1, 5, 1024])
    return plan.then(
        f"filter((id + id[0]) % 3, batched=True, batch_size={size})",
        lambda ds: ds.filter(
            lambda ids: (ids + ids[0]) % 3 > 0, "id", batched=True, batch_size=size
        ),
        lambda rows: [r for i, r in enumerate(rows) if (r["id"] + rows[i - i % size]["id"]) % 3],
        varies=plan.by_position(),
        **STREAMED,
    )


@operator
def ragged_and_back(plan, rng):
    if plan.batched or "ragged" not in plan.columns:
        return None
    size = rng.choice([1, 3, 100])
    return fill_null(plan, rng).then(
        f"batch({size}, ragged=[ragged]).unbatch()",
        lambda ds: ds.batch(size, ragged=["ragged"]).unbatch(),
        lambda rows: rows,
        **STREAMED,
    )


@operator
def flat_map(plan, rng):
    def copies(row):
        return [{**row, "id": row["id"] + i} for i in range(total(row["id"]) % 4)]

    return plan.then(
        "flat_map(copies)",
        lambda ds: ds.flat_map(copies),
        lambda rows: [copy for row in rows for copy in copies(row)],
        **STREAMED,
    )


def stacked(rows, pad):
    """A batch of rows, whose ragged column is padded."""
    if "ragged" in rows[0]:
        longest = max(len(row["ragged"]) for row in rows)
        rows = [{**row, "ragged": np.append(row["ragged"], [pad] * 3)[:longest]} for row in rows]
    return {
        name: np.fromiter((row[name] for row in rows), object)
        if name in ("note", "turns")
        else as_value([row[name] for row in rows])
        for name in rows[0]
    }


@operator
def batch(plan, rng):
    if plan.batched:
        return None
    size, drop = rng.choice([1, 2, 3, 8, 100]), rng.random() < 0.3
    pad = {"ragged": -1} if "ragged" in plan.columns else None

    def model(rows):
        groups = [rows[start : start + size] for start in range(0, len(rows), size)]
        return [stacked(group, -1) for group in groups if len(group) == size or not drop]

    return fill_null(plan, rng).then(
        f"padded_batch({size}, {pad}, {drop})" if pad else f"batch({size}, {drop})",
        lambda ds: ds.padded_batch(size, pad, drop) if pad else ds.batch(size, drop),
        model,
        batched=True,
        varies=plan.by_position(),
    )


@operator
def bucket(plan, rng):
    if plan.batched or "ragged" not in plan.columns:
        return None
    sizes, drop = [rng.randint(1, 6) for _ in range(3)], rng.random() < 0.3

    def model(rows):
        held, batches = [[], [], []], []
        for row in rows:
            place = (len(row["ragged"]) >= 1) + (len(row["ragged"]) >= 3)
            held[place].append(row)
            if len(held[place]) == sizes[place]:
                batches.append(held[place])
                held[place] = []
        return [stacked(group, 0) for group in batches + ([] if drop else held) if group]

    return fill_null(plan, rng).then(
        f"bucket_by_length(ragged, [1, 3], {sizes}, drop_remainder={drop})",
        lambda ds: ds.bucket_by_length("ragged", [1, 3], sizes, drop_remainder=drop),
        model,
        batched=True,
        varies=plan.by_position(),
        **STREAMED,
    )


@operator
def pack(plan, rng):
    """The packed rows are named so as to pass for batches."""
    if plan.batched:
        return None
    length = rng.choice([1, 2, 5, 64])

    def spread(ids):
        return ids + np.arange(ids % 7)

    def model(rows):
        items = [(n, item) for n, row in enumerate(rows) for item in spread(row["id"])]
        for start in range(0, len(items), length):
            pieces = itertools.groupby(items[start : start + length], lambda item: item[0])
            cells = [
                (item, segment, position)
                for segment, (_, piece) in enumerate(pieces, 1)
                for position, (_, item) in enumerate(piece)
            ]
            ids, segments, positions = zip(
                *cells, *[(9, 0, 0)] * (length - len(cells)), strict=True
            )
            yield {
                "id": np.int64(ids),
                "segment_ids": np.int32(segments),
                "positions": np.int32(positions),
            }

    return plan.then(
        f"map(spread).pack(id, {length}, 9)",
        lambda ds: ds.map(spread, "id").pack("id", length, 9),
        lambda rows: list(model(rows)),
        columns=frozenset(["id", "segment_ids", "positions"]),
        batched=True,
        varies=plan.by_position(),
        **STREAMED,
    )


@operator
def distribute(plan, rng):
    if not plan.batched or "valid" in plan.columns:
        return None
    world = rng.randint(1, 5)
    rank = rng.randrange(world)

    def part(batch, full):
        size = len(batch["id"])
        places = -(-max(size, full) // world)
        own = range(size)[rank * places : (rank + 1) * places]
        picks = [*own, *[own[0] if own else 0] * (places - len(own))]
        return {name: batch[name][picks] for name in batch} | {
            "valid": np.arange(places) < len(own)
        }

    return plan.then(
        f"distribute({world}, {rank})",
        lambda ds: ds.distribute(world, rank),
        lambda rows: [part(row, plan.build("numpy").batch_size()) for row in rows],
        columns=plan.columns | {"valid"},
    )


@operator
def unbatch(plan, rng):
    if not plan.batched:
        return None
    return plan.then(
        "unbatch()",
        lambda ds: ds.unbatch(),
        lambda rows: [{n: row[n][i] for n in row} for row in rows for i in range(len(row["id"]))],
        batched=False,
        **STREAMED,
    )


# Several inputs. Both grow from one plan, so they also share nodes.


def branch(plan, rng):
    steps = [take, skip, shard, buffer_shuffle, full_shuffle, map_column, filter_rows]
    return grow(plan, rng, rng.randint(0, 2), steps)


def joined(join, first, second, model, varies):
    return replace(
        first,
        text=f"{join.__name__}([{first.text}, {second.text}])",
        build=lambda source: join([first.build(source), second.build(source)]),
        rows=functools.cache(lambda epoch: model(first.rows(epoch), second.rows(epoch))),
        columns=first.columns | second.columns,
        varies=varies,
        sized=min(first.sized, second.sized),
        indexed=min(first.indexed, second.indexed),
        runs=min(first.runs, second.runs),
    )


@operator
def concat(plan, rng):
    first, second = branch(plan, rng), branch(plan, rng)
    return joined(rt.concat, first, second, lambda a, b: a + b, max(first.varies, second.varies))


@operator
def mix(plan, rng):
    first, second = branch(plan, rng), branch(plan, rng)
    weights, seed = [rng.choice([1, 0.25]), rng.choice([0, 1, 3])], rng.randrange(100)
    until = "all" if seed % 2 else "first"

    def mixed(parts):
        return rt.mix(parts, weights, seed, until=until, reshuffle=True)

    def rows(epoch):
        # Which input has each turn is rowtree's own, so a mix of marks at the same depth shows it.
        inputs = [first.rows(epoch), second.rows(epoch)]
        configure(threads=1, disabled=_core.PASSES)
        marks = [
            part.build("numpy").map(lambda row, place=place: {"from": place})
            for place, part in enumerate([first, second])
        ]
        turns = [int(row["from"]) for row in mixed(marks).iter_dicts(start_epoch=epoch)]
        spent = [turns.count(place) == len(inputs[place]) for place in range(2) if weights[place]]
        assert all(spent) if until == "all" else any(spent)
        inputs = list(map(iter, inputs))
        return [next(inputs[place]) for place in turns]

    def mix(parts):
        return mixed([part.map(lambda ids: ids, "id") for part in parts])

    plan = joined(mix, first, second, None, Varies.ROWS)
    return replace(plan, rows=functools.cache(rows), **STREAMED)


@operator
def zip_rows(plan, rng):
    if plan.batched or "partner" in plan.columns:
        return None
    ids = branch(plan, rng).then(
        "project(id)",
        lambda ds: ds.project("id"),
        lambda rows: [{"id": row["id"]} for row in rows],
        columns=frozenset(["id"]),
    )

    def zip_shortest(parts):
        return rt.zip(parts, strict=False)

    return joined(
        zip_shortest,
        plan,
        renamed(ids, "id", "partner"),
        lambda first, second: [a | b for a, b in zip(first, second, strict=False)],
        max(plan.by_position(), ids.by_position()),
    )


OPERATORS += [
    batch,
    batch,
    map_row,
    *[unbatch, pad, bucket, distribute, ragged_and_back] * 5,
]  # These apply seldom, so they get more chances.
