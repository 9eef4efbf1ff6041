"""Where datasets start."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from rowtree._base import check, skipping
from rowtree._dataset import Dataset
from rowtree._formats.feature import Feature
from rowtree._formats.registry import FORMATS
from rowtree._pipeline import user_code
from rowtree._pipeline.plan import Plan
from rowtree._storage.files import Files, find_files, find_shards


def from_numpy(arrays: Mapping[str, Any]) -> Dataset:
    """Slices each array along its first axis. Arrays of numbers are shared, not copied."""
    if not isinstance(arrays, Mapping):
        raise check.wrong_type("from_numpy's argument", "a dict of arrays", arrays)
    names = check.names("the dict's keys", list(arrays))
    return Dataset(Plan("from_numpy", [], names, list(arrays.values())))


def from_sequence(obj: Any, columns: check.Columns | None = None) -> Dataset:
    """Reads anything with `__len__` and `__getitem__`, such as a torch `Dataset`.

    Its items are dicts, or tuples that `columns` names. One thread at a time calls it.
    """
    if not (hasattr(obj, "__len__") and hasattr(obj, "__getitem__")):
        raise check.wrong_type("obj", "something with __len__ and __getitem__", obj)
    if isinstance(obj, Dataset):
        obj._check_same_rows_in_each_epoch("use the dataset itself")
    code = user_code.UserCode(obj)
    return Dataset(Plan("from_sequence", [], code, check.optional_names("columns", columns)))


def from_generator(
    fn: Callable[[], Iterable[Any]] | Iterable[Any], columns: check.Columns | None = None
) -> Dataset:
    """Reads `fn()` for each pass. Its items are dicts, or tuples that `columns` names.

    A bare iterator will do for one pass, but refuses `size()`. It is an error if `fn` goes on with
    an iterator that an earlier pass has used.
    """
    source: object
    if isinstance(fn, Iterator):
        source = user_code.OnePass(fn, "give from_generator a function that returns a new one")
    elif callable(fn) or isinstance(fn, Iterable):
        source = user_code.EachPass(
            fn, "make the generator, or open the file, inside the function or its __iter__"
        )
    else:
        raise check.wrong_type("fn", "a function that returns an iterable", fn)
    code = user_code.UserCode(source, user_code.name_of(fn))
    return Dataset(Plan("from_generator", [], code, check.optional_names("columns", columns)))


def read_tfrecord(
    files: Files,
    features: Mapping[str, Feature] | None = None,
    on_error: str = "raise",
    *,
    max_skipped: int | None = skipping.MAX_SKIPPED,
    filesystem: Any = None,
) -> Dataset:
    """Reads TFRecord files of `Example` or `SequenceExample`: plain, gzip or zlib.

    Without `features`, it reads those of the first thousand records, sorted by name, each as a
    list of any length. A later record with another feature is an error. Every checksum is checked.
    With `on_error="skip"`, each bad record is left out and listed in the iterator's `skipped`, up
    to `max_skipped` of them.
    """
    skip_limit = skipping.skip_limit(on_error, max_skipped)
    if features is not None:
        if not isinstance(features, Mapping):
            raise check.wrong_type("features", "a dict of rt.Feature", features)
        for name in check.names("features", list(features)):
            if not isinstance(features[name], Feature):
                raise check.wrong_type(f"feature {name!r}", "an rt.Feature", features[name])
        features = dict(features)
    found = find_files(files, filesystem, FORMATS["tfrecord"].suffixes)
    return Dataset(Plan("read_tfrecord", [], found, features, skip_limit, features is None))


def read_mindrecord(
    files: Files,
    columns: check.Columns | None = None,
    *,
    on_error: str = "raise",
    max_skipped: int | None = skipping.MAX_SKIPPED,
    filesystem: Any = None,
) -> Dataset:
    """Reads MindRecord files, MindSpore's or those of `save`. It needs no `.db`.

    The path of one shard opens its whole set, and so does the path that was given to `save`. A
    list, a glob or a directory opens just those files; only a list may take them from a set that
    has lost a shard. Rows that `save` wrote have checksums, and every read checks them. With
    `on_error="skip"`, each bad row is left out and listed in the iterator's `skipped`, up to
    `max_skipped` of them.
    """
    skip_limit = skipping.skip_limit(on_error, max_skipped)
    paths, found = find_shards(files, filesystem)
    wanted = check.optional_names("columns", columns)
    return Dataset(Plan("read_mindrecord", [], paths, found, wanted, skip_limit))
