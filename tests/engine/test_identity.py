"""Saved states know each step by a text that must never change, however it is described."""

import json
import types

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rowtree as rt
from paths import SAMPLES
from rowtree import _core, text, transforms, vision
from rowtree._pipeline.plan import Plan
from rowtree._tables.schema import parse_schema
from tar_files import archive, samples

# Add to this file for a new step. Changing an entry breaks every state that holds that step.
RECORDED = SAMPLES / "states/identities.json"


def same(row):
    return row


def rows():
    yield {"x": 1}


def identity(step):
    return _core.identify(step._plan.node if isinstance(step, rt.Dataset) else step)[0]


def sources(folder):
    (folder / "a.txt").write_text("one\ntwo\n")
    (folder / "a.csv").write_text("x,y\n1,2.5\n")
    (folder / "a.jsonl").write_text('{"x": 1}\n')
    (folder / "images/cat").mkdir(parents=True)
    (folder / "images/cat/a.jpg").write_bytes((SAMPLES / "images/baseline.jpg").read_bytes())
    (folder / "a.tar").write_bytes(archive(samples([0])))
    table = pa.table({"x": [1, None], "y": ["1,2", "3,4"]})
    pq.write_table(table, folder / "a.parquet")
    hadoop = SAMPLES / "sequencefile"
    records = SAMPLES / "tfrecord/scalars.tfrecord"
    return {
        "decode_cells": rt.Dataset(
            Plan(
                "decode_cells", [rt.from_arrow(table)._plan], parse_schema("y:int:2"), "t", 0, None
            )
        ),
        "arrays": rt.from_numpy({"x": np.arange(4)}),
        "wide_arrays": rt.from_numpy({f"c{i}": np.arange(2) for i in range(26)}),
        "sequence": rt.from_sequence([{"x": 1}]),
        "generator": rt.from_generator(rows, ["x"]),
        "arrow": rt.from_arrow(table, fill_null={"x": 7}),
        "text": rt.read_text(folder / "a.txt"),
        "encoded_text": rt.read_text([folder / "a.txt"] * 2, encoding="cp1252"),
        "csv": rt.read_csv(folder / "a.csv"),
        "jsonl": rt.read_jsonl(folder / "a.jsonl"),
        "parquet": rt.read_parquet(folder / "a.parquet", ["y"]),
        "table": rt.read_table(folder / "a.csv", "x:int:1,y:float:1", header=True),
        "images": rt.read_image_folder(folder / "images"),
        "image_paths": rt.read_image_folder(folder / "images", include_paths=True),
        "webdataset": rt.read_webdataset(folder / "a.tar"),
        "tfrecord": rt.read_tfrecord(records),
        "tfrecord_default": rt.read_tfrecord(records, {"none": rt.Feature("int64", default=3)}),
        "mindrecord": rt.read_mindrecord(SAMPLES / "mindrecord/scalars.mindrecord"),
        "tokens": rt.read_tokens(SAMPLES / "tokens/megatron.bin"),
        "flat_tokens": rt.read_tokens(
            SAMPLES / "tokens/megatron.bin", length=2, drop_remainder=True
        ),
        "token_documents": rt.read_tokens(SAMPLES / "tokens/megatron.bin", eos=0),
        "sequence_file": rt.read_sequence_file(hadoop / "plain_text.seq"),
        "raw_sequence_file": rt.read_sequence_file(hadoop / "block_zlib.seq", raw=True),
    }


