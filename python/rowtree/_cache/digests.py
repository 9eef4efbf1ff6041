"""Digests of Python's functions and values, which are the same in every process.

A function counts by its bytecode, and by the values that it takes from outside: its defaults, its
closure and the globals that it names. Those count in the same way, down to installed libraries,
which count by name and version. Any other object counts by what pickle would keep of it.
"""

from __future__ import annotations

import contextlib
import copyreg
import dis
import functools
import hashlib
import importlib
import importlib.util
import io
import itertools
import os
import sys
import sysconfig
import threading
import types
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

_SCALARS = {type(None), type(...), bool, int, float, complex, str}
_GLOBAL_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_CELL_LOADS = {"LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF"}
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD"}
_METHODS = (types.FunctionType, staticmethod, classmethod)
# Pickle refuses these, and no row can depend on them.
_INERT = (
    *(type(threading.Lock()), type(threading.RLock()), threading.local),
    *(weakref.WeakKeyDictionary, weakref.WeakValueDictionary, weakref.WeakSet),
    *(types.GetSetDescriptorType, types.MemberDescriptorType),
)
_LONGEST_PATH = 1024
_MOST_BARE_NAMES = 100


class Opaque(Exception):
    """A value has no digest. `args` names its type, and then each thing that led to it."""


class Digester:
    """Digests values that may share parts, which must not change while it lives.

    If it is `lenient`, a value that has no digest counts by its type.
    """

    def __init__(self, lenient: bool) -> None:
        self.notes: dict[str, str] = {}  # The digest of each thing with a name, innermost first.
        self.paths: set[str] = set()  # The strings in the values that could name a file.
        self._lenient = lenient
        self._known: dict[int, tuple[object, bytes]] = {}  # Holding the value keeps its id taken.

    def of(self, value: Any) -> bytes:
        if type(value) in _SCALARS:
            self._note_paths([value])
            return ascii(value).encode()
        if id(value) not in self._known:
            self._known[id(value)] = value, b"a cycle"
            digest = hashlib.sha256()
            for part in self._parts(value):
                digest.update(b"%d:" % len(part))
                digest.update(part)
            self._known[id(value)] = value, digest.digest()
        return self._known[id(value)][1]

    def _named(self, name: str, value: object) -> bytes:
        try:
            digest = self.of(value)
        except Opaque as error:
            raise Opaque(*error.args, name) from None
        self.notes.setdefault(name, hashlib.sha256(digest).hexdigest()[:8])
        return digest

    def _note_paths(self, values: Sequence[object]) -> None:
        """In a long list, such as a vocabulary, only what looks like a path is worth a look."""
        for text in (text for text in values if type(text) is str and len(text) < _LONGEST_PATH):
            if len(values) <= _MOST_BARE_NAMES or "." in text or "/" in text:
                self.paths.add(text)

    def _parts(self, value: Any) -> Iterable[Any]:
        """Returns the bytes, or flat arrays of bytes, that stand for the value."""
        kind = type(value)
        if kind in (bytes, bytearray):
            return [b"bytes", value]
        if kind in (list, tuple):
            if not set(map(type, value)) <= _SCALARS:
                return [kind.__name__.encode(), *map(self.of, value)]
            self._note_paths(value)
            return [ascii(value).encode()]
        if kind in (dict, types.MappingProxyType):
            return [b"dict", self.of(list(value)), self.of(list(value.values()))]
        if isinstance(value, set | frozenset):  # Their order differs from process to process.
            return [b"set", *sorted(map(self.of, value))]
        if kind in (np.ndarray, np.memmap) and value.dtype.kind not in "OT":
            flat = np.ascontiguousarray(value).reshape(-1)
            return [f"{value.dtype}{value.shape}".encode(), flat.view(np.uint8)]
        if kind is types.CodeType:
            return self._of_code(value)
        if kind is types.FunctionType:
            return self._of_function(value)
        if isinstance(value, type):
            return self._of_class(value)
        if isinstance(value, types.ModuleType):
            return self._of_module(value)
        if (inner := _stand_in(value)) is not None:
            return [self.of(inner)]
        return self._of_object(value)

    def _of_code(self, code: types.CodeType) -> Iterator[bytes]:
        """It leaves out the file's name and the lines, so comments and moves change nothing."""
        yield code.co_code
        yield getattr(code, "co_exceptiontable", b"")
        yield self.of((code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_consts))
        yield self.of((code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars))

    def _of_function(self, function: types.FunctionType) -> Iterator[bytes]:
        library = _library_of(function.__module__)
        if library is not None and _is_exported(function):
            yield f"{library} {function.__qualname__}".encode()
            return
        name = function.__qualname__
        yield self._named(f"the code of {name}", function.__code__)
        yield self._named(f"a default of {name}", (function.__defaults__, function.__kwdefaults__))
        # A library's decorator leads to the user's function through its closure alone.
        is_own = _library_of(function.__globals__.get("__name__")) is None
        for used, value in _outside_values(function, is_own).items():
            yield self._named(f"{used!r} in {name}", value)

    def _of_class(self, kind: type) -> Iterator[bytes]:
        yield kind.__qualname__.encode()
        if (library := _library_of(kind.__module__)) is not None:
            yield library.encode()
            return
        yield self.of(kind.__bases__)
        for name, value in sorted(vars(kind).items()):
            if isinstance(value, _METHODS) or not name.startswith(("__", "_abc_")):
                yield name.encode() + self._named(f"{kind.__qualname__}.{name}", value)

    def _of_module(self, module: types.ModuleType) -> Iterator[bytes]:
        if (library := _library_of(module.__name__)) is not None:
            yield library.encode()
            return
        for name, value in sorted(vars(module).items()):
            if not name.startswith("__"):
                yield name.encode() + self._named(f"{module.__name__}.{name}", value)

    def _of_object(self, value: Any) -> Iterator[bytes]:
        kind = type(value)
        yield self.of(kind)
        if isinstance(value, _INERT) or _is_output(value):
            return
        try:
            reduce = copyreg.dispatch_table.get(kind)
            recipe: Any = reduce(value) if reduce else value.__reduce_ex__(4)
        except Exception:  # Objects refuse with errors of any type.
            if self._lenient:
                return
            raise Opaque(kind.__name__) from None
        if isinstance(recipe, str):  # It is the name of a global, such as a built-in function.
            home = getattr(value, "__module__", None)
            yield self.of((recipe, _library_of(home), getattr(value, "__wrapped__", None)))
            return
        make, arguments, state, items, pairs = [*recipe, None, None, None][:5]
        yield self.of((make, arguments, state, list(items or ()), list(pairs or ())))
        if kind.__module__.startswith("tokenizers"):  # Its pickle lacks this setting.
            yield self.of(getattr(value, "encode_special_tokens", None))


