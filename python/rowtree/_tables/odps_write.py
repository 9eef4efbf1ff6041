"""Writing MaxCompute tables through the Arrow tunnel of pyodps."""

from __future__ import annotations

import contextlib
import importlib.util
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import IO, Any

from rowtree import _core
from rowtree._base.config import Seed
from rowtree._base.errors import Argument, make_error
from rowtree._base.extras import pyarrow
from rowtree._formats.arrow import record_batches
from rowtree._pipeline.plan import Plan
from rowtree._pipeline.transform import Transform
from rowtree._tables import odps_types
from rowtree._tables.odps_client import Address, Client, Expired, Service

BLOCK_BYTES = 64 << 20  # The least that the service asks for.
MOST_BLOCKS = 20_000
SPARE_DISK_BYTES = 1 << 30
_CLOSING_POLL_SECONDS = 0.5
_COMMIT_UNKNOWN = "The commit may have landed, so look at the table before you write again"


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
    if not importlib.util.find_spec("pandas"):
        raise ModuleNotFoundError("pyodps needs pandas to write: run pip install 'rowtree[odps]'")
    with contextlib.closing(_Copies()) as copies:
        upload = _Upload(service, address, overwrite, copies)
        for batch in () if names is None else _batches(plan, names, url, upload.columns):
            upload.add(batch)
            if update:
                update(len(batch))
        upload.commit()


def _match_columns(names: list[str], url: str, columns: list[str]) -> list[str]:
    """Pairs a column of the dataset with each of the table's: by name, or else by position."""
    own = {name.lower(): name for name in names}
    theirs = [column.lower() for column in columns]
    if len(names) == len(columns) and own.keys() == set(theirs):
        return [own[column] for column in theirs]
    pairs = zip(theirs, names, strict=False)
    if len(names) != len(columns) or any(own.get(column, name) != name for column, name in pairs):
        raise make_error(
            ValueError,
            f"{url!r} has the columns {columns}, which {names} match neither by name nor by "
            "position: pass ",
            Argument("columns"),
            ", or rename them",
        )
    return names


def _batches(
    plan: Plan, names: list[str], url: str, columns: list[odps_types.Column]
) -> Iterator[Any]:
    pa = pyarrow()
    schema = pa.schema({column.name: odps_types.arrow_type(url, column) for column in columns})
    names = _match_columns(names, url, schema.names)
    plan = Plan("check_arrays", [plan], "a table")
    if texts := [n for n, kind in zip(names, schema.types, strict=True) if kind == pa.string()]:
        steps = [Transform("encode_cells")]
        plan = Plan("map_native", [plan], steps, texts, None, Seed(0, stated=True), None)
    for batch in record_batches(plan)[1]:
        arrays = []
        for name, column, kind in zip(names, columns, schema.types, strict=True):
            try:
                arrays.append(odps_types.fitted(batch.column(name), column, kind))
            except (ValueError, pa.ArrowNotImplementedError) as error:
                raise ValueError(
                    f"{url!r}: column {name!r} does not fit {column.name} "
                    f"{column.type.upper()}: {error}: convert it first"
                ) from None
        yield pa.record_batch(arrays, schema=schema)


class _Upload:
    """Sends blocks as they fill. If the upload expires, it sends them all to a new one."""

    def __init__(
        self, service: Service, address: Address, overwrite: bool, copies: _Copies
    ) -> None:
        self._client, self._url, self._copies = Client(service, address), address.url, copies
        self._timeout = service.timeout
        self._options = {"overwrite": overwrite, "create_partition": bool(address.partition)}
        self._session = self._client.session("upload", **self._options)
        self.columns = odps_types.columns_of(self._session)
        self._batches: list[Any] = []
        self._bytes = self._blocks = 0

    def add(self, batch: Any) -> None:
        self._batches.append(batch)
        self._bytes += batch.nbytes
        if self._bytes >= BLOCK_BYTES:
            self._flush()

    def commit(self) -> None:
        self._flush()
        if self._status() == "Expired":
            self._renew()
        refusal: Exception | None = None
        try:
            try:
                self._client.call(lambda: self._session.commit(list(range(self._blocks))))
            except (FileNotFoundError, PermissionError, _core.Error) as error:
                refusal = error  # It may be of a repetition, after the first reply was lost.
            status = self._status() if refusal else self._session.status.name
            deadline = time.monotonic() + self._timeout
            while status == "Closing" and time.monotonic() < deadline:
                time.sleep(_CLOSING_POLL_SECONDS)
                status = self._status()
        except (OSError, _core.Error) as error:
            raise type(error)(f"{error}. {_COMMIT_UNKNOWN}") from None
        if status == "Normal" and refusal:
            raise refusal
        if status not in ("Normal", "Closed"):
            failure = TimeoutError if status == "Closing" else _core.Error
            raise failure(f"{self._url!r}: the upload is {status.upper()}. {_COMMIT_UNKNOWN}")

    def _flush(self) -> None:
        if not self._batches:
            return
        if self._blocks == MOST_BLOCKS:
            raise ValueError(f"{self._url!r}: one upload holds {MOST_BLOCKS} blocks: use slices")
        try:
            self._send(self._blocks, self._batches)
        except Expired:
            self._renew()
            self._send(self._blocks, self._batches)
        if len(self._copies) == self._blocks:  # Otherwise they were dropped.
            self._copies.add(self._batches)
        self._batches, self._bytes = [], 0
        self._blocks += 1

    def _send(self, number: int, batches: list[Any]) -> None:
        def send() -> None:
            # A buffered writer, since no other is retried; a new one, so that a retry sends the
            # same block; and with no compression, which would truncate it.
            writer = self._session.open_arrow_writer(
                initial_block_id=number, buffer_size=1 << 62, compress=False
            )
            for batch in batches:
                writer.write(batch)
            writer.close()

        self._client.call(send)

    def _status(self) -> str:
        try:
            self._client.call(self._session.reload)
        except Expired:
            return "Expired"
        return str(self._session.status.name)

    def _renew(self) -> None:
        if len(self._copies) < self._blocks:
            raise _core.Error(
                f"{self._url!r}: the upload expired, and {tempfile.gettempdir()!r} had no room for "
                "a copy of its rows, so none is written: set TMPDIR to a larger disk, or use slices"
            )
        self._session = self._client.session("upload", **self._options)
        if odps_types.columns_of(self._session) != self.columns:
            raise _core.DataError(f"{self._url!r}: its columns changed meanwhile: write it again")
        for number, batches in enumerate(self._copies):
            self._send(number, batches)


class _Copies:
    """The blocks that were sent, in a temporary file. It drops them rather than fill the disk."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._sizes: list[int] = []

    def __len__(self) -> int:
        return len(self._sizes)

    def __iter__(self) -> Iterator[list[Any]]:
        if self._file:
            self._file.seek(0)
            for size in self._sizes:
                yield list(pyarrow("ipc").open_stream(self._file.read(size)))

    def add(self, batches: list[Any]) -> None:
        pa = pyarrow()
        block, packed = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4")
        with pa.ipc.new_stream(block, batches[0].schema, options=packed) as writer:
            for batch in batches:
                writer.write(batch)
        try:
            if shutil.disk_usage(tempfile.gettempdir()).free < SPARE_DISK_BYTES:
                return self.close()
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._file.seek(sum(self._sizes))
            self._sizes.append(self._file.write(block.getvalue()))
            self._file.flush()
        except OSError:
            self.close()

    def close(self) -> None:
        self._sizes = []
        if self._file:
            with contextlib.suppress(OSError):
                self._file.close()
            self._file = None
