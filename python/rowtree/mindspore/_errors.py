"""Errors, with the types that MindSpore's scripts catch."""

from __future__ import annotations

import contextlib
import traceback
from collections.abc import Callable, Iterator
from typing import NoReturn


class PipelineError(RuntimeError, ValueError):
    """MindSpore raises a RuntimeError on iteration, for what may be found here at the call."""


def translated(error: Exception) -> PipelineError:
    said = "".join(traceback.format_exception_only(error)).strip()
    frames = traceback.extract_tb(error.__traceback__)
    users = [frame for frame in frames if not frame.filename.startswith(_OWN_CODE)]
    return PipelineError("\n".join([said, "".join(traceback.format_list(users))]).strip())


_OWN_CODE = (__file__.rpartition("mindspore")[0], contextlib.__file__)


@contextlib.contextmanager
def in_pipeline() -> Iterator[None]:
    try:
        yield
    except PipelineError:
        raise
    except Exception as error:
        raise translated(error) from error


def lacks(owner: str) -> Callable[[str], NoReturn]:
    """A `__getattr__`."""

    def refuse(name: str) -> NoReturn:
        raise AttributeError(
            f"{owner} does not have {name!r}: rowtree covers only part of mindspore.dataset, "
            "which its docs/mindspore.md lists"
        )

    return refuse
