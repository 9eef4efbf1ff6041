"""Finding token files, and pairing each NAME.bin with its NAME.idx."""

from __future__ import annotations

import errno
import glob
import os
from typing import Any

from rowtree._base.errors import make_error
from rowtree._formats.registry import format_of_name, split_compression
from rowtree._storage.files import Files, expand_whole, locate_all, name_of
from rowtree._storage.globs import Rules
from rowtree._storage.interface import InputFile, StoragePath
from rowtree._storage.store import Folder

_DATA, _INDEX = ".bin", ".idx"
# Beside files with these suffixes, others are no tokens. datatrove's flat files end in ".ds".
_SUFFIXES = (_DATA, _INDEX, ".npy", ".ds")


def find_token_files(files: Files, filesystem: Any) -> tuple[list[InputFile], list[Any]]:
    """Returns the files of tokens, and for each its index or None."""
    paths = [_with_suffix(path) for path in locate_all(files, filesystem)]
    found = [
        (path, file)
        for path, (matched, _) in zip(paths, expand_whole(paths, Rules(_SUFFIXES)), strict=True)
        for file in _without_others(matched)
    ]
    by_name = {name_of(file): file for _, file in found}

    def partner(path: StoragePath, file: InputFile, suffix: str) -> InputFile | None:
        return by_name.get(name_of(file)[: -len(suffix)] + suffix) or _beside(path, file, suffix)

    data: list[InputFile] = []
    indexes: list[InputFile | None] = []
    for path, file in found:
        name = name_of(file)
        if not name.endswith(_INDEX):
            _check_name(name)
            data.append(file)
            indexes.append(partner(path, file, _INDEX) if name.endswith(_DATA) else None)
        elif (wanted := name.removesuffix(_INDEX) + _DATA) not in by_name:
            if (tokens := _beside(path, file, _DATA)) is None:
                why = "its index is there, but this file is missing: copy it again"
                raise FileNotFoundError(errno.ENOENT, why, wanted)
            data.append(tokens)
            indexes.append(file)
    return data, indexes


def _with_suffix(path: StoragePath) -> StoragePath:
    """Megatron's own tools name a pair by the prefix that its files share."""
    storage, key, given = path
    if key.endswith(_SUFFIXES) or glob.has_magic(key) or storage.stat(key):
        return path
    return StoragePath(storage, key + _DATA, given) if storage.stat(key + _DATA) else path


def _without_others(matched: list[InputFile]) -> list[InputFile]:
    """Drops the likes of a tokenizer.json, whose bytes would pass for tokens."""
    kept = [file for file in matched if split_compression(name_of(file))[0].endswith(_SUFFIXES)]
    return kept or matched


def _beside(path: StoragePath, file: InputFile, suffix: str) -> InputFile | None:
    """Returns the file whose name differs from this one's only by its suffix, if there is one."""
    key = os.fsdecode(file) if isinstance(file, bytes) else file.key
    found = path.storage.stat(key[: -len(suffix)] + suffix)
    return None if isinstance(found, Folder) else found


def _check_name(name: str) -> None:
    """Any bytes make a flat file, so only its name can show that it is something else."""
    named = format_of_name(name)
    if split_compression(name)[1]:
        why = " is compressed, and tokens are read in place: unpack it first"
    elif named and named.name != "tokens":
        why = f" is not named as a token file: use {named.reader}, or end its name in {_DATA!r}"
    else:
        return
    raise make_error(ValueError, repr(name), why, file=name)
