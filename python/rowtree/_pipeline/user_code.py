"""Users' functions and sources, in the form in which the engine calls them."""

from __future__ import annotations

import collections
import copy
import functools
import inspect
import itertools
import pickle
import threading
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from rowtree import _core
from rowtree._base import check
from rowtree._pipeline.transform import Transform


class UserCode:
    """Wraps a user's object. A plan holds the wrapper strongly, and the engine only weakly."""

    def __init__(self, target: Any, name: str | None = None) -> None:
        self.target = target
        self.name = name or name_of(target)


class Digestible:
    """The base of sources and functions that make their own digests."""

    def digest(self) -> int | None:
        """Returns a checksum of the values that it holds in memory, if it can tell."""
        return None


class RowFunction(Digestible):
    """The base of our own functions for `map`, which name the columns that they make."""

    outputs: tuple[str, ...]

    def for_merged_records(self) -> RowFunction:
        """Returns the function for rows from Arrow, where each record has the fields of all."""
        return self


def name_of(target: object) -> str:
    if isinstance(target, functools.partial):
        return name_of(target.func)
    name = getattr(target, "__name__", None)
    return name if isinstance(name, str) else type(target).__name__


def function(name: str, fn: object) -> UserCode:
    if not callable(fn):
        raise check.wrong_type(name, "callable", fn)
    return UserCode(fn)


class Chain:
    """Calls each function on the results of the one before. With `rng`, it takes a key last."""

    def __init__(self, functions: Sequence[Callable[..., Any]], rng: bool) -> None:
        self.functions = list(functions)
        self._rng = rng

    def __call__(self, *values: Any) -> Any:
        options, key = {}, 0
        if self._rng:
            key, values = values[-1], values[:-1]
            options["rng"] = np.random.Generator(np.random.PCG64(key))
        result: Any = None
        for index, fn in enumerate(self.functions):
            if isinstance(fn, Transform):  # All the columns draw alike.
                result = fn._native.apply(values, key ^ index)
            else:
                result = fn(*values, **options)
            values = result if isinstance(result, tuple) else (result,)
        return result


class EachPass:
    """A generator function, or a collection, which must give its rows anew for every pass."""

    def __init__(self, source: Callable[[], Iterable[Any]] | Iterable[Any], remedy: str) -> None:
        self.source = source
        self._remedy = remedy
        self._generators: weakref.WeakSet[Any] = weakref.WeakSet()  # Earlier passes read these.
        self._first_item: int | None = None  # This is the checksum of the first item ever read.
        self._any_ended = False
        self._restarts = False  # It has given rows after a pass had ended.

    def __reduce__(self) -> Any:
        return EachPass, (self.source, self._remedy)

    def __call__(self, _purpose: str) -> Iterable[Any]:
        iterable = self._open()
        if isinstance(iterable, dict):
            return iterable  # The engine says what is wrong with that.
        items = itertools.chain(iterable)  # A second `iter` on this rewinds nothing.
        head = list(itertools.islice(items, 1))
        if not head:
            if self._first_item is not None:
                raise self._used_up("it gave rows before and now gives none")
            return head
        self._restarts |= self._any_ended
        if self._restarts:
            return itertools.chain(head, items)
        first_item = _checksum(head[0])
        if self._first_item is None:
            self._first_item = first_item
        return itertools.chain(head, items, self._end(first_item != self._first_item))

    def _open(self) -> Iterable[Any]:
        iterable = self.source() if callable(self.source) else self.source
        if inspect.isgenerator(iterable):
            if iterable in self._generators or _has_ended(iterable):
                raise self._used_up("it returned a generator that has been read before")
            self._generators.add(iterable)
        return iterable

    def _end(self, first_row_differs: bool) -> Iterator[Any]:
        """A pass that began at another row is shuffled, or went on where an earlier one stopped."""
        if first_row_differs and not self._restarts:
            if not list(itertools.islice(self._open(), 1)):
                raise self._used_up("it lacks the rows that an earlier look at the dataset took")
            self._restarts = True
        self._any_ended = True
        yield from ()

    def _used_up(self, symptom: str) -> Exception:
        return _core.Error(f"the source does not start again, as {symptom}: {self._remedy}")


def _has_ended(items: object) -> bool:
    return inspect.isgenerator(items) and inspect.getgeneratorstate(items) == inspect.GEN_CLOSED


def _checksum(item: object) -> int:
    try:
        return zlib.crc32(pickle.dumps(item))
    except Exception:  # Objects refuse with errors of any type.
        return 0


class OnePass:
    """Wraps an iterator that can be read once. Rows that probes take are kept for that pass."""

    def __init__(self, iterator: Iterator[Any], remedy: str) -> None:
        if _has_ended(iterator):
            raise ValueError(f"the generator is used up: {remedy}")
        self._iterator = iterator
        self._remedy = remedy
        self._probed: collections.deque[Any] = collections.deque()
        self._started = False
        self._failure: Exception | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> Any:
        raise TypeError(f"a bare iterator cannot be pickled: {self._remedy}")

    def __call__(self, purpose: str) -> Iterator[Any]:
        if purpose == "count":
            raise TypeError(f"counting a bare iterator would use it up: {self._remedy}")
        with self._lock:
            if self._started:
                raise _core.Error(f"a bare iterator has only one pass: {self._remedy}")
            self._started = purpose == "deliver"
        return self._deliver() if purpose == "deliver" else self._probe()

    def _deliver(self) -> Iterator[Any]:
        while self._probed:
            yield self._probed.popleft()
        yield from self._rest()

    def _probe(self) -> Iterator[Any]:
        yield from list(self._probed)
        for item in self._rest():
            self._probed.append(copy.deepcopy(item))  # The iterator may use its buffers again.
            yield item

    def _rest(self) -> Iterator[Any]:
        # A generator that has raised seems to have ended.
        if self._failure is not None:
            raise self._failure
        try:
            for item in self._iterator:  # noqa: UP028 (`yield from` would close the user's file)
                yield item
        except Exception as failure:
            self._failure = failure
            raise
