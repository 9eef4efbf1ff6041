"""Small datasets, and the checks that many tests share."""

import itertools
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import rowtree as rt
from rowtree import _core

BAD_ARGUMENT = (ValueError, TypeError)

# None of these may change a row.
CONFIGURATIONS = [
    *({"threads": threads} for threads in (1, 2, 8)),
    *({"disabled": [name]} for name in _core.PASSES),
    {"disabled": list(_core.PASSES)},
]


def configure(threads=4, disabled=()):
    rt.set_num_threads(threads)
    _core.unset_memory_limit()
    _core.disable_passes(list(disabled))


def numbers(count, name="x"):
    return rt.from_numpy({name: np.arange(count)})


def streamed_numbers(count, name="x"):
    return rt.from_generator(lambda: ({name: i} for i in range(count)))


def endless_numbers():
    return rt.from_generator(lambda: ({"x": i} for i in itertools.count()))


def from_values(*items):
    return rt.from_sequence([{"x": item} for item in items])


class Counted:
    """A function that counts its calls, from any thread."""

    def __init__(self, function=lambda value: value):
        self._function, self._calls = function, []

    def __call__(self, *args):
        self._calls.append(None)
        return self._function(*args)

    @property
    def calls(self):
        return len(self._calls)


def values(rows, name="x"):
    """One column as plain Python values."""
    return [row[name].tolist() if hasattr(row[name], "tolist") else row[name] for row in rows]


def epoch_values(ds, epoch, name="x"):
    return values(ds.iter_dicts(start_epoch=epoch), name)


def as_value(item):
    """What rowtree makes of a Python value."""
    if type(item) in (str, bytes) or (type(item) is list and item and type(item[0]) is dict):
        return item
    array = np.asarray(item)
    return np.array(item, object) if array.dtype.kind in "SU" else array[()]


def fingerprint(value):
    """Equal only for the same type, dtype, shape and bits."""
    if not isinstance(value, np.ndarray | np.generic):
        return type(value), value
    content = value.tolist() if value.dtype == object else value.tobytes()
    return type(value), value.dtype, value.shape, content


def assert_rows(actual, expected):
    """The same rows, columns and values, in the same order."""
    actual, expected = list(actual), list(expected)
    for number, (got, wanted) in enumerate(zip(actual, expected, strict=False)):
        same = list(got) == list(wanted) and all(
            fingerprint(got[name]) == fingerprint(as_value(wanted[name])) for name in wanted
        )
        assert same, f"row {number} is {got!r}, not {wanted!r}"
    assert len(actual) == len(expected)


def assert_resumes(build, epochs=2, most_stops=None, rows_after=None):
    """Saves at every step, or at evenly spaced ones, and resumes on a dataset that is built anew.

    Returns the rows of the unbroken run.
    """
    iterator = build().iter_dicts(epochs)
    rows, states = [], [iterator.state_dict()]
    for row in iterator:
        rows.append(row)
        states.append(iterator.state_dict())
    stops = [*enumerate(states), (len(rows), iterator.state_dict())]
    for step, state in stops[:: -(-len(stops) // (most_stops or len(stops)))]:
        with build().iter_dicts(epochs) as resumed:
            resumed.load_state_dict(json.loads(json.dumps(state)))
            assert resumed.state_dict() == state
            assert_rows(itertools.islice(resumed, rows_after), rows[step:][:rows_after])
    return rows


def read_until_error(ds, error_type):
    """The rows before the error, and the error. Checks that every later fetch raises it too."""
    rows, iterator = [], ds.iter_dicts()
    with pytest.raises(error_type) as caught:
        for row in iterator:
            rows.append(row)
    for _ in range(2):
        with pytest.raises(error_type):
            next(iterator)
    return rows, caught.value


def assert_mentions(error, *facts):
    text = "\n".join([str(error), *getattr(error, "__notes__", [])])
    for fact in facts:
        assert str(fact) in text


SCRIPT_PRELUDE = """
import os, sys, time
import numpy as np
import rowtree as rt

def numbers(count):
    return rt.from_numpy({"x": np.arange(count)})
"""


def start_script(code, *args):
    return subprocess.Popen(
        [sys.executable, "-u", "-c", SCRIPT_PRELUDE + textwrap.dedent(code), *map(str, args)],
        env={**os.environ, "PYTHONPATH": str(Path(rt.__file__).resolve().parents[1])},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish_script(process, status=0):
    """Waits for the script, checks its exit status, and returns its stdout and stderr."""
    with process:
        try:
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == status, err
    return out, err


def run_script(code, *args):
    """For what may hang, crash or change the whole process. Returns the script's stdout."""
    return finish_script(start_script(code, *args))[0].strip()


def with_offered_types(read, *facts):
    """Expects an error, and then passes the `types` that each error offers until all rows come."""
    with pytest.raises(rt.DataError) as caught:
        list(read())
    assert all(fact in str(caught.value) for fact in facts), caught.value
    error, types = caught.value, {}
    for _ in range(3):
        name, offered = error.argument
        assert name == "types"
        types |= offered
        try:
            return list(read(types=types))
        except rt.DataError as again:
            error = again
    raise error
