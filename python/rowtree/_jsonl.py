"""JSON Lines files. Their first lines give the types, and pyarrow parses all lines to those."""

from __future__ import annotations

import bisect
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from rowtree._arrow import pyarrow
from rowtree._arrow_files import FileSource, LocalFile
from rowtree._files import Files

_MOST_DEPTH = 64
_DTYPES = {bool: "bool", int: "int64", float: "float64", str: "str"}


class _Shape:
    """What has been seen at one place in the objects."""

    def __init__(self, name: str = "", depth: int = 0) -> None:
        self.name, self.depth = name, depth
        self.kinds: set[type] = set()
        self.members: dict[str, _Shape] = {}
        self.items: _Shape | None = None
        self.least = self.most = 0  # Of the integers.

    def add(self, values: list[Any]) -> None:
        if self.depth > _MOST_DEPTH:
            raise RecursionError
        self.kinds.update(type(value) for value in values if value is not None)
        if int in self.kinds:
            integers = [self.least, self.most, *(v for v in values if type(v) is int)]
            self.least, self.most = min(integers), max(integers)
        if list in self.kinds:
            self.items = self.items or _Shape(self.name, self.depth + 1)
            self.items.add([item for value in values if type(value) is list for item in value])
        members: dict[str, list[Any]] = {}
        for value in values if dict in self.kinds else ():
            for key, member in value.items() if type(value) is dict else ():
                members.setdefault(key, []).append(member)
        for key, found in members.items():
            self.member(key).add(found)

    def member(self, key: str) -> _Shape:
        if key not in self.members:
            self.members[key] = _Shape(f"{self.name}.{key}" if self.depth else key, self.depth + 1)
        return self.members[key]

    def arrow_type(self, types: dict[str, str]) -> Any:
        """Takes from `types` those that it uses."""
        pa = pyarrow()
        kinds = {float} if self.kinds == {int, float} else self.kinds
        if len(kinds) > 1:
            mix = " and ".join(sorted(kind.__name__ for kind in kinds))
            raise ValueError(
                f"column {self.name!r} holds {mix}: mend it, or leave it out with columns="
            )
        if self.items:
            return pa.list_(self.items.arrow_type(types))
        if dict in kinds:
            return pa.struct([(key, at.arrow_type(types)) for key, at in self.members.items()])
        dtype = types.pop(self.name, None) or self._guess(next(iter(kinds), str))
        text = {"str": pa.string(), "bytes": pa.binary()}
        return text[dtype] if dtype in text else pa.from_numpy_dtype(np.dtype(dtype))

    def _guess(self, kind: type) -> str:
        limit = 2**53 if kind is float else 2**63 - 1
        if -limit - (kind is int) <= self.least and self.most <= limit:
            return _DTYPES[kind]
        if kind is int and self.least == 0 and self.most < 2**64:
            return "uint64"
        raise ValueError(
            f"column {self.name!r} holds {max(self.least, self.most, key=abs)}, which "
            f"{_DTYPES[kind]} cannot: pass types={{{self.name!r}: 'float64'}} to round it"
        )


def _load(line: bytes) -> dict[str, Any]:
    """The ValueError is a message for the user."""
    try:
        value = json.loads(line.decode())
    except UnicodeError:
        raise ValueError("it is not UTF-8: pass the file's encoding=") from None
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        raise ValueError(f"{fault}: write one JSON object on each line") from None
    except RecursionError:
        raise ValueError(f"it is nested past the limit of {_MOST_DEPTH} levels") from None
    if not isinstance(value, dict):
        raise ValueError(f"it holds a {type(value).__name__}: write one JSON object on each line")
    return value


