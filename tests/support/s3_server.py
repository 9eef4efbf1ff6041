"""A real S3 server, SeaweedFS, on the loopback address, with dummy keys."""

import contextlib
import itertools
import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pyarrow.fs

from http_relay import Relay
from paths import ROOT
from versions import IS_OLDEST_PYARROW

_INSTALLED = ROOT / "build" / "seaweedfs" / "bin"
PROGRAM = shutil.which("weed", path=_INSTALLED) or shutil.which("weed")

ACCESS_KEY, SECRET_KEY, REGION, BUCKET = "dummy-access", "dummy/s3cr3t+key", "us-east-1", "corpus"

# So that the AWS SDK asks no other host for keys or a region.
OFFLINE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_REGION": REGION,
    "AWS_ACCESS_KEY_ID": ACCESS_KEY,
    "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
}


def filesystem_at(port, **options):
    options = {"access_key": ACCESS_KEY, "secret_key": SECRET_KEY, **options}
    return pyarrow.fs.S3FileSystem(
        endpoint_override=f"127.0.0.1:{port}", scheme="http", region=REGION, **options
    )


class Folder:
    """`url` and `filesystem` lead through `relay`. The other methods go straight to the server."""

    def __init__(self, server, key, relay):
        self.key, self.relay, self._direct = key, relay, server.filesystem
        self.options = f"?endpoint_override=127.0.0.1:{relay.port}&scheme=http&region={REGION}"
        # It does not try again by itself, so that every fault reaches rowtree.
        once = pyarrow.fs.AwsStandardS3RetryStrategy(max_attempts=1)
        self.filesystem = filesystem_at(relay.port, retry_strategy=once)

    def url(self, name=""):
        return f"s3://{self.key}/{name}{self.options}"

    def write(self, name, data):
        with self._direct.open_output_stream(f"{self.key}/{name}", compression=None) as file:
            file.write(data)

    def read(self, name):
        with self._direct.open_input_file(f"{self.key}/{name}") as file:
            return file.read()

    def remove(self, name):
        self._direct.delete_file(f"{self.key}/{name}")

    def upload(self, *paths):
        for path in paths:
            self.write(Path(path).name, Path(path).read_bytes())

    def upload_tree(self, folder):
        for path in filter(Path.is_file, folder.rglob("*")):
            self.write(path.relative_to(folder), path.read_bytes())

    def names(self):
        """Of all files at any depth, hidden ones too."""
        found = self._direct.get_file_info(pyarrow.fs.FileSelector(self.key, True, True))
        return sorted(info.path.removeprefix(f"{self.key}/") for info in found if info.is_file)


class Server:
    def __init__(self, port):
        self.port, self._numbers = port, itertools.count()
        # Small files go in one request, since SeaweedFS may sweep away an upload in parts.
        at_once = {} if IS_OLDEST_PYARROW else {"allow_delayed_open": True}
        self.filesystem = filesystem_at(port, allow_bucket_creation=True, **at_once)

    @contextlib.contextmanager
    def folder(self, delay=0):
        with Relay(self.port, delay) as relay:
            yield Folder(self, f"{BUCKET}/folder-{next(self._numbers)}", relay)


def _free_ports(count):
    with contextlib.ExitStack() as held:
        taken = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in taken]


@contextlib.contextmanager
def running(home):
    """Keeps its data in the empty folder `home`. It sets `OFFLINE` in the environment for good."""
    os.environ.update(OFFLINE)
    keys = {"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}
    user = {"name": "tests", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (home / "users.json").write_text(json.dumps({"identities": [user]}))
    parts = itertools.product(["s3", "master", "volume", "filer"], ["port", "port.grpc"])
    ports = dict(zip(map(".".join, parts), _free_ports(8), strict=True))
    command = [
        *("setpriv", "--pdeathsig=KILL"),  # It ends with the tests, however they end.
        *(PROGRAM, "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={home}"),
        *("-s3", "-s3.config=users.json", "-s3.port.iceberg=0", "-master.telemetry=false"),
        *("-volume.max=64", "-master.volumeSizeLimitMB=1024", "-volume.minFreeSpace=0"),
        *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    with (home / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=home, env={"TMPDIR": "."}, stdout=log, stderr=log)
    try:
        server = Server(ports["s3.port"])
        _wait_for(server, process, home / "log")
        yield server
    finally:
        process.kill()
        process.wait()


def _wait_for(server, process, log):
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            socket.create_connection(("127.0.0.1", server.port)).close()
            server.filesystem.create_dir(BUCKET)
            for _ in range(2):  # A new server may take one write, and then hold the next.
                with server.filesystem.open_output_stream(f"{BUCKET}/ready") as file:
                    file.write(bytes(1 << 16))
            return
        time.sleep(0.1)
    raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()[-2000:]}")
