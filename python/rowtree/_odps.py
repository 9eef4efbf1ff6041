"""Reading MaxCompute tables through the Arrow tunnel of pyodps."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from rowtree import _arrow, _core, _odps_types
from rowtree._odps_client import Address, Client, Damaged, Service, pyodps
from rowtree._table_parts import Part
from rowtree._table_schema import Cells, find_columns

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