def _stand_in(value: Any) -> object:
    """Returns what counts in place of a value whose pickle says too little or too much."""
    kind = type(value)
    if kind is types.MethodType:
        return value.__func__, value.__self__
    if kind in (staticmethod, classmethod):
        return kind.__name__, value.__func__
    if kind is property:
        return value.fget, value.fset
    if kind is functools.cached_property:
        return value.func
    if isinstance(value, os.PathLike) and kind.__module__.startswith("pathlib"):
        return "path", os.fspath(value)
    if isinstance(value, np.generic) and kind is not np.object_:
        return "scalar", np.asarray(value)
    if kind.__module__.startswith("rowtree.") and hasattr(value, "digest"):
        return value.digest()  # A tokenizer's, which holds for any version of its library.
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        flat = value.detach().cpu().reshape(-1)  # Its pickle holds its address.
        return str(value.dtype), tuple(value.shape), flat.view(torch.uint8).numpy()
    return None


def _is_output(value: object) -> bool:
    return isinstance(value, io.IOBase) and (value.closed or not value.readable())


def _is_exported(function: types.FunctionType) -> bool:
    found: Any = sys.modules[function.__module__]
    for name in function.__qualname__.split("."):
        found = getattr(found, name, None)
    return getattr(found, "__func__", found) is function