class JsonlSource(FileSource):
    def __init__(
        self, files: Files, columns: list[str] | None, types: dict[str, str], encoding: str
    ) -> None:
        super().__init__("read_jsonl", files, columns)
        self._encoding = encoding
        file, objects = self._sample()
        seen = _Shape()
        try:
            seen.add(objects)
        except RecursionError:
            raise file.damaged(f"it is nested past the limit of {_MOST_DEPTH} levels") from None
        for name in types:  # A key that the first lines lack.
            *above, key = [name] if name in seen.members else name.split(".")
            parent = seen
            for step in above:
                parent = parent.member(step)
                while parent.items:
                    parent = parent.items
                parent.kinds.add(dict)
            parent.member(key)
        tops = [key for key in seen.members if self._is_selected(key)]
        if unknown := [c for c in columns or () if not any(_is_within(c, top) for top in tops)]:
            raise ValueError(
                f"the first lines of {file.name} have no key {unknown[0]!r}, but "
                f"{list(seen.members)}: if later ones do, name its dtype in types="
            )
        left = dict(types)
        try:
            self.schema = pyarrow().schema([(k, seen.members[k].arrow_type(left)) for k in tops])
        except ValueError as error:
            raise file.damaged(error) from None

    def _is_selected(self, key: str) -> bool:
        return self.columns is None or any(_is_within(name, key) for name in self.columns)

    def _sample(self) -> tuple[LocalFile, list[Any]]:
        """The first objects of the first file that has any."""
        objects = []
        for file in self.files:
            for first, block in file.read_lines(self._encoding):
                for number, line in enumerate(block.splitlines(), first):
                    try:
                        objects += [_load(line)] if line.strip() else []
                    except ValueError as error:
                        if not objects:
                            raise file.damaged(f"line {number}: {error}") from None
                        break  # It takes its row's place when the rows are read.
                if objects:
                    return file, objects
        return self.files[0], objects

    def read(self, file: LocalFile, fields: list[str]) -> Iterator[Any]:
        pa = pyarrow()
        # A key that is new is an error, unless the user chose the columns.
        strict = self.columns is None and len(fields) == len(self.schema)
        options = pyarrow("json").ParseOptions(
            explicit_schema=pa.schema([self.schema.field(name) for name in fields]),
            unexpected_field_behavior="error" if strict else "ignore",
        )
        for first, block in file.read_lines(self._encoding):
            table = _parse(block, options)
            if not isinstance(table, str):
                yield table
                continue
            lines = block.splitlines()
            good = _count_good(lines, options)
            yield _parse(b"\n".join(lines[:good]), options)
            fault = self._explain(lines[good], _parse(lines[good], options))
            raise file.damaged(f"line {first + good}: {fault}")

    def _explain(self, line: bytes, said: str) -> str:
        try:
            found = _Shape()
            found.add([_load(line)])
        except (ValueError, RecursionError) as error:
            return str(error) or f"it is nested past the limit of {_MOST_DEPTH} levels"
        fault = _find_misfit(found, pyarrow().struct(list(self.schema)), self.columns is None)
        return fault or f"{re.sub(r' in row .*', '', said)}: mend the line, or pass types="


def _is_within(name: str, key: str) -> bool:
    return name == key or name.startswith(key + ".")


def _parse(block: bytes, options: Any) -> Any:
    """A table, or else what pyarrow says against the block."""
    pa, arrow_json = pyarrow(), pyarrow("json")
    if not block or block.isspace():
        return options.explicit_schema.empty_table()
    whole = arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1)
    try:
        return arrow_json.read_json(pa.BufferReader(block), whole, options)
    except pa.ArrowInvalid as error:
        return str(error)


def _count_good(lines: list[bytes], options: Any) -> int:
    def fails(last: int) -> bool:
        return isinstance(_parse(b"\n".join(lines[: last + 1]), options), str)

    return bisect.bisect_left(range(len(lines)), True, key=fails)


def _find_misfit(found: _Shape, arrow_type: Any, strict: bool) -> str | None:
    """Why the values that were found are not of this type, if they are not."""
    kinds = pyarrow().types
    if found.items and kinds.is_list(arrow_type):
        return _find_misfit(found.items, arrow_type.value_type, strict)
    if found.kinds == {dict} and kinds.is_struct(arrow_type):
        known = {field.name: field.type for field in arrow_type}
        for key, member in found.members.items():
            if key in known and (fault := _find_misfit(member, known[key], strict)):
                return fault
            if key not in known and strict:
                return (
                    f"the first lines have no key {member.name!r}: name its dtype in types=, or "
                    "leave it out with columns="
                )
        return None
    takes = {
        bool: kinds.is_boolean(arrow_type),
        int: kinds.is_integer(arrow_type) or kinds.is_floating(arrow_type),
        float: kinds.is_floating(arrow_type),
        str: not (kinds.is_primitive(arrow_type) or kinds.is_nested(arrow_type)),
    }
    for kind in found.kinds:
        if not takes.get(kind):
            dtype = _DTYPES.get(kind, "...")
            return (
                f"column {found.name!r} holds a {kind.__name__}, and its type is {arrow_type}: pass "
                f"types={{{found.name!r}: {dtype!r}}} if that fits all its values, or leave it out "
                "with columns="
            )
    return None
