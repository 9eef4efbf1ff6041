"""The formats that every test of saving runs in."""

import dataclasses
import os
from collections.abc import Callable

import pytest

import rowtree as rt


@dataclasses.dataclass
class Format:
    name: str  # Of the target.
    pattern: str  # Of one file of several, by `shard` and `count`.
    read: Callable[..., rt.Dataset]  # The int64 column x, from a list of files or a glob.
    side_suffixes: tuple[str, ...] = ()

    def names(self, count):
        if count == 1:
            return [self.name]
        return [self.pattern.format(shard=shard, count=count) for shard in range(count)]

    def listing(self, count):
        """All that a folder holds after a save."""
        suffixes = ("", *self.side_suffixes)
        return sorted(name + suffix for name in self.names(count) for suffix in suffixes)


def read_tfrecord(files):
    return rt.read_tfrecord(files, {"x": rt.Feature("int64")})


def read_jsonl(files):
    return rt.read_jsonl(files, types={"x": "int64"})


FORMATS = [
    Format("data.mindrecord", "data.mindrecord{shard}", rt.read_mindrecord, (".db",)),
    Format("data.tfrecord", "data-{shard:05}-of-{count:05}.tfrecord", read_tfrecord),
    Format("data.tfrecord.gz", "data-{shard:05}-of-{count:05}.tfrecord.gz", read_tfrecord),
    Format("data.parquet", "data-{shard:05}-of-{count:05}.parquet", rt.read_parquet),
    Format("data.jsonl.zst", "data-{shard:05}-of-{count:05}.jsonl.zst", read_jsonl),
    Format("data.arrow", "data-{shard:05}-of-{count:05}.arrow", rt.read_arrow),
]

each_format = pytest.mark.parametrize("form", FORMATS, ids=lambda form: form.name)


def listing(folder):
    return sorted(os.listdir(folder))