def operators(_folder):
    data = rt.from_numpy({"x": np.arange(12).reshape(6, 2)})
    other = data.rename({"x": "y"})
    node = data._plan.node
    seed = data.shuffle(seed=5)._plan.args[-1]
    return {
        "concat_shuffled": _core.concat_shuffled(node, node, seed),
        "declare_size": _core.declare_size(node, node),
        "allow_total_loss": _core.allow_total_loss(node),
        "batch": data.batch(2).unbatch().batch(3, drop_remainder=True),
        "padded_batch": data.padded_batch(2).padded_batch(2, {"x": -1}, drop_remainder=True),
        "bucket": data.bucket_by_length("x", [2], [1, 2], {"x": 9}, drop_remainder=True),
        "bucket_axis": data.batch(2).bucket_by_length("x", [2], [1, 2], axis=-1),
        "cache": data.cache(),
        "concat": rt.concat([data, data]),
        "distribute": data.batch(2).distribute(2, 1),
        "filter": data.filter(same).filter(same, ["x"]),
        "flat_map": data.flat_map(same),
        "map": data.map(same, "x", "y").map(same, batched=True, batch_size=2, rng=True, seed=3),
        "mix": rt.mix([data, data], [1, 2.5], seed=1, until="all"),
        "endless_mix": rt.mix([data.repeat(), data.repeat()], [1, 1], seed=1, reshuffle=False),
        "pack": data.pack("x", 4, pad=-1),
        "pack_whole": data.pack("x", 4, {"x": 1}, split=False, too_long="drop", labels="x"),
        "mix_by": rt.mix([data, data], [1, 2], seed=1, until="all", by="x"),
        "lanes": data.batch(2).distribute(2, 1, lanes=2),
        "project": other.project(["y"]),
        "sample": data.sample(3, seed=2),
        "weighted_sample": data.sample(3, [1, 2, 3, 4, 5, 6], replace=False, seed=2),
        "select": data.select([2, 0]),
        "select_by": data.select(rt.from_numpy({"i": np.arange(2)})),
        "shuffle": data.shuffle(seed=1, reshuffle=False).shuffle(4, seed=2),
        "slices": data.repeat(2).skip(1).take(8).shard(2, 1),
        "split": data.split([0.5, 0.5], seed=4)[1],
        "split_by_count": data.split([2, 4], seed=4)[0],
        "zip": rt.zip([data, other]),
    }


def native_maps(_folder):
    vocab = rt.Vocab.from_list(["a", "b", "?"])
    all_steps = [
        transforms.Cast("int32"),
        transforms.DecodeBase64(),
        transforms.DecodeRaw("int16", [2]),
        transforms.OneHot(3, "bool"),
        transforms.PadTo([4], 0.5, truncate=True),
        transforms.ParseNumbers("int32", [2]),
        transforms.Reshape([-1, 2]),
        transforms.Slice(-1, slice(1, None, 2)),
        text.Lookup(vocab, "?"),
        text.Ngram([1, 2], left_pad=("<", 1), right_pad=(">", 2), separator="-"),
        text.WhitespaceTokenizer(),
        vision.CenterCrop(4),
        vision.Decode(apply_orientation=True, reduce_to=(8, 9)),
        vision.HWC2CHW(),
        vision.Normalize([0.5], [0.25], channels_first=True),
        vision.RandomCrop(4, 1, pad_if_needed=True, fill=3),
        vision.RandomHorizontalFlip(0.25),
        vision.RandomResizedCrop(4, interpolation="nearest"),
        vision.Resize(4),
        vision.ColorJitter(0.5, hue=0.1),
        vision.GaussianBlur((3, 5)),
        vision.RandAugment(interpolation="bilinear", fill={"image": (1, 2, 3), "mask": 255}),
        vision.RandomApply([vision.RandomGrayscale()]),
        vision.RandomChoice([vision.Resize(4), vision.TrivialAugmentWide()]),
        vision.RandomErasing(value="random"),
    ]
    mixes = [vision.MixUp(num_classes=2), vision.CutMix(alpha=0.5)]
    pairs = rt.from_generator(rows, ["x", "y"])
    untyped = rt.from_generator(rows, ["x"])
    found = {
        **{type(step).__name__: untyped.map(step, "x") for step in all_steps},
        "sound": untyped.map(rt.audio.Decode(8000, mono=True), "x"),
        "unchanged": untyped.map(vision.Decode(mode="unchanged"), "x"),
        "roles": pairs.map(vision.RandomCrop(4), {"x": "image", "y": "mask"}),
        "mixes": pairs.map(vision.RandomChoice(mixes), ["x", "y"]),
        "seeded": untyped.map(
            [vision.RandomCrop(4), vision.Resize((4, 5), antialias=False)], "x", "y", seed=7
        ),
    }
    seed = untyped.shuffle(2, seed=5)._plan.args[-1]
    for name, native in {
        "rescale": _core.rescale(0.5, 1),
        "blank_if_empty": _core.blank_if_empty(),
        "center_crop": _core.center_crop((2, 2), True),
        "tokenizer": _core.foreign_tokenizer(same),
    }.items():
        step = types.SimpleNamespace(_native=native)
        found[name] = _core.map_native(untyped._plan.node, [step], ["x"], None, seed, None)
    return found


@pytest.mark.parametrize("build", [sources, operators, native_maps])
def test_each_step_keeps_its_identity(build, tmp_path):
    found = {name: identity(step) for name, step in build(tmp_path).items()}
    assert found == json.loads(RECORDED.read_text())[build.__name__]
