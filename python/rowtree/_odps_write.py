"""Writing MaxCompute tables through the Arrow tunnel of pyodps."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable, Iterator
from typing import Any

from rowtree import _arrow, _odps_types
from rowtree._config import Seed
from rowtree._odps_client import Address, Client, Service
from rowtree._plan import Plan
from rowtree._transform import Transform

BLOCK_BYTES = 64 << 20  # The least that the service asks for.
MOST_BLOCKS = 20_000


def write(
    plan: Plan,
    names: list[str] | None,
    url: str,
    service: Service,
    overwrite: bool,
    update: Callable[[int], object] | None,
) -> None:
    """Nothing shows in the table until the one commit. `names` are None if there are no rows."""
    address = Address.of(url)
    client = Client(service, address)
    if not importlib.util.find_spec("pandas"):
        raise ModuleNotFoundError("pyodps needs pandas to write: run pip install 'rowtree[odps]'")
    session = client.session(
        "upload", overwrite=overwrite, create_partition=bool(address.partition)
    )
    upload = _Upload(client, session, url)
    for batch in () if names is None else _batches(plan, names, url, session.schema.simple_columns):
        upload.add(batch)
        if update:
            update(len(batch))
    upload.commit()


def _match_columns(names: list[str], url: str, columns: list[str]) -> list[str]:
    """The dataset's column for each of the table's: by name if all agree, and else by position."""
    own = {name.lower(): name for name in names}
    theirs = [column.lower() for column in columns]
    if len(names) == len(columns) and own.keys() == set(theirs):
        return [own[column] for column in theirs]
    pairs = zip(theirs, names, strict=False)
    if len(names) != len(columns) or any(own.get(column, name) != name for column, name in pairs):
        raise ValueError(
            f"{url!r} has the columns {columns}, which {names} match neither by name nor by "
            "position: pass columns=, or rename them"
        )
    return names


def _batches(plan: Plan, names: list[str], url: str, columns: list[Any]) -> Iterator[Any]:
    pa = _arrow.pyarrow()
    schema = pa.schema({column.name: _odps_types.arrow_type(url, column) for column in columns})
    names = _match_columns(names, url, schema.names)
    if texts := [n for n, kind in zip(names, schema.types, strict=True) if kind == pa.string()]:
        steps = [Transform("encode_cells")]
        plan = Plan("map_native", [plan], steps, texts, None, Seed(0, stated=True), None)
    for batch in _arrow.record_batches(plan)[1]:
        arrays = []
        for name, column, kind in zip(names, columns, schema.types, strict=True):
            try:
                arrays.append(_odps_types.fitted(batch.column(name), column, kind))
            except (ValueError, pa.ArrowNotImplementedError) as error:
                raise ValueError(
                    f"{url!r}: column {name!r} does not fit {column.name} "
                    f"{column.type.name.upper()}: {error}: convert it first"
                ) from None
        yield pa.record_batch(arrays, schema=schema)


class _Upload:
    def __init__(self, client: Client, session: Any, url: str) -> None:
        self._client, self._session, self._url = client, session, url
        self._batches: list[Any] = []
        self._bytes = self._blocks = 0

    def add(self, batch: Any) -> None:
        self._batches.append(batch)
        self._bytes += batch.nbytes
        if self._bytes >= BLOCK_BYTES:
            self._flush()

    def commit(self) -> None:
        self._flush()
        try:
            self._client.call(self._commit)
        except (TimeoutError, ConnectionError) as error:
            doubt = "The commit may have landed, so look at the table before you write again"
            raise type(error)(f"{error}. {doubt}") from None

    def _flush(self) -> None:
        if not self._batches:
            return
        if self._blocks == MOST_BLOCKS:
            raise ValueError(f"{self._url!r}: one upload holds {MOST_BLOCKS} blocks: use slices")
        self._client.call(self._send_block)
        self._batches, self._bytes = [], 0
        self._blocks += 1

    def _send_block(self) -> None:
        # A buffered writer, since no other is retried; a new one, so that a retry sends the same
        # block; and with no compression, which would truncate it.
        writer = self._session.open_arrow_writer(
            initial_block_id=self._blocks, buffer_size=1 << 62, compress=False
        )
        for batch in self._batches:
            writer.write(batch)
        writer.close()

    def _commit(self) -> None:
        try:
            self._session.commit(list(range(self._blocks)))
        except Exception:
            # If the reply to a commit is lost, its repetition is refused.
            self._session.reload()
            if self._session.status.name != "Closed":
                raise
