"""How a notebook shows a dataset."""

from __future__ import annotations

import html
import importlib.util
import itertools
import re
from collections.abc import Iterator
from typing import Any

from rowtree._consumers import iterator
from rowtree._consumers.pictures import table_of
from rowtree._pipeline.plan import Plan

_ROWS_SHOWN = 6
# A file, an unknown type, or an array that has two dimensions or more.
_MAY_BE_IMAGE = re.compile(r"bytes.*|object\[\]|.*,.*|")


def as_html(plan: Plan, outline: str) -> str | None:
    """Returns the outline and pictures of the first rows, or None if the text says enough."""
    if not _may_show_images(plan):
        return None
    try:
        with iterator.Iterator(plan, "dicts", 1, 0, 0) as rows:
            first = itertools.islice(_unbatched(rows, plan.node.batch_depth), _ROWS_SHOWN)
            shown = table_of(first)
    except Exception as error:  # Showing a dataset must not fail, whatever its functions raise.
        shown = f"<pre>{html.escape(f'The first rows raise {error!r}')}</pre>"
    return shown and f"<pre>{html.escape(outline)}</pre>{shown}"


def _may_show_images(plan: Plan) -> bool:
    """A look must use up no stream, and build no cache. Nor should it run a pipeline of text."""
    steps = plan.walk()
    if any(step.builder in ("from_generator", "cache") for step in steps):
        return False
    if any(step.builder == "from_arrow" and not _can_restart(step) for step in steps):
        return False
    sources = [step.node.columns for step in steps if not step.inputs]
    kinds = [kind for columns in sources for kind in (columns or {"": ""}).values()]
    decodes = any("Decode(" in step.node.description for step in steps)
    if not decodes and not any(map(_MAY_BE_IMAGE.fullmatch, kinds)):
        return False
    return importlib.util.find_spec("PIL") is not None


def _can_restart(source: Plan) -> bool:
    return source.node.indexed or source.node.description.startswith("read_")


def _unbatched(rows: Iterator[dict[str, Any]], depth: int) -> Iterator[dict[str, Any]]:
    if depth == 0:
        return rows
    each = (
        dict(zip(batch, row, strict=True))
        for batch in rows
        for row in zip(*batch.values(), strict=False)
    )
    return _unbatched(each, depth - 1)
