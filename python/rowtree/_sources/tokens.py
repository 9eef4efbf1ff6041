"""The source of files that hold token ids."""

from __future__ import annotations

from typing import Any

from rowtree._base import check, skipping
from rowtree._dataset import Dataset
from rowtree._formats.token_files import find_token_files
from rowtree._pipeline.plan import Plan
from rowtree._storage.files import Files


def read_tokens(
    files: Files,
    dtype: Any = None,
    *,
    length: int | None = None,
    drop_remainder: bool = False,
    eos: int | None = None,
    on_error: str = "raise",
    max_skipped: int | None = skipping.MAX_SKIPPED,
    filesystem: Any = None,
) -> Dataset:
    """Reads Megatron's `.bin` and `.idx`, or flat files of ids, as the int32 column `input_ids`.

    A row is one sequence of the `.idx`. A flat file has none, and needs `length` or `eos`.

    Args:
        files: Paths, globs or folders. A pair is named by either file, or by their common prefix.
        dtype: What a flat file holds, such as "uint16", unless its header says that.
        length: Cuts each file into rows of so many tokens. Its last row may be shorter, unless
            `drop_remainder` leaves that out.
        eos: Cuts each file into documents, which end with this id.
        on_error: "skip" leaves out each row whose entry in the index is damaged, up to
            `max_skipped` of them, and lists it in the iterator's `skipped`.
    """
    layout = (
        None if dtype is None else check.dtype(dtype),
        check.optional_integer("length", length),
        check.flag("drop_remainder", drop_remainder),
        check.optional_integer("eos", eos),
    )
    skip_limit = skipping.skip_limit(on_error, max_skipped)
    found, indexes = find_token_files(files, filesystem)
    return Dataset(Plan("read_tokens", [], found, indexes, *layout, skip_limit))