def _library_of(name: str | None) -> str | None:
    """Returns what stands for an installed module, or None if the module is the user's own."""
    if name in (None, "__main__") or (module := sys.modules.get(str(name))) is None:
        return None
    top = module.__name__.partition(".")[0]
    origin = getattr(module.__spec__, "origin", None) or getattr(module, "__file__", None) or ""
    if top == "rowtree" or _is_standard(origin):
        return top
    if not _is_installed(origin) and not origin.endswith(".so"):
        return None
    version = getattr(sys.modules.get(top), "__version__", None)
    return f"{module.__name__} {version} {_checksum_of_module(origin)}"


def _is_installed(origin: str) -> bool:
    return "/site-packages/" in origin or "/dist-packages/" in origin


def _is_standard(origin: str) -> bool:
    if origin in ("built-in", "frozen"):
        return True
    return origin.startswith(os.path.join(_standard_folder(), "")) and not _is_installed(origin)


@functools.cache
def _standard_folder() -> str:
    return sysconfig.get_path("stdlib")


@functools.cache
def _checksum_of_module(path: str) -> str:
    """A package that its author installs again and again may never change its version."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return hashlib.sha256(file.read()).hexdigest()
    return ""


def _outside_values(function: types.FunctionType, with_globals: bool) -> dict[str, object]:
    """Returns what the function's code takes from outside, by names such as "args.length"."""
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The cell is empty.
            cells[name] = cell.cell_contents
    scopes = dict.fromkeys(_CELL_LOADS, cells)
    if with_globals:
        scopes |= dict.fromkeys(_GLOBAL_LOADS, function.__globals__)

    values: dict[str, object] = {}
    for code in _with_nested(function.__code__):
        steps = [one for one in dis.get_instructions(code) if one.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            if step.opname == "IMPORT_NAME" and with_globals:
                level, members = steps[at - 2].argval, steps[at - 1].argval or ()
                values |= _imported("." * level + step.argval, members, function.__globals__)
            elif step.argval in scopes.get(step.opname, ()):
                later = itertools.islice(steps, at + 1, None)
                loads = itertools.takewhile(lambda one: one.opname in _ATTRIBUTE_LOADS, later)
                start = scopes[step.opname][step.argval]
                name, value = _narrowed(step.argval, start, (one.argval for one in loads))
                values[name] = value
    return values


def _with_nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_nested(constant)


def _narrowed(name: str, value: Any, attributes: Iterable[str]) -> tuple[str, object]:
    """Code that reads `args.length` does not depend on the rest of `args`, such as the rank."""
    for attribute in attributes:
        if isinstance(value, types.ModuleType):
            inner = getattr(value, attribute, None)
            # A library's variables, such as `os.environ`, differ from process to process.
            is_code = isinstance(inner, types.ModuleType | types.FunctionType | type)
            if not is_code and _library_of(value.__name__) is not None:
                break
        elif isinstance(value, type) or hasattr(type(value), attribute):
            break
        elif attribute in getattr(value, "__dict__", ()):
            inner = vars(value)[attribute]
        else:
            break
        name, value = f"{name}.{attribute}", inner
    return name, value


def _imported(name: str, members: Iterable[str], scope: dict[str, Any]) -> dict[str, object]:
    """Returns what an import within a function takes from the user's own modules."""
    try:
        name = importlib.util.resolve_name(name, scope.get("__package__"))
        top = importlib.util.find_spec(name.partition(".")[0])
        if top is None or _is_installed(top.origin or "") or _is_standard(top.origin or ""):
            return {}
        module = __import__(name, fromlist=[*members] or ["__name__"])
    except (ImportError, ValueError):
        return {}
    return {f"{name}.{one}": getattr(module, one, None) for one in members} or {name: module}
