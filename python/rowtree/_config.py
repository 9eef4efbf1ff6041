"""Settings of the whole process."""

from __future__ import annotations

import itertools
import os
from typing import Any, NamedTuple

from rowtree import _args, _core

_default_seed: int | None = None
_calls = itertools.count()  # Of transforms on single values, since the seed was set.


class Seed(NamedTuple):
    value: int
    stated: bool
    by_kind: bool = False  # See core/random.h.


def check_seed(seed: int) -> int:
    if isinstance(seed, int) and 2**63 <= seed < 2**64:
        return seed
    return _args.integer("seed", seed, least=0)


def resolve_seed(seed: int | Seed | None) -> Seed:
    if isinstance(seed, Seed):
        return seed
    stated = _default_seed if seed is None else check_seed(seed)
    if stated is None:
        return Seed(int.from_bytes(os.urandom(8), "little"), stated=False)
    return Seed(stated, stated=True)


def seed_of_call() -> int:
    """Another each time, in a series that `set_seed` starts again."""
    return (resolve_seed(None).value + (next(_calls) << 32)) % 2**64


def set_seed(n: int | None) -> None:
    """Sets the seed of steps made from now on with `seed=None`. With None, each draws its own."""
    global _default_seed, _calls
    _calls = itertools.count()
    _default_seed = None if n is None else check_seed(n)


def set_num_threads(n: int) -> None:
    """Sets the threads for native work. The default is the CPUs that this process may use."""
    _core.set_num_threads(_args.integer("the number of threads", n))


def set_memory_limit(bytes: int) -> None:
    """Bounds what each iterator reads ahead. Shuffle buffers and caches are not counted."""
    _core.set_memory_limit(_args.integer("the memory limit", bytes))


def build_info() -> dict[str, Any]:
    """The version, the compiler, the vector instructions and threads in use, and the libraries."""
    return _core.build_info()
