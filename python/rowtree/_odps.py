"""Reading and writing MaxCompute tables through the Arrow tunnel of pyodps."""

from __future__ import annotations

import contextlib
import importlib.util
from collections.abc import Callable, Iterator
from typing import Any

from rowtree import _arrow, _core, _odps_types
from rowtree._config import Seed
from rowtree._odps_client import Address, Client, Damaged, Service, pyodps
from rowtree._plan import Plan
from rowtree._table_parts import Part
from rowtree._table_schema import Cells, find_columns
from rowtree._transform import Transform

BLOCK_BYTES = 64 << 20  # The least that the service asks for.
MOST_BLOCKS = 20_000
_PARTITION_ROWS = 1 << 14


def _describe(session: Any) -> tuple[int, list[tuple[str, str]]]:
    return session.count, [(c.name, c.type.name) for c in session.schema.simple_columns]


class OdpsPart(Part):
    """All passes share one download, so they see the same rows."""

    def __init__(self, url: str, cells: Cells, service: Service) -> None:
        pa = _arrow.pyarrow()
        self._service, self._address = service, Address.of(url)
        session = Client(service, self._address).session("download")
        self._download, self._description = session.id, _describe(session)
        columns = session.schema.simple_columns
        names = [column.name for column in columns] + list(self._address.partition)
        fields = []
        for place in find_columns(self._address.url, names, cells):
            stored = place < len(columns)
            kind = _odps_types.arrow_type(url, columns[place]) if stored else pa.string()
            fields.append(pa.field(names[place], _odps_types.unchecked(kind)))
        super().__init__(self._address.url, session.count, cells, fields)

    @property
    def identity(self) -> str:
        return f"{self.name}[{self.rows.start}:{self.rows.stop}]"

    def read(self, columns: list[str]) -> Iterator[Any]:
        pa, partition = _arrow.pyarrow(), self._address.partition
        if stored := set(columns) - partition.keys():
            client = Client(self._service, self._address)
            download = _Download(self._rejoin(client), stored, self.rows)
            with contextlib.closing(download):
                while download.rows:
                    yield self._with_partition(client.call(download.next_batch), columns)
        else:
            for start in self.rows[::_PARTITION_ROWS]:
                count = min(_PARTITION_ROWS, self.rows.stop - start)
                yield self._with_partition(pa.record_batch({"": pa.nulls(count)}), columns)

    def _with_partition(self, batch: Any, columns: list[str]) -> Any:
        pa, values = _arrow.pyarrow(), self._address.partition
        return pa.record_batch(
            {
                name: pa.repeat(values[name], len(batch)) if name in values else batch.column(name)
                for name in columns
            }
        )

    def _rejoin(self, client: Client) -> Any:
        try:
            session = client.session("download", download_id=self._download)
            if session.status.name == "Normal":
                return session
        except _core.DataError:
            raise
        except (FileNotFoundError, _core.Error):
            pass  # A download lives for a day.
        session = client.session("download")
        if _describe(session) != self._description:
            raise _core.DataError(
                f"{self.table!r} changed after the dataset was built: build it again"
            )
        self._download = session.id
        return session


class _Download:
    def __init__(self, session: Any, wanted: set[str], rows: range) -> None:
        # In the table's order, which is how pyodps decodes them whatever it asked for. The session
        # is told of no other column, since one JSON column would stop it.
        columns = [column for column in session.schema.simple_columns if column.name in wanted]
        session.schema = pyodps("models").TableSchema(columns=columns)
        self._session, self._names = session, [column.name for column in columns]
        self._reader: Any = None
        self.rows = rows  # Those still to come.

    def next_batch(self) -> Any:
        """After a failure, the next call asks again from the first row that is missing."""
        pa, errors = _arrow.pyarrow(), pyodps("errors")
        reader, self._reader = self._reader, None
        try:
            reader = reader or self._session.open_arrow_reader(
                self.rows.start, len(self.rows), columns=self._names
            )
            batch = reader.read_next_batch()
            if batch is None or len(batch) > len(self.rows):
                raise Damaged(f"the download does not hold the {len(self.rows)} rows that are left")
            columns = [column.view(_odps_types.unchecked(column.type)) for column in batch.columns]
            batch = pa.record_batch(columns, names=batch.schema.names)
            batch.validate(full=True)
        except Exception as error:
            if reader is not None:
                reader.close()
            cut = type(error) is OSError or type(error).__name__ == "DecodeError"
            if cut or isinstance(error, errors.ChecksumError | pa.ArrowInvalid | Damaged):
                raise Damaged(f"at row {self.rows.start}, {error}") from None
            raise
        self._reader, self.rows = reader, self.rows[len(batch) :]
        return batch

    def close(self) -> None:
        """Does nothing while a call that was left behind is reading, which would block it."""
        if self._reader is not None:
            self._reader.close()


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
